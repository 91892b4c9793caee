"""Settings of `kind: posterior`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, TypeAdapter, ValidationInfo, field_validator, model_validator

from verosim.errors import InputError, Problem
from verosim.language.priors import Distribution, parse_prior
from verosim.study.approximation import Trials
from verosim.study.base import Settings
from verosim.study.clustered import Clustered
from verosim.study.model_settings import ModelSettings
from verosim.study.questioned import Questioned
from verosim.study.sequence import Sequenced

DEFAULT_PRIOR = "default"
"""The name of the prior when none is given."""
MAX_PRIORS = 20
_SAMPLED_KEYS = (
    *Sequenced.model_fields,
    *Clustered.model_fields,
    "predict",
    "quantiles",
    "restricted_means",
    "derived",
    "solve",
    "effects_at",
    "focus",
    "axes",
    "checks",
)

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


def _a_distribution(text: Any) -> Any:
    if not isinstance(text, str):
        raise ValueError("with models, a prior gives each coefficient a distribution, such as normal(0, 1).")
    parse_prior(text)
    return text


class PosteriorSettings(Questioned, Sequenced, Clustered):
    """Update priors with the data: those of any `models`, or the conjugate prior of one `family`."""

    kind: Literal["posterior"] = "posterior"
    models: dict[str, ModelSettings] = {}
    """The models, by name, as in a fit. Their posteriors are sampled."""
    family: Literal["binomial", "bernoulli", "poisson"] | None = None
    """In place of `models`: one proportion with a beta prior, or one rate with a gamma prior, updated exactly."""
    priors: Annotated[dict[str, Prior | dict[str, str]], Field(max_length=MAX_PRIORS)] = {}
    """The priors, by name. With `models`, each gives coefficients their distributions, as in `rho: beta(1, 1)`, and
    any that it leaves out get weak defaults. With `family`, each has the keys below."""
    events: list[str] = []
    """Events about coefficients or derived quantities, such as `p > 0.8`. With `models`, also about a new
    observation, such as `X > 200`."""
    n: Trials | None = None
    """With `family`: the trials (for a Poisson, the exposure) of the new observation to predict. By default, a
    typical row's."""
    checks: bool = True
    """With `models`: false skips the posterior predictive check."""

    @field_validator("priors", mode="before")
    @classmethod
    def _of_one_form(cls, priors: Any, info: ValidationInfo) -> Any:
        """Checked against that form alone, or every fault would be reported once for each."""
        has_models = bool(info.data.get("models", True))
        if not has_models and info.data.get("family", True) is None:
            return {}  # Neither is given, which is the fault to report.
        sampled = dict[str, dict[str, Annotated[Any, AfterValidator(_a_distribution)]]]
        return TypeAdapter(sampled if has_models else dict[str, Prior]).validate_python(priors)

    @model_validator(mode="after")
    def _keys_suit_the_form(self) -> Self:
        if bool(self.models) == bool(self.family):
            raise ValueError("give either models, as in a fit, or family, for one proportion or one rate.")
        if self.models and self.n is not None:
            raise InputError(Problem("n", "goes with family. With models, write predict: [{trials: 10}]."))
        if self.family and (
            keys := [key for key in _SAMPLED_KEYS if getattr(self, key) != type(self).model_fields[key].default]
        ):
            raise InputError(*(Problem(key, "needs models in place of family.") for key in keys))
        if self.family and not self.priors:
            raise InputError(Problem("priors", "is required. Add it."))
        return self

    @property
    def seeks_clusters(self) -> bool:
        return bool(self.models) and (self.checks or self.policy.widens)

    @property
    def form(self) -> str:
        return "sampled_posterior" if self.models else self.kind

    @property
    def conjugate_priors(self) -> dict[str, Prior]:
        return {name: prior for name, prior in self.priors.items() if isinstance(prior, Prior)}

    @property
    def coefficient_priors(self) -> dict[str, dict[str, Distribution]]:
        return {
            name: {key: parse_prior(text) for key, text in prior.items()}
            for name, prior in (self.priors or {DEFAULT_PRIOR: {}}).items()
            if isinstance(prior, dict)
        }

    @property
    def parameter(self) -> str:
        return "mean" if self.family == "poisson" else "p"

    @property
    def has_one_proportion(self) -> bool:
        return self.parameter == "p" and not self.by
