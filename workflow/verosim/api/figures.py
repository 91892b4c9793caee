"""A page's figures as Matplotlib objects, which a notebook shows whether or not pyplot has been set up."""

from base64 import b64encode
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.saving import save
from verosim.kinds.registry import kind_of
from verosim.site.literal import reveal
from verosim.site.markup import fill
from verosim.wording.report import Report
from verosim.wording.words import Words

_SCREEN_DPI = 110


class Figures(dict[str, Figure]):
    """By the names of their files in results/. `captions` has the same keys."""

    def __init__(self, report: Report[Any]) -> None:
        charts, self._words = kind_of(report.settings).charts(report), report.words
        super().__init__({name: _drawn(chart, report.words) for name, chart in charts.items()})
        self.captions = {name: chart.caption for name, chart in charts.items()}
        self._alts = {name: chart.alt for name, chart in charts.items()}

    def _repr_html_(self) -> str:
        shown = [
            (name, Markup(b64encode(_png(figure)).decode()), self._alts.get(name, ""), self.captions.get(name, ""))
            for name, figure in self.items()
        ]
        return reveal(str(fill("notebook/figures.html.j2", self._words, figures=shown)))


def _drawn(chart: Chart, words: Words) -> Figure:
    """The very figure that the workflow saves. Saving also makes its ticks while the theme is in force."""
    figures: list[Figure] = []

    def draw(figure: Figure) -> None:
        chart.draw(figure)
        figures.append(figure)

    with TemporaryDirectory() as folder:
        save(replace(chart, draw=draw), words, Path(folder) / "figure.svg")
    (figure,) = figures
    figure.set_dpi(_SCREEN_DPI)
    # IPython learns to show figures only when pyplot makes its first one.
    figure._repr_png_ = partial(_png, figure)  # type: ignore[attr-defined]
    return figure


def _png(figure: Figure) -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=_SCREEN_DPI)
    return file.getvalue()
