"""Keyword arguments as settings, with the same meanings, defaults and errors as in config.yaml."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from textwrap import indent
from typing import Any, TypeAlias, TypeVar, get_args, get_type_hints

import pandas as pd
from pydantic import ValidationError
from typing_extensions import is_typeddict

from verosim.datasets.frames import with_factors
from verosim.errors import InputError
from verosim.study.base import Settings
from verosim.study.explain import explain

Kind = TypeVar("Kind", bound=Settings)
Function = TypeVar("Function", bound=Callable[..., Any])
Data: TypeAlias = pd.DataFrame | Mapping[str, Any]
Factors = Mapping[str, Sequence[object]] | Sequence[str] | None

_MEANINGS = {
    "frame": "The data: a pandas frame, or a dict of columns.",
    "factors": 'Columns of labels, even if they hold numbers. A dict orders their levels: `{"site": [3, 1, 2]}`.',
    "level": "The level of every interval.",
    "seed": "The same seed gives the same random draws.",
    "effort": "`full` lifts every budget that trades exactness for time.",
    "intervals": "`model` keeps each model's own intervals, even where the data contradict it.",
}
"""Of the arguments that in config.yaml belong to the study or the data set."""


def settings_from(kind: type[Kind], keys: Mapping[str, Any]) -> Kind:
    try:
        return kind.model_validate(keys)
    except ValidationError as error:
        raise InputError(*(problem for fault in explain(error, keys, kind) for problem in fault.problems)) from None


def as_frame(frame: Data | None, factors: Factors = None) -> pd.DataFrame | None:
    if frame is None:
        return None
    return with_factors(frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame), factors)


def documented(*blocks: type[Settings], **own: str) -> Callable[[Function], Function]:
    """Spell out `**keys: Unpack[...]` in a function's signature, and list every parameter in its docstring.

    A key has the default and the meaning that it has in the last block with it, unless `own` gives a meaning.
    The function stays as it is, so that a misspelt keyword still gets the error that config.yaml would.
    """
    fields = {name: field for block in blocks for name, field in block.model_fields.items()}
    meanings = {name: field.description or "" for name, field in fields.items()} | _MEANINGS | own

    def document(function: Any) -> Any:
        signature = inspect.signature(function)
        *parameters, rest = signature.parameters.values()
        (keys,) = get_args(rest.annotation)
        types = get_type_hints(keys)
        for name in _own_first(keys):
            default = Parameter.empty if fields[name].is_required() else fields[name].default
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=types[name]))
        if "parameters" in own:
            parameters.append(rest.replace(name="parameters", annotation=keys.__extra_items__))
        function.__signature__ = signature.replace(parameters=parameters)
        entries = [f"{each.name}\n{indent(meanings[each.name], '    ')}" for each in parameters]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "\nParameters\n----------", *entries])
        return function

    return document


def _own_first(keys: Any) -> list[str]:
    shared = [name for base in filter(is_typeddict, keys.__orig_bases__) for name in _own_first(base)]
    return [*(name for name in keys.__annotations__ if name not in shared), *shared]
