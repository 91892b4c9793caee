"""The figures of `kind: fit`."""

from verosim.figures.chart import Chart
from verosim.figures.fit import curves, distribution, likelihood, means, residuals
from verosim.study.fit import FitSettings
from verosim.wording.fit_report import FitReport
from verosim.wording.report import Report


def charts(report: Report[FitSettings]) -> dict[str, Chart]:
    fit = FitReport.of(report)
    modules = (means, curves, distribution, likelihood, residuals)
    return {name: chart for module in modules for name, chart in module.charts(fit).items()}
