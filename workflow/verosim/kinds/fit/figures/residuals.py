"""Quantile residuals: against what the model expects, and each against the one before."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from verosim.figures.chart import Chart
from verosim.figures.style import COLOURS, GREY, MARKERS
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures.shared import group_panels, top_models

MIN_ROWS = 3
COMPARED_MODELS = 3


def charts(fit: FitReport) -> dict[str, Chart]:
    found: dict[str, Chart] = {}
    if len(fit.table(schema.Qq)) and fit.usable["n"].max() >= MIN_ROWS:
        found["qq"] = _scatter(fit, "qq", fit.table(schema.Qq), "theoretical", "residual", models=COMPARED_MODELS)
    flagged = fit.leading(schema.Checks).query("check == 'serial' and verdict == 'fail'")["group"]
    if len(lags := fit.table(schema.Lags).loc[lambda rows: rows["group"].isin(flagged)]):
        found["lags"] = _scatter(fit, "lags", lags, "previous", "current", models=1)
    return found


def _scatter(fit: FitReport, name: str, table: pd.DataFrame, x: str, y: str, models: int) -> Chart:
    def draw(axes: Axes, group: str) -> None:
        drawn = top_models(fit, table[table["group"] == group], models)
        for position, (rows, style) in enumerate(drawn):
            look = {"marker": MARKERS[COLOURS.index(style["color"])], "zorder": 5 - position}
            look |= {key: style[key] for key in ("color", "label")}
            size = 12 if len(rows) > 60 else 24
            sns.scatterplot(rows, x=x, y=y, s=size, alpha=0.7, linewidth=0, legend=False, ax=axes, **look)
        if name == "qq":
            axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
        else:
            axes.axhline(0, color=GREY, linewidth=0.6)
            axes.axvline(0, color=GREY, linewidth=0.6)

    key = f"charts.{name}"
    return group_panels(fit, table, key, draw, fit.words(f"{key}.x"), fit.words(f"{key}.y"))
