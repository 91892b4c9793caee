"""The stages of `kind: likelihood`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser, Kind
from verosim.kinds.likelihood import schema
from verosim.site.page import Page
from verosim.study.likelihood import LikelihoodSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class LikelihoodKind(Kind[LikelihoodSettings]):
    settings = LikelihoodSettings
    schemas = declared_in(schema)

    def analyser(self) -> Analyser[LikelihoodSettings]:
        from verosim.kinds.likelihood import analysis

        return analysis

    def charts(self, report: Report[LikelihoodSettings]) -> dict[str, Chart]:
        from verosim.kinds.likelihood.figures import charts

        return charts(report)

    def page(self, report: Report[LikelihoodSettings]) -> Page:
        from verosim.kinds.likelihood.page import page

        return page(report)
