"""Settings of `kind: approximation`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from verosim.study.choice import DataAnalysis

MAX_TRIALS = 1_000_000_000

Trials = Annotated[int, Field(ge=1, le=MAX_TRIALS)]
Probability = Annotated[float, Field(ge=0, le=1)]


class ApproximationSettings(DataAnalysis):
    """Binomial probabilities, exactly and by the normal and Poisson approximations."""

    kind: Literal["approximation"] = "approximation"
    n: Trials
    """The number of trials that the events are about."""
    p: Probability | None = None
    """The chance of success. Leave it out to estimate it from `observed` or `data`."""
    events: list[str] = []
    """Events about the number of successes, such as `X >= 150`."""

    @model_validator(mode="after")
    def _one_source_of_p(self) -> Self:
        if (self.p is None) == (self.data is None and self.observed is None):
            raise ValueError("give either p, or data to estimate it from (observed, or data and response).")
        return self
