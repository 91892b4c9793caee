"""Find every fault in a study's data and analyses, without fitting."""

import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from verosim.errors import InputError, Problem
from verosim.runner import analysing, reading
from verosim.runner.layout import FRAMES, Size, write_if_changed
from verosim.study.model import Study


def job(study: Study, names: list[str], output: str) -> None:
    sizes, problems = _check_analyses(study, names, FRAMES)
    if problems:
        raise InputError(*problems)
    write_if_changed(Path(output), json.dumps(sizes))


def diagnose(study: Study, datasets: Iterable[str]) -> tuple[dict[str, Size], list[Problem]]:
    """Read these data sets, then check every analysis whose data could be read. Leaves nothing behind."""
    problems: list[Problem] = []
    usable: set[str | None] = {None}
    with TemporaryDirectory() as scratch:
        for name in datasets:
            try:
                reading.job(study, name, Path(scratch))
                usable.add(name)
            except InputError as error:
                problems += error.problems
        names = [name for name in study.analyses if study.dataset_of(name) in usable]
        sizes, more = _check_analyses(study, names, Path(scratch))
    return sizes, problems + more


def _check_analyses(study: Study, names: list[str], frames: Path) -> tuple[dict[str, Size], list[Problem]]:
    sizes = {}
    problems: list[Problem] = []
    for name in names:
        try:
            sizes[name] = analysing.check(study, name, frames)
        except InputError as error:
            problems += error.problems
    return sizes, problems
