"""One model fitted to one sample, as `verosim.fit` returns it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from verosim.api.analysis import Analysis
from verosim.api.display import Displayed, fit_heading
from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.inference import bootstrap, checks, pairwise, predictions, surface
from verosim.inference.cluster_effects import CLUSTER_COLUMNS, cluster_effects
from verosim.inference.derived import check_derived, derived
from verosim.inference.derived_intervals import derived_table
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.intervals import coefficient_intervals
from verosim.inference.margins import factors_in
from verosim.inference.reference_grid import ReferenceGrid
from verosim.inference.restricted import restricted
from verosim.inference.solving import check_solve, solved
from verosim.inference.terms import term_tests
from verosim.kinds.fit import schema
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import regression
from verosim.tables.schema import Schema


def coefficient_table(
    fits: Fits, members: Integers, level: float | None = None, small_sample: bool = False
) -> pd.DataFrame:
    names = fits.model.coefficients.names * len(members)
    columns: dict[str, Any] = {"parameter": [each.parameter for each in names], "term": [each.term for each in names]}
    columns |= {"estimate": fits.estimates[members].ravel(), "se": fits.standard_errors[members].ravel()}
    if small_sample and (reml := restricted(fits)):
        columns["reml"] = reml.estimates[members].ravel()
    if level is not None:
        lower, upper = coefficient_intervals(fits, level, small_sample)[:, members]
        columns |= {"lower": lower.ravel(), "upper": upper.ravel()}
    return pd.DataFrame(columns, copy=False)


def _table(table: type[Schema], pieces: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """With the columns of the workflow's table, apart from the group and the model."""
    frames = [pd.DataFrame(each).drop(columns="member").assign(group="", model="") for each in pieces]
    return table.of(pd.concat(frames) if frames else None).frame.drop(columns=["group", "model"])


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """A view of one member of a batch, so that a group's fit costs nothing more. Reading it changes nothing."""

    fits: Fits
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
        return self.fits.message(self.member)

    @property
    def loglik(self) -> float:
        return float(self.fits.logliks[self.member])

    @property
    def n(self) -> int:
        return int(self.fits.model.counts[self.member])

    @property
    def k(self) -> int:
        return int(self.fits.model.sizes[self.member])

    @property
    def names(self) -> list[str]:
        return list(map(str, self.fits.model.coefficients.names))

    @cached_property
    def results(self) -> Any:
        """statsmodels' GenericLikelihoodModelResults. A group that was fitted beside others is fitted again alone."""
        self._require_maximum()
        return self.fits.results or estimate(self.fits.model.member(self.member)).results

    def estimates(self) -> pd.DataFrame:
        return coefficient_table(self.fits, np.array([self.member]))

    def intervals(self, level: float = 0.95, small_sample: bool = False) -> pd.DataFrame:
        """Profile limits at the chi-square cut-off or, with `small_sample`, the limits that pages report."""
        return coefficient_table(self.fits, np.array([self.member]), level, small_sample)

    def random_effects(self) -> pd.DataFrame:
        """Each cluster's most likely effects given its data, with their standard errors."""
        self._require_maximum()
        return pd.DataFrame(cluster_effects(self.fits), columns=CLUSTER_COLUMNS)

    def covariance(self) -> Floats:
        """Of the estimates, from the observed information; NaN for those on a boundary."""
        return self.fits.covariance(self.member)

    def _require_maximum(self) -> None:
        if self.status == "failed":
            raise InputError(self.message)

    def bootstrap(self, refits: int = 1000, seed: int = 1) -> pd.DataFrame:
        """One row a refit: a column for each coefficient, and `status`."""
        self._require_maximum()
        return bootstrap.refit_table(self.fits, self.member, refits, seed)

    def checks(self, refits: int | None = None, seed: int = 1, level: float = 0.95) -> pd.DataFrame:
        """Goodness of fit. By default, with as many refits as the workflow would make."""
        self._require_maximum()
        if refits is None:
            refits = checks.affordable_refits(
                self._sample(),
                [self.fits.model.family],
                sizes=[self.k],
                integrals=[self.fits.model.geometry.work / self.n] if regression(self.fits.model).integration else [],
            )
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
        """The mean, quantiles and chances of events at each point: a list of dicts, or a frame, of covariates."""
        listed = points.to_dict("records") if isinstance(points, pd.DataFrame) else list(points)
        questions = predictions.Questions(listed, quantiles, events, restricted_means)
        return _table(schema.Predictions, [predictions.predict(self.fits, self._members(level), questions, level)])

    def terms(self) -> pd.DataFrame:
        """A test for each term, respecting marginality."""
        return _table(schema.Terms, term_tests(self.fits, self._members()))

    def margins(self, *factors: str, level: float = 0.95) -> pd.DataFrame:
        """The mean at each level of these factors, or of all, averaged over the rows."""
        found = [pairwise.margin_table(self.fits, self._grid, cells, level) for cells in self._levels(factors, level)]
        return _table(schema.Margins, found)

    def pairs(self, *factors: str, level: float = 0.95) -> pd.DataFrame:
        """All pairs of those margins, with intervals that hold together for each factor and measure."""
        found = (pairwise.pair_tables(self.fits, self._grid, cells, level) for cells in self._levels(factors, level))
        return _table(schema.Pairs, chain.from_iterable(found))

    def derived(self, expressions: Mapping[str, str] | None = None, level: float = 0.95, **more: str) -> pd.DataFrame:
        """Expressions of the coefficients, by name: `fit.derived(ed10="e * (1/9)^(1/b)")`."""
        model, wanted, members = self.fits.model, {**(expressions or {}), **more}, self._members(level)
        check_derived(wanted, [model.coefficients.names])
        found = (derived(model, name, text, members) for name, text in wanted.items())
        return _table(schema.Derived, (derived_table(self.fits, each, level) for each in found if each))

    def solve(self, covariate: str, mean: float | Sequence[float], level: float = 0.95) -> pd.DataFrame:
        """The covariate's value that gives each mean."""
        model, members, means = regression(self.fits.model), self._members(level), np.ravel(mean).tolist()
        check_solve(covariate, means, self._grid.numbers, [model.family])
        found = (solved(model, self._grid, covariate, each, members) for each in means)
        return _table(schema.Derived, (derived_table(self.fits, each, level) for each in found if each))

    @cached_property
    def _grid(self) -> ReferenceGrid:
        return ReferenceGrid.of(regression(self.fits.model))

    def _levels(self, factors: Sequence[str], level: float) -> list[pd.DataFrame]:
        members, known = self._members(level), factors_in(regression(self.fits.model), self._grid)
        if unknown := [name for name in factors if name not in known]:
            raise InputError(f'the model has no means by a factor "{unknown[0]}".{suggestion(unknown[0], known)}')
        return [self._grid.cells([name], members) for name in factors or known]

    def _members(self, level: float = 0.95) -> Integers:
        """This one, once it is known that it can give intervals at that level."""
        self._require_maximum()
        if not 0 < level < 1:
            raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))
        return np.array([self.member])

    def surface(self, **axes: Any) -> Floats:
        """Log-likelihoods over a grid, an axis for each parameter in the order named. Others stay as estimated."""
        rules = regression(self.fits.model).structure.rules
        if any(rule.form not in ("constant", "fixed") for rule in rules):
            raise InputError("a surface needs constant parameters, without formulas or expressions.")
        estimates = self.fits.estimates[self.member]
        held = {
            rule.parameter.name: rule.value if rule.form == "fixed" else estimates[rule.predictor] for rule in rules
        }
        grid = np.meshgrid(*(np.asarray(each, float) for each in axes.values()), indexing="ij", sparse=True)
        return surface.log_likelihood(self._sample(), self.fits.model.family, held | dict(zip(axes, grid, strict=True)))

    def _sample(self) -> Sample:
        model = regression(self.fits.model)
        return model.sample if model.members == 1 else model.sample.take(model.rows.member(self.member).source[0])
