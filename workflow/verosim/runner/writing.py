"""The jobs that make the site."""

import shutil

from verosim.kinds.registry import kind_of
from verosim.runner import layout
from verosim.site import project, publishing, quarto
from verosim.study.model import Study


def pages_job(study: Study, language: str, unavailable: list[str]) -> None:
    files = {name: file for name, each in study.datasets.items() if (file := layout.source_copy(name, each))}
    materials = project.Materials(
        layout.REPORTS, layout.RESULTS, files, lambda report: kind_of(report.settings).page(report), unavailable
    )
    project.write_project(study, language, materials, layout.PROJECTS / language)


def render_job(language: str) -> None:
    print(quarto.render(layout.PROJECTS / language))


def publish_job(languages: list[str]) -> None:
    publishing.publish({each: layout.PROJECTS / each / quarto.OUTPUT for each in languages}, layout.SITE)
    shutil.copyfile(layout.PROJECTS / languages[0] / project.FINDINGS, layout.PUBLISHED)
