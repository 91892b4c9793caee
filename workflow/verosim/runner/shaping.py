"""The jobs that take a data set through its steps, and that save its finished table."""

import json
from pathlib import Path

from verosim.datasets.frames import as_written
from verosim.datasets.read import load, save
from verosim.datasets.sources import origin_of
from verosim.datasets.steps.shaping import shape, with_origin
from verosim.datasets.steps.shared import Counts
from verosim.errors import InputError
from verosim.runner import layout, records
from verosim.runner.fingerprints import shaping_digest
from verosim.study.load import located
from verosim.study.model import Study
from verosim.tables.store import write_csv


def job(study: Study, name: str) -> None:
    """Like the read job, it leaves its faults, and those of its inputs, for the check to tell."""
    inputs = [records.read(record) for _, record in layout.shaping_inputs(study, name)]
    try:
        if problems := [problem for record in inputs if record for problem in record.problems]:
            raise InputError(*problems)
        shape_in(study, name, layout.FRAMES)
    except InputError as error:
        print(error)
        layout.shaped_file(name).touch()
        layout.history_file(name).touch()
        records.write(layout.shaping_record(name), "", problems=error.problems)
    else:
        made_from = [record.made_from for record in inputs if record]
        records.write(layout.shaping_record(name), shaping_digest(study.datasets[name], made_from))


def shape_in(study: Study, name: str, frames: Path) -> None:
    """From the tables in this folder, into the same."""
    dataset = study.datasets[name]
    files = {other: layout.table_file(other, study.datasets[other], frames) for other in dataset.needs}
    if dataset.source is None:
        files[name] = layout.frame_file(name, frames)
    tables = {other: with_origin(load(file), _origin(study, other)) for other, file in files.items()}
    with located(f"datasets.{name}"):
        frame, history = shape(tables[dataset.source or name], dataset, tables)
    layout.shaped_file(name, frames).parent.mkdir(exist_ok=True)
    save(frame, layout.shaped_file(name, frames))
    layout.history_file(name, frames).write_text(json.dumps(history), encoding="utf-8")


def history_of(study: Study, name: str, frames: Path = layout.FRAMES) -> list[Counts]:
    return list(json.loads(layout.history_file(name, frames).read_bytes())) if study.datasets[name].steps else []


def _origin(study: Study, name: str) -> str:
    dataset = study.datasets[name]
    return origin_of(Path(dataset.path).name, dataset.sheet) if dataset.path else name


def save_job(study: Study, name: str) -> None:
    dataset = study.datasets[name]
    if (record := records.read(layout.table_record(name, dataset))) and record.problems:
        raise InputError(*record.problems)
    table = as_written(load(layout.table_file(name, dataset)))
    write_csv(
        table.reset_index(names=table.index.names if table.index.names[0] else "row", allow_duplicates=True),
        layout.saved_table(name),
    )
