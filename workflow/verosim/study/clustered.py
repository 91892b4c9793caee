"""The keys that say which rows may resemble each other, beside `order` and `within`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from verosim.study.base import Settings
from verosim.study.choice import Label, Labels


class Clustered(Settings):
    """Rows that may share a cluster or a neighbourhood."""

    clusters: Labels = []
    """Columns that label the units of the design, such as tanks or sites. Intervals always allow for them."""
    not_clusters: Labels = []
    """Columns that intervals must ignore, such as a score or a date that follows from the response."""
    coordinates: Annotated[list[Label], Field(min_length=2, max_length=2)] | None = None
    """Two columns of places, such as `[east, north]`, whose neighbours may be alike. `lon` and `lat` need no key."""

    @model_validator(mode="after")
    def _clusters_or_not(self) -> Self:
        if both := [name for name in self.not_clusters if name in (*self.clusters, *(self.coordinates or ()))]:
            raise ValueError(f"{both[0]} is in not_clusters, and also in clusters or coordinates. Keep one.")
        return self

    def declared_columns(self) -> list[tuple[str, str]]:
        """Each with its key."""
        return [(name, key) for key in ("clusters", "not_clusters", "coordinates") for name in getattr(self, key) or ()]
