"""Settings of `kind: simulation`."""

from typing import Annotated, Literal

from pydantic import Field

from verosim.study.approximation import Probability
from verosim.study.choice import DataAnalysis

MAX_DRAWS = 1_000_000
MAX_MACHINES = 100


class SimulationSettings(DataAnalysis):
    """Replay the observed trials on machines with known chances, and count how often each gives what was seen."""

    kind: Literal["simulation"] = "simulation"
    p: Annotated[list[Probability], Field(min_length=1, max_length=MAX_MACHINES)]
    """Each machine's chance of success."""
    repeats: Annotated[int, Field(ge=1, le=MAX_DRAWS)] = 10
    """How many rounds each machine plays."""
