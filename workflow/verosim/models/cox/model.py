"""Cox regression as a `Model`. Its mean is the mean survival time up to the family's horizon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family, Parameter
from verosim.families.cox import Cox
from verosim.families.poisson import Poisson
from verosim.language.labels import label_of
from verosim.models.cox.curves import Curve, Estimated
from verosim.models.cox.risk_sets import Hazards, RiskSets, stratum_means
from verosim.models.description import Definition, Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent import screening
from verosim.models.independent.basis import Basis, orthogonalise
from verosim.models.independent.describing import description_of
from verosim.models.independent.structure import Structure
from verosim.models.interface import Geometry, Model, Reference
from verosim.models.predictive import Errors, Predictive
from verosim.models.quantities import Points, Quantile, Quantity
from verosim.models.rows import Rows
from verosim.models.scores import Predictor, Scores
from verosim.models.special import Special, whole_scores, with_parameters
from verosim.numerics.objective import Evaluation, Objective, Target
from verosim.numerics.optimum import Optimum
from verosim.study.model_settings import ModelSettings, is_formula

MAX_EVENTS = 20_000_000
_MOST_ERRORS = 2000
"""A baseline with more jumps has one error for each run of them."""
_MOST_LOG_RANKS, _MOST_COMPARED = 3, 50
_LEAST_P = 0.001
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class ProportionalHazards(Special):
    own_curves: tuple[str, ...] = ()
    """The covariates whose levels have baselines of their own in predictions, beside the strata."""

    @classmethod
    def built(cls, sample: Sample, family: Family, settings: ModelSettings) -> Self:
        """Only what varies within a stratum bears on the likelihood, so the coordinates are made of that."""
        plain = super().built(sample, family, settings)
        rows, (predictor,) = plain.rows, plain.structure.predictors
        matrix = np.nan_to_num(np.asarray(predictor.matrix), posinf=0, neginf=0)
        centred = matrix - stratum_means(matrix, rows.weights[0], plain._strata)[plain._strata]
        centred *= np.linalg.norm(centred, axis=0) > _ROUNDING * np.linalg.norm(matrix, axis=0)
        rotation, aliased = orthogonalise(centred, rows)
        basis = Basis([rotation], np.ones(aliased.shape), aliased)
        within = replace(plain.structure, predictors=[replace(predictor, matrix=centred)])
        faults = screening.confounded(within, aliased, rows) | dict(plain.faults)
        if not (sample.lower == sample.upper).any():
            faults = {0: Diagnosis("no_events")}
        found: dict[str, Any] = {"coefficients": basis.coefficients(plain.structure), "faults": faults}
        return replace(plain, distinct=rows, basis=basis, starts=[np.zeros(aliased.shape)], **found)

    @classmethod
    def spelled_out(cls, sample: Sample, family: Family, settings: ModelSettings) -> ModelSettings:
        given = {"hazard": "~ 1"} | {key: each for key, each in settings.parameters.items() if key != "horizon"}
        if not is_formula(given["hazard"]):
            raise InputError(Problem("hazard", "must be a formula, as in ~ age + arm + strata(centre)."))
        return super().spelled_out(sample, family, with_parameters(settings, given))

    @staticmethod
    def unfit_records(sample: Sample, family: Family) -> list[str]:
        is_event = sample.lower == sample.upper
        if sample.below is not None or not (is_event | np.isposinf(sample.upper)).all():
            return ["cox takes only right censoring and late entry. For other limits, use a family such as weibull."]
        if sample.rounded_to:
            return ["cox takes equal times as ties, whatever their rounding. Remove rounded_to."]
        if np.sum(is_event * (1 if sample.weights is None else sample.weights)) > MAX_EVENTS:
            return [f"cox takes at most {MAX_EVENTS:,} events. Use a family such as weibull."]
        return []

    @staticmethod
    def describe(structure: Structure) -> Description:
        plain, family = description_of(structure), structure.family
        assert isinstance(family, Cox)
        text, crossed = f"strata({', '.join(family.strata)})", (frozenset(family.strata),)
        strata = [Definition(Parameter("baseline"), "strata", "identity", text, crossings=crossed)] * bool(
            family.strata
        )
        definitions = [*plain.definitions, *strata]
        return replace(plain, definitions=definitions, has_mean=True, mean_of="restricted", horizon=family.horizon)

    # The likelihood.

    @cached_property
    def _stratifiers(self) -> list[str]:
        return sorted({*self.description.strata, *self.own_curves})

    @cached_property
    def _strata(self) -> Integers:
        """Of each row of the sample."""
        return _combinations(self.sample.covariates, self._stratifiers)

    @cached_property
    def _design(self) -> Floats:
        return np.asarray(self.structure.predictors[0].matrix @ self.coefficients.matrix[0])

    def _sets_of(self, rows: Rows, strata: Integers) -> RiskSets:
        times, source = rows.lower[0], rows.source[0]
        entries = np.full(len(times), -np.inf) if rows.above is None else rows.above[0]
        return RiskSets(times, times == rows.upper[0], entries, rows.weights[0], strata[source], self._design[source])

    @cached_property
    def _sets(self) -> list[RiskSets]:
        return [self._sets_of(self.rows.member(member), self._strata) for member in range(self.members)]

    @cached_property
    def objective(self) -> Objective:  # type: ignore[override]
        @np.errstate(all="ignore")
        def partial(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
            count, size = theta.shape
            found = Evaluation(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
            for place, member in enumerate(which):
                own = Hazards(self._sets[member], theta[place]).evaluation(order)
                found.value[place], found.gradient[place], found.hessian[place] = own
            return self.basis.pinning_aliased(found, theta, which)

        return partial

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(int(self.rows.width * self.family.tail_cost(1)), separable=self.structure.separable)

    @cached_property
    def has_densities(self) -> Flags:
        return np.zeros(self.members, bool)

    @property
    def measures(self) -> Any:
        return np.full(self.members, self.family.general_name)

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        return Model.is_unbounded(self, optimum, members)

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        return screening.whole_levels(
            self.structure, self.sample.covariates, self.rows.source[0], ~self._sets[0].is_event
        )

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        """The information lies in the events."""
        events = np.array([each.deaths.sum() for each in self._sets])[members]
        return Reference(events, events - np.maximum(self.sizes[members] - 1, 1))

    def notes(self, member: int) -> list[Diagnosis]:
        columns, strata = self.sample.covariates, self.description.strata
        groupings = [
            name
            for name in self.description.covariates
            if 2 <= columns[name].nunique() <= (_MOST_COMPARED if self.trend_covariates[name] is None else 2)
        ]
        found = super().notes(member)
        # The log-rank test takes rows to be independent.
        for name in [] if self.sample.surroundings.declared or self.faults else groupings[:_MOST_LOG_RANKS]:
            sets = self._sets_of(self.rows, _combinations(columns, sorted(strata - {name})))
            statistic, degrees = sets.log_rank(_combinations(columns, [name])[self.rows.source[0]])
            if degrees:
                p_value = special.chdtrc(degrees, statistic)
                details = {"column": name, "statistic": round(statistic, 2), "degrees": degrees}
                details |= {"sign": "<" if p_value < _LEAST_P else "=", "p": float(f"{max(p_value, _LEAST_P):.2g}")}
                found.append(Diagnosis("log_rank", details))
        if groupings and self._sets[0].known_until.max() > 0:
            found.append(Diagnosis("horizon", {"time": self.description.horizon}))
        return found

    # Predictions.

    @property
    def nuisance_size(self) -> int:
        return int(np.clip(self._sets[0].is_event.sum(), 1, _MOST_ERRORS))

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        """It has no second derivatives, which only a profile would need."""
        sets, at, size = self._sets[0], self.structure.predictors[0].at, self.structure.size
        assert at
        strata = self._strata_at(points.frame).reshape(len(points), -1)
        design = (at(points.frame) @ self.coefficients.matrix[0]).reshape(*strata.shape, size) - sets.centres[strata]
        shares = np.ones(strata.shape) if points.shares is None else points.shares
        horizon, link = quantity.limit or self.description.horizon, quantity.link(self.family)
        runs = np.arange(len(sets.times)) * min(self.nuisance_size / max(len(sets.times), 1), 1)

        def of_point(hazards: Hazards, theta: Floats, point: int) -> tuple[float, Floats, Floats]:
            risks = np.exp(design[point] @ theta - hazards.highest)
            value, by_logs, by_jumps = 0.0 if strata[point].min() >= 0 else np.nan, 0 * risks, 0 * sets.times
            for stratum in np.unique(np.maximum(strata[point], 0)):
                curve, own = Curve(hazards, stratum), np.maximum(strata[point], 0) == stratum
                part, by_logs[own], by_jumps[curve.at] = curve.local(quantity, horizon, risks[own], shares[point, own])
                value += part
            slope = 1.0
            if not isinstance(quantity, Quantile):
                value = float(link.forward(np.clip(value, link.lower, link.upper)))
                slope = float(1 / link.slopes(np.asarray(value))[0])
            variances, run = hazards.jump_variances, runs.astype(np.intp)
            errors = by_jumps * variances / np.sqrt(np.bincount(run, variances))[run]
            gradient = np.nan_to_num(
                slope * (by_logs @ design[point] + by_jumps @ hazards.jump_slopes), posinf=0, neginf=0
            )
            return value, gradient, slope * np.bincount(run, errors, self.nuisance_size)

        @np.errstate(all="ignore")
        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            found, known = Evaluation(np.zeros(len(theta)), np.zeros(theta.shape), np.zeros((1, 1, 1))), {}
            for place, point in enumerate(theta[:, :size]):
                if point.tobytes() not in known:
                    known = {point.tobytes(): Hazards(sets, point)}
                found.value[place], *parts = of_point(known[point.tobytes()], point, which[place] % len(points))
                found.gradient[place] = np.concatenate(parts)[: theta.shape[1]]
            return found

        return target

    def _strata_at(self, frame: pd.DataFrame) -> Integers:
        """-1 for a combination that no row has."""
        if not self._stratifiers:
            return np.zeros(len(frame), np.intp)
        examples = self.sample.covariates.iloc[np.unique(self._strata, return_index=True)[1]]
        known, wanted = (
            pd.MultiIndex.from_arrays([pd.Categorical(each[name]).map(label_of) for name in self._stratifiers])
            for each in (examples, frame)
        )
        return np.asarray(known.get_indexer_for(wanted))

    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        strata = self._strata[source[0]]
        return [theta @ (self._design[source[0]] - self._sets[0].centres[strata]).T, 1.0 * strata[None]]

    def family_at(self, theta: Floats) -> Family:
        return Estimated(Hazards(self._sets[0], theta))

    def with_own_curves(self, covariate: str) -> Self:
        return replace(self, own_curves=(covariate,))

    def halves(self) -> tuple[float, Self, Self]:
        rows, sets = self.rows, self._sets[0]
        time = float(np.quantile(sets.times, 0.5, weights=sets.deaths, method="inverted_cdf"))
        is_later, entries = rows.lower > time, np.full(rows.lower.shape, -np.inf) if rows.above is None else rows.above
        early = replace(rows, lower=np.minimum(rows.lower, time), upper=np.where(is_later, np.inf, rows.upper))
        late = replace(rows, upper=np.where(is_later, rows.upper, np.inf), above=np.maximum(entries, time))
        return time, replace(self, rows=early, distinct=early), replace(self, rows=late, distinct=late)

    # Fresh data, and checks.

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        rows, censoring, hazards = self.recorder.rows, self.recorder.above, Hazards(self._sets[0], theta)
        (logs,), (strata,) = self.etas(theta[None], rows.source)
        entries, times = np.zeros(rows.width) if rows.above is None else rows.above[0], np.empty((count, rows.width))
        for stratum in np.unique(strata):
            own = strata == stratum
            times[:, own] = Curve(hazards, int(stratum)).draw(
                rng, np.exp(logs[own] - hazards.highest), entries[own], count
            )
        limits = np.minimum(censoring.apply(rng, times)[1] if censoring else np.inf, rows.lower.max())
        lower, upper = np.minimum(times, limits), np.where(times > limits, np.inf, times)
        rows = replace(rows, lower=lower, upper=upper, strict=None)
        return replace(self, rows=rows, distinct=rows, starts=[np.tile(self.starts[0], (count, 1))])

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Martingale residuals."""
        if (self.rows.weights != 1).any():
            return replace(self, rows=self.recorder.rows).predictive(theta, rng)
        errors = [sets.is_event - Hazards(sets, point).expected for sets, point in zip(self._sets, theta, strict=True)]
        return Errors.of(Poisson(), self.rows, self.etas(theta, self.rows.source)[:1], np.array(errors), {})

    def row_estimates(self, theta: Floats) -> tuple[Floats, Floats]:
        expected = Hazards(self._sets[0], theta[0]).expected
        return expected[None], (self._sets[0].is_event - expected)[None]

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        hazards, weights = Hazards(self._sets[0], theta), self.rows.weights[0]
        usual, at_event = hazards.deviations()
        return weights * hazards.shares(), weights[:, None] * (at_event - hazards.expected[:, None] * usual)

    def scores(self, theta: Floats) -> Scores:
        """A row's score is its martingale residual times a design, and a remainder from when its event came."""
        sets, rows = self._sets[0], self.rows
        hazards = Hazards(sets, theta[0])
        usual, at_event = hazards.deviations()
        residuals, expected = (sets.is_event - hazards.expected)[None], hazards.expected[None]
        lead = Predictor(np.arange(theta.shape[1]), usual.T[None], residuals, expected)
        rest = whole_scores((at_event - sets.is_event[:, None] * usual).T[None])
        found = Scores(self.sample, rows.source, rows.weights, [lead, rest], self.structure.columns, 0 * expected + 1)
        return replace(found, spread="binary", log_hazards=hazards.logs[None])


def _combinations(covariates: pd.DataFrame, names: Sequence[str]) -> Integers:
    """Each row's combination of these columns, numbered from 0."""
    if not names:
        return np.zeros(len(covariates), np.intp)
    return np.asarray(covariates.groupby(list(names), observed=True).ngroup())
