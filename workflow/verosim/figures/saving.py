"""Draw an analysis's figures and save them as SVG and PNG, the same bytes every time."""

import warnings
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

import matplotlib.style
from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import (
    AutoLocator,
    Locator,
    LogFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    ScalarFormatter,
)

from verosim.figures.chart import WIDTH, Chart, Drawn, write_index
from verosim.figures.style import COLOURS, THEME, Ticks
from verosim.wording.words import Words

# Past this many points, a picture of them is smaller than a shape for each.
MAX_VECTOR_POINTS = 400
RASTER_DPI = 170
PRINT_DPI = 300
# Most of the time that a PNG takes is its compression. A figure is mostly runs of one colour.
QUICK_PNG = {"compress_level": 3, "compress_type": zlib.Z_RLE}
POINTS_PER_INCH = 72
SHORT_LABEL = 4


def draw_figures(charts: Mapping[str, Chart], words: Words, folder: Path, only: Collection[str] | None = None) -> None:
    """Fill `folder` with the charts named in `only`, or with all. The index always lists all."""
    folder.mkdir(parents=True)
    index = {}
    for name, chart in charts.items():
        height = save(chart, words, folder / f"{name}.svg") if only is None or name in only else chart.height
        index[name] = Drawn(chart.caption, chart.alt, height)
    write_index(index, folder)


def save(chart: Chart, words: Words, path: Path) -> float:
    """Write the SVG, and a PNG beside it. Gives the height in inches, with the legend."""
    theme = THEME | {"axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.style.context(["default", theme]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # At the SVG's own resolution, text that the layout has measured is not measured again.
        figure = Figure(figsize=(WIDTH, chart.height), dpi=POINTS_PER_INCH)
        FigureCanvasSVG(figure)
        chart.draw(figure)
        for axes in figure.axes:
            _localise(axes.xaxis, words)
            _localise(axes.yaxis, words)
            _make_room(axes.xaxis)
            for collection in axes.collections:
                if len(collection.get_offsets()) > MAX_VECTOR_POINTS:  # type: ignore[arg-type]
                    collection.set_rasterized(True)
        _lay_out(figure)
        figure.savefig(path, dpi=RASTER_DPI, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
        figure.savefig(path.with_suffix(".png"), dpi=PRINT_DPI, metadata={"Software": None}, pil_kwargs=QUICK_PNG)
    # Few systems have DejaVu Sans; Verdana has its widths.
    path.write_bytes(path.read_bytes().replace(b"'DejaVu Sans', sans-serif", b"'DejaVu Sans', Verdana, sans-serif"))
    return figure.get_figheight()


def _localise(axis: Axis, words: Words) -> None:
    if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
        axis.set_major_formatter(Ticks(words))
    axis.set_minor_formatter(NullFormatter())
    if isinstance(locator := axis.get_major_locator(), AutoLocator):
        locator.set_params(steps=[1, 2, 5, 10])
    elif axis.get_scale() == "log" and axis.isDefault_majloc:
        axis.set_major_locator(_round_logarithms(axis))
        axis.set_minor_locator(NullLocator())


def _round_logarithms(axis: Axis) -> Locator:
    low, high = sorted(axis.get_view_interval())
    if high < 5 * low:
        return MaxNLocator(4)
    if high < 100 * low and axis.get_tick_space() > 5:
        return LogLocator(subs=(1, 2, 5))
    return LogLocator(numticks=max(3, axis.get_tick_space()))


def _make_room(axis: XAxis) -> None:
    """Matplotlib spaces ticks for short labels. Long ones get fewer ticks, and a slant if three cannot fit."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    if not (isinstance(locator, MaxNLocator) and isinstance(formatter, Ticks)):
        return
    longest = max(map(len, formatter.format_ticks(list(locator()))), default=0)
    if longest > SHORT_LABEL:
        fitting = int(SHORT_LABEL * axis.get_tick_space() / (longest + 2))
        locator.set_params(nbins=max(2, fitting))
        if fitting < 2:
            axis.set_tick_params(labelrotation=25)


def _lay_out(figure: Figure) -> None:
    """One pass, where an engine attached to the figure would make two and then draw it twice."""
    legends = sum(each.get_window_extent().height for each in figure.legends) / POINTS_PER_INCH
    figure.set_figheight(figure.get_figheight() + legends)
    taken = legends / figure.get_figheight()
    TightLayoutEngine(pad=0.5, h_pad=1.0, w_pad=1.0, rect=(0, 0, 1, 1 - taken)).execute(figure)
