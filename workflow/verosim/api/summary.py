"""A page's words and tables, as plain text for a terminal and as HTML for a notebook."""

import textwrap
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from verosim.kinds.registry import kind_of
from verosim.site.literal import reveal
from verosim.site.markup import fill
from verosim.site.page import MAX_TABLE_ROWS, Table
from verosim.wording.report import Report

_TEXT_WIDTH = 100


class Summary:
    def __init__(self, report: Report[Any], main_tables: Sequence[str], heading: str) -> None:
        self.page, self._words = kind_of(report.settings).page(report), report.words
        self._heading = report.title or heading
        self._notes = list(filter(None, [report.words.text(report.settings.caveat), *self.page.notes]))
        tables = {name: piece for name, piece in self.page.pieces.items() if isinstance(piece, Table)}
        self._main = [tables.pop(name) for name in main_tables if name in tables]
        self._folded = list(tables.values())

    def __repr__(self) -> str:
        page, words = self.page, self._words
        warnings = [f"{words('common.warnings')}:", *page.warnings] if page.warnings else []
        notes = [f"{words('common.notes')}:", *self._notes] if self._notes else []
        paragraphs = [self._heading, *warnings, page.finding, page.basis, *page.details, *notes]
        return "\n\n".join([*map(_wrapped, filter(None, paragraphs)), *map(self._table_text, self._main)])

    def _repr_html_(self) -> str:
        main = [self._table_html(each) for each in self._main]
        folded = [(each.caption, self._table_html(each)) for each in self._folded]
        values = {"heading": self._heading, "page": self.page, "notes": self._notes, "main": main, "folded": folded}
        return reveal(str(fill("notebook/summary.html.j2", self._words, **values)))

    def _table_html(self, table: Table) -> Markup:
        """The site's own table, without the fence that passes it through Quarto."""
        values = {"table": table, "rows": table.rows[:MAX_TABLE_ROWS], "total": max(table.total, len(table.rows))}
        return Markup("\n").join(fill("pieces/table.qmd.j2", self._words, **values).splitlines()[1:-1])

    def _table_text(self, table: Table) -> str:
        rows = [[self._words.shown(cell, 4) for cell in row] for row in table.rows[:MAX_TABLE_ROWS]]
        widths = [max(map(len, column)) for column in zip(table.header, *rows, strict=True)]

        def aligned(cells: Sequence[str]) -> str:
            padded = (
                cell.ljust(widths[place]) if place < table.labels else cell.rjust(widths[place])
                for place, cell in enumerate(cells)
            )
            return "  ".join(padded).rstrip()

        lines = [_wrapped(table.caption), aligned(table.header)]
        for place, row in enumerate(rows):
            lines += [table.sections.get(place, ""), aligned(row)]
        if (total := max(table.total, len(table.rows))) > len(rows):
            lines.append(self._words("common.first_rows", shown=len(rows), total=total))
        return "\n".join(filter(None, [*lines, _wrapped(table.note)]))


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
