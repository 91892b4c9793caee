"""The figures job."""

from verosim.figures.saving import draw_figures
from verosim.kinds.registry import kind_of
from verosim.runner.layout import RESULTS, figures_folder
from verosim.study.model import Study
from verosim.tables import store
from verosim.wording.report import Report
from verosim.wording.words import Words


def job(study: Study, name: str, only: list[str] | None) -> None:
    settings, result, folder = study.analyses[name], store.read(RESULTS / name), figures_folder(name)
    is_public = bool((data := study.dataset_of(name)) and study.datasets[data].publish)
    for language in study.languages:
        report = Report(name, settings, result, study.level, Words(language), is_public)
        draw_figures(kind_of(settings).charts(report), report.words, folder / language, only, study.figures)
