"""N-mixture (Royle, Biometrics 60, 2004): a site holds a Poisson number of mean `abundance`, and a visit counts each
of them with the chance `detected`. With `size`, the number is negative binomial."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.families.base import Eta, Parameter, average
from verosim.families.negbinomial import NegativeBinomial
from verosim.families.poisson import Poisson
from verosim.families.support import COUNTS
from verosim.families.surveyed import DETECTED, Surveyed
from verosim.numerics.jet import Jet
from verosim.study.model_settings import ModelSettings


class NMixture(Surveyed):
    name = "nmixture"
    support = COUNTS
    most = np.inf
    mean_of = "abundance"
    takes_exposure = True

    def __init__(self, unit: str = "", has_size: bool = False, mean_square: float = 0.0) -> None:
        """The work of a likelihood grows with the `mean_square` of the counts."""
        super().__init__(unit)
        self.state, self._mean_square = NegativeBinomial() if has_size else Poisson(), mean_square
        abundance = Parameter("abundance", "log", equals="mean", moves="mean", sign=1)
        self.parameters = (abundance, DETECTED, *self.state.parameters[1:])
        if has_size:
            self.special_cases = {super().general_name: {"size": np.inf}}  # type: ignore[misc]

    @property
    def general_name(self) -> str:
        return super().general_name + (" with size" if self.special_cases else "")

    def for_model(self, sample: Sample, settings: ModelSettings) -> "NMixture":
        return NMixture(settings.unit or "", "size" in settings.parameters, float(np.mean(sample.lower**2)))

    def thinned(self, lead: Jet, log_missed: Jet) -> Jet:
        return Jet.of(lead + np.log(-np.expm1(log_missed)))

    def tail_cost(self, trials: float) -> float:
        return 10 + self._mean_square / 4

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean = np.maximum(average(y, weights), 0.01)
        sizes = [0 * mean] * (len(self.parameters) - 2)
        return [(np.log(mean / chance), special.logit(chance) + 0 * mean, *sizes) for chance in (0.5, 0.1)]
