"""An analysis as tasks, one a posterior."""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from verosim.answers.derived import spellings
from verosim.answers.questions import Affordable
from verosim.arrays import Integers
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.kinds.sampled_posterior.events import Events, sorted_events
from verosim.kinds.splitting import seed_of
from verosim.models.build import for_sampling, model_of
from verosim.models.regression import Regression
from verosim.study.posterior import PosteriorSettings

JOB_ROWS = 50_000
"""Rows × posteriors that make a job worth its start."""
_LEAST_ROWS = 2000
"""However small, a posterior costs about as much as one of so many rows."""
_INTEGRAL_COST = 20
"""Of each draw with random effects, which needs their modes and nodes."""
_FEW_PASSES = 8
"""Over the data, that margins may always take at each draw."""


class Task(NamedTuple):
    group: int
    model: str
    prior: str
    jobs: float


class Workload(LaidOut):
    settings: PosteriorSettings

    @cached_property
    def tasks(self) -> list[Task]:
        groups = len(self.sample.group_names)
        jobs = max(len(self.sample) // groups, _LEAST_ROWS) / JOB_ROWS
        costs = {name: _INTEGRAL_COST if each.description.variances else 1 for name, each in self.blueprints.items()}
        wanted = product(range(groups), self.models, self.settings.coefficient_priors)
        return [Task(group, model, prior, jobs * costs[model]) for group, model, prior in wanted]

    @cached_property
    def wholes(self) -> dict[str, Regression]:
        """Each model over all groups' rows."""
        return {
            name: for_sampling(model_of(self.sample, self.families[name], model)) for name, model in self.models.items()
        }

    def model(self, task: Task) -> Regression:
        """A new one for each task: a mixed model remembers its last modes, which would tie one task to another."""
        sample = self.sample if self.sample.groups is None else self.sample.take(self.group_rows[task.group])
        return model_of(sample, self.families[task.model], self.models[task.model])

    @cached_property
    def group_rows(self) -> list[Integers]:
        return self.sample.group_rows()

    def rng(self, task: Task) -> np.random.Generator:
        return np.random.default_rng(seed_of(self.context, self.sample.group_names[task.group], task.model, task.prior))

    def affordable(self, rows: int) -> Affordable:
        return Affordable(self.policy.drawn_comparisons, max(self.policy.averaged_rows_per_draw, _FEW_PASSES * rows))

    @cached_property
    def events(self) -> Events:
        named = [[*spellings(each.description.names), *self.settings.derived] for each in self.blueprints.values()]
        return sorted_events(self.settings.events, named, self.sample.response)

    @property
    def new_events(self) -> list[str]:
        return self.events.of_observation

    def subjects(self) -> list[str]:
        return [*super().subjects(), *self.settings.events]
