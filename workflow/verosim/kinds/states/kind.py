"""The stages of `kind: states`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser, Divider, Kind
from verosim.kinds.modelled.schema import Findings
from verosim.kinds.states import schema
from verosim.site.page import Page
from verosim.study.states import StatesSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class StatesKind(Kind[StatesSettings]):
    settings = StatesSettings
    schemas = (Findings, *declared_in(schema))

    def analyser(self) -> Analyser[StatesSettings]:
        from verosim.kinds.states import analysis

        return analysis

    def divider(self) -> Divider[StatesSettings]:
        from verosim.kinds.states import analysis

        return analysis.SPLITTER

    def charts(self, report: Report[StatesSettings]) -> dict[str, Chart]:
        from verosim.kinds.states.figures import charts

        return charts(report)

    def page(self, report: Report[StatesSettings]) -> Page:
        from verosim.kinds.states.page import page

        return page(report)
