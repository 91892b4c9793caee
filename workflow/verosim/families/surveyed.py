"""What occupancy and abundance share: a site holds N individuals, and each visit detects each of them by chance.

The family's mean is that of N, which is what predictions are about. models/visits has the likelihood of the visits.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter
from verosim.families.special import SpecialFamily
from verosim.numerics.jet import Jet

DETECTED = Parameter("detected", "logit", part="detection", sign=1)
_OF_A_VISIT = "this model predicts the state of a site, and no single visit. Remove this key."


class Surveyed(SpecialFamily):
    """The parameters are the first of `state`, then `detected`, then the others of `state`."""

    state: Family
    """That of N."""
    most: float
    """The greatest N."""
    mean_of: str
    kinds = ("fit", "posterior")
    has_moments = True
    has_units = True
    refuses: ClassVar = dict.fromkeys(("events", "quantiles", "restricted_means"), _OF_A_VISIT)

    def __init__(self, unit: str = "") -> None:
        self.unit = unit

    @property
    def general_name(self) -> str:
        return f"{self.name} of {self.unit}"

    @abstractmethod
    def thinned(self, lead: Jet, log_missed: Jet) -> Jet:
        """The first parameter of the number that some visit detects, which follows `state` too."""

    def log_odds(self, level: float, eta: Eta, derivatives: bool) -> Jet:
        """That a visit detects an individual."""
        return Jet.variable(eta[1], 1, derivatives)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return self.state.moments([eta[0], *eta[2:]], np.ones(()))
