"""A model's random effects, laid over a sample: who belongs to which cluster, and what each effect multiplies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.clusters import cluster_codes
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, under
from verosim.language.design import Design
from verosim.language.formulas import Formula
from verosim.models.independent.basis import orthogonalise
from verosim.models.independent.structure import Structure
from verosim.models.rows import Rows
from verosim.numerics.ranks import dense_ranks
from verosim.study.model_settings import Coefficient, ModelSettings

MAX_EFFECTS = 12
"""That bear on one row. A row's share of every matrix grows with their square."""


@dataclass(frozen=True, eq=False)
class Factor:
    """One way of sorting the rows into clusters."""

    columns: tuple[str, ...]
    clusters: Integers
    """Of each row of the sample."""
    levels: list[str]

    @property
    def name(self) -> str:
        return ":".join(self.columns)


@dataclass(frozen=True, eq=False)
class Term:
    """Effects of one factor on one linear predictor, which may be correlated with each other and with no others.

    The search sees them as effects of orthogonal columns, in the predictor's own unit, so that the units and offsets
    of a random slope's covariate do not matter.
    """

    parameter: str
    predictor: int
    factor: Factor
    names: list[str]
    design: Design
    columns: slice
    """Those of the design that the effects multiply."""
    scaling: Floats
    """From the search's effects to the reported ones."""
    place: int
    """Of its first effect among all the model's."""

    @property
    def effects(self) -> slice:
        return slice(self.place, self.place + len(self.names))

    def loadings(self, matrix: Floats) -> Floats:
        """What each of the search's effects adds to the predictor, in each row of a matrix of the design."""
        return np.asarray(self.scaling.T @ matrix.T[self.columns])


class _Asked(NamedTuple):
    predictor: int
    effects: Formula
    is_correlated: bool
    columns: tuple[str, ...]


def terms_of(structure: Structure, settings: ModelSettings, sample: Sample, units: Floats) -> list[Term]:
    """Those of one factor stand together, and the factor with the most effects in all comes first."""
    factors: dict[frozenset[str], Factor] = {}
    found: list[tuple[_Asked, Factor, Design, slice]] = []
    for asked in _asked(structure, settings):
        parameter = structure.predictors[asked.predictor].parameter
        with under(parameter):
            if (key := frozenset(asked.columns)) not in factors:
                factors[key] = _replicated(factor_of(sample.labels, asked.columns))
            design = Design(asked.effects, sample.covariates)
        size = len(design.terms) if asked.is_correlated else 1
        found += [(asked, factors[key], design, slice(at, at + size)) for at in range(0, len(design.terms), size)]
    widths = {each: sum(c.stop - c.start for _, f, _, c in found if f is each) for each in factors.values()}
    if (count := sum(widths.values())) > MAX_EFFECTS:
        raise InputError(f"it has {count} random effects on a row, and the limit is {MAX_EFFECTS}. Use fewer slopes.")
    sizes = {each: len(each.levels) * width for each, width in widths.items()}
    terms: list[Term] = []
    for asked, factor, design, columns in sorted(found, key=lambda each: (-sizes[each[1]], each[1].name)):
        predictor, unit = structure.predictors[asked.predictor], units[structure.slices[asked.predictor].start]
        names = [predictor.unknown] if predictor.unknown else design.terms[columns]
        scaling = unit * _rotation(design.matrix[:, columns], sample, predictor.parameter, factor)
        place = sum(len(each.names) for each in terms)
        terms.append(Term(predictor.parameter, asked.predictor, factor, names, design, columns, scaling, place))
    _refuse_repeats(terms)
    return terms


def _asked(structure: Structure, settings: ModelSettings) -> list[_Asked]:
    asked = [
        _Asked(rule.predictor, each.effects, each.is_correlated, each.columns)
        for rule in structure.rules
        if rule.formula
        for each in rule.formula.random
    ]
    for number, predictor in enumerate(structure.predictors):
        if isinstance(given := settings.coefficients.get(predictor.unknown or ""), Coefficient):
            asked += [_Asked(number, Formula("~ 1"), True, columns) for columns in given.groupings]
    return asked


def factor_of(labels: pd.DataFrame, columns: tuple[str, ...]) -> Factor:
    clusters, count = dense_ranks(cluster_codes(labels[columns[0]]))
    for codes in (cluster_codes(labels[column]) for column in columns[1:]):
        clusters, count = dense_ranks(clusters * (codes.max() + 1) + codes)
    examples = np.empty(count, np.intp)
    examples[clusters] = np.arange(len(clusters))
    parts = [labels[column].iloc[examples].to_numpy(object, na_value="") for column in columns]
    return Factor(columns, clusters, list(map(":".join, zip(*parts, strict=True))))


def _replicated(factor: Factor) -> Factor:
    if len(factor.levels) < 2:
        raise InputError(
            f"{factor.name} has one level in these rows, and a random effect needs at least two. Remove it."
        )
    return factor


def _rotation(matrix: Floats, sample: Sample, parameter: str, factor: Factor) -> Floats:
    rotation, is_dependent = orthogonalise(matrix, Rows.of(sample))
    if is_dependent.any() or not np.isfinite(matrix).all():
        text = (
            f"a random slope by {factor.name} is constant, repeats another, or is not finite in some rows. Change it."
        )
        raise InputError(Problem(parameter, text))
    # Signs are arbitrary, and would otherwise follow the order of the rows.
    return np.asarray(rotation[0] * np.sign(rotation[0].diagonal()))


def _refuse_repeats(terms: list[Term]) -> None:
    seen = set()
    for term in terms:
        for name in term.names:
            if (key := (term.predictor, term.factor, name)) in seen:
                text = (
                    f"{name} varies by {term.factor.name} twice. For a slope alone, write (0 + x | {term.factor.name})."
                )
                raise InputError(Problem(term.parameter, text))
            seen.add(key)
