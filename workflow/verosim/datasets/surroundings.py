"""What may make rows resemble each other beside a model's covariates: their clusters, their time and their place."""

from dataclasses import dataclass
from typing import NamedTuple


class Axis(NamedTuple):
    """A column of times, or two of coordinates."""

    columns: tuple[str, ...]
    is_geographic: bool = False
    """Whether they are longitude and latitude, in degrees."""


@dataclass(frozen=True)
class Surroundings:
    """It names columns of a sample's `labels` and `locations`."""

    candidates: tuple[str, ...] = ()
    """The labels that may be clusters."""
    declared: tuple[str, ...] = ()
    """Those that `clusters` says are."""
    within: str = ""
    """The columns that `within` names."""
    order: str = ""
    """The column that `order` names."""
    axes: tuple[Axis, ...] = ()
    """Beside the sample's own sequences."""
