"""A model of states as a `Description`. Each switch has a formula; the responses' own are described only by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.families.parameter import Parameter
from verosim.language.design import Part
from verosim.models.coefficients import Name
from verosim.models.description import Definition, Description
from verosim.models.states.forward import Composition


def description_of(composition: Composition, names: Sequence[Name]) -> Description:
    """`names` are those of all the coefficients."""
    switching, definitions, parts = composition.switching, list[Definition](), dict[Name, list[Part]]()
    crossings: tuple[frozenset[str], ...] = ()
    if switching.formula and switching.design:
        columns = {each.name: each.argument.names for each in switching.formula.variables}
        terms = dict(zip(switching.design.terms, switching.design.parts, strict=True))
        crossings = tuple(
            frozenset(name for part in own for name in columns[part.name]) for own in terms.values() if own
        )
    else:
        terms = {"Intercept": []}
    for move in switches(composition, names):
        definitions.append(Definition(Parameter(move, "logit"), "formula", "logit", crossings=crossings))
        parts |= {Name(move, term): own for term, own in terms.items()}
    for response, emission in enumerate(composition.emissions):
        pooled = emission.pooled.description
        for state in range(composition.states):
            renamed = dict(zip(pooled.names, names[composition.of_state(response, state)], strict=True))
            parts |= {renamed[name]: own for name, own in pooled.parts.items()}
            for parameter, own in {old.parameter: new.parameter for old, new in renamed.items()}.items():
                definition = pooled[parameter]
                definitions.append(replace(definition, parameter=replace(definition.parameter, name=own), crossings=()))
    family = composition.emissions[0].family.name
    return Description(family, definitions, list(names), switching.covariates, parts, has_mean=False)


def switches(composition: Composition, names: Sequence[Name]) -> list[str]:
    """The parameter that is each move's log-odds."""
    return list(dict.fromkeys(name.parameter for name in names[composition.of_switching]))[
        : len(composition.switching.moves)
    ]


def formula_weights(composition: Composition, names: Sequence[Name], parameter: str, frame: pd.DataFrame) -> Floats:
    """See `Model.formula_weights`."""
    assert composition.switching.design, "only switching with covariates has effects"
    weights = np.zeros((len(frame), len(names)))
    weights[:, [name.parameter == parameter for name in names]] = composition.switching.design.at(frame)
    return weights
