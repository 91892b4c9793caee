"""The stages of `kind: simulation`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser, Kind
from verosim.kinds.simulation import schema
from verosim.site.page import Page
from verosim.study.simulation import SimulationSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class SimulationKind(Kind[SimulationSettings]):
    settings = SimulationSettings
    schemas = declared_in(schema)

    def analyser(self) -> Analyser[SimulationSettings]:
        from verosim.kinds.simulation import analysis

        return analysis

    def charts(self, report: Report[SimulationSettings]) -> dict[str, Chart]:
        from verosim.kinds.simulation.figures import charts

        return charts(report)

    def page(self, report: Report[SimulationSettings]) -> Page:
        from verosim.kinds.simulation.page import page

        return page(report)
