"""Settings of `kind: fit`."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, field_validator

from verosim.study.base import Settings
from verosim.study.model_settings import ModelSettings
from verosim.study.modelled import ModelledAnalysis
from verosim.study.sequence import Sequenced

MAX_REFITS = 1_000_000
MAX_POINTS = 1_000
MOST_UNBATCHED = 24
"""Up to so many groups are each fitted alone, by statsmodels. More are fitted side by side."""
AVERAGED = "averaged"
"""The model that `average` adds to the predictions."""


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


class FitSettings(ModelledAnalysis, Sequenced):
    """Fit models by maximum likelihood, rank them and check them."""

    kind: Literal["fit"] = "fit"
    models: dict[str, ModelSettings] = {}
    """The models, by name. Without any, every family that suits the response is tried."""
    bootstrap: Annotated[int, Field(ge=0, le=MAX_REFITS)] = 0
    """How many parametric refits to make of each model."""
    checks: bool = True
    """False skips the goodness-of-fit checks."""
    predict: Annotated[list[dict[str, float | str]], Field(max_length=MAX_POINTS)] = []
    """Values of the covariates (and of `trials` or `exposure`) at which to predict."""
    quantiles: list[Annotated[float, Field(gt=0, lt=1)]] = []
    """Quantiles of a new observation at those points."""
    events: list[str] = []
    """Events about a new observation at those points, such as `X > 200`."""
    restricted_means: list[Annotated[FiniteFloat, Field(gt=0)]] = []
    """Limits at which to cut a new observation off before taking its mean, such as 5 years of survival."""
    average: bool = False
    """True adds the predictions of all models mixed by their weights, as the model `averaged`."""
    derived: dict[str, str] = {}
    """Expressions of coefficients, by name, such as `ed10: e * (1/9)^(1/b)`."""
    solve: Solve | None = None
    """Where the mean reaches chosen levels, such as `{for: dose, mean: [0.5, 0.9]}`."""
    focus: str | None = None
    """What the finding is about: a covariate, a coefficient, a derived quantity or a prediction such as `q0.05`."""
    finding_from: str | None = None
    """The model that the finding comes from, whatever the ranking: one that the design of the study calls for."""
    axes: dict[str, Literal["linear", "log"]] = {}
    """The scale on which figures draw a numeric covariate. On a `log` axis, zero is drawn apart."""
    surface: str | None = None
    """The model whose likelihood curves and surface the page shows. By default that of `finding_from`, or the best."""

    @property
    def seeks_clusters(self) -> bool:
        return self.checks
