"""Residuals along the fitted values and each numeric covariate: the picture of the `trend` checks."""

from matplotlib.figure import Figure

from verosim.answers.layouts import MAX_PANELS
from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, GREY, axis_labels, panels, panels_height
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures.shared import covariate_scale


def charts(fit: FitReport) -> dict[str, Chart]:
    rows = fit.of_models(fit.chosen.drop_duplicates("group"), fit.table(schema.Trends))
    if rows.empty:
        return {}
    words, model = fit.words, rows["model"].iloc[0]
    checks = fit.leading(schema.Checks).query("verdict == 'fail'")
    failing = set(zip(checks["group"], checks["check"], strict=True))
    every = sorted(rows.groupby(["group", "check"], sort=False), key=lambda each: each[0] not in failing)
    shown = [own for _, own in every[:MAX_PANELS]]
    covariates = [own["check"].iloc[0].partition(": ")[2] for own in shown]
    fitted = words("charts.trends.fitted", parameter=fit.parameter(fit.descriptions[model].lead.name))
    names = [fit.label(each) if each else fitted for each in covariates]

    def draw(figure: Figure) -> None:
        titles = [
            ": ".join(filter(None, [fit.label(own["group"].iloc[0]), name]))
            for own, name in zip(shown, names, strict=True)
        ]
        grid = panels(figure, titles if len(shown) > 1 else [""], sharey=True)
        for axes, own, covariate in zip(grid, shown, covariates, strict=True):
            dots, means = own[~own["is_mean"]], own[own["is_mean"]]
            axes.axhline(0, color=GREY, linewidth=0.6)
            axes.plot(dots["x"], dots["residual"], "o", markersize=3, markeredgewidth=0, color=GREY, alpha=0.5)
            axes.plot(means["x"], means["residual"], marker="D", markersize=4, color=BLUE)
            covariate_scale(fit, axes, covariate, dots["x"])
        axis_labels(figure, titles[0] if len(shown) == 1 else "", words("charts.trends.y"))

    remarks = fit.those("charts.trends", {"first": len(shown) < len(every)}, shown=len(shown), total=len(every))
    fields = {"model": fit.model(model), "names": words.listed(dict.fromkeys(names))}
    return {"trends": fit.chart("charts.trends", draw, panels_height(len(shown)), remarks, **fields)}
