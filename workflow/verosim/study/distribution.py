"""Settings of `kind: distribution`."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from verosim.study.approximation import Trials
from verosim.study.base import Analysis

MAX_VALUES = 100


class OfOneFamily(Analysis):
    family: str
    """A built-in family's name, or `file.py:Name` for your own."""

    def family_files(self) -> list[str]:
        return [self.family.rpartition(":")[0]] if ":" in self.family else []


class DistributionSettings(OfOneFamily):
    """Describe a family at chosen values of its parameters. Takes no data."""

    kind: Literal["distribution"] = "distribution"
    values: Annotated[list[dict[str, FiniteFloat]], Field(min_length=1, max_length=MAX_VALUES)]
    """One set of parameters for each distribution. A beta may be given by `a` and `b`."""
    trials: Trials | None = None
    """The number of trials, for a family that has them."""
    events: list[str] = []
    """Events whose probabilities are wanted, such as `X <= 1.96`."""
