"""`verosim.read`: the workflow's reader."""

import os
import warnings
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from verosim.api.arguments import documented, settings_from
from verosim.api.keys import ReadKeys
from verosim.datasets import read as reader
from verosim.datasets.frames import FAULTS, OWN_FRAME, with_notes
from verosim.datasets.sources import origin_of
from verosim.datasets.steps.shaping import shape, with_origin
from verosim.datasets.track import with_record
from verosim.errors import InputError, Problem
from verosim.language.labels import label_of
from verosim.study.dataset import Dataset


@documented(
    Dataset,
    path="A file: text, a workbook, Parquet, SPSS, Stata, SAS or R. With `*`, several, stacked. Or a frame to shape.",
    steps="What to do with the table, in order. A join's `with` is a frame or a path.",
)
def read(path: str | os.PathLike[str] | pd.DataFrame, **keys: Unpack[ReadKeys]) -> pd.DataFrame:
    """Read a table as the workflow does. Gives a frame of numbers and labels, indexed by the file's lines.

    A column that cannot be read is left empty with a warning, and a fit that uses it is refused.
    """
    others: dict[str, pd.DataFrame] = {}
    if isinstance(keys.get("steps"), list):
        keys["steps"] = [_with_named_table(step, others) for step in keys["steps"]]
    if isinstance(path, pd.DataFrame):
        dataset = settings_from(Dataset, {"from": OWN_FRAME, **keys})
        frame = _to_shape(path, "the frame")
    else:
        dataset = settings_from(Dataset, {"path": os.fspath(path), **keys})
        frame = reader.read(dataset, Path(path).expanduser())
    if dataset.is_shaped:
        frame, _ = shape(with_origin(frame, origin_of(Path(dataset.path or "").name, dataset.sheet)), dataset, others)
    for name, faults in frame.attrs.get(FAULTS, {}).items():
        warnings.warn(f"The column {name} is left empty: {' '.join(faults)}", stacklevel=2)
    return with_record(frame)


def _with_named_table(step: Any, others: dict[str, pd.DataFrame]) -> Any:
    """The step as config.yaml would have it. The table that it joins goes into `others`."""
    match step:
        case {"join": {"with": pd.DataFrame() as other} as join}:
            name = "the joined frame" + (f" {len(others) + 1}" if others else "")
        case {"join": {"with": str() | os.PathLike() as file} as join}:
            name = os.fspath(file)
            try:
                other = reader.read(Dataset(path=name), Path(name).expanduser())
            except InputError as error:
                raise InputError(*(Problem("steps", f"in {name}, {each.text}") for each in error.problems)) from None
        case _:
            return step
    others[name] = _to_shape(other, Path(name).name)
    return {**step, "join": {**join, "with": name}}


def _to_shape(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    return with_origin(with_notes(frame.rename(columns=label_of), frame.attrs), origin)
