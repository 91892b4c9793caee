"""Copy a language's written pages into its Quarto project, with the results that they cite filled in."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from verosim.errors import InputError, Problem, suggestion
from verosim.site.citations import CITATION, PAGE_SUFFIXES, written_files
from verosim.site.literal import hide
from verosim.site.markup import fill
from verosim.site.presentation import ANALYSES, Presentation
from verosim.site.variables import cite
from verosim.wording.words import Words

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?P<fields>.*?\n)---[ \t]*(\n|\Z)", re.DOTALL)
RESERVED = ("_quarto.yml", ANALYSES)


@dataclass(frozen=True)
class WrittenPage:
    path: str
    """Within the language's folder."""
    title: Markup
    description: Markup
    order: float
    body: Markup


@dataclass(frozen=True)
class Citable:
    analyses: Mapping[str, Presentation]
    left_out: Mapping[str, str]
    """For each analysis that could not run, the data set that it lacks."""
    words: Words


def copy_written(folder: Path, project: Path, citable: Citable) -> list[WrittenPage]:
    """Give the pages to render, in reading order. Raises one error with every citation that leads nowhere."""
    pages: list[WrittenPage] = []
    problems: list[Problem] = []
    for file in written_files(folder):
        path = file.relative_to(folder)
        place = f"{folder.parent.name}/{folder.name}/{path.as_posix()}"
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        if path.parts[0] in RESERVED:
            problems.append(Problem(place, f'verosim writes "{path.parts[0]}" itself. Choose another name.'))
        elif path.suffix not in PAGE_SUFFIXES:
            shutil.copyfile(file, project / path)
        else:
            try:
                text = _with_results(file.read_text(encoding="utf-8-sig"), place, citable)
                (project / path).write_text(text, encoding="utf-8")
                if not any(part.startswith("_") for part in path.parts):
                    pages.append(_described(text, path))
            except InputError as error:
                problems += error.problems
            except (UnicodeDecodeError, YAMLError) as error:
                problems.append(Problem(place, f"a page must be UTF-8 text with a valid YAML header: {error}"))
    if problems:
        raise InputError(*problems)
    return sorted(pages, key=lambda page: page.order)


def _with_results(text: str, place: str, citable: Citable) -> str:
    problems: list[Problem] = []
    lacking: dict[str, None] = {}

    def replace(found: re.Match[str]) -> str:
        analysis, _, name = found["piece"].partition("/") if found["piece"] else found["variable"].partition(".")
        if analysis in citable.left_out:
            lacking[citable.left_out[analysis]] = None
            if found["piece"]:
                return fill("pieces/left_out.qmd.j2", citable.words, dataset=citable.left_out[analysis])
            return hide(citable.words("common.unavailable.value"))
        try:
            if analysis not in citable.analyses:
                raise InputError(f'there is no analysis "{analysis}".{suggestion(analysis, citable.analyses)}')
            cited = citable.analyses[analysis]
            return cited.include(name) if found["piece"] else hide(cite(cited.report, cited.page, name))
        except InputError as error:
            line = text.count("\n", 0, found.start()) + 1
            problems.append(Problem(f"{place}, line {line}", f"{found[0]}: {error}"))
            return ""

    filled = CITATION.sub(replace, text)
    if problems:
        raise InputError(*problems)
    if not lacking:
        return filled
    start = header.end() if (header := FRONT_MATTER.match(filled)) else 0
    note = fill("pieces/page_lacks_data.qmd.j2", citable.words, datasets=list(lacking))
    return f"{filled[:start]}\n{note}\n{filled[start:]}"


def _described(text: str, path: Path) -> WrittenPage:
    header = FRONT_MATTER.match(text)
    loaded = YAML(typ="safe").load(header["fields"]) if header else None
    fields: dict[str, Any] = loaded if isinstance(loaded, dict) else {}
    order = fields.get("order")
    return WrittenPage(
        path=path.as_posix(),
        title=Markup(fields.get("title") or hide(path.stem)),
        description=Markup(" ".join(str(fields.get("description", "")).split())),
        order=order if isinstance(order, int | float) else float("inf"),
        body=Markup(text[header.end() :] if header else text),
    )
