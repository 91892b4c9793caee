"""The stages of a fit of several responses, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.fit.kind import FitKind
from verosim.kinds.interface import Analyser, Kind
from verosim.kinds.responses.schema import Summary
from verosim.site.page import Page
from verosim.study.fit import FitSettings

if TYPE_CHECKING:
    from verosim.wording.report import Report


class ResponsesKind(Kind[FitSettings]):
    settings = FitSettings
    schemas = (Summary, *FitKind.schemas)

    def analyser(self) -> Analyser[FitSettings]:
        from verosim.kinds.responses import analysis

        return analysis

    def charts(self, report: Report[FitSettings]) -> dict[str, Chart]:
        return {}

    def page(self, report: Report[FitSettings]) -> Page:
        from verosim.kinds.responses.page import page

        return page(report)
