"""The figures job."""

from verosim.figures.saving import draw_figures
from verosim.runner.layout import RESULTS
from verosim.site import store
from verosim.study.model import Study


def job(study: Study, name: str, only: list[str] | None) -> None:
    result = store.read(RESULTS / name)
    draw_figures(name, study.analyses[name], result, study.level, study.languages, RESULTS / name / "figures", only)
