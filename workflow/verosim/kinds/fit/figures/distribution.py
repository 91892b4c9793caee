"""The response's distribution against the fitted ones: histogram, rootogram and cumulative curve."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.style import GREY, INK, PALE, percent_axis
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import group_panels, listed, top_models


def charts(fit: FitReport) -> dict[str, Chart]:
    drawers = {"distribution": _rootogram if fit.table(schema.Density).empty else _histogram, "cdf": _cumulative}
    return {name: drawers[name](fit) for name in fit.pooled_figures}


def _histogram(fit: FitReport) -> Chart:
    def draw(axes: Axes, group: str) -> None:
        curves = top_models(fit, fit.rows(schema.Density, group=group))
        if not curves:
            return
        bins = fit.rows(schema.Bins, group=group, model=curves[0][0]["model"].iloc[0])
        total = bins["observed"].sum()
        bins = bins[np.isfinite(bins["right"] - bins["left"])]
        logarithmic = (bins["scale"] == "log").any()
        if logarithmic:
            bins = bins[bins["left"] > 0]
            axes.set_xscale("log")
        edges = np.append(bins["left"], bins["right"].iloc[-1])
        heights = bins["observed"] / total / np.diff(np.log10(edges) if logarithmic else edges)
        data = listed(fit.words("charts.observed"))
        axes.bar(edges[:-1], heights, np.diff(edges), align="edge", color=PALE, edgecolor="white", label=data)
        peaks = [heights.max()]
        for rows, style in curves:
            density = rows["density"] * (rows["x"] * np.log(10) if logarithmic else 1)
            axes.plot(rows["x"], density, **style)
            peaks.append(min(density.max(), 1.5 * heights.max()))
        axes.set_ylim(0, 1.06 * np.nanmax(peaks))

    y = fit.words("charts.histogram.y_log" if fit.data.is_skewed else "charts.histogram.y")
    remarks = [fit.words("charts.histogram.log")] if fit.data.is_skewed else []
    by_group = fit.table(schema.Bins).groupby(["group", "model"])["observed"].sum().groupby("group").first()
    binned, total = int(by_group.sum()), int(fit.usable.groupby("group")["n"].first()[by_group.index].sum())
    remarks += fit.those("fit_responses", {"masses": binned < total}, count=total - binned, total=total) + _averaged(
        fit
    )
    return group_panels(fit, fit.table(schema.Density), "charts.histogram", draw, fit.response, y, remarks=remarks)


def _rootogram(fit: FitReport) -> Chart:
    shares = fit.is_proportion and fit.table(shared.Observations)["trials"].nunique() > 1

    def draw(axes: Axes, group: str) -> None:
        ((bins, style),) = top_models(fit, fit.rows(schema.Bins, group=group), 1)
        observed, expected = np.sqrt(bins["observed"]), np.sqrt(bins["expected"])
        positions = np.arange(len(bins))
        data = listed(fit.words("charts.observed"))
        axes.bar(positions, observed, 0.88, expected - observed, color=PALE, edgecolor=GREY, linewidth=0.4, label=data)
        axes.plot(positions, expected, marker="o", markersize=3.5, **style)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_ylim(min(0, (expected - observed).min()) - 0.05 * expected.max(), 1.08 * expected.max())
        names = dict(enumerate(_bin_names(fit, bins, shares)))
        room = (60 if len(fit.groups) == 1 else 26) // (max(map(len, names.values())) + 3)
        axes.xaxis.set_major_locator(MaxNLocator(max(1, min(room, 12)), integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda position, _: names.get(round(position), "")))

    x, y = fit.quantity() if shares else fit.response, fit.words("charts.rootogram.y")
    return group_panels(fit, fit.table(schema.Bins), "charts.rootogram", draw, x, y)


def _bin_names(fit: FitReport, bins: pd.DataFrame, shares: bool) -> list[str]:
    number = fit.words.number
    if shares:
        return [f"{number(100 * row.left, 2)}–{fit.words.percent(row.right, 2)}" for row in bins.itertuples()]
    return [
        number(row.left) + ("" if row.left == row.right else "+" if np.isinf(row.right) else f"–{number(row.right)}")
        for row in bins.itertuples()
    ]


def _cumulative(fit: FitReport) -> Chart:
    steps = fit.rows(schema.Cdf, model="")
    methods = set(steps["method"].str.lower().str.replace(r"\W", "_", regex=True))
    method = next((each for each in ("turnbull", "kaplan_meier") if each in methods), "empirical")
    survival = method == "kaplan_meier"
    discrete = fit.table(schema.Density).empty
    in_classes = fit.table(shared.Observations)["side"].eq("between").any()

    def draw(axes: Axes, group: str) -> None:
        def line(rows: pd.DataFrame, **style: Any) -> None:
            rows = rows[np.isfinite(rows["x"] + rows["probability"]) & ((rows["x"] > 0) | (not fit.data.is_skewed))]
            axes.plot(rows["x"], 1 - rows["probability"] if survival else rows["probability"], **style)

        label = listed(fit.words(f"charts.cdf.{method}"))
        own = steps[steps["group"] == group]
        if in_classes:
            # Nothing is known of the curve inside an interval.
            line(own, marker="o", markersize=6, linestyle="", color=GREY, label=label)
        else:
            own = own if method == "turnbull" else pd.concat([own.head(1).assign(probability=0.0), own])
            line(own, drawstyle="steps-post", color=GREY, linewidth=2.6, alpha=0.8, label=label)
        for rows, style in top_models(fit, fit.rows(schema.Cdf, group=group)):
            line(rows, drawstyle="steps-post" if discrete else "default", linewidth=1.4, **style)
        axes.set(xscale="log" if fit.data.is_skewed else "linear", ylim=(-0.02, 1.02))
        percent_axis(axes.yaxis, fit.words)

    y = fit.words("charts.cdf.above" if survival else "charts.cdf.at_most")
    fields = {"method": fit.words(f"charts.cdf.{method}"), "share": y, "remarks": _averaged(fit)}
    return group_panels(fit, steps, "charts.cdf", draw, fit.response, y, **fields)


def _averaged(fit: FitReport) -> list[str]:
    return [] if fit.table(shared.Covariates).empty else [fit.words("charts.averaged")]
