"""Any model of one data set, as statsmodels' GenericLikelihoodModel with an analytic score and Hessian."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import GenericLikelihoodModel

from verosim.arrays import ONLY, Floats, Integers
from verosim.errors import InputError
from verosim.families.distribution import finite
from verosim.models.interface import Model
from verosim.models.quantities import Mean
from verosim.numerics.objective import Evaluation

_LARGEST_UNIT = 0.5
"""Of the rows. The score of a larger unit is mostly that of the others, reversed."""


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
            value = self.source.objective(self.coordinates(params), ONLY, order=0).value[0]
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
    def predict(self, params: Any, exog: Any = None, which: str = "mean", exposure: Any = None) -> Floats:
        """The mean at each row that was fitted, or at each row of a table of covariates and their exposure."""
        if which != "mean":
            raise ValueError('which must be "mean". For quantiles and events, use the fit\'s own predict.')
        source, points = self.source, self.source.points(exog)
        if not Mean().applies_to(source.family):
            raise InputError(f"{source.family.name} has no mean. Use the fit's own predict.")
        if exposure is not None:
            if not source.family.takes_exposure:
                raise InputError(f"exposure multiplies the mean of a count, and {source.family.name} has none.")
            points = replace(points, exposure=np.broadcast_to(np.asarray(exposure, float), len(points)))
        theta = np.broadcast_to(self.coordinates(params), (len(points), self.nparams))
        linked = source.target(Mean(), points, ONLY)(theta, np.arange(len(points)), order=0).value
        return Mean().natural(source.family, linked)

    def sandwich_options(self, kind: str, options: dict[str, Any]) -> dict[str, Any]:
        """statsmodels wants `groups` for each row of `score_obs`, which is a unit. Users have them for each row."""
        units = self.source.unit_of_rows
        if kind.startswith("hac") and (units != np.arange(len(units))).any():
            raise InputError(
                f'this model\'s scores are not those of the table\'s rows, as "{kind}" needs. Use "cluster".'
            )
        if not kind.startswith("cluster") or "groups" not in options:
            self.check_units()
            return options
        labels = pd.DataFrame(np.asarray(options["groups"]))
        if len(labels) != len(units) or labels.isna().any(axis=None):
            raise InputError(f"groups needs a label for each of the {len(units):,} rows that were fitted.")
        by_unit = np.zeros((units.max() + 1, labels.shape[1]), np.intp)
        for column, name in zip(by_unit.T, labels, strict=True):
            column[units] = groups = labels[name].factorize()[0]
            if (column[units] != groups).any():
                raise InputError("groups parts rows that share a random effect. Each group must hold whole clusters.")
            self.check_units(groups)
        return options | {"groups": by_unit[:, 0] if labels.shape[1] == 1 else by_unit}

    def check_units(self, groups: Integers | None = None) -> None:
        """The scores add up to 0, so a sandwich needs more units than coefficients, and no dominant one."""
        sizes, needed = np.bincount(self.source.unit_of_rows if groups is None else groups), self.source.sizes[0] + 1
        if groups is None and self.source.frequencies is not None:
            count, largest = int(self.source.frequencies.sum()), 0.0
        else:
            count, largest = len(sizes), sizes.max() / sizes.sum()
        if count < needed or largest > _LARGEST_UNIT:
            raise InputError(
                f"a sandwich needs at least {needed} independent units, none with most of the rows, and here "
                f"there {'is' if count == 1 else 'are'} {count:,}. Rows that random effects link, as crossed ones "
                "link all, are one unit. Use the fit's own intervals, or its bootstrap."
            )

    def _params_at(self, theta: Floats) -> Evaluation:
        """Each of `params` as a function of the coordinates."""
        coefficients, places = self.source.coefficients, np.arange(self.nparams)
        free = coefficients.target(0 * places, places)(np.repeat(theta, self.nparams, axis=0), places)
        return free.through(coefficients.reported(free.value), *coefficients.slopes(free.value))

    @np.errstate(all="ignore")
    def _derivatives(self, params: Any) -> tuple[Floats, Floats]:
        theta = self.coordinates(params)
        at, reported = self.source.objective(theta, ONLY), self._params_at(theta)
        inverse = np.linalg.inv(reported.gradient)
        score = at.gradient[0] @ inverse
        return score, inverse.T @ (at.hessian[0] - np.tensordot(score, reported.hessian, 1)) @ inverse
