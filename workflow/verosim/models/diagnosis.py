"""Why a fit lies on a boundary or has failed. The reasons and their words, in each language, are in diagnosis.toml."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verosim.models.coefficients import Name

_CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
STATUS_OF = dict.fromkeys(["", *_CATALOGUE["remark"]], "ok") | {
    reason: status for status in ("ok", "boundary", "failed") for reason in _CATALOGUE[status]
}
"""A reason that has only a remark is a note, on a page alone."""


@dataclass(frozen=True)
class Diagnosis:
    reason: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    """`terms` is a list of (parameter, term)."""

    @property
    def status(self) -> str:
        return STATUS_OF[self.reason]

    @property
    def message(self) -> str:
        if not self.reason:
            return ""
        lists = {name: self.details.get(name, []) for name in ("parameters", "values", "cells")}
        # A term at its limit may stand in several formulas.
        names = [Name(*name) for name in self.details.get("terms", [])]
        lists["terms"] = [str(name) if lists["values"] else name.term or name.parameter for name in names]
        joined = {name: ", ".join(values) for name, values in lists.items()}
        sentence = _CATALOGUE[self.status][self.reason]["en"]
        if isinstance(sentence, dict):
            sentence = sentence["one" if self.details["count"] == 1 else "other"]
        if lists["cells"] and (about_cells := _CATALOGUE["remark"].get(f"{self.reason}_cells")):
            sentence += " " + about_cells["en"]
        return str(sentence.format(**self.details | joined))
