"""From a model's formulas to its latent terms, laid over a sample. Whatever is wrong with them is raised here."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.language.labels import label_of
from verosim.language.latent_terms import LatentTerm
from verosim.models.independent.basis import orthogonalise
from verosim.models.independent.structure import Rule, Structure
from verosim.models.latent.correlations import Chains, Correlation, ExactField
from verosim.models.latent.design import Sparse
from verosim.models.latent.effects import Clusters, Effects, Process, axes_of, points_of
from verosim.models.latent.smooths import Smooth
from verosim.models.latent.vecchia import NeighbourField
from verosim.models.mixed.effects import factor_of, terms_of
from verosim.models.mixed.sparsity import MAX_LINKED, check_linked
from verosim.models.rows import Rows
from verosim.numerics.ranks import lexical_order
from verosim.study.model_settings import ModelSettings

MAX_PLACES = 100_000
"""Of all a model's fields."""
MAX_EXACT_PLACES = 1_500
"""Of one field. Its exact work grows with their cube."""
MAX_SMOOTHS = 30
MAX_SMOOTH_CELLS = 200_000_000
"""Rows × wiggles: a basis stops growing here."""
_LEAST_VALUES = 3
_SAME_POINT = 1e-10
"""Times or places that differ by a smaller share of their spread differ only by rounding."""


def latent_terms(
    structure: Structure, settings: ModelSettings, sample: Sample, units: Floats
) -> tuple[list[Effects], list[Smooth]]:
    """The series and fields, then the ordinary random effects; and the smooths. `units` are the coordinates'."""
    processes, smooths = list[Effects](), list[Smooth]()
    for rule in (each for each in structure.rules if each.formula):
        try:
            processes += _processes(rule, sample, settings.integration == "laplace")
            unit = np.append(units, 1)[structure.slices[rule.predictor].start]
            own = list(_smooths(rule, sample, unit))
            _refuse_repeated_slopes(structure.predictors[rule.predictor].matrix, own, sample)
        except InputError as error:
            raise error.under(rule.parameter.name) from None
        smooths += own
    if (places := sum(len(each) for each in processes if each.shares is not None)) > MAX_PLACES:
        raise InputError(
            f"its fields have {places:,} different places, and the limit is {MAX_PLACES:,}. "
            "Round the coordinates, so that near neighbours share a place, or use a surface, s(x, y)."
        )
    if len(smooths) > MAX_SMOOTHS:
        raise InputError(f"it has {len(smooths)} smooth curves, and the limit is {MAX_SMOOTHS}. Use fewer levels.")
    if (cells := len(sample) * sum(each.penalties.shape[1] for each in smooths)) > MAX_SMOOTH_CELLS:
        raise InputError(
            f"its smooths' bases hold {cells:,} values over these rows, and the limit is {MAX_SMOOTH_CELLS:,}. "
            "Use fewer smooths, or fit each group apart with by."
        )
    clusters = [Clusters(term, term.predictor) for term in terms_of(structure, settings, sample, np.append(units, 1))]
    terms = [*processes, *clusters]
    if len(terms) > 1 and sum(map(len, terms)) > MAX_LINKED:
        check_linked(Sparse(terms).pattern.widest)
    return terms, smooths


def refit_work(terms: list[Effects], rows: int) -> float:
    """About what a refit costs, in rows of a model without latent effects: a fixed part, the rows and dense algebra."""
    fields = [len(term) for term in terms if isinstance(term, Process) and term.term.kind == "field"]
    dense = sum(places * min(places, MAX_EXACT_PLACES) ** 2 for places in fields)
    return 60_000 + 100 * rows + dense / 300 if terms else 10_000 + 30 * rows


def _checked_terms(rule: Rule, frame: pd.DataFrame, kinds: tuple[str, ...]) -> list[LatentTerm]:
    terms = [each for each in rule.formula.latent if each.kind in kinds] if rule.formula else []
    for number, term in enumerate(terms):
        if term.name in [each.name for each in terms[:number]]:
            raise InputError(f"it has {term.name} twice. Remove one.")
        check_axes(term, frame)
    return terms


def check_axes(term: LatentTerm, frame: pd.DataFrame) -> None:
    for axis in term.axes:
        for name in (name for name in axis.names if name not in axis.matched_names()):
            if isinstance(frame[name].dtype, pd.CategoricalDtype):
                raise InputError(f"{term.name} needs numbers or dates, and {name} holds labels.")
    axes = axes_of(term, frame)
    if not np.isfinite(axes).all():
        raise InputError(f"{term.name} is given a value that is not finite, such as the logarithm of 0.")
    if term.is_geographic and (np.abs(axes[0]).max() > 360 or np.abs(axes[1]).max() > 90):
        raise InputError(
            f"{term.name} needs degrees, with latitudes from -90 to 90. For a map in metres, write field(x, y)."
        )


