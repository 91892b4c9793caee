"""Each group's total count and size, which is all that a binomial or Poisson rate depends on."""

from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.kinds.interface import required


class Totals(NamedTuple):
    groups: tuple[str, ...]
    count: Floats  # type: ignore[assignment]
    size: Floats
    """Trials, or units of exposure."""


def totals(sample: Sample) -> Totals:
    return Totals(sample.group_names, group_sums(sample, sample.lower), group_sums(sample, row_sizes(sample)))


def row_sizes(sample: Sample) -> Floats:
    return next((each for each in (sample.trials, sample.exposure) if each is not None), np.ones(len(sample)))


def group_sums(sample: Sample, values: Floats) -> Floats:
    weighted = values if sample.weights is None else values * sample.weights
    return np.array([weighted.sum()]) if sample.groups is None else np.bincount(sample.groups, weighted)


def require_counts(sample: Sample | None, *, proportion: bool) -> Sample:
    """The sample, if it holds exact counts: of successes in trials, or else of events with no upper limit."""
    sample = required(sample)
    unusable = {
        "truncated": sample.above is not None or sample.below is not None,
        "rounded_to": sample.rounded_to is not None,
        "exposure": proportion and sample.exposure is not None,
        "trials": not proportion and sample.trials is not None,
    }
    subject = "a proportion" if proportion else "a Poisson mean"
    problems = [Problem(key, f"cannot be used for {subject} in this kind.") for key, used in unusable.items() if used]
    values, name = sample.lower, sample.response
    if (rows := values != sample.upper).any():
        text = f"{name} is censored {_place(sample, rows)}, and this kind needs exact counts. Use kind: fit."
    elif (rows := (values < 0) | (values != np.floor(values))).any():
        text = f"{name} is not a count {_place(sample, rows)}. It must be a whole number, 0 or more."
    elif proportion and (rows := values > row_sizes(sample)).any():
        text = f"{name} is above 1 {_place(sample, rows)}. Without trials, it must be 0 or 1."
    else:
        text = ""
    if problems := problems + [Problem("response", text)] * bool(text):
        raise InputError(*problems)
    return sample


def _place(sample: Sample, rows: Flags) -> str:
    first = "" if sample.lines is None else f" (the first is line {sample.lines[rows.argmax()]})"
    return f"in {rows.sum():,} of {len(sample):,} rows{first}"
