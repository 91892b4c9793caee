"""Lay a figure out so that no text is clipped or overprinted. Text wraps, and the figure grows to hold it."""

from itertools import pairwise
from math import radians, sin

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from verosim.figures.style import TEXT_SIZE, wrapped

POINTS_PER_INCH = 72
_LINE = 1.2 * TEXT_SIZE
_GAP = 0.3 * TEXT_SIZE
"""Points between two labels."""
_SLANT = 40
_LONGEST_SLANTED = 14
"""Characters. A longer label would push the axes aside, and stands upright."""
_MOST_PASSES = 6


def lay_out(figure: Figure) -> None:
    """In one pass unless some text must change. An engine attached to the figure would always make two."""
    height = figure.get_figheight()
    legends = sum(each.get_window_extent().height for each in figure.legends) / POINTS_PER_INCH
    rows = max((axes.get_gridspec().nrows for axes in figure.axes if axes.get_gridspec()), default=1)  # type: ignore[union-attr]
    for passes in range(1, _MOST_PASSES + 1):
        figure.set_figheight(height + legends + _further_lines(figure, rows) / POINTS_PER_INCH)
        top = 1 - legends / figure.get_figheight()
        TightLayoutEngine(pad=0.5, h_pad=1.0, w_pad=1.0, rect=(0, 0, 1, top)).execute(figure)
        if passes == _MOST_PASSES:
            return
        lacking = max(map(_height_lacking, figure.axes), default=0)
        height += rows * lacking / POINTS_PER_INCH
        if not (lacking or any([*map(_refit, figure.axes), *map(_refit_shared, figure.texts)])):
            return


def _further_lines(figure: Figure, rows: int) -> float:
    """The height of the horizontal text past its first line, which a chart's own height does not count."""

    def excess(texts: list[Text]) -> float:
        tall = [each for each in texts if "\n" in each.get_text() or each.get_rotation()]
        return max((max(each.get_window_extent().height - _LINE, 0) for each in tall), default=0)

    titles, labels = [axes.title for axes in figure.axes], [axes.xaxis.label for axes in figure.axes]
    ticks = [each for axes in figure.axes if _is_named(axes.xaxis) for each in axes.get_xticklabels()]
    shared = [each for each in figure.texts if not each.get_rotation()]
    return rows * (excess(titles) + excess(ticks)) + excess(labels + shared)


def _is_named(axis: Axis) -> bool:
    return isinstance(axis.get_major_locator(), FixedLocator) and axis.axes.name == "rectilinear"


def _tick_labels(axis: Axis) -> list[Text]:
    low, high = sorted(axis.get_view_interval())
    labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return [label for place, label in labels if low <= place <= high and label.get_text()]


def _height_lacking(axes: Axes) -> float:
    """For the names of its rows."""
    boxes = [each.get_window_extent() for each in _tick_labels(axes.yaxis)] if _is_named(axes.yaxis) else []
    needs = [
        ((one.height + other.height) / 2 + _GAP / 2) / max(abs(one.y0 + one.y1 - other.y0 - other.y1) / 2, 1)
        for one, other in pairwise(boxes)
    ]
    need = max(needs, default=0)
    return float(axes.bbox.height * (1.03 * need - 1)) if need > 1 else 0.0


def _refit(axes: Axes) -> bool:
    """Whether anything changed."""
    if not axes.axison:
        return _wrap(axes.title, axes.bbox.width)
    box, page = axes.bbox, axes.figure.bbox
    # A label is centred on its axes, and may reach past them if they are the only ones.
    across, upright = box.width + _GAP, box.height + _GAP
    if len(axes.figure.axes) == 1:
        across = 2 * min(box.x0 + box.width / 2, page.x1 - box.x0 - box.width / 2) - _GAP
        upright = box.height + 2 * _GAP
    changes = [_wrap(axes.title, across), _wrap(axes.xaxis.label, across), _wrap(axes.yaxis.label, upright)]
    return any([*changes, _spread_ticks(axes)])


def _refit_shared(label: Text) -> bool:
    """Of an axis that all the panels share."""
    figure = label.get_figure(root=True)
    assert figure is not None
    if not label.get_rotation():
        return _wrap(label, figure.bbox.width - 2 * _GAP)
    low, high = min(axes.bbox.y0 for axes in figure.axes), max(axes.bbox.y1 for axes in figure.axes)
    label.set_y((low + high) / 2 / figure.bbox.height)
    return _wrap(label, high - low + 2 * _GAP)


def _wrap(text: Text, room: float) -> bool:
    def length() -> float:
        box = text.get_window_extent()
        return float(box.height if text.get_rotation() == 90 else box.width)

    before = text.get_text()
    width = max(map(len, before.split("\n")))
    while before and width > 1 and length() > room:
        width = min(width - 1, int(width * room / length()) + 1)
        text.set_text(wrapped(before, width, breaks_words=max(map(len, before.split())) * TEXT_SIZE / 1.6 > room))
    return text.get_text() != before


def _spread_ticks(axes: Axes) -> bool:
    """Numbers that collide get fewer ticks, and anything else a slant."""
    labels = _tick_labels(axes.xaxis) if axes.name == "rectilinear" else []
    boxes = sorted((each.get_window_extent() for each in labels), key=lambda box: box.x0)
    if all(one.x1 + _GAP <= other.x0 for one, other in pairwise(boxes)) or labels[0].get_rotation():
        return False
    if not _is_named(axes.xaxis) and len(labels) > 2:
        places = [each.get_position()[0] for each in labels]
        is_odd = len(places) > 3 and round(places[0] / (places[1] - places[0])) % 2
        axes.set_xticks(places[1::2] if is_odd else places[::2])
        return True
    room = min(other.x0 + other.x1 - one.x0 - one.x1 for one, other in pairwise(boxes)) / 2
    is_short = max(len(each.get_text()) for each in labels) <= _LONGEST_SLANTED
    angle = _SLANT if is_short and room * sin(radians(_SLANT)) > _LINE else 90
    if _is_named(axes.xaxis):
        lines = max(int(room * sin(radians(angle)) / _LINE), 1)
        axes.set_xticklabels([_in_lines(each.get_text(), lines) for each in axes.get_xticklabels()])
    for label in axes.get_xticklabels():
        label.set(rotation=angle, ha="right", va="center", rotation_mode="anchor")
    return True


def _in_lines(label: str, lines: int) -> str:
    """As narrow as it can be in so many."""
    widths = range(max(map(len, label.split("\n"))), len(label) + 2)
    return next(text for width in widths if (text := wrapped(label, width)).count("\n") < lines)
