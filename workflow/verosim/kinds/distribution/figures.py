"""Figures of `kind: distribution`."""

from functools import partial

from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.marks import count_bars, line, shade
from verosim.figures.style import BLUE, axis_labels, panels, panels_height
from verosim.kinds.distribution import schema
from verosim.kinds.teaching.phrases import event_text, point_text
from verosim.language.events import Event
from verosim.study.distribution import DistributionSettings
from verosim.wording.report import Report

MOST_PANELS = 16


def charts(report: Report[DistributionSettings]) -> dict[str, Chart]:
    gallery = _gallery(report, min(len(report.settings.values), MOST_PANELS))
    return {"gallery": gallery} | ({"calculator": _gallery(report, 1)} if report.settings.family == "normal" else {})


def _gallery(report: Report[DistributionSettings], count: int) -> Chart:
    words, settings = report.words, report.settings
    sort = "bars" if report.table(schema.Curves).discrete.iloc[0] else "curves"
    caption = words(f"distribution.{sort}", family=report.family(settings.family))
    if settings.events:
        caption += " " + words("distribution.shaded", event=event_text(words, settings.events[0]))
    if 1 < count < len(settings.values):
        caption += " " + words("distribution.first", shown=count, total=len(settings.values))
    alt = words("distribution.alt", count=count, family=report.family(settings.family))
    # Four to a row only where the titles are as short as `a = 1; b = 2`.
    short = all(len(point_text(report, values)) <= 14 for values in settings.values)
    columns = 4 if short and count >= 4 else 2
    height = 0.7 + 1.25 * -(-count // 4) if columns == 4 else panels_height(count)
    return Chart(caption, alt, partial(_draw, report, count, columns), height)


def _draw(report: Report[DistributionSettings], count: int, columns: int, figure: Figure) -> None:
    settings, curves = report.settings, report.table(schema.Curves)
    curves = curves[curves["set"] <= count]
    discrete = curves.discrete.iloc[0]
    event = Event(settings.events[0]) if settings.events else None
    peaks, widths = (curves.groupby("set")[name].agg(lambda each: each.max() - each.min()) for name in ("density", "x"))
    # Shared axes make panels comparable, unless one of them would flatten the others.
    alike = curves.x.max() - curves.x.min() <= 8 * widths.min()
    sharing = {"sharex": alike, "sharey": alike and peaks.max() <= 8 * peaks.median()}
    titles = [point_text(report, values) for values in settings.values[:count]]
    for axes, (_, curve) in zip(panels(figure, titles, columns, **sharing), curves.groupby("set"), strict=True):
        if discrete:
            count_bars(axes, curve.x, curve.density, color=BLUE)
            inside = curve.x.between(*event.whole_numbers()) if event else curve.x.notna()
            for bar, shaded in zip(axes.patches, inside, strict=True):
                bar.set_alpha(1 if shaded else 0.3)
        else:
            line(axes, curve.x, curve.density, color=BLUE)
            shade(axes, curve.x, curve.density, (event.lower, event.upper) if event else (0, -1))
    for axes in figure.axes:
        axes.set_ylim(bottom=0)
    axis_labels(figure, "x", report.words("teaching.probability" if discrete else "teaching.density"))
