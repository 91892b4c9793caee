"""The fits of one model to each of its members: a result that nothing changes once it is made."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic

import numpy as np
from typing_extensions import TypeVar

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.maxima import UNLIMITED_VARIANCE, Maxima
from verosim.models.diagnosis import Diagnosis
from verosim.models.interface import Model
from verosim.numerics.optimum import Ending
from verosim.policy import Policy

AnyModel = TypeVar("AnyModel", bound=Model, default=Model, covariant=True)


@dataclass(frozen=True, eq=False)
class Fits(Generic[AnyModel]):
    """Arrays are by member, then coefficient."""

    model: AnyModel
    maxima: Maxima
    free: Floats
    """The free coefficients: infinite on a boundary, and NaN if the fit failed or every value is as likely."""
    logliks: Floats
    diagnoses: list[Diagnosis]
    notes: list[list[Diagnosis]]
    """What a reader should know of each fit, beside its status."""
    profiled: dict[float, Floats]
    """By level, the limits that verifying the maximum gave: see `profile_ends`."""
    results: Any = None
    """statsmodels' results, for a batch of one."""
    policy: Policy = field(default_factory=Policy)
    """How far its answers go."""

    @cached_property
    def usable(self) -> Integers:
        """The members whose fit did not fail."""
        return np.flatnonzero([each.status != "failed" for each in self.diagnoses])

    def message(self, member: int) -> str:
        return " ".join(filter(None, (each.message for each in (self.diagnoses[member], *self.notes[member]))))

    @cached_property
    @np.errstate(all="ignore")
    def estimates(self) -> Floats:
        return self.model.coefficients.reported(self.free)

    @cached_property
    @np.errstate(all="ignore")
    def standard_errors(self) -> Floats:
        """Of the estimates, from the observed information; NaN for those on a boundary."""
        maxima, jacobian = self.maxima, self._jacobian
        variance = ((jacobian @ maxima.covariance) * jacobian).sum(axis=2)
        is_inside: Flags = np.isfinite(self.free) & (maxima.ending != Ending.CONSTRAINT)[:, None]
        is_inside &= maxima.is_peak[:, None] | (variance < UNLIMITED_VARIANCE * (jacobian**2).sum(axis=2))
        is_inside &= (maxima.is_regular | self.model.geometry.is_curved_at_boundaries)[:, None]
        return np.where(is_inside, np.sqrt(variance) * np.abs(self.model.coefficients.slopes(self.free)[0]), np.nan)

    @np.errstate(all="ignore")
    def covariance(self, member: int) -> Floats:
        """Of one member's estimates; NaN wherever there is no standard error."""
        jacobian = np.broadcast_to(self._jacobian, self.maxima.covariance.shape)[member]
        jacobian = jacobian * self.model.coefficients.slopes(self.free[member])[0][:, None]
        known = 0 * self.standard_errors[member]
        return np.asarray(jacobian @ self.maxima.covariance[member] @ jacobian.T + np.add.outer(known, known))

    @property
    def _jacobian(self) -> Floats:
        return self.model.coefficients.jacobian(self.maxima.theta, np.arange(self.model.members))
