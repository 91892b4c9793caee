"""Stop at a reference of a written page that leads nowhere. Quarto only warns, and publishes `?@fig-map`."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from html import unescape
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from verosim.errors import InputError, Problem, suggestion
from verosim.site import glossary
from verosim.site.citations import PAGE_SUFFIXES, language_files
from verosim.site.links import Links, local_target, main_part
from verosim.site.outline import HOME_PAGE, Outline
from verosim.site.quarto import OUTPUT

GLOSSARY = glossary.SOURCE.replace(".qmd", ".html")
SHARED = "_shared"
"""In a project: the files outside the language's folder that its pages link to."""
UNRESOLVED = re.compile(r"\?@([^\s<]+)</(?:strong|span)>")
CITED = re.compile(r'data-cites="(?P<keys>[^"]*)"[^>]*>(?P<start>.)', re.DOTALL)
NOT_IN_BIBLIOGRAPHY = re.compile(r"citation (\S+) not found")
UNKNOWN_SHORTCODE = re.compile(r"Shortcode '(\S+)' not found")
UNKNOWN_META = re.compile(r"Unknown meta key (\S+) specified")
ALWAYS_THERE = ("", "top")
UNCHECKED_ANCHORS = ("ref-", "/")  # a citation, which is checked as such, and a slide


class Fault(NamedTuple):
    written: str
    """What the author wrote, by which its line is found."""
    text: str
    source: str = ""
    """The page where it shows, if that is known."""


def resolve(project: Path, outline: Outline, printed: str, reports: Path) -> None:
    """Gather the shared files that pages link to, or raise one error with every broken reference."""
    shutil.rmtree(project / SHARED, ignore_errors=True)
    checker = _Checker(project, outline)
    faults = [*_from_warnings(printed), *(fault for page in outline.written for fault in checker.faults(page))]
    if faults:
        files = [file for file in language_files(reports, project.name) if file.suffix in PAGE_SUFFIXES]
        problems = (Problem(_place(each, reports / project.name, files), each.text) for each in faults)
        raise InputError(*dict.fromkeys(problems))


def _from_warnings(printed: str) -> Iterator[Fault]:
    for key in NOT_IN_BIBLIOGRAPHY.findall(printed):
        yield Fault(f"@{key}", f"@{key} is not in the page's bibliography. For a plain @, write \\@.")
    for name in UNKNOWN_SHORTCODE.findall(printed):
        yield Fault(f"< {name}", f'there is no shortcode "{name}". To show one as text, write it with three braces.')
    for key in UNKNOWN_META.findall(printed):
        yield Fault(f"meta {key}", f'the page\'s YAML header has no "{key}".')


class _Checker:
    def __init__(self, project: Path, outline: Outline) -> None:
        self._project, self._outline, self._site = project, outline, project / OUTPUT
        self._links = cache(lambda page: Links((self._site / page).read_text(encoding="utf-8")))

    def faults(self, page: str) -> Iterator[Fault]:
        if not (self._site / page).exists():
            return
        source, html = self._outline.written[page], main_part(self._site / page)
        for label in UNRESOLVED.findall(html):
            hint = suggestion(label, self._links(page).anchors)
            yield Fault(
                f"@{label}", f"@{label} names no figure, table, equation or section of this page.{hint}", source
            )
        # With no bibliography, `@name` is shown as it was typed, but `[@name]` was meant as a citation.
        for found in CITED.finditer(html):
            if found["start"] == "[" and "@" in html[found.end() : html.find("<", found.end())]:
                key = unescape(found["keys"]).split()[0]
                yield Fault(f"@{key}", f"@{key} is cited, but the page's YAML header names no bibliography.", source)
        for tag, address in Links(html).addresses:
            if (target := local_target(address, page)) and (text := self._fault(page, tag, address, *target)):
                name = PurePosixPath(unquote(address).partition("#")[0]).stem
                yield Fault(f"#{target[1]}" if (self._site / target[0]).exists() else name, text, source)

    def _fault(self, page: str, tag: str, address: str, path: str, anchor: str) -> str | None:
        missing = f'"{unquote(address).removeprefix("./")}" leads to no file.'
        if path.startswith("../"):
            is_in_reports = not path.startswith("../../")
            if is_in_reports and (self._project / path).is_file():
                self._share(path)
                return None
            # A link may lead to another language's page, or to the rest of the server.
            is_unknowable = tag == "a" and (not is_in_reports or PurePosixPath(path).suffix in (".html", ""))
            return None if is_unknowable else f"{missing} Pages can use the files in reports/ only."
        if str(PurePosixPath(path).parent / PurePosixPath(path).stem) in self._outline.left_out:
            self._lead_to_explanation(page, address)
        elif not ((self._site / path).exists() or path in self._outline.manuscripts):
            pages = (Path(each).with_suffix(".qmd").as_posix() for each in self._outline.pages)
            return missing + (suggestion(path, pages) if path.endswith(".qmd") else "")
        # The sections of an analysis's page, and of a page that lacks its data, come and go with the data.
        elif path == GLOSSARY or (path in self._outline.written and not self._outline.left_out):
            anchors = self._links(path).anchors
            if anchor not in (*anchors, *ALWAYS_THERE) and not anchor.startswith(UNCHECKED_ANCHORS):
                source = self._outline.written.get(path, glossary.SOURCE)
                return f'"#{anchor}" names nothing in {source}.{suggestion(anchor, anchors)}'
        return None

    def _share(self, path: str) -> None:
        copy = self._project / SHARED / path.removeprefix("../")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._project / path, copy)

    def _lead_to_explanation(self, page: str, address: str) -> None:
        home = quote("../" * page.count("/") + HOME_PAGE)
        html = (self._site / page).read_text(encoding="utf-8")
        (self._site / page).write_text(html.replace(f'"{address}"', f'"{home}#unavailable"'), encoding="utf-8")


def _place(fault: Fault, folder: Path, files: list[Path]) -> str:
    """The page itself is searched first, then those that it may include."""
    written = re.compile(re.escape(fault.written) + r"(?![\w-])")
    for file in sorted(files, key=lambda file: file != folder / fault.source):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if written.search(unquote(line)):
                return f"{file.as_posix()}, line {number}"
    return (folder / fault.source).as_posix()
