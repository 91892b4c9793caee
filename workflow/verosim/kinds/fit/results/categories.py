"""For a response of categories: categories.csv, with the observed share of each level beside its fitted chance."""

import numpy as np
import pandas as pd

from verosim.answers.reference_grid import cell_names
from verosim.datasets.sample import Sample
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.kinds.modelled.publishing import of_topic


def categories(laid_out: LaidOut, answers: pd.DataFrame) -> pd.DataFrame:
    """Groups are still numbers here."""
    rows, sample = of_topic(answers, "category"), laid_out.sample
    values = rows["quantity"].astype(float)
    observed = pd.Series(np.nan, rows.index)
    is_plain = sample.rounded_to is None and sample.above is None and sample.below is None
    for model, own in rows.groupby("model"):
        covariates = laid_out.blueprints[str(model)].description.covariates
        # Otherwise the fitted chances are not those of these rows.
        if is_plain and laid_out.values.is_exact.all() and set(covariates) <= set(laid_out.factors):
            shares = _shares(sample, [name for name in laid_out.factors if name in covariates])
            keys = pd.MultiIndex.from_arrays([own["group"], own["cell"], values[own.index]])
            observed[own.index] = shares.reindex(keys, fill_value=0).to_numpy()
    labels = sample.response_labels
    level = [labels[int(value) - 1] for value in values] if labels else rows["quantity"]
    return rows.assign(level=level, value=values, observed=observed)


def _shares(sample: Sample, factors: list[str]) -> pd.Series:
    """By group, cell and value."""
    groups = np.zeros(len(sample), int) if sample.groups is None else sample.groups
    cells = np.array(cell_names(sample.covariates[factors]) if factors else [""] * len(sample))
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    counts = pd.Series(weights).groupby([groups, cells, sample.lower]).sum()
    return counts / counts.groupby(level=[0, 1]).transform("sum")
