"""One model fitted to one sample, as `verosim.fit` returns it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.inference import bootstrap, checks, predictions, surface
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.intervals import coefficient_intervals
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import regression


def coefficient_table(
    fits: Fits, members: Integers, level: float | None = None, small_sample: bool = False
) -> pd.DataFrame:
    names = fits.model.coefficients.names * len(members)
    columns: dict[str, Any] = {"parameter": [each.parameter for each in names], "term": [each.term for each in names]}
    columns |= {"estimate": fits.estimates[members].ravel(), "se": fits.standard_errors[members].ravel()}
    if level is not None:
        found = coefficient_intervals(fits, level)
        lower, upper = (found.reported if small_sample else found.profile)[:, members]
        columns |= {"lower": lower.ravel(), "upper": upper.ravel()}
    return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A view of one member of a batch, so that a group's fit costs nothing more. Reading it changes nothing."""

    fits: Fits
    member: int = 0

    def __repr__(self) -> str:
        head = f"{self.fits.model.family.name}: {self.status}"
        if self.status == "failed":
            return f"{head}. {self.message}"
        table = self.estimates().to_string(index=False)
        return f"{head}, log-likelihood {self.loglik:.4f}, n = {self.n}. {self.message}".rstrip() + f"\n{table}"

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
            refits = checks.affordable_refits(self._sample(), [self.fits.model.family], sizes=[self.k])
        bootstrap.check_size(self.n, refits)
        found = checks.run_checks(self.fits, self.member, refits, seed, level)
        return pd.DataFrame([vars(each) for each in found], columns=checks.COLUMNS)

    def predict(
        self, points: Any = (), quantiles: Sequence[float] = (), events: Sequence[str] = (), level: float = 0.95
    ) -> pd.DataFrame:
        """The mean, quantiles and chances of events at each point: a list of dicts, or a frame, of covariates."""
        self._require_maximum()
        listed = points.to_dict("records") if isinstance(points, pd.DataFrame) else list(points)
        questions = predictions.Questions(listed, quantiles, events)
        return pd.DataFrame(predictions.predict(self.fits, np.array([self.member]), questions, level)).drop(
            columns="member"
        )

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
