"""Any model of one data set, as statsmodels' GenericLikelihoodModel with an analytic score and Hessian."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.base.model import GenericLikelihoodModel

from verosim.arrays import Floats
from verosim.families.distribution import finite
from verosim.models.interface import Model
from verosim.models.quantities import Mean
from verosim.numerics.objective import Evaluation

_ONLY = np.zeros(1, np.intp)


@dataclass(frozen=True)
class Trial:
    """An optimiser's further argument to `loglike`, `score` and `hessian`, which statsmodels passes on.

    It says that `params` are several points in the search's own coordinates. Those keep their digits where reported
    coefficients would not, as for a chance that rounds to 1. One evaluation serves all three calls.
    """

    model: Model
    theta: Floats
    order: int
    barrier: float

    @cached_property
    def evaluation(self) -> Evaluation:
        which = np.zeros(len(self.theta), np.intp)
        return self.model.objective(self.theta, which, order=self.order, barrier=self.barrier)


class Likelihood(GenericLikelihoodModel):  # type: ignore[misc]
    """`params` are the coefficients as tables give them: constants on their natural scale, formulas on the link's."""

    def __init__(self, source: Model) -> None:
        self.source = source
        response, values = source.response
        super().__init__(values, hasconst=False)
        self.data.ynames, self.data.xnames = response, list(map(str, source.coefficients.names))
        self.nparams, self.k_constant = len(source.coefficients), 1
        self.df_model, self.df_resid = self.nparams - 1, len(values) - self.nparams
        if source.frequencies is not None:
            self.freq_weights = source.frequencies

    @np.errstate(all="ignore")
    def coordinates(self, params: Any) -> Floats:
        """Infinite coefficients are taken as very large, and undetermined ones as 0."""
        coefficients = self.source.coefficients
        # statsmodels tries complex steps first, and takes real ones on this cast's TypeError.
        free = finite(coefficients.from_reported(np.asarray(params).astype(float, casting="safe")))
        return coefficients.coordinates(np.nan_to_num(free)[None])

    def loglike(self, params: Any, trial: Trial | None = None) -> Any:
        if trial:
            return trial.evaluation.value
        with np.errstate(all="ignore"):
            value = self.source.objective(self.coordinates(params), _ONLY, order=0).value[0]
        return float(np.nan_to_num(value, nan=-np.inf, neginf=-np.inf))

    def score(self, params: Any, trial: Trial | None = None) -> Floats:
        return trial.evaluation.gradient if trial else self._derivatives(params)[0]

    def hessian(self, params: Any, trial: Trial | None = None) -> Floats:
        return trial.evaluation.hessian if trial else self._derivatives(params)[1]

    @np.errstate(all="ignore")
    def loglikeobs(self, params: Any) -> Floats:
        """Of each independent unit: a row, times its weight, or a cluster of rows."""
        return self.source.contributions(self.coordinates(params)[0])[0]

    def nloglikeobs(self, params: Any) -> Floats:
        return -self.loglikeobs(params)

    @np.errstate(all="ignore")
    def score_obs(self, params: Any, **ignored: Any) -> Floats:
        theta = self.coordinates(params)
        return np.asarray(self.source.contributions(theta[0])[1] @ np.linalg.inv(self._params_at(theta).gradient))

    @np.errstate(all="ignore")
    def predict(self, params: Any, exog: Any = None, which: str = "mean") -> Floats:
        """The mean at each row that was fitted, or at each row of a table of covariates."""
        if which != "mean":
            raise ValueError('which must be "mean". For quantiles and events, use the fit\'s own predict.')
        source, points = self.source, self.source.points(exog)
        theta = np.broadcast_to(self.coordinates(params), (len(points), self.nparams))
        linked = source.target(Mean(), points, _ONLY)(theta, np.arange(len(points)), order=0).value
        return Mean().natural(source.family, linked)

    def _params_at(self, theta: Floats) -> Evaluation:
        """Each of `params` as a function of the coordinates."""
        coefficients, places = self.source.coefficients, np.arange(self.nparams)
        free = coefficients.target(0 * places, places)(np.repeat(theta, self.nparams, axis=0), places)
        return free.through(coefficients.reported(free.value), *coefficients.slopes(free.value))

    @np.errstate(all="ignore")
    def _derivatives(self, params: Any) -> tuple[Floats, Floats]:
        theta = self.coordinates(params)
        at, reported = self.source.objective(theta, _ONLY), self._params_at(theta)
        inverse = np.linalg.inv(reported.gradient)
        score = at.gradient[0] @ inverse
        return score, inverse.T @ (at.hessian[0] - np.tensordot(score, reported.hessian, 1)) @ inverse
