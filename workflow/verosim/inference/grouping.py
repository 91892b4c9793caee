"""Which groups can be fitted side by side."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families import BUILT_IN, EVERY
from verosim.language.evaluation import evaluate_term
from verosim.language.formulas import Formula, Variable
from verosim.study.fit import MOST_UNBATCHED
from verosim.study.model_settings import Coefficient, ModelSettings, is_formula

_BUCKET_ROWS = 1 << 16
_BUCKET_GROUPS = 2000
_LARGE_GROUP = 4000


@dataclass(frozen=True)
class Bucket:
    groups: list[int]
    rows: list[Integers]

    @property
    def size(self) -> int:
        return sum(map(len, self.rows))

    def of(self, sample: Sample) -> tuple[Sample, list[Integers]]:
        """Its own rows, and each group's places among them."""
        if sample.groups is None:
            return sample, self.rows
        places = np.split(np.arange(self.size), np.cumsum([len(each) for each in self.rows])[:-1])
        return sample.take(np.concatenate(self.rows)), places


def _variables(models: Iterable[ModelSettings]) -> list[Variable]:
    texts = [str(text) for model in models for text in model.parameters.values() if is_formula(text)]
    parts = [part for each in map(Formula, texts) for part in (each, *(term.effects for term in each.random))]
    return [variable for part in parts for variable in part.variables]


def factors_of(sample: Sample, models: list[ModelSettings]) -> list[str]:
    """The covariates that are labels, or that some model treats as labels. In `C(month(day))`, day is still a date."""
    arguments = [each.argument for each in _variables(models) if each.transform == "C"]
    treated = {name for each in arguments if isinstance(each.tree, ast.Name) for name in each.names}
    treated |= {name for model in models for name in model.strata()}
    treated |= {
        each.by for model in models for each in model.coefficients.values() if isinstance(each, Coefficient) and each.by
    }
    return [
        name
        for name, column in sample.covariates.items()
        if name in treated or isinstance(column.dtype, pd.CategoricalDtype)
    ]


def _labels(sample: Sample, models: list[ModelSettings]) -> Iterator[Any]:
    """All that gives a design a column for each level: factors, and terms such as `cut(age, [18, 65])`."""
    yield from (sample.covariates[name] for name in factors_of(sample, models))
    for each in _variables(models):
        if not isinstance(each.argument.tree, ast.Name):
            values = evaluate_term(each.argument.tree, sample.covariates)
            if each.transform == "C" or isinstance(values, pd.Categorical):
                yield values


def buckets(sample: Sample, models: list[ModelSettings], alone: int = 0) -> list[Bucket]:
    """Groups of like size with the same levels share a design. The first `alone` groups are kept apart.

    The buckets depend on the data and models only, never on how the work is shared out.
    """
    rows = sample.group_rows()
    # Knots, centres and polynomials are learnt from the rows, so each group needs its own. So do clusters.
    is_mixed = any(each.cluster_columns() or each.latent_terms() for each in models)
    if (
        len(rows) <= MOST_UNBATCHED
        or is_mixed
        or any(each.family in EVERY and EVERY[each.family].kinds for each in models)
        or sample.sequences
        or any(each.transform not in (None, "C") for each in _variables(models))
    ):
        alone = len(rows)
    codes = [pd.factorize(each)[0] for each in _labels(sample, models)] if alone < len(rows) else []
    if any(each.family in BUILT_IN and BUILT_IN[each.family].support.levels for each in models):
        # The cut points are those between the levels that occur.
        codes.append(sample.lower)
    found: list[Bucket] = []
    filling: dict[tuple[object, ...], Bucket] = {}
    for group, own in enumerate(rows):
        if group < alone or len(own) > _LARGE_GROUP:
            found.append(Bucket([group], [own]))
            continue
        kind = (len(own).bit_length(), *(np.unique(each[own]).tobytes() for each in codes))
        if kind not in filling or len(filling[kind].groups) >= min(
            _BUCKET_GROUPS, 2 * _BUCKET_ROWS >> len(own).bit_length()
        ):
            filling[kind] = Bucket([], [])
            found.append(filling[kind])
        filling[kind].groups.append(group)
        filling[kind].rows.append(own)
    return found
