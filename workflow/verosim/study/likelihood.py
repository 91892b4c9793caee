"""Settings of `kind: likelihood`."""

from math import prod
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, PositiveInt, field_validator, model_validator

from verosim.study.base import Settings
from verosim.study.choice import DataAnalysis
from verosim.study.distribution import OfOneFamily
from verosim.study.questioned import MAX_POINTS

MAX_GRID_POINTS = 1_000_000


class Axis(Settings):
    """Evenly spaced values of one parameter, both ends included."""

    start: FiniteFloat = Field(alias="from")
    """The first value."""
    to: FiniteFloat
    """The last value."""
    points: int | list[int] = 50
    """How many values. A list repeats the search at each resolution."""

    model_config = Settings.model_config | {"serialize_by_alias": True}

    @property
    def resolutions(self) -> list[int]:
        return self.points if isinstance(self.points, list) else [self.points]

    @model_validator(mode="after")
    def _spans_a_range(self) -> Self:
        if self.start >= self.to:
            raise ValueError("from must be below to.")
        if not self.resolutions or min(self.resolutions) < 2:
            raise ValueError(f"points must be from 2 to {MAX_GRID_POINTS:,}.")
        return self


class LikelihoodSettings(OfOneFamily, DataAnalysis):
    """Show how a maximum is found: at chosen points, over a grid, by climbing and by the optimiser."""

    kind: Literal["likelihood"] = "likelihood"
    at: Annotated[list[dict[str, FiniteFloat]], Field(max_length=MAX_POINTS)] = []
    """Points at which to work out the likelihood, each with a value for every parameter."""
    grid: Annotated[dict[str, Axis], Field(max_length=2)] = {}
    """One or two parameters to search over. Any other stays at its maximum-likelihood estimate."""
    first: Annotated[list[PositiveInt], Field(max_length=20)] = []
    """Besides all the rows, use only this many of the first ones."""
    ascent: bool = False
    """Also climb to the maximum by plain gradient ascent, step by step."""

    @field_validator("grid")
    @classmethod
    def _resolutions_pair_up(cls, grid: dict[str, Axis]) -> dict[str, Axis]:
        if len({len(axis.resolutions) for axis in grid.values()} - {1}) > 1:
            raise ValueError("the two lists of points are used in pairs, so they must be equally long.")
        if (total := sum(map(prod, grid_shapes(grid)))) > MAX_GRID_POINTS:
            raise ValueError(f"has {total:,} points, and may have from 2 to {MAX_GRID_POINTS:,}. Lower points.")
        return grid


def grid_shapes(grid: dict[str, Axis]) -> list[tuple[int, ...]]:
    """The number of values along each axis, for each distinct resolution."""
    lists = [axis.resolutions for axis in grid.values()]
    longest = max(map(len, lists), default=0)
    return list(dict.fromkeys(zip(*(each * (longest // len(each)) for each in lists), strict=True)))
