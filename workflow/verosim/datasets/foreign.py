"""The files of statistics programs: SPSS, Stata and SAS through ReadStat, and R."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from verosim.datasets.patterns import catalogue_of
from verosim.datasets.places import find_name
from verosim.datasets.table import check_size
from verosim.errors import InputError, Problem
from verosim.language.dates import SECONDS_A_DAY, moments_of
from verosim.language.labels import label_of, quoted

_READSTAT = {"spss": "sav", "stata": "dta", "sas": "sas7bdat", ".por": "por", ".xpt": "xport"}
_GAP_CODE = re.compile(r"-?(9*[6-9]|7+|8+)")


def read_statistical(path: Path, program: str, missing: list[str] | None) -> pd.DataFrame:
    """ReadStat makes the declared missing codes missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_READSTAT.get(path.suffix.lower(), _READSTAT[program])}")
    try:
        with path.open("rb") as file:
            _, header = read(file, metadataonly=True)
            check_size(header.number_rows or 0, header.number_columns)
            file.seek(0)
            frame, header = read(file)
        catalogue = catalogue_of(path)
        label_sets = pyreadstat.read_sas7bcat(catalogue)[1].value_labels if catalogue else header.value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read ({error}). Save it again, or export it as CSV.") from None
    for name, label_set in header.variable_to_label.items():
        frame[name] = _labelled(frame[name], label_sets.get(label_set, {}), missing)
    return frame


def _labelled(codes: pd.Series, labels: Mapping[Any, str], missing: list[str] | None) -> Any:
    """A factor in the order of the codes. With labels for only some, as for the ends of a scale, they stay codes."""
    codes = codes.mask(codes.isin([code for code in labels if {label_of(code), labels[code]} & set(missing or ())]))
    held = sorted(code for code in codes.dropna().unique() if code != "")
    if held and all(code in labels for code in held):
        uses = Counter(labels[code] for code in held)
        names = [labels[code] if uses[labels[code]] == 1 else f"{labels[code]} ({label_of(code)})" for code in held]
        return pd.Categorical.from_codes(pd.Index(held).get_indexer(codes), names)
    if missing == [] or not held or isinstance(held[0], str):
        return codes.array
    # As a word among numbers, "99 = refused" stops whatever uses the column, until `missing` lists it.
    plain = [code for code in held if code not in labels]
    odd = {code: labels[code] for code in held if code in labels and _stands_for_gap(code, plain[0], plain[-1])}
    return codes.astype(object).replace(odd).to_numpy() if odd else codes.array


def _stands_for_gap(code: float, least: float, most: float) -> bool:
    return code < 0 <= least or (not least - 2 <= code <= most + 2 and bool(_GAP_CODE.fullmatch(label_of(code))))


def read_r(path: Path, wanted: str | None, missing: list[str] | None) -> pd.DataFrame:
    """The data frame of an .rds or .RData file. The library only parses it: no code in the file is run."""
    import rdata

    classes: dict[str | bytes, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": _r_frame,
        "Date": lambda days, _: moments_of(_r_numbers(days)).array,
        "POSIXct": _r_times,
        "haven_labelled": partial(_r_labelled, missing=missing),
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of classes, such as a tibble's, that add nothing to the values
            parsed = rdata.parser.parse_data(path.read_bytes())
            found = rdata.conversion.convert(parsed, classes)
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


def _r_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Any:
    """Without the columns that are lists or tables themselves."""
    import rdata

    flat = {name: values for name, values in columns.items() if getattr(values, "ndim", 0) == 1}
    return rdata.conversion.dataframe_constructor(flat, attributes)


def _r_numbers(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def _r_times(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    """On the clock of their time zone, or of UTC if they name none."""
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    return moments_of(_r_numbers(seconds) / SECONDS_A_DAY).tz_localize("UTC").tz_convert(zone).array


def _r_labelled(codes: Any, attributes: Mapping[str, Any], missing: list[str] | None) -> Any:
    """What the haven package keeps of an SPSS or Stata file."""
    codes = pd.Series(codes)
    low, high = attributes.get("na_range", (None, None))
    codes = codes.mask(codes.isin(attributes.get("na_values", ())) | (low is not None and codes.between(low, high)))
    labels = attributes.get("labels")
    named = {} if labels is None else {code: name for name, code in labels.to_series().items()}
    return _labelled(codes, named, missing)
