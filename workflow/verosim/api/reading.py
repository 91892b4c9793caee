"""`verosim.read`: the workflow's reader. Its keywords are the keys of a data set."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from verosim.api.arguments import settings_from
from verosim.datasets import read as reader
from verosim.datasets.frames import FAULTS
from verosim.study.dataset import Dataset


def read(path: str | os.PathLike[str], **keys: Any) -> pd.DataFrame:
    """A text file, workbook or Parquet file as a frame of numbers and labels, indexed by the file's lines.

    `keys` say how to read it (`sheet`, `skip_lines`, `factors`, `track`...). A column that cannot be read is left
    empty with a warning, and a fit that uses it is refused.
    """
    frame = reader.read(settings_from(Dataset, {"path": os.fspath(path), **keys}), Path(path).expanduser())
    for name, faults in frame.attrs.get(FAULTS, {}).items():
        warnings.warn(f"The column {name} is left empty: {' '.join(faults)}", stacklevel=2)
    return frame
