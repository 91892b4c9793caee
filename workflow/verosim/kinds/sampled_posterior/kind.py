"""The stages of `kind: posterior` with `models`, for the registry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verosim.figures.chart import Chart
from verosim.kinds.interface import Analyser, Divider, Kind
from verosim.kinds.modelled.schema import Findings
from verosim.kinds.sampled_posterior import schema
from verosim.site.page import Page
from verosim.study.posterior import PosteriorSettings
from verosim.tables.schema import declared_in

if TYPE_CHECKING:
    from verosim.wording.report import Report


class SampledPosteriorKind(Kind[PosteriorSettings]):
    settings = PosteriorSettings
    schemas = (Findings, *declared_in(schema))

    def analyser(self) -> Analyser[PosteriorSettings]:
        from verosim.kinds.sampled_posterior import analysis

        return analysis

    def divider(self) -> Divider[PosteriorSettings]:
        from verosim.kinds.sampled_posterior import analysis

        return analysis.SPLITTER

    def charts(self, report: Report[PosteriorSettings]) -> dict[str, Chart]:
        from verosim.kinds.sampled_posterior.figures import charts

        return charts(report)

    def page(self, report: Report[PosteriorSettings]) -> Page:
        from verosim.kinds.sampled_posterior.page import page

        return page(report)
