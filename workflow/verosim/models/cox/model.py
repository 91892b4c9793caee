"""Cox regression as a `Model`. Its mean is the mean survival time up to the family's horizon."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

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
from verosim.models.cox.risk_sets import Deaths, Hazards, RiskSets
from verosim.models.description import Definition, Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent import screening
from verosim.models.independent.structure import Structure
from verosim.models.interface import Geometry, Model, Reference
from verosim.models.latent.effects import Effects
from verosim.models.latent.sums import SummedTerms
from verosim.models.predictive import Errors, Predictive
from verosim.models.quantities import Points, Quantile, Quantity
from verosim.models.rows import Rows
from verosim.models.scores import Predictor, Scores
from verosim.models.special import Plain, Special, whole_scores, with_parameters
from verosim.numerics.objective import Evaluation, Objective, Target
from verosim.numerics.optimum import Optimum
from verosim.numerics.sums import Sums
from verosim.study.model_settings import ModelSettings, is_formula

MAX_EVENTS = 20_000_000
MAX_EFFECTS, MAX_CELLS = 2000, 10_000_000
"""Of random effects, whose precision is dense, and of those times the rows."""
_MOST_ERRORS = 2000
"""A baseline with more jumps has one error for each run of them."""
_MOST_COMPARED = 50
_ROUNDING = 1e-11


class Mixture(NamedTuple):
    """The log-risks of some rows: by each value that the random effects may take, and then by row."""

    logs: Floats
    slopes: Floats
    """With a last axis for the coordinates."""
    weights: Floats
    """Of those values."""


@dataclass(frozen=True, eq=False)
class ProportionalHazards(Special):
    own_curves: tuple[str, ...] = field(default=(), kw_only=True)
    """The covariates whose levels have baselines of their own in predictions, beside the strata."""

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
    def linking_work(terms: list[Effects], rows: int) -> float:
        """The risk sets link every effect to every other."""
        if (count := sum(map(len, terms))) > MAX_EFFECTS or count * rows > MAX_CELLS:
            raise InputError(
                f"it has {count:,} random effects, and over these rows cox takes at most "
                f"{min(MAX_EFFECTS, MAX_CELLS // rows):,}. For smaller clusters, give the analysis `clusters` instead."
            )
        return float(count * (10 * rows + count**2 / 100))

    @staticmethod
    def describe(plain: Description, family: Family) -> Description:
        assert isinstance(family, Cox)
        text, crossed = f"strata({', '.join(family.strata)})", (frozenset(family.strata),)
        strata = Definition(Parameter("baseline"), "strata", "identity", text, crossings=crossed)
        definitions = [*plain.definitions, strata] if family.strata else plain.definitions
        return replace(plain, definitions=definitions, has_mean=True, mean_of="restricted", horizon=family.horizon)

    # The risk sets.

    @cached_property
    def _stratifiers(self) -> list[str]:
        return sorted({*self.description.strata, *self.own_curves})

    @cached_property
    def strata(self) -> Integers:
        """Of each row of the sample."""
        return _combinations(self.sample.covariates, self._stratifiers)

    @cached_property
    def sets(self) -> list[RiskSets]:
        """By member."""
        return [_sets_of(self.rows.member(member), self.strata) for member in range(self.members)]

    @property
    def measures(self) -> Any:
        return np.full(self.members, self.family.general_name)

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        if not np.isinf(free[: self.structure.size]).any():
            return None
        return screening.whole_levels(
            self.structure, self.sample.covariates, self.rows.source[0], ~self.sets[0].is_event
        )

    # Predictions.

    @abstractmethod
    def _baseline(self, theta: Floats) -> Hazards:
        """What curves are made of. Its design is by the coordinates, then by the errors of any random effects."""

    @abstractmethod
    def _log_risks(self, quantity: Quantity, points: Points) -> Callable[[Floats, Integers], Mixture]:
        """At given coordinates, for some of the points' rows, as their formula gives them."""

    @property
    def _jump_errors(self) -> int:
        return int(np.clip(self.sets[0].is_event.sum(), 1, _MOST_ERRORS))

    @property
    def nuisance_size(self) -> int:
        return self._jump_errors

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        """It has no second derivatives, which only a profile would need."""
        sets, log_risks, size = self.sets[0], self._log_risks(quantity, points), len(self.coefficients)
        source = np.arange(len(points.frame)).reshape(len(points), -1)
        strata, means = self._strata_at(points.frame)[source], self._stratum_means()
        shares = np.ones(strata.shape) if points.shares is None else points.shares
        horizon, link = quantity.limit or self.description.horizon, quantity.link(self.family)
        runs = (np.arange(len(sets.times)) * min(self._jump_errors / max(len(sets.times), 1), 1)).astype(np.intp)

        def of_point(hazards: Hazards, theta: Floats, point: int) -> tuple[float, Floats]:
            (logs, slopes, weights), centres = log_risks(theta, source[point]), means[strata[point]]
            risks, own_shares = np.exp(logs - centres @ theta - hazards.highest), np.outer(weights, shares[point])
            value, by_logs, by_jumps = 0.0 if strata[point].min() >= 0 else np.nan, 0 * risks, 0 * sets.times
            for stratum in np.unique(np.maximum(strata[point], 0)):
                curve, own = (
                    Curve(hazards, stratum),
                    np.broadcast_to(np.maximum(strata[point], 0) == stratum, risks.shape),
                )
                part, by_logs[own], by_jumps[curve.at] = curve.local(quantity, horizon, risks[own], own_shares[own])
                value += part
            slope = 1.0
            if not isinstance(quantity, Quantile):
                value = float(link.forward(np.clip(value, link.lower, link.upper)))
                slope = float(1 / link.slopes(np.asarray(value))[0])
            gradient, variances = by_jumps @ hazards.jump_slopes, hazards.jump_variances
            gradient[:size] += np.tensordot(by_logs, slopes - centres)
            errors = np.bincount(
                runs, by_jumps * variances / np.sqrt(np.bincount(runs, variances))[runs], self._jump_errors
            )
            return value, np.append(np.nan_to_num(slope * gradient, posinf=0, neginf=0), slope * errors)

        @np.errstate(all="ignore")
        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            found, known = Evaluation(np.zeros(len(theta)), np.zeros(theta.shape), np.zeros((1, 1, 1))), {}
            for place, point in enumerate(theta[:, :size]):
                if point.tobytes() not in known:
                    known = {point.tobytes(): self._baseline(point)}
                found.value[place], gradient = of_point(known[point.tobytes()], point, which[place] % len(points))
                found.gradient[place] = gradient[: theta.shape[1]]
            return found

        return target

    @cached_property
    def _examples(self) -> Integers:
        """A row of each stratum."""
        return np.unique(self.strata, return_index=True)[1]

    def _stratum_means(self) -> Floats:
        """What has been taken from the design of each stratum's rows, by coordinate."""
        whole, centred = self.structure.predictors[0].matrix, self.fixed.covariates.matrices[0]
        assert whole is not None and centred is not None
        means = (whole[self._examples] - centred[self._examples]) @ self.fixed.coefficients.matrix[0]
        return np.pad(means, ((0, 0), (0, len(self.coefficients) - self.structure.size)))

    def _strata_at(self, frame: pd.DataFrame) -> Integers:
        """-1 for a combination that no row has."""
        if not self._stratifiers:
            return np.zeros(len(frame), np.intp)
        examples = self.sample.covariates.iloc[self._examples]
        known, wanted = (
            pd.MultiIndex.from_arrays([pd.Categorical(each[name]).map(label_of) for name in self._stratifiers])
            for each in (examples, frame)
        )
        return np.asarray(known.get_indexer_for(wanted))

    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        return [*super().etas(theta, source), 1.0 * self.strata[source]]  # type: ignore[safe-super]

    def _fitted(self, theta: Floats) -> Hazards:
        return Hazards(self.sets[0], self.etas(theta, self.rows.source)[0][0])

    def family_at(self, theta: Floats) -> Family:
        return Estimated(self._fitted(theta[None]))

    def with_own_curves(self, covariate: str) -> Self:
        return replace(self, own_curves=(covariate,))

    def halves(self) -> tuple[float, Self, Self]:
        rows, sets = self.rows, self.sets[0]
        time = float(np.quantile(sets.times, 0.5, weights=sets.deaths, method="inverted_cdf"))
        is_later, entries = rows.lower > time, np.full(rows.lower.shape, -np.inf) if rows.above is None else rows.above
        early = replace(rows, lower=np.minimum(rows.lower, time), upper=np.where(is_later, np.inf, rows.upper))
        late = replace(rows, upper=np.where(is_later, rows.upper, np.inf), above=np.maximum(entries, time))
        return time, self.over(early), self.over(late)

    # Fresh data, and checks.

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        rows, censoring, hazards = self.recorder.rows, self.recorder.above, self._baseline(theta)
        risks = np.exp(self.fresh_etas(theta, rng, count, rows.source)[0] - hazards.highest)
        entries, times = np.zeros(rows.width) if rows.above is None else rows.above[0], np.empty((count, rows.width))
        for stratum in np.unique(strata := self.strata[rows.source[0]]):
            own = strata == stratum
            times[:, own] = Curve(hazards, stratum).draw(rng, risks[:, own], entries[own], count)
        limits = np.minimum(censoring.apply(rng, times)[1] if censoring else np.inf, rows.lower.max())
        lower, upper = np.minimum(times, limits), np.where(times > limits, np.inf, times)
        return self.over(replace(rows, lower=lower, upper=upper, strict=None))

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Martingale residuals."""
        if (self.rows.weights != 1).any():
            return self.over(self.recorder.rows).predictive(theta, rng)
        logs = self.likely_etas(theta, rng)[0]
        errors = [sets.is_event - Hazards(sets, each).expected for sets, each in zip(self.sets, logs, strict=True)]
        return Errors.of(Poisson(), self.rows, [logs], np.array(errors), {})

    def row_estimates(self, theta: Floats) -> tuple[Floats, Floats]:
        expected = self._fitted(theta).expected
        return expected[None], (self.sets[0].is_event - expected)[None]


@dataclass(frozen=True, eq=False)
class PartialLikelihood(ProportionalHazards, Plain):
    @classmethod
    def built(cls, sample: Sample, family: Family, settings: ModelSettings) -> Self:
        plain, has_events = super().built(sample, family, settings), (sample.lower == sample.upper).any()
        return replace(plain, distinct=plain.rows, faults=plain.faults if has_events else {0: Diagnosis("no_events")})

    @staticmethod
    def _as_fitted(structure: Structure, sample: Sample) -> Structure:
        """Only what varies within a stratum bears on the likelihood."""
        (predictor,), family = structure.predictors, structure.family
        assert isinstance(family, Cox) and predictor.matrix is not None
        strata, columns = _combinations(sample.covariates, sorted(family.strata)), predictor.matrix.T
        sums = Sums(strata, strata.max() + 1)
        centred = sums.spread(-sums(columns) / np.bincount(strata))
        centred += columns
        centred[np.vecdot(centred, centred) <= _ROUNDING**2 * np.vecdot(columns, columns)] = 0
        return replace(structure, predictors=[replace(predictor, matrix=centred.T)])

    @cached_property
    def _design(self) -> Floats:
        design, source = np.asarray(self.covariates.matrices[0] @ self.coefficients.matrix[0]), self.rows.source[0]
        return design if np.array_equal(source, np.arange(len(design))) else design[source]

    def _baseline(self, theta: Floats, member: int = 0) -> Hazards:
        return Hazards(self.sets[member], self._design @ theta, self._design)

    def _log_risks(self, quantity: Quantity, points: Points) -> Callable[[Floats, Integers], Mixture]:
        design = self.formula_weights("hazard", points.frame)[None] @ self.coefficients.matrix[0]
        return lambda theta, rows: Mixture(design[:, rows] @ theta, design[:, rows], np.ones(1))

    @cached_property
    def objective(self) -> Objective:  # type: ignore[override]
        # Were it to refer to the model that caches it, their arrays would outlive the fit.
        sets, design, basis = self.sets, self._design, self.basis

        @np.errstate(all="ignore")
        def partial(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
            count, size = theta.shape
            found = Evaluation(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
            for place, member in enumerate(which):
                own = Hazards(sets[member], design @ theta[place], design).evaluation(order)
                found.value[place], found.gradient[place], found.hessian[place] = own
            return basis.pinning_aliased(found, theta, which)

        return partial

    @property
    def blocks(self) -> Integers:
        return np.zeros(len(self.sample), np.intp)

    def summed(self, rows: Rows) -> SummedTerms:
        return SummedTerms([Deaths(each) for each in self.over(rows).sets], rows.width)

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(int(self.rows.width * self.family.tail_cost(1)), separable=self.structure.separable)

    @cached_property
    def has_densities(self) -> Flags:
        return np.zeros(self.members, bool)

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        return Model.is_unbounded(self, optimum, members)

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        """The information lies in the events."""
        events = np.array([each.deaths.sum() for each in self.sets])[members]
        return Reference(events, events - np.maximum(self.sizes[members] - 1, 1))

    @cached_property
    def _groupings(self) -> list[str]:
        """The covariates that sort the rows into a few groups."""
        most = {name: _MOST_COMPARED if values is None else 2 for name, values in self.trend_covariates.items()}
        columns = self.sample.covariates
        # The first rows rule most numbers out.
        few = (name for name in most if columns[name].head(100).nunique() <= most[name])
        return [name for name in few if 2 <= columns[name].nunique() <= most[name]]

    def notes(self, member: int) -> list[Diagnosis]:
        has_margins = self._groupings and self.sets[0].known_until.max() > 0
        return super().notes(member) + [Diagnosis("horizon", {"time": self.description.horizon})] * bool(has_margins)

    def plain_tests(self) -> list[dict[str, object]]:
        """Log-rank tests, within the strata. They take the rows to be independent."""
        columns, found = self.sample.covariates, list[dict[str, object]]()
        for name in [] if self.sample.surroundings.declared else self._groupings:
            sets = _sets_of(self.rows, _combinations(columns, sorted(self.description.strata - {name})))
            statistic, degrees = sets.log_rank(_combinations(columns, [name])[self.rows.source[0]])
            test = {"statistic": statistic, "df": degrees, "p_value": special.chdtrc(degrees, statistic)}
            found += [{"term": name, "test": "log_rank"} | test] if degrees else []
        return found

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        hazards = self._baseline(theta)
        return self.rows.weights[0] * hazards.shares(), hazards.row_gradients()

    def scores(self, theta: Floats) -> Scores:
        """A row's score is its martingale residual times a design, and a remainder from when its event came."""
        hazards = [self._baseline(point, member) for member, point in enumerate(theta)]
        usual, at_event = np.array([each.deviations() for each in hazards]).transpose(1, 0, 3, 2)
        events, expected, logs = np.array([(h.sets.is_event, h.expected, h.logs) for h in hazards]).swapaxes(0, 1)
        lead = Predictor(np.arange(theta.shape[1]), usual, events - expected, expected)
        rest = whole_scores(at_event - events[:, None] * usual)
        source, counts, ones = np.broadcast_arrays(self.rows.source, self.rows.weights, np.ones(logs.shape))
        found = Scores(self.sample, source, counts, [lead, rest], self.structure.columns, ones)
        return replace(found, spread="binary", log_hazards=logs)


def _sets_of(rows: Rows, strata: Integers) -> RiskSets:
    """`strata` are those of the sample's rows."""
    times = rows.lower[0]
    entries = np.full(len(times), -np.inf) if rows.above is None else rows.above[0]
    return RiskSets(times, times == rows.upper[0], entries, rows.weights[0], strata[rows.source[0]])


def _combinations(covariates: pd.DataFrame, names: Sequence[str]) -> Integers:
    """Each row's combination of these columns, numbered from 0."""
    if not names:
        return np.zeros(len(covariates), np.intp)
    return np.asarray(covariates.groupby(list(names), observed=True).ngroup())
