"""The stages of `kind: power`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser, Divider, Kind
from verosim.kinds.power import schema
from verosim.site.page import Page
from verosim.study.power import PowerSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class PowerKind(Kind[PowerSettings]):
    settings = PowerSettings
    schemas = declared_in(schema)

    def analyser(self) -> Analyser[PowerSettings]:
        from verosim.kinds.power import analysis

        return analysis

    def divider(self) -> Divider[PowerSettings]:
        from verosim.kinds.power import analysis

        return analysis.SPLITTER

    def charts(self, report: Report[PowerSettings]) -> dict[str, Chart]:
        from verosim.kinds.power.figures import charts

        return charts(report)

    def page(self, report: Report[PowerSettings]) -> Page:
        from verosim.kinds.power.page import page

        return page(report)
