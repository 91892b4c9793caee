"""Settings of `kind: states`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, StrictInt, model_validator

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.formulas import Formula
from verosim.study.base import Settings
from verosim.study.choice import Condition, DataAnalysis, Label
from verosim.study.dataset import Track
from verosim.study.fit import MAX_REFITS
from verosim.study.model_settings import ModelSettings, is_formula
from verosim.study.questioned import Answered
from verosim.study.sequence import Sequenced

MAX_STATES = 6
MAX_RESPONSES = 10
MAX_MODELS = 20
MAX_STARTS = 1_200
INDEPENDENT, CONSTANT = "independent", "~ 1"
RECORDING_KEYS = ("trials", "success", "exposure", "censored", "rounded_to")
_NOT_TAKEN = {
    **dict.fromkeys(RECORDING_KEYS, "belongs to one response: move it beside that response's family."),
    "response": "is not a key of kind: states. Write responses: {COLUMN: {family: normal}}.",
    "observed": "is not a key of kind: states. Give data and responses.",
    "by": "is not a key of kind: states. Tell sequences apart with within, or choose one group with where.",
    "weights": "is not a key of kind: states, where each row has a state of its own. Repeat the rows instead.",
    "truncated": "is not a key of kind: states, which needs every value to be recordable.",
}


def _fixed_formula(text: str) -> Formula:
    try:
        formula = Formula(text)
    except InputError as error:
        raise ValueError(str(error)) from None
    if formula.random:
        raise ValueError(f'"{text}" has a random effect, which kind: states lacks. Use the labels as a factor.')
    if formula.latent:
        raise ValueError(f'"{text}" has {formula.latent[0].name}, which kind: states lacks. For a curve, use bs(x, 4).')
    return formula


class ResponseSettings(ModelSettings):
    """One response. Any further key is a parameter: a number for all states, or a `~ formula` fitted in each."""

    trials: Label | None = None
    """The column that says out of how many each value was counted."""
    success: Label | None = None
    """The label of a two-label response that counts as 1."""
    exposure: Label | None = None
    """The column, such as area or time, that multiplies the mean of a count."""
    censored: Condition | None = None
    """The rows whose true value is above the recorded one."""
    rounded_to: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """Each exact value stands for this step around it."""

    @model_validator(mode="after")
    def _needs_no_starts(self) -> Self:
        texts = [each for each in self.parameters.values() if isinstance(each, str)]
        if self.links or self.coefficients or not all(map(is_formula, texts)):
            raise ValueError("a state's parameter is a number or a ~ formula. Remove expressions, links and starts.")
        for text in texts:
            _fixed_formula(text)
        DataAnalysis(kind="states", response="any", **self.recording)
        return self

    @property
    def recording(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in RECORDING_KEYS}


def _switching(text: str) -> str:
    if "".join(text.split()) == "~1":
        return CONSTANT
    if text != INDEPENDENT and not (is_formula(text) and _fixed_formula(text).names):
        raise ValueError(f"write {INDEPENDENT} for a mixture, or a formula such as ~ temperature.")
    return text


class StatesModel(Settings):
    """How many states there are, and how rows pass between them."""

    states: Annotated[StrictInt, Field(ge=1, le=MAX_STATES)]
    """The number of states."""
    switching: Annotated[str, AfterValidator(_switching)] = CONSTANT
    """`independent` for a finite mixture, or a formula for the log-odds of each switch against staying."""
    initial: Literal["stationary", "estimated"] | None = None
    """Where a chain's sequences start. By default stationary, unless the data clearly contradict that."""
    starts: Annotated[StrictInt, Field(ge=1, le=MAX_STARTS)] | None = None
    """How many automatic starts to search from, if not the usual number."""

    @model_validator(mode="after")
    def _one_state_never_switches(self) -> Self:
        if self.states == 1 and self.switching not in (INDEPENDENT, CONSTANT):
            raise ValueError("one state has nothing to switch to. Remove switching, or add a state.")
        if self.initial and not self.is_chain:
            raise ValueError("only a Markov chain of several states has a start. Remove initial.")
        return self

    @property
    def is_chain(self) -> bool:
        return self.states > 1 and self.switching != INDEPENDENT

    @property
    def formula(self) -> Formula | None:
        """None unless switching depends on covariates."""
        return Formula(self.switching) if self.is_chain and self.switching != CONSTANT else None


class StatesSettings(Sequenced, DataAnalysis, Answered):
    """Mixtures and hidden Markov models: each row comes from one of a few unseen states."""

    kind: Literal["states"] = "states"
    responses: Annotated[dict[Label, ResponseSettings], Field(min_length=1, max_length=MAX_RESPONSES)]
    """The columns to model, independent given the state. States are numbered by the median of the first."""
    models: Annotated[dict[str, StatesModel], Field(max_length=MAX_MODELS)] = {}
    """The models, by name. Without any: one state, and chains of two and three."""
    focus: str | None = None
    """The model that the page describes, or a covariate of switching. By default the best model."""
    coordinates: Track | None = None
    """The columns of the rows' positions, for a map of the states. By default those of the data set's `track`."""
    bootstrap: Annotated[int, Field(ge=0, le=MAX_REFITS)] = 0
    """How many parametric refits to make of each model."""
    checks: bool = True
    """False skips the goodness-of-fit checks."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if faults := [f"{key} {why}" for key, why in _NOT_TAKEN.items() if getattr(self, key) not in (None, [])]:
            raise ValueError(" ".join(faults))
        return self

    @property
    def has_sequences(self) -> bool:
        return True

    @property
    def declares_sequences(self) -> bool:
        """If not, and every model is a mixture, nothing says that the file's order means anything."""
        return super().has_sequences or any(model.is_chain for model in self.fitted_models.values())

    @property
    def fitted_models(self) -> dict[str, StatesModel]:
        return self.models or {name: StatesModel(states=n) for n, name in enumerate(("one", "two", "three"), 1)}

    def switching_formulas(self) -> dict[str, Formula]:
        """By the key of each model that has one."""
        return {f"models.{name}.switching": each.formula for name, each in self.models.items() if each.formula}

    def covariates(self) -> dict[str, str]:
        named = [(name, key) for key, formula in self.switching_formulas().items() for name in formula.names]
        for name, response in self.responses.items():
            columns = [name, response.trials, response.exposure, *response.covariates()]
            columns += Expression(response.censored).names if response.censored else ()
            named += [(column, f"responses.{name}") for column in columns if column]
        if self.coordinates:
            named += [(name, "coordinates") for name in self.coordinates.model_dump(exclude_none=True).values()]
        return dict(reversed(named))

    def family_files(self) -> list[str]:
        return sorted({each.family.rpartition(":")[0] for each in self.responses.values() if ":" in each.family})
