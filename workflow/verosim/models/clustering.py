"""What a model with random effects tells of them, beyond its coefficients."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.language.priors import Distribution
from verosim.models.coefficients import Coefficients
from verosim.models.quantities import Quantity


class Clustering(Protocol):
    """At one point of the coefficients. The *finest* clusters are those of the first factor."""

    @property
    def factors(self) -> Sequence[str]: ...

    @property
    def levels(self) -> Sequence[str]:
        """The labels of the finest clusters."""

    @property
    def clusters(self) -> Integers:
        """For each row of the sample, the place of its own among those."""

    @property
    def modes(self) -> Floats:
        """The first effect of each, given its data."""

    @property
    def sloped(self) -> set[str]:
        """The variables whose effects differ between them."""

    def imagined(self, quantity: Quantity, factor: str, frame: pd.DataFrame) -> Floats:
        """For a frame whose rows are all alike: the quantity in as many new clusters, spread evenly over their law."""

    def within(self, quantity: Quantity, frame: pd.DataFrame, rows: Integers) -> tuple[Floats, Floats]:
        """At these covariates: the quantity with the effects that these rows share, and with none."""


class Standardised(NamedTuple):
    coefficients: Coefficients
    places: list[int]
    """Where those are not the model's own."""
    sizes: dict[int, float]
    """By place, a noticeable value of each standard deviation."""
    slopes: Mapping[int, float] = {}
    """The same for the slopes of smooths."""
    decays: Mapping[int, Distribution] = {}
    """The default prior of each series' rho and each field's range."""
