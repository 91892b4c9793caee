"""A fit as statsmodels sees it: a GenericLikelihoodModel whose score and Hessian are analytic."""

from typing import TYPE_CHECKING, Any

import numpy as np
from statsmodels.base.model import GenericLikelihoodModel, GenericLikelihoodModelResults, LikelihoodModelResults

from verosim.arrays import Floats
from verosim.errors import InputError
from verosim.inference.likelihood import Evaluation, Likelihood

if TYPE_CHECKING:
    from verosim.inference.fit import Fit


class Results(GenericLikelihoodModelResults):  # type: ignore[misc]
    def bootstrap(self, nrep: int = 100, rng: int = 1, **ignored: Any) -> tuple[Floats, Floats, Floats]:
        """statsmodels' own would resample the response and leave trials and censoring behind."""
        draws = self.model.source.bootstrap(nrep, seed=rng).drop(columns="status").dropna().to_numpy()
        return draws.mean(axis=0), draws.std(axis=0), draws


class Model(GenericLikelihoodModel):  # type: ignore[misc]
    """`params` are the coefficients as tables give them: constants on their natural scale, formulas on the link's."""

    results_class = Results

    def __init__(self, source: "Fit") -> None:
        self.source = source
        batch = source.batch
        self._rows = batch.problems.rows.line(source.line)
        self._from_coefficients = np.linalg.inv(batch.to_coefficients[source.line])
        super().__init__(np.where(np.isfinite(self._rows.lower), self._rows.lower, self._rows.upper)[0], hasconst=False)
        self.data.ynames, self.data.xnames = batch.problems.sample.response, source.names
        self.nparams, self.k_constant = source.k, 1
        self.df_model, self.df_resid = source.k - 1, len(self.endog) - source.k

    def _coordinates(self, params: Any) -> tuple[Floats, Floats, Floats]:
        """The search's coordinates, their derivatives by `params`, and each coefficient's second derivative."""
        free, slope, bend = self.source.batch.structure.coefficient_jet(np.asarray(params, float), from_reported=True)
        return (self._from_coefficients @ free)[None], self._from_coefficients * slope, bend

    @np.errstate(all="ignore")
    def _evaluate(self, params: Any, derivatives: bool) -> Evaluation:
        theta, jacobian, bend = self._coordinates(params)
        at = self.source.batch.likelihood(theta, np.array([self.source.line]), order=2 * derivatives)
        if not derivatives:
            return at
        hessian = jacobian.T @ at.hessian[0] @ jacobian + np.diag(at.gradient[0] @ self._from_coefficients * bend)
        return Evaluation(at.value, at.gradient[0] @ jacobian, hessian)

    def loglike(self, params: Any) -> float:
        return float(np.nan_to_num(self._evaluate(params, False).value[0], nan=-np.inf, neginf=-np.inf))

    def score(self, params: Any) -> Floats:
        return self._evaluate(params, True).gradient

    def hessian(self, params: Any) -> Floats:
        return self._evaluate(params, True).hessian

    def loglikeobs(self, params: Any) -> Floats:
        return self._by_row(params)[0]

    def nloglikeobs(self, params: Any) -> Floats:
        return -self.loglikeobs(params)

    def score_obs(self, params: Any, **ignored: Any) -> Floats:
        return self._by_row(params)[1]

    @np.errstate(all="ignore")
    def _by_row(self, params: Any) -> tuple[Floats, Floats]:
        problems = self.source.batch.problems
        likelihood: Likelihood = problems.likelihood(self._rows, problems.basis.line(self.source.line), by_row=True)
        theta, jacobian, _ = self._coordinates(params)
        values, slopes = likelihood.by_row(theta, self._rows.source[0])
        return values[0], slopes[0] @ jacobian

    def fit(self, start_params: Any = None, method: str | None = None, **options: Any) -> Any:
        """The verified maximum. Naming a `method` runs that optimiser of statsmodels instead."""
        source = self.source
        if source.status == "failed":
            raise InputError(source.message)
        params = source.estimates()["estimate"].to_numpy()
        if method:
            return super().fit(params if start_params is None else start_params, method, **options)
        plain = LikelihoodModelResults(self, params, source.covariance(), scale=1.0, cov_type="nonrobust")
        plain.mle_retvals = {"converged": True, "status": source.status}
        results = Results(self, plain)
        results.nobs, results.df_resid = source.n, source.n - source.k
        results._cache["llf"] = source.loglik
        return results
