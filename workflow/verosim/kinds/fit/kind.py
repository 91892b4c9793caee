"""The stages of `kind: fit`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.fit import schema
from verosim.kinds.interface import Analyser, Divider, Kind
from verosim.kinds.modelled.schema import Findings
from verosim.site.page import Page
from verosim.study.fit import FitSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class FitKind(Kind[FitSettings]):
    settings = FitSettings
    schemas = (Findings, *declared_in(schema))

    def analyser(self) -> Analyser[FitSettings]:
        from verosim.kinds.fit import analysis

        return analysis

    def divider(self) -> Divider[FitSettings]:
        from verosim.kinds.fit import analysis

        return analysis.SPLITTER

    def charts(self, report: Report[FitSettings]) -> dict[str, Chart]:
        from verosim.kinds.fit.figures import charts

        return charts(report)

    def page(self, report: Report[FitSettings]) -> Page:
        from verosim.kinds.fit.page import page

        return page(report)
