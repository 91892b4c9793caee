"""The whole of config.yaml."""

import os
import re
from collections.abc import Collection, Iterator
from hashlib import sha256
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from verosim.errors import Problem, suggestion
from verosim.policy import Effort, Intervals
from verosim.study.approximation import ApproximationSettings
from verosim.study.base import Language, Settings, Text
from verosim.study.choice import DataAnalysis
from verosim.study.dataset import Dataset, Track
from verosim.study.distribution import DistributionSettings
from verosim.study.figures import JournalFigures
from verosim.study.fit import FitSettings
from verosim.study.likelihood import LikelihoodSettings
from verosim.study.posterior import PosteriorSettings
from verosim.study.power import NO_PILOT, PowerSettings, can_follow
from verosim.study.questioned import Answered
from verosim.study.simulation import SimulationSettings
from verosim.study.states import StatesSettings

AnySettings = (
    FitSettings
    | LikelihoodSettings
    | DistributionSettings
    | ApproximationSettings
    | PosteriorSettings
    | SimulationSettings
    | StatesSettings
    | PowerSettings
)
KINDS: dict[str, type[AnySettings]] = {each.model_fields["kind"].default: each for each in get_args(AnySettings)}

MAX_NAME = 50


def _names_a_folder(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w-]*", name) or len(name) > MAX_NAME:
        raise ValueError(
            f"a name becomes a folder, so it takes up to {MAX_NAME} letters, digits, _ and -, "
            "and starts with a letter or digit. Other text belongs in a title."
        )
    if os.name == "nt" and re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name.lower()):
        raise ValueError("a name becomes a folder, and Windows keeps this one for a device. Choose another.")
    return name


def _without_repeats(languages: list[Language]) -> list[Language]:
    return list(dict.fromkeys(languages))


Name = Annotated[str, AfterValidator(_names_a_folder)]


class Study(Settings):
    """Data sets, and the analyses to make of them."""

    title: Text | None = None
    """The site's name."""
    description: Text | None = None
    """A paragraph for the home page."""
    languages: Annotated[list[Language], Field(min_length=1), AfterValidator(_without_repeats)] = ["en"]
    """The site's languages. It opens in the reader's, or else in the first."""
    formats: list[Literal["html", "pdf", "docx"]] = ["html"]
    """`pdf` and `docx` also give each language's pages as one PDF and one Word file. The site is always built."""
    figures: JournalFigures | None = None
    """Also gives each figure at a journal's size and in its formats, such as `{width_cm: 17, formats: [pdf, tiff]}`."""
    seed: int = 1
    """Each analysis derives its own random stream from this and its name."""
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """The level of every interval."""
    effort: Effort = "usual"
    """`full` lifts every budget that trades exactness for time."""
    intervals: Intervals = "robust"
    """`model` keeps each model's own intervals, even where the data contradict what it assumes of their noise."""
    mirrors: list[str] = []
    """Folders searched by file name before the network. The checksum still applies."""
    require_all_data: bool = False
    """True makes an unavailable optional data set an error."""
    datasets: dict[Name, Dataset] = {}
    """The data sets, by name."""
    analyses: Annotated[dict[Name, Annotated[AnySettings, Field(discriminator="kind")]], Field(min_length=1)]
    """The analyses, by name. Each has a folder in results/ and a page."""

    @model_validator(mode="after")
    def _tracks_give_coordinates(self) -> Self:
        for name, settings in self.analyses.items():
            if isinstance(settings, StatesSettings) and not settings.coordinates and settings.data in self.datasets:
                self.analyses[name] = settings.model_copy(update={"coordinates": self._track_of(settings.data)})
        return self

    def _track_of(self, name: str) -> Track | None:
        """Its own or that of its source, while its rows are still the positions."""
        for source in reversed(self.lineage(name)):
            if source == name:
                dataset = self.datasets[name]
                if any(step.summarise or step.wider for step in dataset.steps):
                    break
                if dataset.track:
                    return dataset.track
                name = dataset.source or ""
        return None

    @model_validator(mode="after")
    def _analyses_inherit(self) -> Self:
        for name, settings in self.analyses.items():
            if isinstance(settings, PowerSettings) and can_follow(pilot := self.analyses.get(settings.like or "")):
                settings = settings.following(pilot)
            if isinstance(settings, Answered):
                unset = {key: getattr(self, key) for key in Answered.model_fields if getattr(settings, key) is None}
                self.analyses[name] = settings.model_copy(update=unset)
        return self

    def dataset_of(self, analysis: str) -> str | None:
        settings = self.analyses[analysis]
        return settings.data if isinstance(settings, DataAnalysis) else None

    def datasets_in_use(self) -> dict[str, Dataset]:
        used = {source for name in filter(None, map(self.dataset_of, self.analyses)) for source in self.lineage(name)}
        return {name: dataset for name, dataset in self.datasets.items() if name in used}

    def lineage(self, name: str) -> list[str]:
        """This data set and all that it is made from, each after those that it needs. Unknown ones are left out."""
        seen: set[str] = set()

        def visit(name: str) -> Iterator[str]:
            if name in self.datasets and name not in seen:
                seen.add(name)
                for other in self.datasets[name].needs:
                    yield from visit(other)
                yield name

        return list(visit(name))

    def made_from(self, sources: Collection[str]) -> list[str]:
        """These data sets, and those that need any of them."""
        return [name for name in self.datasets if any(source in sources for source in self.lineage(name))]

    def seed_of(self, analysis: str) -> int:
        """Depends on no other analysis, so adding or moving one changes no result."""
        return int.from_bytes(sha256(f"{self.seed}:{analysis}".encode()).digest()[:4])

    def linking_problems(self, declared: set[str]) -> list[Problem]:
        """What names none of the declared data sets, data sets that need themselves, and names that clash."""
        problems = []
        for name, dataset in self.datasets.items():
            for other in dataset.needs:
                key = f"datasets.{name}.{'from' if other == dataset.source else 'steps'}"
                if other not in declared:
                    problems.append(Problem(key, f'there is no data set "{other}".{suggestion(other, declared)}'))
                elif name in self.lineage(other):
                    problems.append(Problem(key, f'"{other}" is made from {name} in its turn. Name another data set.'))
        for name, settings in self.analyses.items():
            data = self.dataset_of(name)
            if data is not None and data not in declared:
                text = f'there is no data set "{data}" in datasets.{suggestion(data, declared)}'
                problems.append(Problem(f"analyses.{name}.data", text))
            elif data is None and isinstance(settings, DataAnalysis) and settings.response is not None:
                problems.append(Problem(f"analyses.{name}.data", "is required with response. Name a data set."))
            elif data is None and isinstance(settings, PowerSettings):
                fits = [other for other, each in self.analyses.items() if can_follow(each)]
                problems.append(Problem(f"analyses.{name}.like", NO_PILOT + suggestion(str(settings.like), fits)))
        for section, names in (("datasets", self.datasets), ("analyses", self.analyses)):
            first: dict[str, str] = {}
            for name in names:
                if (twin := first.setdefault(name.casefold(), name)) != name:
                    text = f'differs from "{twin}" only in letter case, so they would share a folder. Rename one.'
                    problems.append(Problem(f"{section}.{name}", text))
        return problems
