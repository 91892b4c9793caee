"""What is worth a second look before fitting, though it is no fault."""

import re

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.definitions import plain_terms
from verosim.datasets.sample import Sample
from verosim.language.labels import folded, label_of
from verosim.study.base import Analysis
from verosim.study.choice import DataAnalysis

FEW_VALUES = 8

_STATUS_NAME = r"status|estado|cens|event|dead|death|died|alive|surviv|fail|muert|viv[oa]|fall[oa]"


def likely_codes(values: Floats) -> list[str]:
    """The values of a column that repeats a few whole numbers, as codes do. Empty for any other."""
    known = values[~np.isnan(values)]
    distinct = np.sort(pd.unique(known))
    are_codes = 1 < len(distinct) <= min(FEW_VALUES, len(known) / 2) and (distinct % 1 == 0).all()
    return [label_of(code) for code in distinct.tolist()] if are_codes else []


def likely_status(frame: pd.DataFrame) -> tuple[str, list[str]] | None:
    """A column that is named like one that says whether an event was seen, with its two or three values."""
    for name in frame.columns:
        if re.search(_STATUS_NAME, folded(name)):
            column = frame[name]
            if column.dtype == "category" and 1 < column.nunique() <= 3:
                return name, column.cat.categories.tolist()
            if column.dtype == float and 1 < len(codes := likely_codes(column.to_numpy())) <= 3:
                return name, codes
    return None


def notices(sample: Sample | None, settings: Analysis) -> tuple[str, ...]:
    """The counts of events and censored rows, and each covariate that is fitted as a trend but looks like codes."""
    if sample is None or not isinstance(settings, DataAnalysis):
        return ()
    found = []
    censored = sample.lower != sample.upper
    if settings.censored or censored.any():
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        events, others = int(weights[~censored].sum()), int(weights[censored].sum())
        exact = "event" if settings.censored else "exact value"
        where = f" where {settings.censored}" if settings.censored else ""
        weighted = "" if sample.weights is None else f", counted by {settings.weights}"
        found.append(f"{events:,} {exact}{'s' * (events != 1)} and {others:,} censored{where}{weighted}.")
    for name in sorted(plain_terms(settings) - settings.label_covariates()):
        column = sample.covariates.get(name)
        # With two values, a trend and a factor are the same model.
        if column is not None and column.dtype == float and len(codes := likely_codes(column.to_numpy())) > 2:
            found.append(
                f"{name} is only {', '.join(codes)}, and is fitted as a trend. "
                f"If those are codes, set factors: {{{name}: []}} on the data set."
            )
    return tuple(found)
