"""Every kind of analysis. A new one is its folder, its settings in verosim.study, and an entry here."""

from typing import Any

from verosim.kinds.approximation.kind import ApproximationKind
from verosim.kinds.distribution.kind import DistributionKind
from verosim.kinds.fit.kind import FitKind
from verosim.kinds.interface import Kind, Settings
from verosim.kinds.likelihood.kind import LikelihoodKind
from verosim.kinds.posterior.kind import PosteriorKind
from verosim.kinds.simulation.kind import SimulationKind

KINDS: tuple[Kind[Any], ...] = (
    ApproximationKind(),
    DistributionKind(),
    FitKind(),
    LikelihoodKind(),
    PosteriorKind(),
    SimulationKind(),
)


def kind_of(settings: Settings) -> Kind[Settings]:
    return next(kind for kind in KINDS if isinstance(settings, kind.settings))
