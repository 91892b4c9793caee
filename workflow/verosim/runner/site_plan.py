"""What figures, pages and the site depend on. Each digest takes in those before it."""

from functools import cached_property
from pathlib import Path
from typing import Any

from verosim.errors import InputError
from verosim.runner import layout, records
from verosim.runner.fingerprints import checksum, digest, software
from verosim.runner.plan import Plan
from verosim.site.citations import MAIN_FIGURE, cited_pieces, language_files
from verosim.site.installation import find_quarto
from verosim.site.quarto import OUTPUT
from verosim.tables import STORED


def pages_file(language: str) -> Path:
    return layout.project(language) / "findings.json"


def rendered_file(language: str) -> Path:
    return layout.project(language) / OUTPUT / "index.html"


class SitePlan:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._study = plan.study
        self._require = plan.build.require

    def figures_of(self, name: str) -> list[str] | None:
        """None for all. An analysis without a page needs only those that written pages include."""
        cited = self._cited.get(name, [])
        return None if self._study.analyses[name].page or MAIN_FIGURE in cited else cited

    def figures(self, _: Any) -> list[Path]:
        return [layout.drawing_record(name) for name in self._plan.digests if self.figures_of(name) != []]

    def draw_inputs(self, wildcards: Any) -> list[Path]:
        name = wildcards.analysis
        self._require(layout.drawing_record(name), self._drawing(name))
        return [layout.RESULTS / name / STORED]

    def record_drawing(self, name: str) -> None:
        records.write(layout.drawing_record(name), self._drawing(name), layout.figures_folder(name).glob("*/*"))

    def pages_inputs(self, wildcards: Any) -> list[Path]:
        language = wildcards.language
        self._require(layout.pages_record(language), self._writing[language])
        return [*self._plan.tables(wildcards), *self.figures(wildcards)]

    def record_pages(self, language: str) -> None:
        records.write(layout.pages_record(language), self._writing[language])

    def render_inputs(self, wildcards: Any) -> list[Path]:
        language = wildcards.language
        self._require(layout.render_record(language), self._rendering(language))
        return [pages_file(language)]

    def record_render(self, language: str) -> None:
        records.write(layout.render_record(language), self._rendering(language))

    def publish_inputs(self, _: Any) -> list[Path]:
        self._require(layout.PUBLISH_RECORD, self._publishing)
        return [rendered_file(language) for language in self._study.languages]

    def record_publishing(self) -> None:
        documents = (file for file in layout.SITE.rglob("*") if file.suffix in (".html", ".pdf", ".docx"))
        records.write(layout.PUBLISH_RECORD, self._publishing, documents)

    @cached_property
    def _cited(self) -> dict[str, list[str]]:
        return cited_pieces(layout.REPORTS, self._study.languages)

    def _drawing(self, name: str) -> str:
        wording = self._study.analyses[name].labels, self._study.languages, self._study.figures
        dataset = self._study.datasets.get(self._study.dataset_of(name) or "")
        is_public = dataset and dataset.publish  # only then may a figure name its clusters
        return digest(self._plan.digests.get(name), wording, is_public, self.figures_of(name), software("draw"))

    @cached_property
    def _writing(self) -> dict[str, str]:
        config = self._study.model_dump(exclude={"mirrors", "require_all_data"})
        shared = digest(config, [self._drawing(name) for name in self._plan.digests], software("write"))
        written = {language: language_files(layout.REPORTS, language) for language in self._study.languages}
        return {
            language: digest(shared, [(file.as_posix(), checksum(file)) for file in files])
            for language, files in written.items()
        }

    def _rendering(self, language: str) -> str:
        return digest(self._writing[language], self._quarto)

    @property
    def _publishing(self) -> str:
        return digest(*map(self._rendering, self._study.languages))

    @cached_property
    def _quarto(self) -> int | None:
        """Changes with each installation. Asking Quarto for its version takes too long."""
        try:
            return find_quarto().stat().st_ctime_ns
        except InputError:
            return None  # the render job says how to get it
