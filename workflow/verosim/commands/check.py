"""`verosim check`: every fault in the config and the data, without fitting."""

from verosim.runner import fetching, session


def check() -> None:
    study = session.open_study({})
    sizes, previews, unavailable, problems = session.examine(study, study.datasets)
    for preview in previews:
        print(preview)
    if problems:
        session.fail(problems)
    for name, size in sizes.items():
        print(f"{name}: ready" + (f", {size.rows:,} rows" if study.dataset_of(name) else ""))
        for notice in size.notices:
            print(f"  {notice}")
    if unavailable:
        print(fetching.left_out_notice(study, unavailable))
    print("No faults found. Build with: verosim run")
