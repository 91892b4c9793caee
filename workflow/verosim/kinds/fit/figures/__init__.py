"""The figures of `kind: fit`."""

from verosim.figures.chart import Chart
from verosim.kinds.fit.figures import curves, distribution, level_curves, likelihood, means, residuals, trends
from verosim.kinds.fit.report import FitReport
from verosim.study.fit import FitSettings
from verosim.wording.report import Report


def charts(report: Report[FitSettings]) -> dict[str, Chart]:
    fit = FitReport.of(report)
    modules = (means, curves, distribution, level_curves, likelihood, residuals, trends)
    return {name: chart for module in modules for name, chart in module.charts(fit).items()}
