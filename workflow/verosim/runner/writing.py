"""The jobs that make the site."""

import shutil

from verosim.kinds.registry import kind_of
from verosim.runner import layout
from verosim.runner.shaping import history_of
from verosim.site import manuscript, project, publishing, quarto, references
from verosim.site.outline import Outline
from verosim.site.provenance import Made
from verosim.study.model import Study
from verosim.wording.words import Words


def pages_job(study: Study, language: str, unavailable: list[str]) -> None:
    files = {name: file for name, each in study.datasets.items() if (file := layout.source_copy(name, each))}
    unavailable = study.made_from(unavailable)
    used = {name: each for name, each in study.datasets_in_use().items() if name not in unavailable}
    made = {
        name: Made(layout.table_file(name, each), history_of(study, name))
        for name, each in used.items()
        if each.is_shaped or each.is_stack
    }
    materials = project.Materials(
        layout.REPORTS, layout.RESULTS, files, lambda report: kind_of(report.settings).page(report), unavailable, made
    )
    project.write_project(study, language, materials, layout.project(language))


def render_job(language: str) -> None:
    folder = layout.project(language)
    outline = Outline.read(folder)
    printed = quarto.render(folder)
    print(printed)
    references.resolve(folder, outline, printed, layout.REPORTS)
    if outline.manuscripts:
        manuscript.write(folder, outline, Words(language))


def publish_job(languages: list[str]) -> None:
    rendered = {each: layout.project(each) / quarto.OUTPUT for each in languages}
    publishing.publish(rendered, layout.SITE, [layout.project(each) / references.SHARED for each in languages])
    shutil.copyfile(layout.project(languages[0]) / project.FINDINGS, layout.PUBLISHED)
