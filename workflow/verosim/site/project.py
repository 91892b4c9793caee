"""Write one language's Quarto project: the home page, a page for each analysis, and the written pages."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from verosim.datasets.frames import as_written
from verosim.datasets.read import load
from verosim.site import contents, front_matter, glossary, manuscript, provenance
from verosim.site.configuration import quarto_configuration
from verosim.site.literal import hide
from verosim.site.markup import fill
from verosim.site.outline import HOME_PAGE, Outline
from verosim.site.page import Page
from verosim.site.presentation import ANALYSES, Presentation
from verosim.site.written import Citable, copy_written
from verosim.study.base import Analysis
from verosim.study.dataset import Dataset
from verosim.study.model import Study
from verosim.tables import store
from verosim.wording.report import Report
from verosim.wording.words import Words

ASSETS = Path(__file__).parent / "assets"
HOME = "index.qmd"
FINDINGS = "findings.json"


@dataclass(frozen=True)
class Materials:
    reports: Path
    """Holds a folder of written pages for each language."""
    results: Path
    """Holds a folder for each analysis, with its figures in `figures/`."""
    data_files: Mapping[str, Path]
    """The file of each data set that has one, with the very bytes that were read."""
    write_page: Callable[[Report[Analysis]], Page]
    """What the analysis's kind has to say about it."""
    unavailable: Collection[str] = ()
    """The optional data sets that could not be had."""
    made: Mapping[str, provenance.Made] = field(default_factory=dict)


def write_project(study: Study, language: str, materials: Materials, project: Path) -> None:
    """Replace `project` and the folder above it. findings.json gives each title, finding and warning as plain text."""
    words = Words(language)
    shutil.rmtree(project.parent, ignore_errors=True)
    shutil.copytree(ASSETS, project / "assets", copy_function=shutil.copyfile)
    (project / ANALYSES).mkdir()

    data_of = {name: study.dataset_of(name) or "" for name in study.analyses}
    left_out = {name: data for name, data in data_of.items() if data in materials.unavailable}
    at_hand = [name for name in study.datasets_in_use() if name not in materials.unavailable]
    sources = provenance.sources(study, at_hand, materials.data_files, materials.made, words)
    for source in sources.values():
        if source.published:
            _offer_data(study.datasets[source.name], source.name, materials, project / "data" / source.published)

    facts = provenance.build_facts(study.seed, words)
    analyses = {}
    for name, settings in study.analyses.items():
        if name not in left_out:
            report = Report(name, settings, store.read(materials.results / name), study.level, words)
            origin = sources.get(data_of[name])
            analyses[name] = Presentation(
                report, materials.write_page, materials.results / name, project, origin, facts
            )
    shown = {name: each for name, each in analyses.items() if each.report.settings.page}
    for name, each in shown.items():
        (project / ANALYSES / f"{name}.qmd").write_text(each.whole_page(), encoding="utf-8")

    manuscripts = {
        name: words(f"common.manuscript.{each}") for each, name in manuscript.FILES.items() if each in study.formats
    }
    reserved = ("_quarto.yml", ANALYSES, glossary.SOURCE, *manuscripts)
    written = copy_written(materials.reports, project, Citable(analyses, left_out, words), reserved)
    introductions = [page for page in written if page.path in (HOME, "index.md")]
    sections = contents.sections(shown, [page for page in written if page not in introductions], words)
    title = words.text(study.title) or words("common.untitled")
    missing = {
        data: {
            "origin": provenance.origin(study.datasets[_first_lacking(study, data, materials)], words),
            "analyses": [
                words.text(study.analyses[name].title) or name
                for name in left_out
                if left_out[name] == data and study.analyses[name].page
            ],
        }
        for data in left_out.values()
    }
    fields = {"title": hide(title), "toc": False} | {
        key: value for page in introductions for key, value in page.fields.items()
    }
    values = {"sections": sections, "introductions": introductions, "missing": missing, "manuscripts": manuscripts}
    home = fill(
        "home.qmd.j2", words, header=front_matter.for_quarto(fields), study=study, sources=sources.values(), **values
    )
    (project / HOME).write_text(glossary.linked(home, words), encoding="utf-8")
    (project / glossary.SOURCE).write_text(glossary.page(words), encoding="utf-8")
    Outline(
        pages=[HOME_PAGE, *(entry.output for each in sections for entry in each.entries)],
        written={page.output: page.path for page in written},
        left_out=[f"{ANALYSES}/{name}" for name in left_out],
        manuscripts=list(manuscripts),
    ).write(project)

    drafts = [page.path for page in written if page.is_draft and page not in introductions]
    available = {name: name not in materials.unavailable for name in study.datasets}
    _write_json(
        project / "_quarto.yml",
        quarto_configuration(title, sections, drafts, manuscripts, study.languages, available, words),
    )
    findings = {
        name: {
            "title": each.report.title,
            "finding": glossary.plain(each.page.finding),
            "warnings": list(map(glossary.plain, each.page.warnings)),
        }
        for name, each in shown.items()
    }
    _write_json(project / FINDINGS, findings)


def _first_lacking(study: Study, data: str, materials: Materials) -> str:
    """A shaped data set is unavailable because one that it is made from is."""
    return next(name for name in study.lineage(data) if name in materials.unavailable)


def _offer_data(dataset: Dataset, name: str, materials: Materials, target: Path) -> None:
    """After steps it is the finished table, since the file holds rows and columns that they leave out."""
    target.parent.mkdir(exist_ok=True)
    if made := materials.made.get(name):
        store.write_csv(as_written(load(made.file)), target)
    elif (file := materials.data_files.get(name)) is None:
        store.write_csv(pd.DataFrame(dataset.columns, dtype=object), target)
    else:
        shutil.copyfile(file, target)


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1), encoding="utf-8")
