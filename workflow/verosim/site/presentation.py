"""One analysis, ready to be shown on its own page or cited from a written one."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from markupsafe import Markup

from verosim.errors import InputError, suggestion
from verosim.figures.chart import WIDTH, Drawn, read_index
from verosim.site import glossary
from verosim.site.citations import MAIN_FIGURE
from verosim.site.markup import fill
from verosim.site.page import MAX_TABLE_ROWS, Page, Table, Widget
from verosim.site.provenance import Source, rows_used
from verosim.study.base import Analysis
from verosim.tables.store import write_csv
from verosim.wording.report import Report

ANALYSES = "analyses"
SHARED_PIECES = ("finding", "headline", MAIN_FIGURE, "warnings", "methods", "provenance")
PIXELS_PER_INCH = 96


@dataclass
class Presentation:
    report: Report[Analysis]
    write_page: Callable[[Report[Analysis]], Page]
    results: Path
    """The analysis's folder in results/."""
    project: Path
    source: Source | None
    build_facts: dict[str, str] = field(default_factory=dict)

    @cached_property
    def page(self) -> Page:
        """With its terms flagged for the glossary."""
        return self.write_page(replace(self.report, words=glossary.FlaggingWords(self.report.words.language)))

    @cached_property
    def figures(self) -> dict[str, Drawn]:
        return read_index(self._figure_folder) if self._figure_folder.is_dir() else {}

    @property
    def _figure_folder(self) -> Path:
        return self.results / "figures" / self.report.words.language

    @property
    def names(self) -> list[str]:
        return [*self.page.pieces, *self.figures, *SHARED_PIECES]

    @property
    def main_figure(self) -> Markup:
        """The finding's chart, or else the first. Never a widget."""
        name = self.page.figure if self.page.figure in self.figures else next(iter(self.figures), "")
        return self._figure(name) if name else Markup()

    def whole_page(self) -> str:
        figure = self._piece(self.page.figure) if self.page.figure in self.figures else ""
        values = {"show": self._show, "has": self._has, "figure": figure, "plain": glossary.plain}
        return glossary.linked(self._fill(f"{self.report.settings.form}.qmd.j2", **values), self.report.words)

    def include(self, name: str) -> Markup:
        if name not in self.names:
            hint = suggestion(name, self.names) or f" It has: {', '.join(sorted(set(self.names)))}."
            raise InputError(f'{self.report.name} has no figure or table "{name}".{hint}')
        return Markup("\n{}\n").format(self._piece(name))

    def _has(self, *names: str) -> bool:
        return bool(self._matching(names))

    def _matching(self, names: tuple[str, ...]) -> list[str]:
        rest = [each for each in dict.fromkeys(self.names) if each != self.page.figure]
        return [each for name in names for each in rest if fnmatchcase(each, name)]

    def _show(self, *names: str) -> Markup:
        """These pieces and figures, skipping any that this analysis lacks. `name-*` stands for all that start so."""
        return Markup("").join(map(self.include, self._matching(names)))

    def _piece(self, name: str) -> Markup:
        match self.page.pieces.get(name):
            case str(text):
                return self._fill("pieces/paragraph.qmd.j2", text=text)
            case Table() as table:
                total = max(table.total, len(table.rows))
                return self._fill("pieces/table.qmd.j2", table=table, rows=table.rows[:MAX_TABLE_ROWS], total=total)
            case Widget(template, values):
                return self._fill(template, **values, figure=self._figure(name) if name in self.figures else "")
        if name in self.figures:
            return self._figure(name)
        if name == MAIN_FIGURE:
            return self.main_figure
        return self._provenance() if name == "provenance" else self._fill(f"pieces/{name}.qmd.j2")

    def _figure(self, name: str) -> Markup:
        drawn = self.figures[name]
        width, height = (round(PIXELS_PER_INCH * inches) for inches in (WIDTH, drawn.height))
        names = {"SVG": f"{name}.svg", "PNG": f"{name}.png"}
        files = {
            label: self._offer(file, partial(shutil.copyfile, self._figure_folder / file))
            for label, file in names.items()
        }
        return self._fill("pieces/figure.qmd.j2", figure=drawn, files=files, width=width, height=height)

    def _provenance(self) -> Markup:
        # A table with a line for each row of the data would give the data away.
        private = self.report.result.private if self.source and not self.source.public else ()
        # Written afresh: a spreadsheet may have saved over the file in results/, with other digits or added notes.
        downloads = {
            f"{name}.csv": self._offer(f"{name}.csv", partial(write_csv, table))
            for name, table in self.report.result.tables.items()
            if len(table) and name not in private
        }
        values = {"source": self.source, "rows": rows_used(self.report), "facts": self.build_facts}
        return self._fill("pieces/provenance.qmd.j2", downloads=downloads, **values)

    def _offer(self, name: str, write: Callable[[Path], object]) -> Markup:
        """Put a file in the project and give its address. A file that no page shows is thus never published."""
        address = f"{ANALYSES}/{self.report.name}/{name}"
        (self.project / address).parent.mkdir(parents=True, exist_ok=True)
        write(self.project / address)
        return Markup(f"/{address}")

    def _fill(self, template: str, /, **values: object) -> Markup:
        return fill(template, self.report.words, **{"report": self.report, "page": self.page} | values)
