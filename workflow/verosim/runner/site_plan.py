"""What figures, pages and the site depend on.

Each signature takes in those before it. Dates would not do: Snakemake skips a job whose newer input has its old
checksum, and here one file stands for a whole folder.
"""

from functools import cached_property
from itertools import product
from typing import Any

from verosim.errors import InputError
from verosim.figures.chart import is_complete
from verosim.runner import layout
from verosim.runner.fingerprints import checksum, digest, software
from verosim.runner.plan import Plan
from verosim.site.citations import cited_pieces, written_files
from verosim.site.quarto import OUTPUT, find_quarto

CAPTIONS = "figures/{language}/captions.json"
PAGES = layout.PROJECTS / "{language}/findings.json"
RENDERED = layout.PROJECTS / "{language}" / OUTPUT / "index.html"


class SitePlan:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._study = plan.study
        if plan.leads:
            self._forget_incomplete_drawings()

    def _forget_incomplete_drawings(self) -> None:
        """People move figures into their papers, and Snakemake watches only the index of each folder."""
        for name, language in product(self._study.analyses, self._study.languages):
            index = layout.RESULTS / name / CAPTIONS.format(language=language)
            if index.exists() and not is_complete(index.parent, self.figures_of(name)):
                index.unlink()

    def figures_of(self, name: str) -> list[str] | None:
        """None for all. An analysis without a page needs only those that written pages include."""
        return None if self._study.analyses[name].page else self._cited.get(name, [])

    def figures(self, _: Any) -> list[str]:
        return [file for language in self._study.languages for file in self._captions(language)]

    def draw_inputs(self, wildcards: Any) -> list[str]:
        name = wildcards.analysis
        return [self._plan.stored(name), self._plan.signature(f"draw/{name}", self._drawing(name))]

    def pages_inputs(self, wildcards: Any) -> list[str]:
        language = wildcards.language
        signature = self._plan.signature(f"pages/{language}", self._writing[language])
        return [*self._plan.tables(wildcards), *self._captions(language), signature]

    def render_inputs(self, wildcards: Any) -> list[str]:
        language = wildcards.language
        signature = self._plan.signature(f"render/{language}", self._writing[language], self._quarto)
        return [str(PAGES).format(language=language), signature]

    def publish_inputs(self, _: Any) -> list[str]:
        signature = self._plan.signature("publish", self._writing, self._quarto)
        return [*(str(RENDERED).format(language=each) for each in self._study.languages), signature]

    @cached_property
    def _cited(self) -> dict[str, list[str]]:
        return cited_pieces(layout.REPORTS, self._study.languages)

    def _captions(self, language: str) -> list[str]:
        drawn = [name for name in self._plan.sizes if self.figures_of(name) != []]
        return [f"{layout.RESULTS}/{name}/{CAPTIONS.format(language=language)}" for name in drawn]

    def _drawing(self, name: str) -> str:
        wording = self._study.analyses[name].labels, self._study.languages
        return digest(self._plan.digests.get(name), wording, self.figures_of(name), software("draw"))

    @cached_property
    def _writing(self) -> dict[str, str]:
        config = self._study.model_dump(exclude={"mirrors", "require_all_data"})
        shared = digest(config, [self._drawing(name) for name in self._plan.sizes], software("write"))
        written = {language: written_files(layout.REPORTS / language) for language in self._study.languages}
        return {
            language: digest(shared, [(str(file), checksum(file)) for file in files])
            for language, files in written.items()
        }

    @cached_property
    def _quarto(self) -> int | None:
        """Changes with each installation. Asking Quarto for its version takes too long."""
        try:
            return find_quarto().stat().st_ctime_ns
        except InputError:
            return None  # the render job says how to get it
