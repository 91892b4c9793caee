"""The start and the end of a build, as the user sees them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

from filelock import BaseFileLock, FileLock, Timeout
from snakemake.logging import logger

from verosim.errors import InputError, Problem
from verosim.runner import failures, fetching, layout
from verosim.runner.fingerprints import Checksums
from verosim.runner.layout import Size
from verosim.runner.plan import Plan
from verosim.study.dataset import Dataset
from verosim.study.load import ConfigError, load, place
from verosim.study.model import Study


class Examination(NamedTuple):
    sizes: dict[str, Size]
    unavailable: dict[str, str]
    problems: list[Problem]


def begin(overrides: Mapping[str, Any], checkpoints: Any, leads: bool) -> Plan:
    study = open_study(overrides) if leads else load(overrides=overrides)
    if leads:
        failures.forget()
        if not all((layout.SITE / folder / "index.html").exists() for folder in ("", *study.languages)):
            layout.PUBLISHED.unlink(missing_ok=True)
    logger.addFilter(failures.is_not_traceback)
    return Plan(study, checkpoints, leads)


def open_study(overrides: Mapping[str, Any]) -> Study:
    """The study in this folder, held against other builds. If its config has faults, tell them all and exit."""
    try:
        study = load(overrides=overrides)
    except InputError as error:
        sound = error.sound if isinstance(error, ConfigError) else None
        fail([*error.problems, *(examine(sound, sound.datasets_in_use()).problems if sound else ())])
    if endangered := _data_in_the_way(study):
        fail(endangered)
    _hold_study()
    return study


def _data_in_the_way(study: Study) -> list[Problem]:
    rewritten = [layout.SITE, *(layout.RESULTS / name for name in study.analyses)]
    files = {name: layout.data_file(name, each) for name, each in study.datasets.items() if each.path}
    return [
        Problem(place(f"datasets.{name}.path"), f"a build rewrites {folder}/. Move the file to data/.")
        for name, file in files.items()
        for folder in rewritten
        if file and file.resolve().is_relative_to(folder.resolve())
    ]


def examine(study: Study, datasets: dict[str, Dataset]) -> Examination:
    """Download, read and check in this process, and go on past each fault."""
    from verosim.runner.checking import diagnose

    _hold_study()
    unavailable, problems = fetching.fetch(study, fetching.wanting(datasets, Checksums()))
    sizes, more = diagnose(study, _readable(study, [name for name in datasets if name not in unavailable], problems))
    return Examination(sizes, unavailable, problems + more)


def tell_success(plan: Plan) -> None:
    if plan.unavailable:
        print(fetching.left_out_notice(plan.study, plan.unavailable), file=sys.stderr)


def tell_failure(plan: Plan) -> None:
    problems = failures.recorded()
    if failures.has_failed("download") or failures.has_failed("read"):
        # The check never started, but the faults that it would find belong in the same list.
        from verosim.runner.checking import diagnose

        problems += diagnose(plan.study, _readable(plan.study, plan.study.datasets_in_use(), problems))[1]
    if problems:
        print(_one_a_line(problems), file=sys.stderr)


def fail(problems: Sequence[Problem]) -> NoReturn:
    sys.exit(_one_a_line(problems))


def _one_a_line(problems: Sequence[Problem]) -> str:
    return "\n".join(dict.fromkeys(map(str, problems)))


def _readable(study: Study, datasets: Iterable[str], problems: Sequence[Problem]) -> list[str]:
    """The data sets that are here, and with which no fault has been found yet."""
    faulty = {".".join(problem.key.split(".")[:3]) for problem in problems}
    unblamed = [name for name in datasets if place(f"datasets.{name}") not in faulty]
    files = {name: layout.data_file(name, study.datasets[name]) for name in unblamed}
    return [name for name, file in files.items() if file is None or file.is_file()]


@cache
def _hold_study() -> BaseFileLock:
    """Until this process ends. Unlike Snakemake's own lock, this one does not outlive a killed build."""
    lock = FileLock(layout.LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        sys.exit("This study is being built by another process. Wait for it to end.")
    return lock
