"""An analysis as tasks, one a posterior. Each has its own random stream, so any sharing gives the same tables."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import product
from typing import NamedTuple

import numpy as np

from verosim import families
from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.inference.derived import spellings
from verosim.inference.predictions import Questions
from verosim.kinds.interface import Context
from verosim.kinds.sampled_posterior.events import Events, sorted_events
from verosim.models.build import model_of
from verosim.models.regression import Regression
from verosim.study.posterior import PosteriorSettings

_PART_ROWS = 50_000
"""Rows × posteriors that make a job worth its start: some tens of seconds."""
_LEAST_ROWS = 2000
"""However small, a posterior costs about as much as one of so many rows."""
_MOST_PARTS = 64


class Task(NamedTuple):
    group: int
    model: str
    prior: str


@dataclass(frozen=True)
class Workload:
    settings: PosteriorSettings
    sample: Sample
    context: Context
    for_pages: bool = True
    _wholes: dict[str, Regression] = field(default_factory=dict)

    @cached_property
    def tasks(self) -> list[Task]:
        groups = range(len(self.sample.group_names))
        return [Task(*each) for each in product(groups, self.settings.models, self.settings.coefficient_priors)]

    @property
    def parts(self) -> int:
        work = len(self.tasks) * max(len(self.sample) // len(self.sample.group_names), _LEAST_ROWS)
        return max(min(work // _PART_ROWS, len(self.tasks), _MOST_PARTS), 1)

    def whole(self, name: str) -> Regression:
        """The model over all groups' rows."""
        if name not in self._wholes:
            settings = self.settings.models[name]
            try:
                family = families.find(settings.family, self.context.folder)
            except InputError as error:
                raise error.under("family") from None
            self._wholes[name] = model_of(self.sample, family.for_sample(self.sample), settings)
        return self._wholes[name]

    def model(self, task: Task) -> Regression:
        """A new one for each task: a mixed model remembers its last modes, which would tie one task to another."""
        sample = self.sample if self.sample.groups is None else self.sample.take(self.group_rows[task.group])
        return model_of(sample, self.whole(task.model).family, self.settings.models[task.model])

    @cached_property
    def group_rows(self) -> list[Integers]:
        return self.sample.group_rows()

    def rng(self, task: Task) -> np.random.Generator:
        """By names, so that adding a group, a model or a prior changes no other result."""
        names = repr((self.sample.group_names[task.group], task.model, task.prior))
        return np.random.default_rng([self.context.seed, int.from_bytes(sha256(names.encode()).digest()[:8])])

    @cached_property
    def named(self) -> list[list[str]]:
        """For each model, the names that an event or a focus may use."""
        names = (self.whole(name).coefficients.names for name in self.settings.models)
        return [[*spellings(each), *self.settings.derived] for each in names]

    @cached_property
    def events(self) -> Events:
        return sorted_events(self.settings.events, self.named, self.sample.response)

    @cached_property
    def questions(self) -> Questions:
        settings = self.settings
        return Questions(settings.predict, settings.quantiles, self.events.of_observation, settings.restricted_means)
