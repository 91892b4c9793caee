"""The start and the end of a build, as the user sees them."""

import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

from filelock import BaseFileLock, FileLock, Timeout
from snakemake.logging import logger

from verosim.datasets.patterns import files_of
from verosim.errors import InputError, Problem
from verosim.runner import failures, fetching, layout, workers
from verosim.runner.build import Build
from verosim.runner.fingerprints import Checksums
from verosim.runner.layout import Size
from verosim.runner.plan import Plan
from verosim.study.dataset import Dataset
from verosim.study.load import ConfigError, load, place
from verosim.study.model import Study


class Examination(NamedTuple):
    sizes: dict[str, Size]
    previews: list[str]
    unavailable: dict[str, str]
    problems: list[Problem]


def begin(build: Build) -> Plan:
    """While the Snakefile is parsed. It changes nothing of the study."""
    logger.addFilter(failures.is_news)
    if not build.leads:
        return Plan(load(overrides=build.overrides()), build)
    study = open_study(build.overrides(), downloads=False)
    if not build.is_dry:
        _hold_study()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _interrupt)
    return Plan(study, build)


def _interrupt(*_: object) -> NoReturn:
    failures.interrupted.set()
    workers.stop_all()
    raise KeyboardInterrupt


def open_study(overrides: Mapping[str, Any], downloads: bool = True) -> Study:
    """The study in this folder. If its config has faults, tell them all, with those in its data, and exit."""
    try:
        study = load(overrides=overrides)
    except InputError as error:
        sound = error.sound if isinstance(error, ConfigError) else None
        fail([*error.problems, *(examine(sound, sound.datasets_in_use(), downloads).problems if sound else ())])
    if endangered := _data_in_the_way(study):
        fail(endangered)
    return study


def _data_in_the_way(study: Study) -> list[Problem]:
    rewritten = [layout.SITE, layout.SAVED, *(layout.RESULTS / name for name in study.analyses)]
    files = {name: layout.data_file(name, each) for name, each in study.datasets.items() if each.path}
    return [
        Problem(place(f"datasets.{name}.path"), f"a build rewrites {folder}/. Move the file to data/.")
        for name, file in files.items()
        for folder in rewritten
        if file and any(each.resolve().is_relative_to(folder.resolve()) for each in (file, *files_of(file).values()))
    ]


def examine(study: Study, datasets: dict[str, Dataset], downloads: bool = True) -> Examination:
    """Download, read and check in this process, and go on past each fault. Without `downloads` it writes nothing."""
    from verosim.runner.checking import diagnose  # brings pandas

    wanted = fetching.wanting(datasets, Checksums())
    if downloads:
        _hold_study()
    fetched = fetching.fetch(study, wanted if downloads else [])
    lacking = fetched.lacking if downloads else wanted
    sizes, previews, problems = diagnose(study, [name for name in datasets if name not in lacking])
    failed = [problem for found in fetched.problems.values() for problem in found]
    return Examination(sizes, previews, fetched.unavailable, failed + problems)


def succeed(plan: Plan) -> None:
    if plan.build.only_touches:
        plan.build.accept_outdated()
    elif notice := fetching.left_out_notice(plan.study, plan.left_out):
        print(notice, file=sys.stderr)


def tell_failure() -> None:
    failures.collect()
    failures.tell()


def fail(problems: Sequence[Problem]) -> NoReturn:
    sys.exit("\n".join(failures.as_lines(problems)))


@cache
def _hold_study() -> BaseFileLock:
    """Until this process ends. Unlike Snakemake's own lock, this one does not outlive a killed build."""
    lock = FileLock(layout.LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        sys.exit("This study is being built by another process. Wait for it to end.")
    return lock
