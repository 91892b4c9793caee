"""Expressions of a model's coefficients, as targets."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from verosim.answers.estimands import Estimands, Functions, Label
from verosim.arrays import Integers
from verosim.errors import InputError, Problems, suggestion
from verosim.language.expressions import Expression
from verosim.models.coefficients import Name
from verosim.models.interface import Model
from verosim.numerics.composition import combined
from verosim.numerics.jet import Jet


def spellings(names: Sequence[Name]) -> dict[str, int]:
    """Each coefficient's place, by its full name and, where no other has the same, by its term alone."""
    counts = Counter(each.term for each in names)
    short = {each.term: place for place, each in enumerate(names) if each.term and counts[each.term] == 1}
    return short | {str(each): place for place, each in enumerate(names)}


def derived(model: Model, name: str, text: str, members: Integers) -> Estimands | None:
    """None if the model lacks a coefficient that the expression needs."""
    expression, known = Expression(text), spellings(model.coefficients.names)
    if not set(expression.names) <= known.keys():
        return None
    places = [known[each] for each in expression.names]

    def value(*free: Jet) -> Jet:
        reported = (model.coefficients.range_of(place).jet(each) for place, each in zip(places, free, strict=True))
        return Jet.of(expression.evaluate(dict(zip(expression.names, reported, strict=True))))

    parts = [model.coefficients.target(members, np.full(len(members), place)) for place in places]
    functions = Functions.of(members, combined(value, parts))
    return Estimands.of(Label("derived", name), functions, np.asarray, priority="asked")


def check_derived(wanted: Mapping[str, str], models: Iterable[Sequence[Name]]) -> None:
    """Each expression must suit one of the models, which are given by the names of their coefficients."""
    known, problems = [spellings(names) for names in models], Problems()
    everything = list(dict.fromkeys(name for each in known for name in each))
    for name, text in wanted.items():
        with problems.under(f"derived.{name}"):
            needed = Expression(text).names
            if missing := [each for each in needed if each not in everything]:
                listed = ", ".join(f"`{each}`" for each in everything[:12])
                hint = suggestion(missing[0], everything) or f" They include {listed}."
                raise InputError(f'no model has a coefficient "{missing[0]}".{hint}')
            if not needed or not any(set(needed) <= each.keys() for each in known):
                raise InputError("write it with the coefficients of one model.")
    problems.raise_any()
