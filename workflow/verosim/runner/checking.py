"""Find every fault in a study's data and analyses, without fitting."""

import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from verosim.datasets.read import save
from verosim.errors import InputError, Problem
from verosim.runner import analysing, layout, reading, records
from verosim.runner.fetching import Fetched
from verosim.runner.layout import Size
from verosim.study.model import Study


def job(study: Study, datasets: list[str], fetched: Fetched) -> None:
    """Fail with every fault so far: of the downloads, of reading `datasets`, and of the analyses of sound data."""
    faults = dict(fetched.problems)
    for name in datasets:
        if (record := records.read(layout.reading_record(name))) and record.problems:
            faults[name] = list(record.problems)
    usable = {None, *datasets} - faults.keys()
    names = [name for name in study.analyses if study.dataset_of(name) in usable]
    sizes, problems = _check_analyses(study, names, layout.FRAMES)
    if problems := [*(problem for found in faults.values() for problem in found), *problems]:
        raise InputError(*problems)
    layout.write_if_changed(layout.CHECKED, json.dumps(sizes))


def diagnose(study: Study, datasets: Iterable[str]) -> tuple[dict[str, Size], list[Problem]]:
    """Read these data sets, then check every analysis whose data could be read. Leaves nothing behind."""
    problems: list[Problem] = []
    usable: set[str | None] = {None}
    with TemporaryDirectory() as scratch:
        for name in datasets:
            try:
                save(reading.read_in_place(study, name), layout.frame_file(name, Path(scratch)))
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
