"""The stages of `kind: distribution`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.distribution import schema
from verosim.kinds.interface import Analyser, Kind
from verosim.site.page import Page
from verosim.study.distribution import DistributionSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class DistributionKind(Kind[DistributionSettings]):
    settings = DistributionSettings
    schemas = declared_in(schema)

    def analyser(self) -> Analyser[DistributionSettings]:
        from verosim.kinds.distribution import analysis

        return analysis

    def charts(self, report: Report[DistributionSettings]) -> dict[str, Chart]:
        from verosim.kinds.distribution.figures import charts

        return charts(report)

    def page(self, report: Report[DistributionSettings]) -> Page:
        from verosim.kinds.distribution.page import page

        return page(report)
