"""One model fitted to one sample, as `verosim.fit` returns it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers import means
from verosim.answers.derived import check_derived, derived
from verosim.answers.estimands import Estimands
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.predictions import Questions, predictions
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import ReferenceGrid
from verosim.answers.smooths import smooth_tests
from verosim.answers.solving import check_solve, solved
from verosim.api.analysis import Analysis
from verosim.api.arguments import settings_from
from verosim.api.display import WithFindings, fit_heading
from verosim.api.simulating import simulated_tables
from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, suggestion
from verosim.inference import bootstrap, checks
from verosim.inference.collinearity import with_inflation
from verosim.inference.estimation import estimate
from verosim.inference.explained import explained
from verosim.inference.fits import Fits
from verosim.inference.grouping import factors_of
from verosim.inference.intervals import check_level, coefficient_intervals
from verosim.inference.terms import term_tests
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.rows import row_columns
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.modelled.publishing import TOPICS, of_topic
from verosim.models import surface
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import CLUSTER_COLUMNS, Regression
from verosim.study.fit import FitSettings
from verosim.tables.schema import Schema

_NO_PLACE = {"group": "", "model": "", "prior": ""}


def coefficient_table(
    fits: Fits, members: Integers, level: float | None = None, small_sample: bool = False
) -> pd.DataFrame:
    printed = len(fits.model.coefficients.printed)
    names = fits.model.coefficients.printed.names * len(members)
    columns: dict[str, Any] = {"parameter": [each.parameter for each in names], "term": [each.term for each in names]}
    columns |= {
        "estimate": fits.estimates[members, :printed].ravel(),
        "se": fits.standard_errors[members, :printed].ravel(),
    }
    if level is not None and small_sample:
        columns |= _reported(fits, members, level)
    elif level is not None:
        lower, upper = coefficient_intervals(fits, level, small_sample=False)[:, members, :printed]
        columns |= {"lower": lower.ravel(), "upper": upper.ravel()}
    return pd.DataFrame(columns, copy=False)


def _reported(fits: Fits, members: Integers, level: float) -> dict[str, Floats]:
    """The limits that pages give, after REML's estimates if the limits belong to those."""
    check_level(level)
    is_usable = np.isin(members, fits.usable)
    engine, found = LikelihoodEngine(fits, level, members[is_usable]), {}
    answers = engine.coefficients()
    wanted = {"reml": "estimate"} if engine.reported is not fits else {}
    for name, own in (wanted | {"lower": "lower", "upper": "upper"}).items():
        found[name] = np.full(len(members) * len(fits.model.coefficients.printed), np.nan)
        found[name][np.repeat(is_usable, len(fits.model.coefficients.printed))] = answers[own]
    return found


