"""A fit analysis as tasks. They depend on the data and settings alone, so any sharing of them gives the same tables."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial

from verosim import families
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.checks import affordable_refits
from verosim.inference.grouping import Bucket, buckets, factors_of
from verosim.inference.predictions import Questions
from verosim.kinds.fit.results.effects import step_for
from verosim.kinds.fit.results.remedies import Remedies
from verosim.kinds.interface import Context
from verosim.models.build import Blueprint
from verosim.models.independent.structure import Structure
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings

DRAWN_GROUPS = 24
"""So many groups get the tables that figures need."""
_TASK_WORK = 100_000_000
"""Rows × refits × models that make a job worth its start: some tens of seconds."""
_PASSES_FOR_INTERVALS = 50
_LEAST_ROWS = 20
MAX_PARTS = 64


@dataclass(frozen=True)
class Task:
    bucket: Bucket
    share: int
    shares: int
    """The task makes every `shares`-th block of refits from `share` on. Share 0 also makes the tables."""
    work: float


class Workload:
    def __init__(
        self,
        settings: FitSettings,
        sample: Sample,
        context: Context,
        for_pages: bool = True,
        remedies: Remedies | None = None,
    ) -> None:
        self.settings, self.sample, self.context, self.for_pages = settings, sample, context, for_pages
        self.models = settings.models or {name: ModelSettings(family=name) for name in families.suited(sample)}
        self.remedies = remedies or Remedies()
        self.models = self.models | {name: each.settings for name, each in self.remedies.models.items()}
        self.questions = Questions(settings.predict, settings.quantiles, settings.events, settings.restricted_means)

    @cached_property
    def families(self) -> dict[str, Family]:
        return {
            name: families.find(model.family, self.context.folder).for_sample(self.sample)
            for name, model in self.models.items()
        }

    @cached_property
    def factors(self) -> list[str]:
        return factors_of(self.sample, list(self.models.values()))

    @cached_property
    def steps(self) -> dict[str, float]:
        """The increase of each numeric covariate that an effect is for, the same in every group."""
        columns = self.sample.covariates
        return {name: step_for(columns[name].to_numpy()) for name in columns if name not in self.factors}

    @cached_property
    def refits(self) -> int:
        if self.settings.bootstrap or not self.settings.checks:
            return self.settings.bootstrap
        sample = self.sample
        affordable = partial(affordable_refits, sample, list(self.families.values()), len(sample.group_names))
        if not affordable():
            return 0
        return affordable([self._structure(name).size for name in self.models], self._integrals)

    @cached_property
    def _integrals(self) -> list[float]:
        """What random effects multiply each model's work by."""
        return [
            Blueprint(self.sample, self.families[name], model).relative_work if model.cluster_columns() else 1.0
            for name, model in self.models.items()
        ]

    def _structure(self, name: str) -> Structure:
        return Structure.of(self.families[name], self.models[name], self.sample.covariates)

    @cached_property
    def tasks(self) -> list[Task]:
        alone = DRAWN_GROUPS if self.for_pages else 0
        tasks, weights = [], self.sample.weights
        for bucket in buckets(self.sample, list(self.models.values()), alone):
            counts = (len(rows) if weights is None else weights[rows].sum() for rows in bucket.rows)
            refitting = sum(max(each, _LEAST_ROWS) for each in counts) * self.refits * sum(self._integrals)
            shares = int(min(max(refitting // _TASK_WORK, 1), MAX_PARTS, self.refits // 500 + 1 + bucket.size // 1000))
            fitting = bucket.size * _PASSES_FOR_INTERVALS * sum(self._integrals)
            tasks += [Task(bucket, share, shares, fitting + refitting / shares) for share in range(shares)]
        return tasks

    @property
    def parts(self) -> int:
        return int(max(min(sum(task.work for task in self.tasks) // _TASK_WORK, len(self.tasks), MAX_PARTS), 1))

    def tasks_of(self, part: int, parts: int) -> list[tuple[int, Task]]:
        """The largest task first, each to the part that has least so far."""
        loads, chosen = [0.0] * parts, []
        for number, task in sorted(enumerate(self.tasks), key=lambda each: -each[1].work):
            lightest = loads.index(min(loads))
            loads[lightest] += task.work
            if lightest == part:
                chosen.append((number, task))
        return chosen

    def seed(self, group: int, model: str) -> int:
        """From names, so that adding a group or a model changes no other's draws."""
        key = repr((self.context.seed, self.sample.group_names[group], model))
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])
