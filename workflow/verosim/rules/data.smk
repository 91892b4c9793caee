checkpoint download:
    """Fetch the files that are missing or live, and note the optional ones that cannot be had."""
    input:
        plan.download_inputs,
    output:
        layout.FETCHED,
    log:
        layout.LOGS / "download.log",
    localrule: True
    run:
        run_job("fetching:job", log, study, plan.wanted)


rule read:
    """Turn a data set into a typed table."""
    input:
        plan.read_inputs,
    output:
        layout.frame_file("{dataset}"),
        directory(layout.SOURCES / "{dataset}"),
        layout.reading_record("{dataset}"),
    log:
        layout.LOGS / "read/{dataset}.log",
    wildcard_constraints:
        dataset=one_of(study.datasets),
    threads: 1
    resources:
        mem_mb=plan.memory_to_read,
    run:
        run_job("reading:job", log, study, wildcards.dataset)


checkpoint check:
    """Try every analysis's settings against its data, and size its work."""
    input:
        plan.check_inputs,
    output:
        layout.CHECKED,
        layout.CHECK_RECORD,
    log:
        layout.LOGS / "check.log",
    threads: 1
    resources:
        mem_mb=plan.memory_to_check,
    run:
        run_job("checking:job", log, study, plan.readable, plan.fetched)
        plan.record_check()