def _table(table: type[Schema], pieces: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """With the columns of the workflow's table, apart from the group and the model."""
    frames = [pd.DataFrame(each).assign(**_NO_PLACE) for each in pieces]
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    rows = of_topic(rows, TOPICS[table.NAME]) if frames and table.NAME in TOPICS else rows
    return table.selected(rows).frame.drop(columns=["group", "model"])


@dataclass(frozen=True, eq=False, repr=False)
class Fit(WithFindings):
    """One fitted model. Reading it changes nothing."""

    fits: Fits[Regression]
    """The batch of which it is a member, so that a group's fit costs nothing more."""
    _asked: Analysis
    """The whole call, with all its groups."""
    member: int = 0

    _MAIN_TABLES = ("estimates",)

    @cached_property
    def _analysis(self) -> Analysis:  # type: ignore[override]
        self._require_maximum()
        if not self._asked.settings.by:
            return self._asked
        return replace(self._asked, settings=self._asked.settings.model_copy(update={"by": []}), sample=self._sample())

    @property
    def _heading(self) -> str:
        return fit_heading(self.fits.model.family.name, self.status, self.loglik, self.n)

    @property
    def diagnosis(self) -> Diagnosis:
        return self.fits.diagnoses[self.member]

    @property
    def status(self) -> str:
        """`ok`, `boundary` or `failed`."""
        return self.diagnosis.status

    @property
    def message(self) -> str:
        """The reason for the status."""
        return self.fits.message(self.member)

    @property
    def loglik(self) -> float:
        return float(self.fits.logliks[self.member])

    @property
    def n(self) -> int:
        """The number of observations."""
        return int(self.fits.model.counts[self.member])

    @property
    def k(self) -> int:
        """The number of estimated coefficients."""
        return int(self.fits.model.sizes[self.member])

    @property
    def names(self) -> list[str]:
        return list(map(str, self.fits.model.coefficients.printed.names))

    @cached_property
    def results(self) -> Any:
        """statsmodels' GenericLikelihoodModelResults. A group that was fitted beside others is fitted again alone."""
        self._require_maximum()
        return self.fits.results or estimate(self.fits.model.member(self.member)).results

    def estimates(self) -> pd.DataFrame:
        """Each coefficient, with its standard error."""
        return coefficient_table(self.fits, np.array([self.member]))

    def intervals(self, level: float = 0.95, small_sample: bool = False) -> pd.DataFrame:
        """Profile limits at the chi-square cut-off or, with `small_sample`, the limits that pages report."""
        return coefficient_table(self.fits, np.array([self.member]), level, small_sample)

    def random_effects(self) -> pd.DataFrame:
        """Each cluster's most likely effects given its data, with their standard errors."""
        self._require_maximum()
        return pd.DataFrame(self.fits.model.cluster_effects(self.fits.maxima.theta), columns=CLUSTER_COLUMNS)

    def smooths(self) -> pd.DataFrame:
        """Each smooth curve's effective degrees of freedom, and the p-value of its being flat."""
        self._require_maximum()
        return pd.DataFrame(smooth_tests(self.fits), columns=list(schema.Smooths.columns())[2:])

    def covariance(self) -> Floats:
        """Of the estimates, from the observed information; NaN for those on a boundary."""
        return self.fits.covariance(self.member)[: len(self.names), : len(self.names)]

    def _require_maximum(self) -> None:
        if self.status == "failed":
            raise InputError(self.message)

    def bootstrap(self, refits: int = 1000, seed: int = 1) -> pd.DataFrame:
        """One row a refit: a column for each coefficient, and `status`."""
        self._require_maximum()
        return bootstrap.refit_table(self.fits, self.member, refits, seed)

    def simulate(self, count: int = 1, seed: int = 1) -> list[pd.DataFrame]:
        """New tables from the fitted model, with the same covariates and clusters, and new random effects."""
        self._require_maximum()
        return simulated_tables(self.fits, self.member, self._asked.settings, count, seed)

    def checks(self, refits: int | None = None, seed: int = 1, level: float = 0.95) -> pd.DataFrame:
        """Goodness of fit. By default, with as many refits as the workflow would make."""
        self._require_maximum()
        if refits is None:
            refits = Workload(self._analysis.settings, self._sample(), self._asked.context).refits
        bootstrap.check_size(self.n, refits)
        found = checks.run_checks(self.fits, self.member, refits, seed, level)
        return pd.DataFrame([vars(each) for each in found], columns=checks.COLUMNS)

    def predict(
        self,
        points: Any = (),
        quantiles: Sequence[float] = (),
        events: Sequence[str] = (),
        level: float = 0.95,
        restricted_means: Sequence[float] = (),
    ) -> pd.DataFrame:
        """The mean, quantiles and chances of events at each point: a list of dicts, or columns, of covariates."""
        if isinstance(points, Mapping):
            points = pd.DataFrame(points) if any(map(np.ndim, points.values())) else [points]
        listed = points.to_dict("records") if isinstance(points, pd.DataFrame) else list(points)
        questions = Questions(listed, quantiles, events, restricted_means)
        return self._answered(schema.Predictions, predictions(self.fits.model, self._members, questions), level)

    def terms(self) -> pd.DataFrame:
        """A test for each term, respecting marginality, with its variance inflation factor."""
        return _table(schema.Terms, with_inflation(self.fits, term_tests(self.fits, self._members)))

    def effects(self, at: Mapping[str, Sequence[Any]] | None = None, level: float = 0.95) -> pd.DataFrame:
        """Each covariate's effect. `at` has the values of a moderator, as in `{"depth": [5, 20]}`."""
        asked = settings_from(FitSettings, {"effects_at": at or {}}).effects_at
        settings = self._analysis.settings.model_copy(update={"effects_at": asked})
        workload = Workload(settings, self.fits.model.sample, self._asked.context)
        if problems := list(workload.moderator_problems()):
            raise InputError(*problems)
        affordable = workload.affordable(len(self.fits.model.coefficients))
        survey = Survey(self.fits.model, self._grid, self._members, affordable, workload.steps, workload.effects_at)
        return self._answered(schema.Effects, survey.effects(), level)

    def explained(self) -> dict[str, float]:
        """Those of `r2`, `r2_conditional`, `icc` and `i2` that apply."""
        self._require_maximum()
        found = {name: float(values[self.member]) for name, values in explained(self.fits).items()}
        return {name: value for name, value in found.items() if not math.isnan(value)}

    def rows(self) -> pd.DataFrame:
        """Each row's fitted value, residual and influence."""
        return _table(schema.Rows, [row_columns(self.fits, self._members)])

    def margins(self, *factors: str, level: float = 0.95) -> pd.DataFrame:
        """The mean, or each category's share, at each level of these factors, or of all, averaged over the rows."""
        return self._answered(schema.Margins, self._margins_and_pairs(factors), level)

    def pairs(self, *factors: str, level: float = 0.95) -> pd.DataFrame:
        """All pairs of those margins, with intervals that hold together for each factor and measure."""
        return self._answered(schema.Pairs, self._margins_and_pairs(factors, every_pair=True), level)

    def _margins_and_pairs(self, factors: Sequence[str], every_pair: bool = False) -> Iterator[Estimands]:
        for cells in self._levels(factors):
            for margins in means.margins(self.fits.model, self._grid, cells):
                yield margins
                if every_pair or math.comb(len(cells), 2) <= self.fits.policy.comparisons:
                    yield from means.pairs(self.fits.model, margins, cells, only_with_first=False)

    def derived(self, expressions: Mapping[str, str] | None = None, level: float = 0.95, **more: str) -> pd.DataFrame:
        """Expressions of the coefficients, by name: `fit.derived(ed10="e * (1/9)^(1/b)")`."""
        model, wanted = self.fits.model, {**(expressions or {}), **more}
        check_derived(wanted, [model.coefficients.printed.names])
        return self._answered(schema.Derived, (derived(model, *each, self._members) for each in wanted.items()), level)

    def solve(self, covariate: str, mean: float | Sequence[float], level: float = 0.95) -> pd.DataFrame:
        """The covariate's value that gives each mean."""
        model, goals = self.fits.model, np.ravel(mean).tolist()
        check_solve(covariate, goals, self._grid.numbers, [model.family])
        wanted = (solved(model, self._grid, covariate, each, self._members) for each in goals)
        return self._answered(schema.Derived, wanted, level)

    def _answered(self, table: type[Schema], wanted: Iterable[Estimands | None], level: float) -> pd.DataFrame:
        check_level(level)
        return _table(table, LikelihoodEngine(self.fits, level, self._members).answer(list(filter(None, wanted))))

    @cached_property
    def _grid(self) -> ReferenceGrid:
        model = self.fits.model
        by_member = zip(*np.broadcast_arrays(model.rows.source, model.rows.weights), strict=True)
        rows = [source[weights > 0] for source, weights in by_member]
        return ReferenceGrid(model.sample, factors_of(model.sample, list(self._asked.settings.models.values())), rows)

    def _levels(self, factors: Sequence[str]) -> list[pd.DataFrame]:
        description = self.fits.model.description
        known = [name for name in description.covariates if name in self._grid.factors and description.has_margins]
        if unknown := [name for name in factors if name not in known]:
            raise InputError(f'the model has no means by a factor "{unknown[0]}".{suggestion(unknown[0], known)}')
        return [self._grid.cells([name], self._members) for name in factors or known]

    @property
    def _members(self) -> Integers:
        """This one, once it is known to have a maximum."""
        self._require_maximum()
        return np.array([self.member])

    def surface(self, **axes: Any) -> Floats:
        """Log-likelihoods over a grid, an axis for each parameter in the order named. Others stay as estimated."""
        definitions = self.fits.model.description.definitions
        if any(each.form not in ("constant", "fixed") for each in definitions):
            raise InputError("a surface needs constant parameters, without formulas or expressions.")
        estimates = dict(zip(self.names, self.fits.estimates[self.member], strict=True))
        held = {each.name: estimates.get(each.name, each.value) for each in definitions}
        grid = np.meshgrid(*(np.asarray(each, float) for each in axes.values()), indexing="ij", sparse=True)
        return surface.log_likelihood(self._sample(), self.fits.model.family, held | dict(zip(axes, grid, strict=True)))

    def _sample(self) -> Sample:
        model = self.fits.model
        return model.sample if model.members == 1 else model.sample.take(model.rows.member(self.member).source[0])
