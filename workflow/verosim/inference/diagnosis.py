"""Why a fit lies on a boundary or has failed. Pages word each code in their own language."""

from dataclasses import dataclass, field
from typing import Any

BOUNDARY = {
    "limit": "The likelihood is highest with {terms} at the limit: {values}. Use the interval's other end.",
    "separation": (
        "The likelihood keeps rising as {terms} grows without end: some rows are fitted perfectly, as when a "
        "covariate separates the outcomes or a group has only zeros. Use the interval's finite end."
    ),
    "corner": "The likelihood is highest at a corner of min, max or abs, so there are no standard errors.",
    "edge": "The likelihood is highest where {parameters} reaches the end of its range for some rows.",
}
FAILURES = {
    "zero": (
        "{response} is 0 in {count} rows (the first is line {line}), and a {family} is never 0. "
        "If the values are rounded, set rounded_to."
    ),
    "fraction": (
        "{response} is not a whole number in {count} rows (the first is line {line}, with {value}), "
        "and a {family} is a count. Use a continuous family, such as gamma."
    ),
    "support": (
        "{response} is outside the range of a {family}, {range}, in {count} rows "
        "(the first is line {line}, with {value}). Correct those values, or use another family."
    ),
    "covariate": "{terms} is not a finite number in {count} rows (the first is line {line}). Change the formula.",
    "too_few": "This group has too few different values for the formula. Use a simpler one.",
    "confounded": "These data cannot tell {terms} from the other terms. Remove a term, or fix a parameter.",
    "unbounded": (
        "The likelihood grows without limit, because the model can fit some values exactly, as when all are equal. "
        "If the values are rounded, set rounded_to; otherwise use a simpler model."
    ),
    "impossible": (
        "The data are impossible at the fixed and starting values. "
        "Choose values that keep every parameter within its range in every row."
    ),
    "no_maximum": "No maximum could be verified. Give better starts, or limits (min, max), or use a simpler model.",
}


@dataclass(frozen=True)
class Diagnosis:
    reason: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    """`terms` is a list of (parameter, term)."""

    @property
    def status(self) -> str:
        return "failed" if self.reason in FAILURES else "boundary" if self.reason else "ok"

    @property
    def message(self) -> str:
        if not self.reason:
            return ""
        lists = {name: self.details.get(name, []) for name in ("parameters", "values")}
        lists["terms"] = [term or parameter for parameter, term in self.details.get("terms", [])]
        joined = {name: ", ".join(values) for name, values in lists.items()}
        return (BOUNDARY | FAILURES)[self.reason].format(**self.details | joined)
