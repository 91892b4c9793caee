"""The likelihood around its maximum: each coefficient's profile, and the surface of two parameters."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, INK, RED, axis_labels, legend, panels, panels_height
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures.shared import WIDE_RATIO, one_group
from verosim.kinds.modelled.report.names import having
from verosim.models.interface import chi_square_cutoff

MAX_PROFILES = 9
CONTOURS = 8


def charts(fit: FitReport) -> dict[str, Chart]:
    return {
        table.NAME: draw(fit, fit.rows(table, group=rows["group"].iloc[0]))
        for table, draw in ((schema.Profiles, _profiles), (schema.Surface, _surface))
        if len(rows := fit.table(table))
    }


def _profiles(fit: FitReport, rows: pd.DataFrame) -> Chart:
    words, model = fit.words, rows["model"].iloc[0]
    every = list(rows.groupby(["parameter", "term"], sort=False))
    curves = every[:MAX_PROFILES]
    names = [fit.term(model, *key) for key, _ in curves]
    cutoff = chi_square_cutoff(fit.level) / 2
    columns = 2 if len(curves) <= 4 or max(map(len, names)) > 36 else 3

    def draw(figure: Figure) -> None:
        grid = panels(figure, names if len(names) > 1 else [""], columns, sharey=True)
        for axes, ((_, term), curve) in zip(grid, curves, strict=True):
            curve = curve[np.isfinite(curve["value"])].sort_values("value")
            axes.plot(curve["value"], -curve["deviance"] / 2, color=BLUE)
            axes.axhline(-cutoff, color=RED, linestyle="--", linewidth=1)
            axes.set_ylim(-2 * cutoff, 0.15 * cutoff)
            axes.title.set_fontsize(9)
            axes.set_xscale(_scale(curve["value"]) if not term else "linear")
            if len(grid) > 1 and axes.get_xscale() == "linear":
                axes.xaxis.set_major_locator(MaxNLocator(6 - columns, steps=[1, 2, 5, 10]))
        axis_labels(figure, names[0] if len(names) == 1 else "", words("charts.profiles.y"))

    group, estimates = rows["group"].iloc[0], fit.rows(schema.Estimates, model=model)
    is_reml, is_widened = estimates["reml"].count(), len(having(estimates, group=group, method="robust"))
    applies = {
        "reml.profiles": is_reml,
        "wider.profiles": not is_reml and (is_widened or fit.descriptions[model].variances),
    }
    remarks = one_group(fit, group) + fit.those("fit_clusters", applies)
    remarks += fit.those("charts.profiles", {"first": len(curves) < len(every)}, shown=len(curves), total=len(every))
    height = max(2.6, 0.85 * panels_height(max(2, len(curves)), columns))
    return fit.chart("charts.profiles", draw, height, remarks, model=fit.model(model), names=words.listed(names))


def _surface(fit: FitReport, rows: pd.DataFrame) -> Chart:
    words, first = fit.words, rows.iloc[0]
    x, y = (fit.term(first["model"], first[axis], "") for axis in ("x_parameter", "y_parameter"))
    cutoff = chi_square_cutoff(fit.level, 2) / 2

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        grid = rows.drop_duplicates(["x", "y"]).pivot(index="y", columns="x", values="deviance")
        levels = MaxNLocator(CONTOURS, steps=[1, 2, 5, 10]).tick_values(-4 * cutoff, 0)
        height = np.clip(-grid.fillna(np.inf).to_numpy() / 2, 2 * levels[0], 0)
        colours = sns.color_palette("Blues", len(levels) + 2)[: len(levels)]
        filled = axes.contourf(grid.columns, grid.index, height, levels, colors=colours, extend="min")
        figure.colorbar(filled, ax=axes, label=words("charts.profiles.y"))
        axes.contour(grid.columns, grid.index, height, [-cutoff], colors=RED, linestyles="-", linewidths=2)
        estimates = fit.rows(schema.Estimates, group=first["group"], model=first["model"]).set_index("parameter")
        top = estimates.loc[[first["x_parameter"], first["y_parameter"]], "estimate"]
        (marker,) = axes.plot(*top, "+", color=INK, markersize=10, markeredgewidth=2, scalex=False, scaley=False)
        region = words("charts.surface.region", level=fit.confidence)
        legend(figure, {words("charts.surface.maximum"): marker, region: Line2D([], [], color=RED, linewidth=2)})
        axes.set(xlabel=x, ylabel=y, xscale=_scale(rows["x"]), yscale=_scale(rows["y"]))

    remarks = one_group(fit, first["group"])
    return fit.chart("charts.surface", draw, 4.0, remarks, model=fit.model(first["model"]), x=x, y=y)


def _scale(values: pd.Series) -> str:
    return "log" if 0 < WIDE_RATIO * values.min() < values.max() else "linear"
