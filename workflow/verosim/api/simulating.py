"""New tables from a fit."""

from typing import Any

import numpy as np
import pandas as pd

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.inference.bootstrap import MAX_BOOTSTRAP_ROWS
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.language.dates import as_dates
from verosim.models import redrawn
from verosim.models.regression import Regression
from verosim.study.fit import FitSettings


def simulated_tables(
    fits: Fits[Regression], member: int, settings: FitSettings, count: int, seed: int
) -> list[pd.DataFrame]:
    """At the estimates that are reported. Each table has a row for each observation, and the columns that were used."""
    model = fits.model.member(member)
    if not 1 <= count <= MAX_BOOTSTRAP_ROWS / model.counts[0]:
        raise InputError(Problem("count", f"must be at least 1, and make at most {MAX_BOOTSTRAP_ROWS:,} rows in all."))
    theta = (restricted(fits) or fits).maxima.theta[member]
    rows = redrawn.drawn(model, theta, np.random.default_rng(seed), count)
    sample, limits = model.sample.take(rows.source[0]), settings.truncated
    columns: dict[Any, Any] = {
        name: as_dates(column.to_numpy()) if name in sample.dates else column.array
        for frame in (sample.locations, sample.labels, sample.covariates)
        for name, column in frame.items()
    }
    recorded: list[tuple[Any, Any]] = [(settings.trials, sample.trials), (settings.exposure, sample.exposure)]
    recorded += [(limits.above, sample.above), (limits.below, sample.below)] if limits else []
    columns |= {name: values for name, values in recorded if isinstance(name, str)}
    return [
        pd.DataFrame(columns | {sample.response: _as_written(redrawn.with_response(sample, rows, number))})
        for number in range(count)
    ]


def _as_written(sample: Sample) -> Any:
    """A censored value is text, such as `>30`, which a fit reads as one."""
    if (sample.lower == sample.upper).all():
        if not sample.response_labels:
            return sample.lower
        labels = pd.Index(sample.response_labels)
        return pd.Categorical.from_codes(sample.lower.astype(int) - 1, labels, ordered=sample.response_is_ordered)
    is_above, is_below = sample.upper == np.inf, sample.lower == -np.inf
    is_included = (is_above | is_below) & (True if sample.strict is None else ~sample.strict)
    signs = np.strings.add(np.select([is_above, is_below], [">", "<"], ""), np.where(is_included, "=", ""))
    return np.strings.add(signs, np.where(is_below, sample.upper, sample.lower).astype(str))
