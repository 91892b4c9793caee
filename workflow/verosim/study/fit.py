"""Settings of `kind: fit`."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from verosim.study.choice import Interval, Label, distinct
from verosim.study.clustered import Clustered
from verosim.study.model_settings import ModelSettings
from verosim.study.questioned import Questioned
from verosim.study.sequence import Sequenced

MAX_REFITS = 1_000_000
MAX_RESPONSES = 200
MOST_UNBATCHED = 24
"""Up to so many groups are each fitted alone, by statsmodels. More are fitted side by side."""
AVERAGED = "averaged"
"""The model that `average` adds to the predictions."""


class FitSettings(Questioned, Sequenced, Clustered):
    """Fit models by maximum likelihood, rank them and check them."""

    kind: Literal["fit"] = "fit"
    response: Label | Interval | Annotated[list[Label], Field(min_length=1, max_length=MAX_RESPONSES)] | None = None  # type: ignore[assignment]
    """The column to model, `{lower: A, upper: B}` for intervals, or a list of columns to analyse alike."""
    models: dict[str, ModelSettings] = {}
    """The models, by name. Without any, every family that suits the response is tried."""
    bootstrap: Annotated[int, Field(ge=0, le=MAX_REFITS)] = 0
    """How many parametric refits to make of each model."""
    checks: bool = True
    """False skips the goodness-of-fit checks."""
    average: bool = False
    """True adds the predictions of all models mixed by their weights, as the model `averaged`."""
    finding_from: str | None = None
    """The model that the finding comes from, whatever the ranking: one that the design of the study calls for."""
    surface: str | None = None
    """The model whose likelihood curves and surface the page shows. By default that of `finding_from`, or the best."""

    @field_validator("response")
    @classmethod
    def _several_or_one(cls, given: object) -> object:
        return given if not isinstance(given, list) else distinct(given) if len(given) > 1 else given[0]

    @property
    def responses(self) -> list[str]:
        """Empty unless there are several."""
        return self.response if isinstance(self.response, list) else []

    @property
    def form(self) -> str:
        return "responses" if self.responses else self.kind

    @property
    def seeks_clusters(self) -> bool:
        return self.checks or self.policy.widens
