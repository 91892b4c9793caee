"""Copy a language's written pages into its Quarto project, with the results that they cite filled in."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from ruamel.yaml.error import YAMLError

from verosim.errors import InputError, Problem, suggestion
from verosim.site import cells, floats, front_matter, glossary
from verosim.site.citations import CITATION, PAGE_SUFFIXES, VARIABLES, is_page, language_files
from verosim.site.literal import hide
from verosim.site.markup import fill
from verosim.site.presentation import Presentation
from verosim.site.variables import cite
from verosim.wording.words import Words

SECTION_REFERENCE = re.compile(r"(?<![\w\\`])@[Ss]ec-\w")


@dataclass(frozen=True)
class WrittenPage:
    path: str
    """Within the language's folder."""
    fields: Mapping[str, Any]
    """Its YAML header."""
    body: Markup

    @property
    def title(self) -> Markup:
        return self._line("title") or hide(Path(self.path).stem)

    @property
    def description(self) -> Markup:
        return self._line("description")

    @property
    def section(self) -> Markup:
        return self._line("section")

    @property
    def order(self) -> float:
        order = self.fields.get("order")
        return order if isinstance(order, int | float) else float("inf")

    @property
    def is_draft(self) -> bool:
        return bool(self.fields.get("draft"))

    @property
    def output(self) -> str:
        return (
            Path(self.path).with_name(self._line("output-file") or Path(self.path).name).with_suffix(".html").as_posix()
        )

    def _line(self, key: str) -> Markup:
        return Markup(" ".join(str(self.fields.get(key) or "").split()))


@dataclass(frozen=True)
class Citable:
    analyses: Mapping[str, Presentation]
    left_out: Mapping[str, str]
    """For each analysis that could not run, the data set that it lacks."""
    words: Words


def copy_written(reports: Path, project: Path, citable: Citable, reserved: Collection[str]) -> list[WrittenPage]:
    """Give the pages to render, in reading order. Raises one error with every citation that leads nowhere.

    `project` bears the language's name, and the folder above it stands for `reports`, so `../map.svg` leads there.
    """
    folder = reports / project.name
    pages: list[WrittenPage] = []
    problems: list[Problem] = []
    variables = _variables([reports / VARIABLES, folder / VARIABLES])
    for file in language_files(reports, project.name):
        path = file.relative_to(reports)
        place, copy = f"{reports.name}/{path.as_posix()}", project.parent / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.is_relative_to(folder) and path.parts[1] in reserved:
            problems.append(Problem(place, f'verosim writes "{path.parts[1]}" itself. Choose another name.'))
        elif path.suffix not in PAGE_SUFFIXES:
            shutil.copyfile(file, copy)
        else:
            try:
                fields, body = _filled(file.read_text(encoding="utf-8-sig"), place, citable, set(_names(variables)))
                header = front_matter.for_quarto(fields) if fields or is_page(path) else ""
                copy.write_text(f"{header}{body}", encoding="utf-8")
                if is_page(path):
                    pages.append(WrittenPage(file.relative_to(folder).as_posix(), fields, Markup(body)))
            except InputError as error:
                problems += error.problems
            except (UnicodeDecodeError, YAMLError) as error:
                problems.append(Problem(place, f"a page must be UTF-8 text with a valid YAML header: {error}"))
    if problems:
        raise InputError(*problems)
    if variables:
        (project / VARIABLES).write_text(json.dumps(variables, ensure_ascii=False, default=str), encoding="utf-8")
    return sorted(pages, key=lambda page: page.order)


def _variables(files: list[Path]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for file in filter(Path.exists, files):
        try:
            variables |= front_matter.mapping(file.read_text(encoding="utf-8-sig"))
        except (UnicodeDecodeError, YAMLError) as error:
            raise InputError(Problem(file.as_posix(), f"must be YAML in UTF-8: {error}")) from None
    return variables


def _names(variables: object) -> Iterator[str]:
    """As `var` spells them: `site.name`, and `authors.1` in a list."""
    if isinstance(variables, dict | list):
        for key, value in variables.items() if isinstance(variables, dict) else enumerate(variables, 1):
            yield from (str(key), *(f"{key}.{name}" for name in _names(value)))


def _filled(text: str, place: str, citable: Citable, variables: set[str]) -> tuple[dict[str, Any], str]:
    """A page's header and body. Citations of `variables` are left for Quarto."""
    problems: list[Problem] = []
    lacking: dict[str, None] = {}

    def replace(found: re.Match[str]) -> str:
        analysis, _, name = found["piece"].partition("/") if found["piece"] else found["variable"].partition(".")
        if analysis in citable.left_out and found["variable"] not in variables:
            lacking[citable.left_out[analysis]] = None
            if found["piece"]:
                return fill("pieces/left_out.qmd.j2", citable.words, dataset=citable.left_out[analysis])
            return hide(citable.words("common.unavailable.value"))
        try:
            if analysis not in citable.analyses:
                hint = suggestion(analysis, citable.analyses) or suggestion(found["variable"] or "", variables)
                other = "" if found["piece"] else f", and no such entry in {VARIABLES}"
                raise InputError(f'there is no analysis "{analysis}"{other}.{hint}')
            cited = citable.analyses[analysis]
            value = cited.include(name) if found["piece"] else hide(cite(cited.report, cited.page, name))
            return glossary.plain(value)
        except InputError as error:
            if found["variable"] not in variables:
                line = text.count("\n", 0, found.start()) + 1
                problems.append(Problem(f"{place}, line {line}", f"{found[0]}: {error}"))
            return found[0]

    filled = CITATION.sub(replace, text)
    if problems:
        raise InputError(*problems)
    fields, body = front_matter.split(filled)
    body = cells.as_listings(body, fields, citable.words("common.cell_not_run"))
    body = floats.with_one_caption(body)
    if SECTION_REFERENCE.search(body):  # it will read "Section 2"
        fields = {"number-sections": True} | fields
    if lacking:
        body = f"\n{fill('pieces/page_lacks_data.qmd.j2', citable.words, datasets=list(lacking))}\n{body}"
    return fields, body
