"""Settings of `kind: posterior`."""

from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from verosim.study.approximation import Trials
from verosim.study.base import Settings
from verosim.study.choice import DataAnalysis

MAX_PRIORS = 20

Positive = Annotated[FiniteFloat, Field(gt=0)]


class Prior(Settings):
    """A beta or gamma prior, given by `a` and `b`, by `mean` and `sd`, or by `between` and `mass`."""

    a: Positive | None = None
    """A beta's first parameter, or a gamma's shape."""
    b: Positive | None = None
    """A beta's second parameter, or a gamma's rate."""
    mean: FiniteFloat | None = None
    """The value you expect."""
    sd: Positive | None = None
    """How far off that may be: the standard deviation."""
    between: Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)] | None = None
    """Two values that the parameter probably lies between, and is as likely to fall below as above."""
    mass: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The probability that it lies between them."""

    @model_validator(mode="after")
    def _given_one_way(self) -> Self:
        if {key for key, value in self if value is not None} not in ({"a", "b"}, {"mean", "sd"}, {"between", "mass"}):
            raise ValueError("give a and b, or mean and sd, or between and mass.")
        return self


class PosteriorSettings(DataAnalysis):
    """Update conjugate priors with the data: a beta for a proportion, a gamma for a Poisson mean."""

    kind: Literal["posterior"] = "posterior"
    family: Literal["binomial", "bernoulli", "poisson"]
    """The distribution of the data."""
    priors: Annotated[dict[str, Prior], Field(min_length=1, max_length=MAX_PRIORS)]
    """The priors, by name."""
    events: list[str] = []
    """Events about the parameter, such as `p > 0.8`."""
    n: Trials | None = None
    """The trials (for a Poisson, the exposure) of the new observation to predict. By default, a typical row's."""

    @property
    def parameter(self) -> str:
        return "mean" if self.family == "poisson" else "p"

    @property
    def has_one_proportion(self) -> bool:
        return self.parameter == "p" and not self.by
