"""The look that all figures share."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter

from verosim.wording.words import Words

# Okabe and Ito's colours, with black for their yellow, which is faint on white. Dashes tell lines apart in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":", (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2)), (0, (4, 3)))
BLUE, RED, GREEN = COLOURS[:3]
INK, GREY, PALE = "#222222", "#777777", "#d0d4d9"
MARKERS = "osD^vPX*"
LEGEND_CHARACTERS = 58
MAX_LABEL = 160
"""Characters. Tables give a longer one in full."""
_LONG_WORD = 24
# Points. A figure that fills a 390 px screen then has text of 12 px.
TEXT_SIZE = 12.5

THEME: dict[Any, Any] = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.1),
    **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize", "xtick.labelsize", "ytick.labelsize"), TEXT_SIZE),
    **dict.fromkeys(("legend.fontsize", "legend.title_fontsize"), TEXT_SIZE),
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.sans-serif": ["DejaVu Sans"],
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    # A label such as "cost in $ or US$" is not mathematics.
    "text.parse_math": False,
    # Text stays text: smaller files, faster, and the browser finds a font for any script.
    "svg.fonttype": "none",
    # Journals refuse the Type 3 fonts that Matplotlib would embed.
    "pdf.fonttype": 42,
    "svg.hashsalt": "verosim",
}


class Ticks(Formatter):
    """Tick labels with the language's decimal mark. Every numeric axis gets it when the figure is saved."""

    def __init__(self, words: Words, *, percent: bool = False) -> None:
        self.words, self.percent = words, percent

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        shown = [float(each) * (100 if self.percent else 1) for each in values]
        if isinstance(self.axis, Axis) and self.axis.get_scale() != "linear":
            texts = self.words.logarithmic_ticks(shown, *sorted(self.axis.get_view_interval()))
        else:
            texts = self.words.ticks(shown)
        return [self.words.as_percent(each) for each in texts] if self.percent else texts


def percent_axis(axis: Axis, words: Words) -> None:
    axis.set_major_formatter(Ticks(words, percent=True))


def wrapped(label: str, width: int = 24, *, breaks_words: bool = False) -> str:
    """In lines of so many characters, or of its longest word if that is no longer than words are."""
    text = "".join(each if each.isprintable() or each in "\xa0\u202f" else " " for each in label.replace("-\n", "-"))
    if len(text) > MAX_LABEL:
        text = f"{text[: MAX_LABEL // 2]}…{text[1 - MAX_LABEL // 2 :]}"
    longest = 0 if breaks_words else min(max(map(len, text.split(" "))), _LONG_WORD)
    return "\n".join(textwrap.wrap(text, max(width, longest, 1)))


def distinct(labels: Sequence[str], width: int) -> list[str]:
    """Wrapped, and numbered if they differ only in what even that leaves out."""
    shown = [wrapped(label, width) for label in labels]
    is_ambiguous = len(set(shown)) < len(set(labels))
    return [f"{place}. {each}" for place, each in enumerate(shown, 1)] if is_ambiguous else shown


def named_rows(axes: Axes, names: Sequence[str], width: int = 22) -> None:
    """Rows 0, 1, 2... from the top down."""
    axes.set_yticks(range(len(names)), distinct(names, width))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def log_axis_with_zero(axes: Axes, least: float, most: float) -> None:
    """A logarithmic horizontal axis from `least`, with zero to its left across a break."""
    start = 10 ** np.floor(np.log10(least))
    axes.set_xscale("symlog", linthresh=start, linscale=max(np.log10(most / start) / 6, 0.3))
    axes.set_xlim(-start / 4, 1.3 * most)
    axes.text(
        start / 2, 0, "//", ha="center", va="center", transform=axes.get_xaxis_transform(), backgroundcolor="white"
    )


def line_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "linestyle": DASHES[position % len(DASHES)]}


def legend(figure: Figure, entries: Mapping[str, Any] | None = None, title: str = "") -> None:
    """One legend above the panels, where it hides no data. By default it lists whatever was drawn with a label."""
    if entries is None:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        entries = dict(zip(labels, handles, strict=True))
    for axes in figure.axes:
        if (own := axes.get_legend()) is not None:
            own.remove()
    if not entries:
        return
    labels, title = distinct(list(entries), LEGEND_CHARACTERS - 14), wrapped(title, LEGEND_CHARACTERS - 10)
    widths = [max(map(len, label.split("\n"))) + 7 for label in labels]
    most = len(labels) if sum(widths) <= LEGEND_CHARACTERS else max(1, LEGEND_CHARACTERS // max(widths))
    look: dict[str, Any] = {"loc": "upper center", "borderaxespad": 0, "columnspacing": 1.3, "title": title or None}
    for columns in range(most, 0, -1):
        drawn = figure.legend(list(entries.values()), labels, ncols=columns, **look)
        if columns == 1 or drawn.get_window_extent().width <= figure.bbox.width:
            return
        drawn.remove()


def panels(figure: Figure, titles: Sequence[str], columns: int = 2, **sharing: Any) -> list[Axes]:
    """One titled panel for each title, in rows."""
    columns = min(columns, len(titles))
    grid = list(figure.subplots(-(-len(titles) // columns), columns, squeeze=False, **sharing).flat)
    for position in range(len(titles), len(grid)):
        grid[position].remove()
        grid[position - columns].tick_params(labelbottom=True)
    for axes, title in zip(grid, distinct(titles, 48 // columns), strict=False):
        axes.set_title(title)
    return grid[: len(titles)]


def panels_height(count: int, columns: int = 2) -> float:
    return 3.4 if count == 1 else 0.8 + 1.9 * -(-count // columns)


def axis_labels(figure: Figure, x: str, y: str) -> None:
    """Name the axes once, however many panels there are."""
    x, y = wrapped(x, 56), wrapped(y, 56)
    if len(figure.axes) == 1:
        figure.axes[0].set(xlabel=x, ylabel=y)
        return
    for axes in figure.axes:
        axes.set(xlabel="", ylabel="")
    if x:
        figure.supxlabel(x, y=0.005, fontsize=THEME["axes.labelsize"])
    if y:
        figure.supylabel(y, x=0.002, fontsize=THEME["axes.labelsize"])
