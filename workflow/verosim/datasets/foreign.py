"""The files of statistics programs: SPSS, Stata and SAS through ReadStat, and R."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from verosim.datasets.places import find_name
from verosim.datasets.table import check_size
from verosim.errors import InputError, Problem
from verosim.language.dates import SECONDS_A_DAY, moments_of
from verosim.language.labels import label_of, quoted

_READSTAT = {"spss": "sav", "stata": "dta", "sas": "sas7bdat", ".por": "por", ".xpt": "xport"}


def read_statistical(path: Path, program: str) -> pd.DataFrame:
    """ReadStat makes the declared missing codes missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_READSTAT.get(path.suffix.lower(), _READSTAT[program])}")
    try:
        with path.open("rb") as file:
            _, header = read(file, metadataonly=True)
            check_size(header.number_rows or 0, header.number_columns)
            file.seek(0)
            frame, header = read(file)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read ({error}). Save it again, or export it as CSV.") from None
    for name, labels in header.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels)
    return frame


def _labelled(codes: Any, labels: Mapping[Any, str]) -> Any:
    """A factor in the order of the codes. With labels for only some, as for the ends of a scale, they stay codes."""
    held = sorted(code for code in pd.Series(codes).dropna().unique() if code != "")
    if not held or not all(code in labels for code in held):
        return codes
    names = [str(labels[code]) for code in held]
    names = [
        name if names.count(name) == 1 else f"{name} ({label_of(code)})" for code, name in zip(held, names, strict=True)
    ]
    return pd.Categorical.from_codes(pd.Index(held).get_indexer(codes), names)


def read_r(path: Path, wanted: str | None) -> pd.DataFrame:
    """The data frame of an .rds or .RData file. The library only parses it: no code in the file is run."""
    import rdata

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of classes, such as a tibble's, that add nothing to the values
            parsed = rdata.parser.parse_data(path.read_bytes())
            found = rdata.conversion.convert(parsed, {**rdata.conversion.DEFAULT_CLASS_MAP, **_R_CLASSES})
    except Exception as error:  # the parser has no error of its own
        raise InputError(
            f"{path.name} cannot be read as an R file ({error}). Save the data frame with saveRDS."
        ) from None
    objects = found if isinstance(found, dict) else {path.stem: found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if not frames:
        raise InputError(f"{path.name} holds no data frame. In R, save one with saveRDS(as.data.frame(x), file).")
    if wanted is None and len(frames) > 1:
        raise InputError(
            Problem("sheet", f"{path.name} has the data frames {quoted(frames)}. Set sheet to one of them.")
        )
    frame = frames[str(find_name(wanted, frames, path.name, "data frame"))] if wanted else next(iter(frames.values()))
    check_size(*frame.shape)
    has_row_names = frame.index.dtype.kind not in "iu"
    return frame.reset_index(names="row name", drop=not has_row_names, allow_duplicates=True)


def _r_numbers(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def _r_times(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    """On the clock of their time zone, or of UTC if they name none."""
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    return moments_of(_r_numbers(seconds) / SECONDS_A_DAY).tz_localize("UTC").tz_convert(zone).array


def _r_labelled(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """What the haven package keeps of an SPSS or Stata file."""
    codes = pd.Series(codes)
    low, high = attributes.get("na_range", (None, None))
    codes = codes.mask(codes.isin(attributes.get("na_values", ())) | (low is not None and codes.between(low, high)))
    labels = attributes.get("labels")
    named = {} if labels is None else {code: name for name, code in labels.to_series().items()}
    return _labelled(codes.array, named)


_R_CLASSES: dict[str | bytes, Any] = {
    "Date": lambda days, _: moments_of(_r_numbers(days)).array,
    "POSIXct": _r_times,
    "haven_labelled": _r_labelled,
}
