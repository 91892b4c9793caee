"""Settings of `kind: power`."""

from math import prod
from typing import Annotated, Any, Literal, Self, TypeGuard

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from verosim.errors import InputError, Problem
from verosim.study.base import Analysis
from verosim.study.choice import DataAnalysis, Label, as_list
from verosim.study.clustered import Clustered
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings
from verosim.study.modelled import ModelledAnalysis
from verosim.study.questioned import Answered
from verosim.study.sequence import Sequenced

ROWS = "rows"
MODEL = "model"
UNNAMED = "response"
"""The response of a design that names none."""
NO_PILOT = "must name a sound fit of one response to a data set."
MAX_CASES = 200
"""Scenarios × sizes."""

Numbers = Annotated[
    list[FiniteFloat], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=list[float] | float)
]
Counts = Annotated[
    list[Annotated[int, Field(ge=1)]],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=list[int] | int),
]
_OF_THE_DATA = [
    key
    for each in (DataAnalysis, Sequenced, Clustered)
    for key in each.model_fields
    if key not in Analysis.model_fields
]


class PowerSettings(ModelledAnalysis, Sequenced, Clustered, Answered):
    """Plan a study, by simulating its data many times and analysing each set as a fit would."""

    kind: Literal["power"] = "power"
    like: str | None = None
    """A fit, the pilot, whose data, model and estimates are taken. Without it, give `data` and `model`."""
    group: Label | None = None
    """For a pilot with `by`: the group that is planned for, as its tables name it."""
    model: ModelSettings | None = None
    """The model that makes the data and analyses them. By default, that of the pilot's finding."""
    models: dict[str, ModelSettings] = {}
    """With `like`: models to fit to the pilot in place of its own. That of the finding is taken."""
    values: dict[str, Numbers] = {}
    """Each coefficient's true value, named and scaled as in estimates.csv. A list makes scenarios."""
    effect: (
        Literal["least"]
        | Annotated[
            dict[Literal["difference", "ratio", "odds_ratio", "hazard_ratio"], Numbers],
            Field(min_length=1, max_length=1),
        ]
        | None
    ) = None
    """The focus's effect in natural units, such as `{ratio: 1.5}`. `least` finds the least that each size detects."""
    focus: str | None = None
    """The covariate, or an interaction such as `a:b`, whose effect is to be detected. By default, the only one."""
    sizes: Annotated[dict[Label, Counts | None], Field(max_length=2)] = {}
    """So many labels or values of a column, or `rows`; without a list, the least. A second counts within the first."""
    costs: dict[Label, Annotated[FiniteFloat, Field(ge=0)]] = {}
    """What one more of each size costs. The cheapest design that reaches the goal is chosen."""
    goal: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """The power that is wanted."""
    width: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """In place of `goal`: how wide the effect's interval may be, as the median of its upper less its lower limit."""
    simulations: Annotated[int, Field(ge=100, le=100_000)] = 1000
    """Data sets for each size and scenario."""
    censored_at: FiniteFloat | None = None
    """Without `like`: the value, such as the end of follow-up, above which the response is censored."""
    baseline_median: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """For `cox` without `like`: the median time at the first level of each factor, and the median of each number."""

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("sizes"), str):
            given = given | {"sizes": {given["sizes"]: None}}
        return {"response": UNNAMED} | given if isinstance(given, dict) and not given.get("like") else given

    @model_validator(mode="after")
    def _can_be_planned(self) -> Self:
        if faults := [Problem(key, text) for key, text in self._faults().items()]:
            raise InputError(*faults)
        self.models.update({MODEL: self.model} if self.model else {})
        return self

    def _faults(self) -> dict[str, str]:
        faults, counts = dict[str, str](), list(self.sizes.values())
        if self.like:
            own = [
                key for key in (*_OF_THE_DATA, "censored_at", "baseline_median") if getattr(self, key) not in (None, [])
            ]
            faults |= dict.fromkeys(own, f"like takes the data as {self.like} has them. Remove this key, or like.")
        else:
            lacking = [key for key in ("data", "model") if getattr(self, key) is None]
            faults |= dict.fromkeys(lacking, "is required, unless like names a fit to take it from.")
            own = [key for key in ("observed", "by", "group", "success", "censored", "truncated") if getattr(self, key)]
            own += [] if isinstance(self.response, str) else ["response"]
            faults |= dict.fromkeys(own, "a design has no recorded values. Use censored_at, or a pilot with like.")
        if self.model and self.models:
            faults["models"] = "give model or models, not both."
        if len(counts) == 2 and (counts[1] is None or next(iter(self.sizes)) == ROWS):
            faults["sizes"] = "name the larger unit first, and list the second's counts, as in {site: , rows: [2, 4]}."
        if self.costs.keys() - self.sizes.keys():
            faults["costs"] = "name only what sizes names."
        if self.effect == "least" and (self.is_searched or self.width):
            faults["effect"] = "least needs a list of sizes, and a goal of power. List sizes, and remove any width."
        if self.scenarios * prod(len(each or [0]) for each in counts) > MAX_CASES:
            faults["sizes"] = f"scenarios × sizes may be at most {MAX_CASES}. List fewer."
        return faults

    @property
    def scenarios(self) -> int:
        effects = self.effect.values() if isinstance(self.effect, dict) else ()
        return prod(map(len, (*self.values.values(), *effects)))

    @property
    def is_searched(self) -> bool:
        return next(iter(self.sizes.values()), None) is None

    @property
    def seeks_clusters(self) -> bool:
        return True

    def size_columns(self) -> dict[str, str]:
        """The columns whose labels are counted, each with its key."""
        return {column: "sizes" for name in self.sizes if name != ROWS for column in name.split(":")}

    def following(self, pilot: FitSettings) -> Self:
        """With all that `like` stands for."""
        taken = {key: getattr(pilot, key) for key in _OF_THE_DATA}
        taken |= {key: getattr(self, key) or getattr(pilot, key) for key in ("focus", *Answered.model_fields)}
        named = {name: model for name, model in pilot.models.items() if name == pilot.finding_from}
        taken |= {"models": self.models or named or pilot.models, "labels": pilot.labels | self.labels}
        return self.model_copy(update=taken)

    def as_fit(self, focus: str) -> FitSettings:
        """The analysis that is planned."""
        keys = {key: getattr(self, key) for key in (*_OF_THE_DATA, *Answered.model_fields, "models") if key != "by"}
        return FitSettings.model_construct(**keys, focus=focus, checks=False)


def can_follow(pilot: object) -> TypeGuard[FitSettings]:
    return isinstance(pilot, FitSettings) and not (pilot.responses or pilot.observed)
