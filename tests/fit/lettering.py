"""Finds the text of a figure that is clipped, cut short, or printed over other text."""

from itertools import combinations
from unittest.mock import patch

import matplotlib.style
import numpy as np
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from verosim.figures import saving
from verosim.figures.chart import WIDTH
from verosim.figures.style import THEME

SLACK = 1.0
"""Points. A text's box is a little larger than its ink."""


def laid_out(chart, words):
    """The figure, and each text that it prints with that text's outline."""
    with matplotlib.style.context(["default", THEME]):
        figure, printed = saving._drawn(chart, words, WIDTH, chart.height), []

        def record(text, renderer):
            if text.get_visible() and text.get_text().strip():
                printed.append((text.get_text(), _outline(text, renderer)))

        with patch.object(Text, "draw", record):
            figure.draw_without_rendering()
    return figure, printed


def _outline(text, renderer):
    box, angle = text.get_window_extent(renderer), text.get_rotation()
    text.set_rotation(0)
    half = text.get_window_extent(renderer).size / 2 - SLACK
    text.set_rotation(angle)
    corners = half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    return Path(Affine2D().rotate_deg(angle).translate(*(box.p0 + box.p1) / 2).transform(corners))


def faults(chart, words):
    figure, printed = laid_out(chart, words)
    found = [f"cut short: {text}" for text, _ in printed if "…" in text]
    for text, outline in printed:
        if (outline.vertices < 0).any() or (outline.vertices > figure.bbox.p1).any():
            found.append(f"clipped: {text}")
    found += [
        f"overprinted: {one} | {other}"
        for (one, first), (other, second) in combinations(printed, 2)
        if first.intersects_path(second)
    ]
    return found + [f"a sliver: {axes.bbox.size}" for axes in figure.axes[:1] if axes.bbox.size.min() < 45]
