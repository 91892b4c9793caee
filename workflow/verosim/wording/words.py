"""Sentences from the catalogues, and a study's own texts, in one language. All of it is plain text, never markup."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from babel.lists import format_list

from verosim.study.base import Text
from verosim.wording.numbers import Numbers

CATALOGUES = {file.stem: file for file in Path(__file__).parents[1].rglob("*.toml")}
"""By name. Each kind keeps its own in its folder."""
SMALLEST_P = 0.001
# Before these, Spanish says "e" for "y". Babel does not know.
SOUNDS_LIKE_I = re.compile(r"«?h?[ií](?![aeo])", re.IGNORECASE)
# A noun phrase that names things which can be counted, and is not already a count of them.
PLURALS = {"en": re.compile(r"(?!.*\b(of|count|number)\b).*[^siu]s$"), "es": re.compile(r"\w+[aeo]s\b")}


@cache
def _catalogue(name: str) -> dict[str, Any]:
    return tomllib.loads(CATALOGUES[name].read_text(encoding="utf-8"))


def _entry(key: str) -> dict[str, Any]:
    name, *path = key.split(".")
    entry = _catalogue(name)
    for step in path:
        entry = entry.get(step, {})
    return entry


class Words(Numbers):
    def __call__(self, key: str, /, **values: object) -> str:
        """The entry `file.section.name` with its `{fields}` filled. `count` chooses among plural forms."""
        sentence = self.unfilled(key, values.get("count"))
        return sentence.format_map({name: self.shown(value) for name, value in values.items()})

    def unfilled(self, key: str, count: Any = None) -> str:
        if not self.has(key):
            raise KeyError(f"{key} is not in the {self.language} catalogue")
        sentence: str | dict[str, str] = _entry(key)[self.language]
        if isinstance(sentence, dict):
            return sentence.get(self.locale.plural_form(count), sentence["other"])
        return sentence

    def keys_under(self, key: str) -> list[str]:
        return list(_entry(key))

    def has(self, key: str) -> bool:
        return self.language in _entry(key)

    def shown(self, value: Any, digits: int = 3) -> str:
        return value if isinstance(value, str) else self.number(value, digits)

    def text(self, text: Text | None) -> str:
        """A text of config.yaml, in this language or else in the first one given."""
        if isinstance(text, dict):
            return text.get(self.language, next(iter(text.values()), ""))
        return text or ""

    def is_plural(self, label: str) -> bool:
        return bool(PLURALS[self.language].match(label))

    def listed(self, items: Iterable[str]) -> str:
        names = list(items)
        text = format_list(names, locale=self.locale)
        if self.language == "es" and len(names) > 1 and SOUNDS_LIKE_I.match(names[-1]):
            return f"{text.removesuffix(f'y {names[-1]}')}e {names[-1]}"
        return text

    def estimate(
        self, estimate: float, lower: float, upper: float, *, percent: bool = False, landmark: float = 0.0
    ) -> dict[str, str]:
        """The fields `estimate`, `lower` and `upper` of a sentence."""
        scale = 100.0 if percent else 1.0
        texts = self.alike(scale * estimate, scale * lower, scale * upper, 100.0 if percent else landmark)
        return dict(zip(("estimate", "lower", "upper"), map(self.as_percent, texts) if percent else texts, strict=True))

    def interval(self, estimate: float, lower: float, upper: float, *, percent: bool = False) -> str:
        """As `0.60 (0.52 to 0.67)`."""
        fields = self.estimate(estimate, lower, upper, percent=percent)
        return self("common.estimate", **fields) if lower < upper else fields["estimate"]

    def p_value(self, value: float) -> str:
        """As `0.032` or `< 0.001`."""
        return f"<\xa0{self.number(SMALLEST_P)}" if value < SMALLEST_P else self.number(value, 2, pad=True)

    def p_equals(self, value: float) -> str:
        """As `p = 0.032` or `p < 0.001`."""
        return "p\xa0" + ("" if value < SMALLEST_P else "=\xa0") + self.p_value(value)
