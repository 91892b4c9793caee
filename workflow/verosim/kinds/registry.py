"""Every kind of analysis. A new one is its folder, its settings in verosim.study, and an entry here."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser
from verosim.site.page import Page
from verosim.study.base import Analysis
from verosim.tables.schema import Published, Schema, declared_in

# The rules read the registry, and a run with nothing to do must not import pandas.
if TYPE_CHECKING:
    from verosim.kinds.splitting import Splitter
    from verosim.wording.report import Report


@dataclass(frozen=True)
class Kind:
    """A folder with the modules `schema`, `analysis`, `figures` and `page`.

    Each is imported only by the job that runs it: Matplotlib alone takes longer to import than most analyses take.
    """

    folder: str
    borrows: tuple[str, ...] = ()
    """The folders whose published tables it writes too."""
    has_figures: bool = True

    def _module(self, name: str, folder: str = "") -> Any:
        return import_module(f"verosim.kinds.{folder or self.folder}.{name}")

    @property
    def schemas(self) -> list[type[Schema]]:
        return [each for folder in (*self.borrows, self.folder) for each in declared_in(self._module("schema", folder))]

    @property
    def tables(self) -> list[str]:
        """The names of its CSV files."""
        return [each.NAME for each in self.schemas if issubclass(each, Published)]

    def analyser(self) -> Analyser:
        return cast("Analyser", self._module("analysis"))

    def divider(self) -> Splitter | None:
        """None for a kind that always runs as one job."""
        return getattr(self.analyser(), "SPLITTER", None)

    def charts(self, report: Report[Any]) -> dict[str, Chart]:
        return self._module("figures").charts(report) if self.has_figures else {}

    def page(self, report: Report[Any]) -> Page:
        return cast("Page", self._module("page").page(report))


KINDS = {
    kind.folder: kind
    for kind in (
        *map(Kind, ("approximation", "distribution", "likelihood", "posterior", "power", "simulation")),
        *(Kind(folder, borrows=("modelled",)) for folder in ("fit", "sampled_posterior", "states")),
        Kind("responses", borrows=("modelled", "fit"), has_figures=False),
    )
}


def kind_of(settings: Analysis) -> Kind:
    return KINDS[settings.form]
