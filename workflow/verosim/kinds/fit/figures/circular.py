"""Angles as a rose diagram, with the fitted densities. Distance is the root of a density, so that areas are shares."""

import numpy as np
from matplotlib.figure import Figure

from verosim.answers.layouts import MAX_PANELS
from verosim.figures.chart import Chart
from verosim.figures.style import GREY, PALE, legend, panels
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures.shared import listed, some_groups, top_models

_QUARTERS = {0: "0", np.pi / 2: "π/2", np.pi: "±π", 3 * np.pi / 2: "−π/2"}


def charts(fit: FitReport) -> dict[str, Chart]:
    groups = list(fit.table(schema.Bins)["group"].unique())[:MAX_PANELS]
    if not (fit.data.is_circular and groups):
        return {}

    def draw(figure: Figure) -> None:
        titles = [fit.label(group) for group in groups]
        for axes, group in zip(panels(figure, titles, subplot_kw={"projection": "polar"}), groups, strict=True):
            ((bins, _),) = top_models(fit, fit.rows(schema.Bins, group=group), 1)
            widths, label = bins["right"] - bins["left"], listed(fit.words("charts.observed"))
            radii = np.sqrt(bins["observed"] / bins["observed"].sum() / widths)
            axes.bar(bins["left"], radii, widths, align="edge", color=PALE, edgecolor=GREY, linewidth=0.4, label=label)
            for rows, style in top_models(fit, fit.rows(schema.Density, group=group)):
                axes.plot(rows["x"], np.sqrt(rows["density"]), **style)
            axes.set_xticks(list(_QUARTERS), list(_QUARTERS.values()))
            axes.set_yticks([])
        legend(figure)

    height, remarks = 3.8 if len(groups) == 1 else 2.9 * -(-len(groups) // 2), some_groups(fit, len(groups))
    return {"distribution": fit.chart("fit_responses.rose", draw, height, remarks, response=fit.response)}
