"""What can be asked of a model, whether it is fitted or given priors."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, field_validator

from verosim.policy import Effort, Intervals, Policy
from verosim.study.base import Settings
from verosim.study.figures import FirstFigure
from verosim.study.modelled import ModelledAnalysis

MAX_POINTS = 1_000


class Solve(Settings):
    """The value of a covariate at which the mean reaches a chosen level, such as the dose that kills half."""

    covariate: str = Field(alias="for")
    """A numeric covariate."""
    mean: Annotated[list[FiniteFloat], Field(min_length=1, max_length=MAX_POINTS)]
    """The means to reach: proportions with `trials`, and rates with `exposure`."""

    @field_validator("mean", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return [given] if isinstance(given, int | float) else given


class Answered(Settings):
    """How far an analysis's answers go. The study's own keys of these names are the defaults."""

    effort: Effort | None = None
    """`full` lifts every budget that trades exactness for time. By default, that of the study."""
    intervals: Intervals | None = None
    """`model` keeps each model's own intervals, even where the data contradict it. By default, that of the study."""

    @property
    def policy(self) -> Policy:
        return Policy.of(self.effort, self.intervals)


class Questioned(ModelledAnalysis, Answered):
    """An analysis whose models are asked for predictions and other quantities."""

    predict: Annotated[list[dict[str, float | str]], Field(max_length=MAX_POINTS)] = []
    """Values of the covariates (and of `trials` or `exposure`) at which to predict."""
    quantiles: list[Annotated[float, Field(gt=0, lt=1)]] = []
    """Quantiles of a new observation at those points."""
    events: list[str] = []
    """Events about a new observation at those points, such as `X > 200`."""
    restricted_means: list[Annotated[FiniteFloat, Field(gt=0)]] = []
    """Limits at which to cut a new observation off before taking its mean, such as 5 years of survival."""
    derived: dict[str, str] = {}
    """Expressions of coefficients, by name, such as `ed10: e * (1/9)^(1/b)`."""
    solve: Solve | None = None
    """Where the mean reaches chosen levels, such as `{for: dose, mean: [0.5, 0.9]}`."""
    effects_at: dict[str, Annotated[list[float | str], Field(min_length=1, max_length=MAX_POINTS)]] = {}
    """Values of a number or a date at which to give the effects that depend on it, such as `{depth: [5, 20]}`."""
    focus: str | None = None
    """What the finding is about: a covariate, an interaction such as `a:b`, a coefficient, a derived quantity or a
    prediction such as `q0.05`."""
    axes: dict[str, Literal["linear", "log"]] = {}
    """The scale on which figures draw a numeric covariate. On a `log` axis, zero is drawn apart."""
    figure: FirstFigure | None = None
    """The layout of the first figure, such as `{x: time, colour: diet, panels: site}`."""
