"""The read job."""

import shutil
from pathlib import Path

import pandas as pd

from verosim.datasets.addresses import redacted
from verosim.datasets.patterns import files_of, files_read
from verosim.datasets.read import read, save
from verosim.datasets.sources import check_files
from verosim.errors import InputError, Problem
from verosim.runner import layout, records
from verosim.runner.fingerprints import data_checksum, reading_digest
from verosim.study.dataset import Dataset
from verosim.study.load import located
from verosim.study.model import Study


def job(study: Study, name: str) -> None:
    """Read a copy of the file, from which the site then takes its checksum and its download.

    A faulty file does not fail this job. The check tells of it, together with the faults that it finds itself.
    """
    dataset, frame_file = study.datasets[name], layout.frame_file(name)
    (layout.SOURCES / name).mkdir(parents=True, exist_ok=True)
    try:
        with located(f"datasets.{name}"):
            copy = _copy_source(name, dataset)
            save(read(dataset, copy), frame_file)
    except InputError as error:
        print(redacted(str(error)))
        frame_file.touch()
        records.write(layout.reading_record(name), "", problems=error.problems)
    else:
        records.write(layout.reading_record(name), reading_digest(dataset, data_checksum(copy) if copy else None))


def read_in_place(study: Study, name: str) -> pd.DataFrame:
    with located(f"datasets.{name}"):
        return read(study.datasets[name], _source(name, study.datasets[name]))


def _source(name: str, dataset: Dataset) -> Path | None:
    file = layout.data_file(name, dataset)
    if file and not files_of(file):
        remedy = "Put it there, or correct the path, which starts from the folder of config.yaml."
        remedy += " If a rule of yours makes it, use verosim run."
        raise InputError(Problem("path", f'there is no file "{dataset.path or file}". {remedy}'))
    return file


def _copy_source(name: str, dataset: Dataset) -> Path | None:
    file, copy = _source(name, dataset), layout.source_copy(name, dataset)
    if file is None or copy is None:
        return None
    files = files_read(file)
    check_files(files)
    for relative, source in files.items():
        try:
            stream = source.open("rb")
        except OSError as error:
            raise InputError(f"{source} cannot be read ({error.strerror}). Check the file and its name.") from None
        target = layout.SOURCES / name / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        with stream, target.open("wb") as written:
            shutil.copyfileobj(stream, written)
    return copy
