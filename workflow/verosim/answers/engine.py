"""What turns estimands into answers: an estimate, an interval, a p-value and the name of their method."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Protocol

import numpy as np

from verosim.answers.estimands import Estimands, Label, objects
from verosim.arrays import Floats, Integers
from verosim.families.support import turns_to_wrap
from verosim.models.coefficients import Name

Answers = dict[str, Any]
"""Columns of equal length: `member`, the fields of a `Label`, and those of `UNKNOWN`."""

LIMITS = ("lower", "upper", "model_lower", "model_upper", "settled_lower", "settled_upper")
PLAIN_LIMITS = ("profile_lower", "profile_upper")
UNKNOWN: dict[str, Any] = {
    **dict.fromkeys(("estimate", *LIMITS, *PLAIN_LIMITS, "se", "p_value", "p_adjusted", "strength"), np.nan),
    **dict.fromkeys(("method", "allows_for", "alike_in", "depends_on"), ""),
    **dict.fromkeys(("at_level", "at_baseline", "likeliest", "likeliest_se", "probability", "mean", "ess"), np.nan),
    **dict.fromkeys(("is_simultaneous", "is_turn", "is_of_prior"), False),
}
"""What an answer holds where its engine has nothing to say. `schema.Answers` explains each."""


class Engine(Protocol):
    members: Integers
    """Those of the model's that it can answer for."""
    level: float

    def answer(self, wanted: Sequence[Estimands]) -> list[Answers]: ...

    def estimates(self, wanted: Estimands) -> Floats:
        """The same as `answer` gives, in natural units, at a small part of the cost."""

    def screen(self, wanted: Estimands) -> tuple[Floats, Floats]:
        """A rough estimate and standard error on the estimands' own axis, to choose among them by."""


def answers_to(label: Label, members: Integers, repeats: Integers | None = None, **found: Any) -> Answers:
    """`found` has a value for each estimand, or one for all."""
    columns = {"member": members, **UNKNOWN, **found}
    if repeats is not None:
        columns = {name: each[repeats] if np.ndim(each) else each for name, each in columns.items()}
    count = len(columns["member"])
    columns |= {each.name: getattr(label, each.name) for each in fields(label)}
    return {name: _column(each, count) for name, each in columns.items()}


def _column(values: Any, count: int) -> Any:
    return np.broadcast_to(objects([values]) if isinstance(values, str | tuple) else values, count)


def with_texts(answers: Answers, **texts: str) -> Answers:
    return answers | {name: _column(text, len(answers["member"])) for name, text in texts.items()}


def take(answers: Answers, rows: Integers) -> Answers:
    return {name: each[rows] for name, each in answers.items()}


@np.errstate(invalid="ignore")
def within_half_a_turn(answers: Answers, is_angle: Any = True) -> Answers:
    """Directions from -π to π, with their limits moved alike."""
    turns = np.where(is_angle, np.nan_to_num(turns_to_wrap(np.asarray(answers["estimate"]))), 0)
    return answers | {name: answers[name] + turns for name in ("estimate", "likeliest", "mean", *LIMITS, *PLAIN_LIMITS)}


def coefficient_label(names: list[Name], members: int) -> Label:
    """For all the coefficients of each member in turn."""
    parameters, terms = (np.tile(objects(name[place] for name in names), members) for place in (0, 1))
    return Label("coefficient", parameter=parameters, term=terms)
