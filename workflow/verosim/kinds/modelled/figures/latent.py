"""The gaps between a smooth's levels, the paths of series, and the maps of fields and surfaces."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import COLOURS, GREY, axis_labels, line_style, panels, panels_height
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
    band,
    covariate_scale,
    group_panels,
    listed,
    response_axis_label,
    response_limits,
)
from verosim.kinds.modelled.phrases import capital, no_effect
from verosim.kinds.modelled.report.models import AnyReport
from verosim.models.description import LatentPart
from verosim.tables.schema import Schema

_MOST_STRETCH = 4
"""A map that is longer than so many times its width is not drawn to scale."""


def charts(report: AnyReport) -> dict[str, Chart]:
    gaps = report.leading(schema.Bands, sort="gap").groupby(["parameter", "term"], sort=False)
    found = {f"gaps-{number}": _gaps(report, rows) for number, (_, rows) in enumerate(gaps, 1)}
    description = report.descriptions[report.speaker]
    if len(rows := _first_group(report, schema.Paths)):
        part = next(each for each in description.processes if each.term.kind == "ar1" and each.is_drawn)
        found["path"] = _paths(report, part, rows)
    parts = {(each.parameter, each.term.name): each for each in (*description.smooths, *description.processes)}
    for number, (key, rows) in enumerate(_first_group(report, schema.Maps).groupby(["parameter", "term"], sort=False)):
        found[f"map-{number + 1}" if number else "map"] = _map(report, parts[key], rows)
    return found


def _first_group(report: AnyReport, table: type[Schema]) -> pd.DataFrame:
    rows = report.leading(table, model=report.speaker)
    return rows[rows["group"].isin(rows["group"].head(1))]


def _gaps(report: AnyReport, rows: pd.DataFrame) -> Chart:
    first = next(rows.itertuples())
    term = report.descriptions[first.model].smooth(first.parameter, first.term)

    def draw(axes: Axes, group: str) -> None:
        axes.axhline(no_effect(first), color=GREY, linewidth=0.8)
        for position, (level, own) in enumerate(rows[rows["group"] == group].groupby("level", sort=False)):
            one, other, style = report.label(str(level)), report.label(own["baseline"].iloc[0]), line_style(position)
            label = listed(report.words("latent.gaps.pair", one=one, other=other))
            axes.plot(own["x"], own["estimate"], label=label, **style)
            band(axes, own, style["color"])
        axes.set_yscale("log" if no_effect(first) else "linear")
        covariate_scale(report, axes, term.columns[0], rows["x"])

    fields = {"measure": report.words(f"names.measure.{first.measure}"), "by": report.label(term.by or "")}
    covariate = report.label(term.columns[0])
    return group_panels(
        report, rows, "latent.gaps", draw, covariate, capital(fields["measure"]), covariate=covariate, **fields
    )


def _paths(report: AnyReport, part: LatentPart, rows: pd.DataFrame) -> Chart:
    """Of the first group. A series' label may be someone's name, so it is numbered unless the data are published."""
    words, (time,), series = report.words, part.term.columns, list(rows["series"].unique())
    numbered = [words("latent.path.series", number=number + 1) for number in range(len(series))]
    titles = list(map(report.label, series)) if report.is_public or not part.term.within else numbered

    def draw(figure: Figure) -> None:
        for axes, name in zip(panels(figure, titles), series, strict=True):
            own = rows[rows["series"] == name]
            data, path = own[own["is_data"]], own[~own["is_data"]]
            axes.scatter(data["x"], data["estimate"], s=9, color=GREY, alpha=0.6, linewidth=0)
            band(axes, path, COLOURS[0])
            for is_forecast, stretch in path.groupby("is_forecast"):
                axes.plot(
                    stretch["x"], stretch["estimate"], "--" if is_forecast else "-", color=COLOURS[0], linewidth=1.2
                )
            covariate_scale(report, axes, time, rows["x"])
            response_limits(report, axes, "y", rows.loc[rows["is_data"], "estimate"], rows)
        axis_labels(figure, report.label(time), response_axis_label(report))

    fields = {"quantity": report.quantity(report.centre), "time": report.label(time)}
    counts = report.leading(schema.Clusters, factor=":".join(part.term.within), group=rows["group"].iloc[0])["count"]
    remarks = [words("latent.path.held")] * bool(set(report.covariates_of(report.speaker)) - {time})
    remarks += [words("latent.path.first", count=len(series), total=each) for each in counts if each > len(series)]
    return report.chart("latent.path", draw, panels_height(len(series)) + 0.3, remarks + _group(report, rows), **fields)


def _map(report: AnyReport, part: LatentPart, rows: pd.DataFrame) -> Chart:
    """Of the first group. Where a field's rows lie is as private as the data."""
    words, definition, term = report.words, report.descriptions[report.speaker][part.parameter], part.term
    levels, is_field, reach = list(rows["level"].unique()), term.kind == "field", rows["effect"].abs().max() or 1.0
    aspect = 1 / np.cos(np.radians(rows["y"].median())) if term.is_geographic else 1.0
    is_to_scale = is_field and abs(np.log(aspect * np.ptp(rows["y"]) / np.ptp(rows["x"]))) < np.log(_MOST_STRETCH)

    def draw(figure: Figure) -> None:
        every = panels(figure, list(map(report.label, levels)))
        for axes, level in zip(every, levels, strict=True):
            own = rows[rows["level"] == level]
            cells = own.dropna(subset="effect").pivot(index="y", columns="x", values="effect")
            mesh = axes.pcolormesh(cells.columns, cells.index, cells, cmap="RdBu_r", vmin=-reach, vmax=reach)
            mesh.set_rasterized(True)
            axes.set_aspect(aspect if is_to_scale else "auto")
            axes.grid(False)
            covariate_scale(report, axes, term.columns[0], rows["x"])
            if report.is_public:
                axes.scatter("x", "y", data=own[own["effect"].isna()], s=3, color="black", linewidth=0)
            elif is_field:
                axes.set(xticks=[], yticks=[])
        axis_labels(figure, *map(report.label, term.columns))
        figure.colorbar(mesh, ax=axes, label=words("latent.map.effect"), shrink=0.8)

    fields = {"parameter": report.parameter_of(report.speaker, part.parameter), "scale": report.scale_of(definition)}
    keys = ["caption", "places"] if report.is_public else ["caption", "private"] if is_field else ["caption"]
    caption = [words(f"latent.map.{key}", term=term.name, **fields) for key in keys] + _group(report, rows)
    return Chart(" ".join(caption), words("latent.map.alt", term=term.name), draw, max(panels_height(len(levels)), 4.0))


def _group(report: AnyReport, rows: pd.DataFrame) -> list[str]:
    return [capital(report.for_cell(report.settings.by, rows["group"].iloc[0])) + "."] if report.settings.by else []