def _processes(rule: Rule, sample: Sample, is_laplace: bool) -> Iterator[Process]:
    terms = _checked_terms(rule, sample.covariates, ("ar1", "field"))
    for term in terms:
        series = factor_of(sample.labels, term.within) if term.within else None
        numbers = series.clusters if series else np.zeros(len(sample), np.intp)
        points, effects = _distinct(points_of(term, sample.covariates, numbers), by_axis=term.kind == "ar1")
        is_alone = sum(each.kind == term.kind for each in terms) == 1
        name = term.kind if is_alone else term.name
        # Means are of the area that was sampled. The whole plane's has no bound where the range is beyond the map.
        counts = np.bincount(effects, sample.weights)
        shares, correlation = counts / counts.sum() if term.kind == "field" else None, _correlation(term, points)
        yield Process(term, name, rule.parameter.name, rule.predictor, correlation, effects, series, shares, is_laplace)


def _distinct(points: Floats, by_axis: bool) -> tuple[Floats, Integers]:
    """The different points in order, and that of each row."""
    spread = np.ptp(points, axis=0) if by_axis else np.ptp(points, axis=0).max()
    rounded = np.round((points - points.min(axis=0)) / np.where(spread > 0, spread * _SAME_POINT, 1))
    order = lexical_order(rounded.T, len(points))
    is_new = np.append(True, np.diff(rounded[order], axis=0).any(axis=1))
    numbers = np.empty(len(points), np.intp)
    numbers[order] = np.cumsum(is_new) - 1
    return points[order[is_new]], numbers


def _correlation(term: LatentTerm, points: Floats) -> Correlation:
    if term.kind == "ar1":
        if np.bincount(points[:, 0].astype(np.intp)).max() < _LEAST_VALUES:
            advice = f"Use (1 | {':'.join(term.within)})." if term.within else "Remove it."
            raise InputError(f"{term.name} needs a series with at least {_LEAST_VALUES} different times. {advice}")
        return Chains(points)
    if len(points) < _LEAST_VALUES:
        raise InputError(f"{term.name} needs at least {_LEAST_VALUES} different places. Remove it.")
    return (ExactField if len(points) <= MAX_EXACT_PLACES else NeighbourField)(points, term.smoothness)


def _smooths(rule: Rule, sample: Sample, unit: float) -> Iterator[Smooth]:
    frame, weights = sample.covariates, np.ones(len(sample)) if sample.weights is None else sample.weights
    for term in _checked_terms(rule, frame, ("s",)):
        for level in _levels(term, rule, frame):
            smooth = Smooth(term, level, rule.parameter.name, rule.predictor, unit, frame, weights)
            if min(len(each.distinct) for each in smooth.splines) < _LEAST_VALUES or not smooth.has_spread:
                where = "" if level is None else f" where {term.by} is {level}"
                both = " on each axis, which do not lie along one line" if len(term.axes) > 1 else ""
                raise InputError(
                    f"{term.name} needs at least {_LEAST_VALUES} different values{both}{where}. Use a simpler term."
                )
            yield smooth


def _levels(term: LatentTerm, rule: Rule, frame: pd.DataFrame) -> list[str | None]:
    if term.by is None:
        return [None]
    assert rule.formula
    if not isinstance(frame[term.by].dtype, pd.CategoricalDtype) and term.by not in rule.formula.matched_names():
        raise InputError(
            f"{term.name} makes a curve for each label, and {term.by} holds numbers. If they are labels, add "
            f"C({term.by}) to the formula; for a surface, put {term.by} in the smooth without by=."
        )
    return [label_of(each) for each in pd.Categorical(frame[term.by]).remove_unused_categories().categories]


def _refuse_repeated_slopes(fixed: Floats | None, smooths: list[Smooth], sample: Sample) -> None:
    """In `x + s(x)`, the coefficient of x would pass for its effect."""
    if fixed is None or not any(each.slopes for each in smooths):
        return
    straight = [each.at(sample.covariates)[0] for each in smooths]
    is_dependent = orthogonalise(np.column_stack([fixed, *straight]), Rows.of(sample))[1][0, fixed.shape[1] :]
    for smooth, is_repeated in zip((s for s in smooths for _ in range(s.slopes)), is_dependent, strict=True):
        if is_repeated:
            raise InputError(
                f"{smooth.term.name} holds a straight line in {' and '.join(smooth.term.columns)}, which the other "
                "terms already give. Keep only one of them."
            )
