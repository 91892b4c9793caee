"""A model's means and curves with their intervals, over the raw data, in the layouts that its design calls for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from verosim.answers.estimands import Setting, objects
from verosim.answers.layouts import MAX_PANELS, Layout
from verosim.answers.letters import letters
from verosim.figures.chart import Chart
from verosim.figures.style import (
    BLUE,
    GREY,
    MARKERS,
    axis_labels,
    distinct,
    legend,
    line_style,
    named_rows,
    panels,
    panels_height,
    wrapped,
)
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
    band,
    covariate_scale,
    data_remarks,
    failing_first,
    group_title,
    in_parts,
    jitter,
    level_name,
    level_place,
    named_level,
    response_axis_label,
    response_limits,
    scatter_data,
    top_models,
)
from verosim.kinds.modelled.phrases import clauses
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.pictures import is_grouping, is_timed, layouts_of, models_of
from verosim.language.labels import number_of
from verosim.tables.records import first_row, records

COMPARED_MODELS = 2
_ROLES = {"x": "x", "colour": "colour", "panels": "panel"}
_NUMBERS = ["estimate", "lower", "upper"]
_AXIS_CHARACTERS = 46
_MOST_LINES = 3
"""Of a level's name below the axis. Longer names get a row each."""
_RIVAL = 10
"""A model that trails by more units has too little support to be drawn beside the best."""
_DODGE = 0.62
_CLASSES = 10
"""Of a covariate, in which yes-or-no data are drawn as shares."""


def charts(report: AnyReport) -> dict[str, Chart]:
    found = dict[str, Chart]()
    for name, layout in layouts_of(report).items():
        if (rows := estimates(report, layout))["estimate"].count():
            colours = sorted(rows["colour"].unique(), key=lambda each: _place(report, layout.colour, each, rows))
            found |= in_parts(name, colours, lambda own, part: _Plot(report, layout, rows, own).chart(part), report)  # noqa: B023
    return found


def _place(report: AnyReport, covariate: str, value: Any, rows: pd.DataFrame, role: str = "colour") -> int:
    return level_place(report, covariate, value, rows[role]) if covariate else 0


