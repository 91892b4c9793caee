"""One analysis as its figures and its page see it, in one language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pandas as pd

from verosim.figures.chart import Chart, Drawing
from verosim.study.base import Analysis
from verosim.tables.result import Result
from verosim.tables.schema import Schema
from verosim.wording.words import Words

Kind_co = TypeVar("Kind_co", bound=Analysis, covariant=True)
LEVEL_SEPARATOR = " / "


@dataclass(frozen=True)
class Report(Generic[Kind_co]):
    name: str
    settings: Kind_co
    result: Result
    level: float
    words: Words
    is_public: bool = False
    """Whether figures may name single sequences and clusters: on a site, only with `publish: true` on the data set."""

    def table(self, schema: type[Schema], /) -> pd.DataFrame:
        return self.result.table(schema)

    def label(self, name: str) -> str:
        """The readable name of a column, level or model, or of each level in a group such as `c / Tacul`."""
        labels = self.settings.labels
        parts = [name] if name in labels else name.split(LEVEL_SEPARATOR)
        return LEVEL_SEPARATOR.join(self.words.text(labels.get(part, part)) for part in parts)

    def family(self, name: str) -> str:
        return self._named("name", name, otherwise=name.rpartition(":")[2])

    def parameter(self, name: str, family: str = "") -> str:
        """A few names mean something else in one family."""
        is_special = self.words.has(f"families.parameter_of.{family}.{name}")
        return self._named(f"parameter_of.{family}" if is_special else "parameter", name, otherwise=name)

    def _named(self, section: str, name: str, otherwise: str) -> str:
        key = f"families.{section}.{name}"
        return self.words(key) if name not in self.settings.labels and self.words.has(key) else self.label(otherwise)

    def chart(self, key: str, draw: Drawing, height: float = 3.4, remarks: Iterable[str] = (), **fields: Any) -> Chart:
        """`key` holds its caption, which the `remarks` follow, and its alt text. Both may name the `level`."""
        caption, alt = (self.words(f"{key}.{part}", level=self.confidence, **fields) for part in ("caption", "alt"))
        return Chart(" ".join(filter(None, [caption, *remarks])), alt, draw, round(height, 2))

    def those(self, section: str, applies: Mapping[str, object], /, **fields: Any) -> list[str]:
        """The sentences of a section of the catalogue whose conditions hold."""
        fields = {"level": self.confidence} | fields
        return [self.words(f"{section}.{key}", **fields) for key, holds in applies.items() if holds]

    @property
    def title(self) -> str:
        return self.words.text(self.settings.title) or self.name

    @property
    def confidence(self) -> str:
        """The level of the intervals, as `95%`."""
        return self.words.percent(self.level, 6)
