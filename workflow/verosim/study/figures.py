"""What an analysis's first figure shows, and the files that a journal asks for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from verosim.study.base import Settings


class FirstFigure(Settings):
    """The layout of the first figure. Each key names a covariate of the models."""

    x: str
    """Along the horizontal axis."""
    colour: str | None = None
    """A colour for each level. A number is shown at its quartiles, or at its `effects_at`."""
    panels: str | None = None
    """A panel for each level, likewise."""

    @property
    def roles(self) -> dict[str, str]:
        return self.model_dump(exclude_none=True)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        if len(set(self.roles.values())) < len(self.roles):
            raise ValueError("x, colour and panels must name different covariates. Remove the repeated one.")
        return self


class JournalFigures(Settings):
    """Further files of every figure, at the size at which it will be printed."""

    width_cm: Annotated[float, Field(ge=6, le=30)] = 8.5
    """The printed width: about 8.5 for one column, and 17 for two."""
    formats: Annotated[list[Literal["pdf", "tiff", "png"]], Field(min_length=1)] = ["pdf"]
    """A PDF is vector graphics with its font embedded."""
    dpi: Annotated[int, Field(ge=72, le=1200)] = 600
    """Of a TIFF or PNG."""
