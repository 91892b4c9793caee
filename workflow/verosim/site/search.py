"""The index that assets/search.js ranks: each section's text, as a reader sees it.

Quarto's own index runs table cells together, and holds each formula's source beside it.
"""

import json
import re
from dataclasses import dataclass, field
from html import escape
from html.parser import HTMLParser
from pathlib import Path

from verosim.site.links import main_part
from verosim.site.literal import reveal_text

INDEX = "search.json"
WITHIN_WORDS = {"a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "u"}
"""Any other tag parts the text on its two sides."""
UNREAD_TAGS = {"annotation", "form", "h1", "nav", "script", "style", "svg"}
UNREAD_CLASSES = {"screen-only", "screen-reader-only", "footnote-ref", "footnote-back", "entry"}
"""An entry of the home page only repeats the page that it leads to."""
HEADING = re.compile(r"h[2-6]")
LONGEST_TERM = 3
"""In words. Bold text as short as this is taken for a term that is being defined."""


@dataclass
class _Section:
    anchor: str
    heading: str = ""
    text: str = ""
    bold: list[str] = field(default_factory=list)


def write_index(site: Path) -> None:
    """Replace Quarto's index, which says what pages are to be found and under which titles."""
    if not (site / INDEX).exists():
        return
    pages = {entry["href"].partition("#")[0]: entry for entry in json.loads((site / INDEX).read_bytes())}
    entries = [
        {
            "href": f"{page}#{section.anchor}" if section.anchor else page,
            "title": reveal_text(entry["title"]),
            "crumbs": list(map(reveal_text, entry.get("crumbs") or [])),
            "section": " ".join(section.heading.split()),
            # The search box shows this one as HTML.
            "text": escape(" ".join(section.text.split()), quote=False),
            "terms": " ".join(each for each in section.bold if len(each.split()) <= LONGEST_TERM),
        }
        for page, entry in pages.items()
        for section in _Sections(main_part(site / page)).sections
    ]
    (site / INDEX).write_text(json.dumps(entries, ensure_ascii=False), encoding="utf-8")


class _Sections(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.sections = [_Section("")]
        self._open: list[tuple[str, _Section | None]] = [("", self.sections[0])]
        """The tags around this place, each with the section that its text goes to, if any."""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values, section = dict(attrs), self._open[-1][1]
        if section is None or tag in UNREAD_TAGS or UNREAD_CLASSES & set((values.get("class") or "").split()):
            section = None
        elif tag == "section" and (anchor := values.get("id")):
            section = _Section(anchor)
            self.sections.append(section)
        elif tag == "strong":
            section.bold.append("")
        self._part_words(tag)
        self._open.append((tag, section))

    def handle_endtag(self, tag: str) -> None:
        tags = [name for name, _ in self._open]
        if tag in tags:  # and with it any that have no end, such as <img>
            del self._open[len(tags) - 1 - tags[::-1].index(tag) :]
        self._part_words(tag)

    def handle_data(self, data: str) -> None:
        tags, section = [name for name, _ in self._open], self._open[-1][1]
        if section is None:
            return
        if section.anchor and not section.text.strip() and any(map(HEADING.fullmatch, tags)):
            section.heading += data
        else:
            section.text += data
        if "strong" in tags and section.bold:
            section.bold[-1] += data

    def _part_words(self, tag: str) -> None:
        if tag not in WITHIN_WORDS:
            self.handle_data(" ")