def with_roles(rows: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Those rows of Curves that have this layout, with their values of `x`, `colour` and `panel`."""
    rows = rows.loc[[each == layout for each in rows["layout"]]].reset_index(drop=True)
    settings = list(map(dict, rows["at"]))
    return rows.assign(
        **{_ROLES[role]: [at.get(name, "") for at in settings] for role, name in layout._asdict().items()}
    )


def estimates(report: AnyReport, layout: Layout) -> pd.DataFrame:
    """What is drawn. Where a table has the same estimate, it is that table's row, whose interval may be more exact."""
    models, curves = models_of(report, layout), report.table(schema.Curves)
    if not (is_grouping(report, layout.x) or layout.colour or layout.panels):
        # With one line for a model, there is room for the runner-up's.
        rivals = report.contending.loc[lambda rows: rows["group"].isin(models["group"]) & (rows["delta"] <= _RIVAL)]
        models = pd.concat([models, rivals]).drop_duplicates(["group", "model"])
    rows = with_roles(report.of_models(models, curves[curves["quantity"].isin(["mean", "median"])]), layout)
    rows = rows.assign(letters="")
    if not report.is_factor(layout.x):
        return rows
    answers = report.of_models(models, report.table(schema.Answers))
    answers = answers.assign(letters=letters(answers).reindex(answers.index, fill_value=""))
    margins = answers[(answers["topic"] == "margin") & (answers["covariate"] == layout.x)]
    if len(margins) and layout == Layout(layout.x) and set(rows["quantity"]) == {"mean"}:
        at = objects((Setting(layout.x, level),) for level in margins["level"])
        return margins.assign(
            x=margins["level"], colour="", panel="", at=at, layout=objects([layout] * len(at))
        ).reset_index(drop=True)
    cells = answers[answers["topic"] == "mean"]
    known = {(row.group, row.quantity, frozenset(row.at)): row for row in records(cells)}
    tabled = [known.get((row.group, row.quantity, frozenset(row.at)), row) for row in records(rows)]
    return rows.assign(**{name: [getattr(row, name) for row in tabled] for name in _NUMBERS})


def others_in_words(report: AnyReport, row: Any) -> list[str]:
    """What a caption must say of the covariates that a row's figure does not show."""
    averaged = [name for name in report.descriptions[row.model].covariates if name not in dict(row.at)]
    held = [each for each in row.at if each.name not in row.layout]
    said = [report.words("charts.averaged_over", others=report.named(averaged))] if averaged else []
    return said + ([report.words("charts.held", held=report.where(held))] if held else [])


@dataclass(frozen=True)
class _Plot:
    report: AnyReport
    layout: Layout
    every: pd.DataFrame
    colours: list[Any]
    """The values of the layout's `colour` that this figure shows."""

    @cached_property
    def places(self) -> list[tuple[str, Any]]:
        """The group and value of each panel."""
        return list(dict.fromkeys(zip(self.every["group"], self.every["panel"], strict=True)))

    @cached_property
    def shown(self) -> list[tuple[str, Any]]:
        report, panels = self.report, self.layout.panels
        by_group = failing_first(report, [group for group, _ in self.places])

        def order(place: tuple[str, Any]) -> tuple[int, int]:
            return by_group.index(place[0]), _place(report, panels, place[1], self.every, "panel")

        return sorted(self.places, key=order)[:MAX_PANELS]

    def _within(self, rows: pd.DataFrame, places: list[tuple[str, Any]]) -> pd.DataFrame:
        is_placed = pd.MultiIndex.from_frame(rows[["group", "panel"]].astype(object)).isin(places)
        return rows[is_placed & rows["colour"].isin(self.colours)]

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self._within(self.every, self.shown)

    @cached_property
    def observed(self) -> pd.DataFrame:
        """A row's number goes with the nearest value that has a colour or a panel."""
        data = self.report.table(schema.Observations)
        roles: dict[str, Any] = {}
        for role, name in self.layout._asdict().items():
            roles[_ROLES[role]] = values = data[f"x:{name}"] if name else ""
            if role != "x" and name and not self.report.is_factor(name):
                shown = np.unique(self.every[_ROLES[role]])
                roles[_ROLES[role]] = shown[np.abs(np.subtract.outer(np.asarray(values), shown)).argmin(axis=1)]
        return self._within(data.assign(**roles), self.shown)

    @cached_property
    def dots(self) -> pd.DataFrame:
        """Zeros and ones show nothing, so they are pooled into shares."""
        data = self.observed
        if not self.report.data.is_binary:
            return data
        is_few = self.levels or data["x"].nunique() <= _CLASSES
        count = max(min(_CLASSES, len(data) // (_CLASSES * len(self.colours) * len(self.shown))), 3)
        classes = data["x"] if is_few else pd.qcut(data["x"], count, labels=False, duplicates="drop")
        keys = [data["group"], data["panel"], data["colour"], classes.rename("class")]
        by_class = data.assign(value=data["value"] * data["weight"]).groupby(keys, sort=False)
        pooled = by_class.agg(x=("x", "first" if is_few else "mean"), value=("value", "sum"), weight=("weight", "sum"))
        return pooled.reset_index().assign(value=lambda rows: rows["value"] / rows["weight"], trials=1, side="exact")

    @cached_property
    def levels(self) -> list[Any]:
        """Along the axis. None for a curve."""
        report, x = self.report, self.layout.x
        values = self.rows["x"].unique() if is_grouping(report, x) else []
        return sorted(values, key=lambda each: _place(report, x, each, self.every, "x"))

    @cached_property
    def names(self) -> list[str]:
        return [level_name(self.report, self.layout.x, level) for level in self.levels]

    @property
    def _room(self) -> int:
        """Characters for a level's name below the axis."""
        return max(_AXIS_CHARACTERS // min(len(self.shown), 2) // len(self.levels) - 1, 1)

    @cached_property
    def is_in_rows(self) -> bool:
        if not self.levels or is_timed(self.report, self.layout.x):
            return False
        lines = [wrapped(name, self._room).split("\n") for name in self.names]
        return any(len(each) > _MOST_LINES or max(map(len, each)) > self._room for each in lines)

    def _style(self, colour: Any) -> dict[str, Any]:
        place = _place(self.report, self.layout.colour, colour, self.every)
        return line_style(place) | ({"marker": MARKERS[place % len(MARKERS)]} if self.levels else {})

    def draw(self, figure: Figure) -> None:
        report, layout = self.report, self.layout
        titles = [
            clauses(group_title(report, group), named_level(report, layout.panels, value))
            for group, value in self.shown
        ]
        along, entries = "x" if self.is_in_rows else "y", dict[str, Any]()
        is_alike = not report.settings.by
        grid = panels(figure, titles, 1 if self.is_in_rows else 2, sharex=is_alike, sharey=is_alike)
        for axes, place in zip(grid, self.shown, strict=True):
            rows, dots = (self._within(each, [place]) for each in (self.rows, self.dots))
            scaled = (self.rows, self.dots) if is_alike else (rows, dots)
            limits = response_limits(report, axes, along, scaled[1]["value"], scaled[0], self._has_letters)
            rows = rows.assign(**{end: rows[end].clip(*limits) for end in ("lower", "upper")})
            entries |= (
                self._draw_groups(axes, rows, dots, along) if self.levels else self._draw_curves(axes, rows, dots)
            )
        if layout.colour:
            names = (level_name(report, layout.colour, each) for each in self.colours)
            entries = {
                name: Line2D([], [], **self._style(each)) for name, each in zip(names, self.colours, strict=True)
            }
        legend(figure, entries, report.label(layout.colour) if layout.colour else report.words("charts.model"))
        labels = report.label(layout.x), response_axis_label(report)
        axis_labels(figure, *(labels[::-1] if self.is_in_rows else labels))

    @property
    def _has_letters(self) -> bool:
        return len(self.levels) > 2 and bool(self.rows["letters"].any())

    @cached_property
    def _positions(self) -> pd.Series:
        """Times that are numbers keep their distances."""
        times = pd.Series([number_of(str(level)) for level in self.levels], self.levels, float)
        is_spaced = is_timed(self.report, self.layout.x) and times.count() == times.nunique() == len(times) > 1
        return times if is_spaced else pd.Series(range(len(times)), self.levels, float)

    def _draw_groups(self, axes: Axes, rows: pd.DataFrame, dots: pd.DataFrame, along: str) -> dict[str, Any]:
        positions, is_coloured = self._positions, bool(self.layout.colour)
        gap = np.diff(np.sort(positions)).min(initial=np.ptp(positions) or 1)
        width = gap * _DODGE / max(len(self.colours), 1.5)
        is_joined = is_coloured or is_timed(self.report, self.layout.x)

        def ordered(across: Any, response: Any) -> tuple[Any, Any]:
            return (response, across) if along == "x" else (across, response)

        for number, colour in enumerate(self.colours):
            own, data = (each[each["colour"] == colour] for each in (rows, dots[dots["x"].isin(self.levels)]))
            shifted, style = positions + (number - (len(self.colours) - 1) / 2) * width, self._style(colour)
            spread = 0.9 * width * (0.3 if self.report.data.is_binary else jitter(len(data)))
            scatter_data(
                axes, data, data["x"].map(shifted) + spread, along, style["color"] if is_coloured else GREY, 0.35
            )
            own = own.assign(position=own["x"].map(shifted)).sort_values("position")
            bars = axes.hlines if along == "x" else axes.vlines
            bars(own["position"], own["lower"], own["upper"], color=style["color"], linewidth=2.2, zorder=3)
            look: dict[str, Any] = style | {"markersize": 7.5, "markeredgecolor": "white", "zorder": 4}
            look["linestyle"] = style["linestyle"] if is_joined else ""
            axes.plot(*ordered(own["position"], own["estimate"]), **look)
        edge = axes.get_yaxis_transform() if along == "x" else axes.get_xaxis_transform()
        across, upright = ("right", "center") if along == "x" else ("center", "top")
        look = {"transform": edge, "color": BLUE, "weight": "bold", "ha": across, "va": upright}
        for row in records(rows) if self._has_letters else ():
            axes.text(*ordered(positions[row.x], 1), row.letters, **look)
        if along == "x":
            named_rows(axes, self.names)
        else:
            axes.set_xticks(positions, distinct(self.names, max(self._room, 8)))
            axes.set_xlim(positions.min() - 0.55 * gap, positions.max() + 0.55 * gap)
        return {}

    def _draw_curves(self, axes: Axes, rows: pd.DataFrame, dots: pd.DataFrame) -> dict[str, Any]:
        report, layout, entries = self.report, self.layout, dict[str, Any]()
        if layout.colour or layout.panels:
            lines = [(own, self._style(colour)) for colour, own in rows.groupby("colour", sort=False)]
        else:
            lines = top_models(report, rows, COMPARED_MODELS)
        for colour, own in dots.groupby("colour", sort=False):
            scatter_data(axes, own, own["x"], "y", self._style(colour)["color"] if layout.colour else GREY)
        covariate_scale(report, axes, layout.x, self.rows["x"] if not report.settings.by else rows["x"])
        for own, style in lines:
            own = self._over_own_data(own)
            if report.settings.axes.get(layout.x) == "log":
                zero, own = own[own["x"] == 0], own[own["x"] > 0]
                axes.vlines(zero["x"], zero["lower"], zero["upper"], color=style["color"], alpha=0.3, linewidth=5)
                axes.plot(zero["x"], zero["estimate"], "_", markersize=12, markeredgewidth=2, color=style["color"])
            band(axes, own, style["color"])
            (line,) = axes.plot(own["x"], own["estimate"], zorder=3, **style)
            if "label" in style and self.rows["model"].nunique() > 1:
                entries[style["label"].lstrip()] = line
        return entries

    def _over_own_data(self, line: pd.DataFrame) -> pd.DataFrame:
        """A level's curve ends where its rows do."""
        first, data = first_row(line), self.observed
        seen = data.loc[
            (data["group"] == first.group) & (data["panel"] == first.panel) & (data["colour"] == first.colour)
        ]
        if not self.layout.colour or seen["x"].nunique() < 2:
            return line
        return line[~(line["x"].shift(-1) <= seen["x"].min()) & ~(line["x"].shift() >= seen["x"].max())]

    def chart(self, part: list[str]) -> Chart:
        report, layout, words = self.report, self.layout, self.report.words
        models = models_of(report, layout)
        first = first_row(report.of_models(models, self.rows))
        fields: dict[str, Any] = {
            "quantity": report.quantity(first.quantity),
            "covariate": report.label(layout.x),
            "covariates": report.named(layout.covariates),
            "response": report.response,
            "model": report.model(first.model),
            "interval": report.drawn_interval,
        }
        sort, is_logged = "groups" if self.levels else "curve", report.settings.axes.get(layout.x) == "log"
        numbers = [name for name in layout.covariates[1:] if report.covariates[name].values > len(self.colours)]
        total = report.covariates[layout.colour].values if report.is_factor(layout.colour) else 0
        applies = {
            f"{sort}.caption": True,
            "of_model": len(report.families) > 1 == models["model"].nunique() == self.rows["model"].nunique(),
            "panel_by": layout.panels,
            "letters": self._has_letters,
            "data.shares" if report.data.is_binary else "data.dots": len(self.dots),
            "nearest": any(not is_grouping(report, name) for name in numbers),
            "groups.inestimable": self.levels and self.rows["estimate"].isna().any(),
            "curve.zero": is_logged and not self.levels and (self.rows["x"] == 0).any(),
            "curve.first": self.every["colour"].nunique() < total and not report.settings.by,
            "some_panels": len(self.shown) < max(len(self.places), len(report.groups)),
        }
        fields |= {"count": len(self.shown), "by": report.label(layout.panels)}
        fields |= {"panels": max(len(self.places), len(report.groups)), "shown": self.every["colour"].nunique()}
        said = report.those("charts", applies, total=total, **fields)
        said[1:1] = others_in_words(report, first)
        said += [words("latent.band")] * (layout.x in report.descriptions[first.model].smooth_columns)
        said += report.if_rejected(models) + data_remarks(report, self.observed) + part
        return Chart(" ".join(said), words(f"charts.{sort}.alt", **fields), self.draw, self._height)

    @property
    def _height(self) -> float:
        if not self.is_in_rows:
            return panels_height(len(self.shown)) + 0.5 * (len(self.shown) == 2)
        row = max(0.42 if len(self.levels) <= 12 else 0.23, 0.2 * len(self.colours))
        return round(0.8 + len(self.shown) * (0.4 + row * len(self.levels)), 2)
