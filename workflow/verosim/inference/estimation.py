"""Fitting by statsmodels: its `fit` runs our optimiser on the GenericLikelihoodModel's loglike, score and hessian."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from statsmodels.base._prediction_inference import get_prediction_delta
from statsmodels.base.model import GenericLikelihoodModelResults

from verosim.arrays import Floats, Integers
from verosim.inference.bootstrap import refit_table
from verosim.inference.fits import Fits
from verosim.inference.maximise import maximise
from verosim.models.generic import Likelihood, Trial
from verosim.models.interface import Model
from verosim.numerics.objective import Evaluation, Objective
from verosim.numerics.threads import one_thread
from verosim.policy import Policy

METHOD = "verosim"
"""The name under which statsmodels knows our optimiser."""
_Model = TypeVar("_Model", bound=Model)


@one_thread()
def estimate(model: _Model, level: float | None = None, policy: Policy | None = None) -> Fits[_Model]:
    """One data set is fitted by statsmodels. Several are fitted side by side, by the same optimiser and objective.

    With a `level`, the coefficients' intervals are made at once, and verify each maximum.
    """
    if model.members > 1:
        return maximise(model, level, policy=policy)
    results = MaximumLikelihood(model).fit(level=level, policy=policy, warn_convergence=False)
    fits: Fits[_Model] = results.mle_retvals["fits"]
    return replace(fits, results=results)


@dataclass(frozen=True)
class _AtPoints:
    """statsmodels turns a table into one array of numbers before it predicts, so it is handed none."""

    model: Likelihood
    table: Any
    exposure: Any
    exog: None = None
    data: None = None

    def predict(self, params: Floats, exog: None, which: str) -> Floats:
        return self.model.predict(params, self.table, which, self.exposure)


class Results(GenericLikelihoodModelResults):  # type: ignore[misc]
    """statsmodels counts rows and columns; here a row counts as often as its weight, and an aliased column not."""

    def __init__(self, model: "MaximumLikelihood", mlefit: Any) -> None:
        super().__init__(model, mlefit)
        self.nobs, size = int(model.source.counts[0]), int(model.source.sizes[0])
        self.df_model, self.df_resid = size - 1, self.nobs - size

    @cached_property
    def llf(self) -> float:
        """Infinite coefficients do not say how the supremum is approached, so the optimiser's own value is taken."""
        return float(-self.mle_retvals["fopt"] * len(self.model.endog))

    @cached_property
    def covjac(self) -> Floats:
        return np.linalg.inv(self._outer_scores)

    @cached_property
    def covjhj(self) -> Floats:
        inverse = np.linalg.inv(self.hessv)
        return np.asarray(inverse @ self._outer_scores @ inverse)

    @property
    def _outer_scores(self) -> Floats:
        frequencies = self.model.source.frequencies
        self.model.check_units()
        return np.asarray((self.score_obsv.T / (1 if frequencies is None else frequencies)) @ self.score_obsv)

    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        """`exog` is a table of the covariates, as for any model made from a formula."""
        means = self.model.predict(self.params, exog, **options)
        return pd.Series(means, exog.index) if isinstance(exog, pd.DataFrame) else means

    def get_prediction(self, exog: Any = None, which: str = "mean", exposure: Any = None, **options: Any) -> Any:
        """The means with the delta method's standard errors."""
        bound = copy(self)
        bound.model = _AtPoints(self.model, exog, exposure)
        return get_prediction_delta(bound, None, which, pred_kwds={}, **options)

    def bootstrap(
        self, nrep: int = 100, method: str = "nm", disp: int = 0, store: int = 1, rng: Any = None
    ) -> tuple[Floats, Floats, Floats]:
        """Parametric, and by our optimiser whatever the `method`.

        statsmodels' own would resample the response and leave trials and censoring behind.
        """
        fits = self.mle_retvals.get("fits") or estimate(self.model.source)
        seed = int(rng if isinstance(rng, int | np.integer) else np.random.default_rng(rng).integers(2**63))
        draws = refit_table(fits, 0, nrep, seed).query("status != 'failed'").drop(columns="status").to_numpy()
        if store:
            self.bootstrap_results = draws
        return draws.mean(axis=0), draws.std(axis=0), draws


class MaximumLikelihood(Likelihood):
    results_class = Results

    def fit(self, start_params: Any = None, method: str = METHOD, disp: bool = False, **options: Any) -> Any:
        """As statsmodels documents it. Its own optimisers start at our maximum, unless they are given a start."""
        if (kind := options.get("cov_type", "nonrobust").lower()) != "nonrobust":
            options["cov_kwds"] = self.sandwich_options(kind, options.get("cov_kwds") or {})
        if method != METHOD:
            if start_params is None:
                start_params = self.fit().params
            return super().fit(start_params, method, disp=disp, **options)
        if start_params is None:
            coefficients = self.source.coefficients
            with np.errstate(all="ignore"):
                start_params = coefficients.reported(coefficients.free(self.source.starts[0], np.zeros(1, int)))[0]
        else:
            options["has_start"] = True
        extras = {"extra_fit_funcs": {METHOD: self._optimise}, "cov_params_func": _covariance}
        return super().fit(start_params, METHOD, disp=disp, **extras, **options)

    def _optimise(
        self,
        loss: Callable[..., Floats],
        gradient: Callable[..., Floats],
        start_params: Floats,
        fargs: Any,
        options: dict[str, Any],
        hess: Callable[..., Floats],
        **ignored: Any,
    ) -> tuple[Floats, dict[str, Any]]:
        """statsmodels hands over loglike, score and hessian, each negated and divided by the number of rows."""
        rows = len(self.endog)

        def objective_of(model: Model) -> Objective:
            def objective(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
                trial = Trial(model, theta, order, barrier)
                return Evaluation(*(-rows * each(theta, trial) for each in (loss, gradient, hess)))

            self.source = model
            return objective

        starts = [self.coordinates(start_params)] if options.get("has_start") else []
        fits = maximise(self.source, options.get("level"), objective_of, starts, options.get("policy"))
        status = fits.diagnoses[0].status
        outcome = {"fopt": -fits.logliks[0] / rows, "converged": status != "failed", "status": status, "fits": fits}
        return fits.estimates[0].copy(), outcome


def _covariance(model: MaximumLikelihood, params: Floats, outcome: dict[str, Any]) -> Floats:
    fits: Fits = outcome["fits"]
    return fits.covariance(0)
