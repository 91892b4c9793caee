"""The order of a site's pages, which the menu, the home page and the manuscript all follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from verosim.site.literal import hide
from verosim.site.presentation import ANALYSES, Presentation
from verosim.site.written import WrittenPage
from verosim.wording.words import Words


@dataclass(frozen=True)
class Entry:
    path: str
    output: str
    title: Markup
    summary: Markup
    has_warnings: bool = False
    figure: str = ""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: Markup
    entries: Sequence[Entry]


def sections(analyses: Mapping[str, Presentation], written: Sequence[WrittenPage], words: Words) -> list[Section]:
    """Written pages, then the analyses, then the pages that ask to follow them."""
    before: dict[Markup, list[Entry]] = {}
    after: dict[Markup, list[Entry]] = {}
    for page in written:
        if not page.is_draft:
            side = after if page.fields.get("after-analyses") else before
            entries = side.setdefault(page.section or hide(words("common.written")), [])
            entries.append(Entry(page.path, page.output, page.title, page.description))
    found = [
        Section(f"written-{number}" if number else "written", title, entries)
        for number, (title, entries) in enumerate([*before.items(), *after.items()])
    ]
    if analyses:
        entries = [_analysis_entry(name, each) for name, each in analyses.items()]
        found.insert(len(before), Section(ANALYSES, hide(words("common.analyses")), entries))
    return found


def _analysis_entry(name: str, analysis: Presentation) -> Entry:
    stem, page = f"{ANALYSES}/{name}", analysis.page
    title, finding = hide(analysis.report.title), hide(page.finding)
    return Entry(f"{stem}.qmd", f"{stem}.html", title, finding, bool(page.warnings), analysis.main_figure)
