"""Find every fault in a study's data and analyses, without fitting."""

import json
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from verosim.datasets.frames import as_written
from verosim.datasets.read import load, save
from verosim.errors import InputError, Problem, Problems
from verosim.runner import analysing, layout, reading, records, shaping
from verosim.runner.fetching import Fetched
from verosim.runner.layout import Size
from verosim.study.model import Study
from verosim.wording.steps import steps_in_words
from verosim.wording.words import Words

FIRST_ROWS = 6
FIRST_COLUMNS = 12


def job(study: Study, datasets: list[str], fetched: Fetched) -> None:
    """Fail with every fault so far: of the downloads, of reading `datasets`, and of the analyses of sound data."""
    faults = dict(fetched.problems)
    for name in datasets:
        if (record := records.read(layout.table_record(name, study.datasets[name]))) and record.problems:
            faults[name] = list(record.problems)
    usable = {None, *datasets} - faults.keys()
    names = [name for name in study.analyses if study.dataset_of(name) in usable]
    sizes, problems = _check_analyses(study, names, layout.FRAMES)
    if problems := [*(problem for found in faults.values() for problem in found), *problems]:
        raise InputError(*dict.fromkeys(problems))
    layout.write_if_changed(layout.CHECKED, json.dumps(sizes))


def diagnose(study: Study, datasets: Collection[str]) -> tuple[dict[str, Size], list[str], list[Problem]]:
    """Read and shape these data sets, then check every analysis whose data could be had. Leaves nothing behind.

    Also gives a preview of each table that is not simply a file.
    """
    previews, problems = [], Problems()
    usable: set[str | None] = {None}
    with TemporaryDirectory() as scratch:
        for name in dict.fromkeys(source for wanted in datasets for source in study.lineage(wanted)):
            if name not in datasets:
                continue
            dataset = study.datasets[name]
            with problems.under():
                if dataset.source is None:
                    save(reading.read_in_place(study, name), layout.frame_file(name, Path(scratch)))
                if not usable.issuperset(dataset.needs):
                    continue
                if dataset.is_shaped:
                    shaping.shape_in(study, name, Path(scratch))
                usable.add(name)
                if dataset.is_shaped or dataset.is_stack:
                    previews.append(_preview(study, name, Path(scratch)))
        names = [name for name in study.analyses if study.dataset_of(name) in usable]
        sizes, more = _check_analyses(study, names, Path(scratch))
    return sizes, previews, problems + more


def _preview(study: Study, name: str, frames: Path) -> str:
    dataset = study.datasets[name]
    frame = load(layout.table_file(name, dataset, frames))
    steps = steps_in_words(dataset.steps, shaping.history_of(study, name, frames), Words("en"), is_public=True)
    rows = as_written(frame.head(FIRST_ROWS)).to_string(
        index=False, na_rep="NA", max_cols=FIRST_COLUMNS, float_format="{:.10g}".format
    )
    return f"data set {name}: {len(frame):,} rows\n" + indent("\n".join([*steps, rows]), "  ")


def _check_analyses(study: Study, names: list[str], frames: Path) -> tuple[dict[str, Size], list[Problem]]:
    sizes = {}
    problems = Problems()
    for name in names:
        with problems.under():
            sizes[name] = analysing.check(study, name, frames)
    return sizes, list(dict.fromkeys(problems))
