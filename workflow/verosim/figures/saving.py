# Matplotlib's PDF backend has no types.
# mypy: allow-untyped-calls
"""Draw an analysis's figures and save them as SVG and PNG, the same bytes every time."""

import warnings
import zlib
from collections.abc import Collection, Mapping
from io import BytesIO
from pathlib import Path

import matplotlib.style
from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.axis import Axis
from matplotlib.backends.backend_pdf import Op, PdfFile, RendererPdf
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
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
from PIL import Image

from verosim.figures.chart import WIDTH, Chart, Drawn, write_index
from verosim.figures.fitting import POINTS_PER_INCH, lay_out
from verosim.figures.style import COLOURS, TEXT_SIZE, THEME, Ticks
from verosim.study.figures import JournalFigures
from verosim.wording.words import Words

# Past this many points, a picture of them is smaller than a shape for each.
MAX_VECTOR_POINTS = 400
RASTER_DPI = 170
PRINT_DPI = 300
# Most of the time that a PNG takes is its compression. A figure is mostly runs of one colour.
QUICK_PNG = {"compress_level": 3, "compress_type": zlib.Z_RLE}
CM_PER_INCH = 2.54
PRINTED_TEXT_SIZE = 9
"""Points, at most."""


def draw_figures(
    charts: Mapping[str, Chart],
    words: Words,
    folder: Path,
    only: Collection[str] | None = None,
    journal: JournalFigures | None = None,
) -> None:
    """Fill `folder` with the charts named in `only`, or with all. The index always lists all."""
    folder.mkdir(parents=True)
    index = {}
    for name, chart in charts.items():
        is_wanted = only is None or name in only
        height = save(chart, words, folder / f"{name}.svg", journal) if is_wanted else chart.height
        index[name] = Drawn(chart.caption, chart.alt, height)
    write_index(index, folder)


def save(chart: Chart, words: Words, path: Path, journal: JournalFigures | None = None) -> float:
    """Write the SVG, and a PNG beside it. Gives the height in inches, with the legend."""
    theme = THEME | {"axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.style.context(["default", theme]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        if journal:
            _save_for_journal(chart, words, path.with_suffix(""), journal)
        figure = _drawn(chart, words, WIDTH, chart.height)
        figure.savefig(path, dpi=RASTER_DPI, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
        figure.savefig(path.with_suffix(".png"), dpi=PRINT_DPI, metadata={"Software": None}, pil_kwargs=QUICK_PNG)
    # Few systems have DejaVu Sans; Verdana has its widths.
    path.write_bytes(path.read_bytes().replace(b"'DejaVu Sans', sans-serif", b"'DejaVu Sans', Verdana, sans-serif"))
    return figure.get_figheight()


def _drawn(chart: Chart, words: Words, width: float, height: float) -> Figure:
    # At the SVG's own resolution, text that the layout has measured is not measured again.
    figure = Figure(figsize=(width, height), dpi=POINTS_PER_INCH)
    FigureCanvasSVG(figure)
    chart.draw(figure)
    for axes in figure.axes:
        _localise(axes.xaxis, words)
        _localise(axes.yaxis, words)
        for collection in axes.collections:
            if len(collection.get_offsets()) > MAX_VECTOR_POINTS:  # type: ignore[arg-type]
                collection.set_rasterized(True)
    lay_out(figure)
    return figure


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


def _save_for_journal(chart: Chart, words: Words, stem: Path, wanted: JournalFigures) -> None:
    """The page's figure shrunk to the printed width; or where its text would then be too large, a wider one."""
    printed = wanted.width_cm / CM_PER_INCH
    width = max(WIDTH, printed * TEXT_SIZE / PRINTED_TEXT_SIZE)
    figure, scale = _drawn(chart, words, width, max(chart.height, min(1.5 * chart.height, width / 2))), printed / width
    for suffix in wanted.formats:
        path = stem.with_name(f"{stem.name}.journal.{suffix}")
        if suffix == "pdf":
            _save_scaled_pdf(figure, path, scale)
            continue
        figure.savefig(picture := BytesIO(), format="png", dpi=wanted.dpi * scale, pil_kwargs=QUICK_PNG)
        Image.open(picture).convert("RGB").save(path, dpi=(wanted.dpi, wanted.dpi), compression="tiff_lzw")


def _save_scaled_pdf(figure: Figure, path: Path, scale: float) -> None:
    """`savefig` cannot shrink text and lines with the page."""
    width, height = figure.get_size_inches()
    file = PdfFile(path, metadata={"CreationDate": None, "Creator": None, "Producer": None})
    file.newPage(scale * width, scale * height)
    file.width, file.height = width, height  # at which lines are cut off, before they are scaled
    file.output(scale, 0, 0, scale, 0, 0, Op.concat_matrix)
    figure.draw(renderer := RendererPdf(file, PRINT_DPI, height, width))
    renderer.finalize()
    file.finalize()
    file.close()
