"""The figures of `kind: fit`."""

from verosim.figures.chart import Chart
from verosim.kinds.fit import schema
from verosim.kinds.fit.figures import circular, clusters, distribution, likelihood, residuals, studies, survival, trends
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures import estimates, forest, latent, levels, means, overall
from verosim.study.fit import FitSettings
from verosim.wording.report import Report

_OF_AMOUNTS = ("means", "curve", "distribution", "cdf", "level-cdf")


def charts(report: Report[FitSettings]) -> dict[str, Chart]:
    fit = FitReport.of(report)
    shared = (estimates, means, overall, forest, latent)
    own = (studies, clusters, distribution, survival, likelihood, residuals, trends)
    found = {name: chart for module in (*shared, *own) for name, chart in module.charts(fit).items()}
    if shares := levels.charts(fit, fit.leading(schema.Categories)):
        # The share of each level says all that these say of the levels' numbers.
        found = {name: chart for name, chart in found.items() if not name.startswith(_OF_AMOUNTS)}
    return found | shares | circular.charts(fit)
