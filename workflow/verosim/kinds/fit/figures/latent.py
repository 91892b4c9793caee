"""The gaps between a smooth's levels, the paths of series, and the map of a field."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import COLOURS, GREY, axis_labels, line_style, panels, panels_height
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import (
    covariate_scale,
    group_panels,
    listed,
    response_axis_label,
    response_limits,
)
from verosim.kinds.modelled.phrases import capital, no_effect
from verosim.models.description import LatentPart

_MOST_STRETCH = 4
"""A map that is longer than so many times its width is not drawn to scale."""


def charts(fit: FitReport) -> dict[str, Chart]:
    gaps = fit.leading(schema.Bands, sort="gap").groupby(["parameter", "term"], sort=False)
    found = {f"gaps-{number}": _gaps(fit, rows) for number, (_, rows) in enumerate(gaps, 1)}
    processes = fit.descriptions[fit.speaker].processes
    for name, kind, table, chart in (("path", "ar1", schema.Paths, _paths), ("map", "field", schema.Maps, _map)):
        if len(rows := fit.leading(table, model=fit.speaker)):
            part = next(each for each in processes if each.term.kind == kind and each.is_drawn)
            found[name] = chart(fit, part, rows[rows["group"] == rows["group"].iloc[0]])
    return found


def _gaps(fit: FitReport, rows: pd.DataFrame) -> Chart:
    first = next(rows.itertuples())
    term = fit.descriptions[first.model].smooth(first.parameter, first.term)

    def draw(axes: Axes, group: str) -> None:
        axes.axhline(no_effect(first), color=GREY, linewidth=0.8)
        for position, (level, own) in enumerate(rows[rows["group"] == group].groupby("level", sort=False)):
            one, other, style = fit.label(str(level)), fit.label(own["baseline"].iloc[0]), line_style(position)
            axes.plot(
                own["x"],
                own["estimate"],
                label=listed(fit.words("fit_latent.gaps.pair", one=one, other=other)),
                **style,
            )
            axes.fill_between(own["x"], own["lower"], own["upper"], color=style["color"], alpha=0.16, linewidth=0)
        axes.set_yscale("log" if no_effect(first) else "linear")
        covariate_scale(fit, axes, term.columns[0], rows["x"])

    fields = {"measure": fit.words(f"names.measure.{first.measure}"), "by": fit.label(term.by or "")}
    covariate = fit.label(term.columns[0])
    return group_panels(
        fit, rows, "fit_latent.gaps", draw, covariate, capital(fields["measure"]), covariate=covariate, **fields
    )


def _paths(fit: FitReport, part: LatentPart, rows: pd.DataFrame) -> Chart:
    """Of the first group. A series' label may be someone's name, so it is numbered unless the data are published."""
    words, (time,), series = fit.words, part.term.columns, list(rows["series"].unique())
    numbered = [words("fit_latent.path.series", number=number + 1) for number in range(len(series))]
    titles = list(map(fit.label, series)) if fit.is_public or not part.term.within else numbered

    def draw(figure: Figure) -> None:
        for axes, name in zip(panels(figure, titles), series, strict=True):
            own = rows[rows["series"] == name]
            data, path = own[own["is_data"]], own[~own["is_data"]]
            axes.scatter(data["x"], data["estimate"], s=9, color=GREY, alpha=0.6, linewidth=0)
            axes.fill_between(path["x"], path["lower"], path["upper"], color=COLOURS[0], alpha=0.16, linewidth=0)
            for is_forecast, stretch in path.groupby("is_forecast"):
                axes.plot(
                    stretch["x"], stretch["estimate"], "--" if is_forecast else "-", color=COLOURS[0], linewidth=1.2
                )
            covariate_scale(fit, axes, time, rows["x"])
            response_limits(fit, axes, "y", rows.loc[rows["is_data"], "estimate"], rows)
        axis_labels(figure, fit.label(time), response_axis_label(fit))

    fields = {"quantity": fit.quantity(fit.centre), "time": fit.label(time), "level": fit.confidence}
    counts = fit.leading(shared.Clusters, factor=":".join(part.term.within), group=rows["group"].iloc[0])["count"]
    remarks = [words("fit_latent.path.held")] * bool(set(fit.covariates_of(fit.speaker)) - {time})
    remarks += [words("fit_latent.path.first", count=len(series), total=each) for each in counts if each > len(series)]
    caption = " ".join([words("fit_latent.path.caption", **fields), *remarks, *_group(fit, rows)])
    return Chart(caption, words("fit_latent.path.alt", **fields), draw, panels_height(len(series)) + 0.3)


def _map(fit: FitReport, part: LatentPart, rows: pd.DataFrame) -> Chart:
    """Of the first group. Where the rows lie is as private as the data."""
    words, definition = fit.words, fit.descriptions[fit.speaker][part.parameter]
    fields = {"parameter": fit.parameter_of(fit.speaker, part.parameter), "scale": fit.scale_of(definition)}
    remark = words("fit_latent.map.places" if fit.is_public else "fit_latent.map.private")
    caption = " ".join([words("fit_latent.map.caption", **fields), remark, *_group(fit, rows)])
    return Chart(caption, words("fit_latent.map.alt"), partial(_draw_map, fit, part, rows), 4.0)


def _draw_map(fit: FitReport, part: LatentPart, rows: pd.DataFrame, figure: Figure) -> None:
    axes, places = figure.subplots(), rows[rows["effect"].isna()]
    cells = rows.dropna(subset="effect").pivot(index="y", columns="x", values="effect")
    reach = float(rows["effect"].abs().max()) or 1.0
    mesh = axes.pcolormesh(cells.columns, cells.index, cells, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
    figure.colorbar(mesh, ax=axes, label=fit.words("fit_latent.map.effect"), shrink=0.8)
    aspect = 1 / np.cos(np.radians(rows["y"].median())) if part.term.is_geographic else 1.0
    if abs(np.log(aspect * np.ptp(rows["y"]) / np.ptp(rows["x"]))) < np.log(_MOST_STRETCH):
        axes.set_aspect(aspect)
    axes.set(xlabel=fit.label(part.term.columns[0]), ylabel=fit.label(part.term.columns[1]))
    axes.grid(False)
    if fit.is_public:
        axes.scatter(places["x"], places["y"], s=3, color="black", linewidth=0)
    else:
        axes.set(xticks=[], yticks=[])


def _group(fit: FitReport, rows: pd.DataFrame) -> list[str]:
    return [capital(fit.for_cell(fit.settings.by, rows["group"].iloc[0])) + "."] if fit.settings.by else []
