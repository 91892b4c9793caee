"""api.md: the Python interface, from its signatures and docstrings."""

import dataclasses
import inspect
import re
from functools import cached_property
from typing import Any

import verosim
from verosim.api.display import Tables
from verosim.api.fit import Fit
from verosim.api.fitting import Comparison, Comparisons, GroupFits
from verosim.api.planning import Power
from verosim.api.states import StatesFit
from verosim.api.teaching import Approximation, Posterior, SampledPosterior

from builder import DOCS

PAGE = DOCS / "api.md"
RESULTS = (Fit, GroupFits, Comparison, Comparisons, StatesFit, Power, SampledPosterior, Posterior, Approximation)
INTRODUCTION = """\
<!-- Generated from workflow/verosim/api/ by `make reference`. -->
# Python reference

[Python](python.md) shows these at work. A keyword means what the key of that name does in [config.yaml](config.md).
"""
LINE_WIDTH = 88


def markdown() -> str:
    sections = [INTRODUCTION]
    for name in sorted(verosim.__all__, key=str.swapcase):  # functions before classes
        public = getattr(verosim, name)
        call = f"```text\n{_call(f'verosim.{name}', public)}\n```\n\n" if inspect.isfunction(public) else ""
        sections.append(f"## verosim.{name}\n\n{call}{_described(public)}\n")
    return "\n".join([*sections, *map(_result, RESULTS)])


def _call(name: str, function: Any) -> str:
    """Without the types, which the descriptions give in words."""
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    words = str(inspect.Signature(parameters)).split(" ")
    lines = [name + words[0]]
    for word in words[1:]:
        if len(lines[-1]) + len(word) >= LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {word}"
    return "\n".join(lines)


def _described(public: Any) -> str:
    """The docstring, with its numpydoc parameters as a list."""
    summary, _, parameters = (inspect.getdoc(public) or "").partition("Parameters\n----------\n")
    return summary + re.sub(r"^(\S.*)\n +", r"- `\1`: ", parameters, flags=re.MULTILINE)


def _result(result: type) -> str:
    parts = [f"## {result.__name__}", _described(result)]
    if dataclasses.is_dataclass(result) and issubclass(result, Tables):
        parts.append("Attributes: " + ", ".join(f"`{field.name}`" for field in dataclasses.fields(result)) + ".")
    rows = []
    for name, member in inspect.getmembers(result):
        is_property = isinstance(member, property | cached_property)
        is_own = inspect.isfunction(member) and member.__module__.startswith("verosim")
        if not name.startswith("_") and (is_property or is_own):
            call = name if is_property else _call(name, member)
            rows.append(re.sub(r"\s+", " ", f"- `{call}`: {_described(member)}").rstrip(": "))
    return "\n\n".join([*parts, "\n".join(rows)]) + "\n"
