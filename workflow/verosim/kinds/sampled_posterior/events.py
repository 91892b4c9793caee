"""An analysis's events: conditions on coefficients and derived quantities, or ranges of a new observation."""

import ast
from collections.abc import Collection, Sequence
from typing import NamedTuple

from verosim.errors import InputError, Problems, suggestion
from verosim.language.events import Event
from verosim.language.expressions import Expression

NEW_OBSERVATION = "X"


class Events(NamedTuple):
    conditions: list[str]
    of_observation: list[str]


def condition_of(text: str) -> Expression:
    return Expression(text.replace("≤", "<=").replace("≥", ">=").replace("−", "-"))


def sorted_events(texts: Sequence[str], known: Sequence[Collection[str]], response: str) -> Events:
    """`known` has the names that each model gives a value."""
    events, problems = Events([], []), Problems()
    for number, text in enumerate(texts):
        with problems.under(f"events.{number}"):
            is_condition = not _is_of_observation(text, known, response)
            (events.conditions if is_condition else events.of_observation).append(text)
    problems.raise_any()
    return events


def _is_of_observation(text: str, known: Sequence[Collection[str]], response: str) -> bool:
    # An event may say X = 4, which a condition may not.
    condition = condition_of(
        text.replace("=", "==") if text.count("=") == 1 and not {"<", ">", "!"} & set(text) else text
    )
    names, everything = set(condition.names), [name for each in known for name in each]
    if names in ({NEW_OBSERVATION}, {response}) and not names <= set(everything):
        Event(text)
        return True
    if missing := [name for name in condition.names if name not in everything]:
        hint = suggestion(missing[0], everything) or f" For a new observation, write {NEW_OBSERVATION}."
        raise InputError(f'no model has a coefficient or derived quantity "{missing[0]}".{hint}')
    if not names or not any(names <= set(each) for each in known):
        raise InputError("write it with the coefficients of one model.")
    comparisons = [node for node in ast.walk(condition.tree) if isinstance(node, ast.Compare)]
    if not comparisons or not isinstance(condition.tree, ast.Compare | ast.BoolOp | ast.UnaryOp):
        raise InputError(f'"{text}" is not an event. Write it like p > 0.8, or a < b.')
    if any(isinstance(sign, ast.Eq | ast.In) for node in comparisons for sign in node.ops):
        raise InputError(f'"{text}" is a single value, which has probability 0 whatever the data. Give a range.')
    return False
