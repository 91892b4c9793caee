"""Every kind of analysis. A new one is its folder, its settings in verosim.study, and an entry here."""

from typing import Any

from verosim.kinds.approximation.kind import ApproximationKind
from verosim.kinds.distribution.kind import DistributionKind
from verosim.kinds.fit.kind import FitKind
from verosim.kinds.interface import Kind, Settings
from verosim.kinds.likelihood.kind import LikelihoodKind
from verosim.kinds.posterior.kind import PosteriorKind
from verosim.kinds.power.kind import PowerKind
from verosim.kinds.responses.kind import ResponsesKind
from verosim.kinds.sampled_posterior.kind import SampledPosteriorKind
from verosim.kinds.simulation.kind import SimulationKind
from verosim.kinds.states.kind import StatesKind

KINDS: dict[str, Kind[Any]] = {
    "approximation": ApproximationKind(),
    "distribution": DistributionKind(),
    "fit": FitKind(),
    "likelihood": LikelihoodKind(),
    "posterior": PosteriorKind(),
    "power": PowerKind(),
    "responses": ResponsesKind(),
    "sampled_posterior": SampledPosteriorKind(),
    "simulation": SimulationKind(),
    "states": StatesKind(),
}


def kind_of(settings: Settings) -> Kind[Settings]:
    return KINDS[settings.form]
