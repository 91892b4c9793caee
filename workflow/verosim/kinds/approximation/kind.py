"""The stages of `kind: approximation`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.approximation import schema
from verosim.kinds.interface import Analyser, Kind
from verosim.site.page import Page
from verosim.study.approximation import ApproximationSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class ApproximationKind(Kind[ApproximationSettings]):
    settings = ApproximationSettings
    schemas = declared_in(schema)

    def analyser(self) -> Analyser[ApproximationSettings]:
        from verosim.kinds.approximation import analysis

        return analysis

    def charts(self, report: Report[ApproximationSettings]) -> dict[str, Chart]:
        from verosim.kinds.approximation.figures import charts

        return charts(report)

    def page(self, report: Report[ApproximationSettings]) -> Page:
        from verosim.kinds.approximation.page import page

        return page(report)
