"""A fit analysis as tasks: buckets of groups, and shares of their refits."""

from dataclasses import dataclass
from functools import cached_property

from verosim.answers.questions import Affordable
from verosim.inference.checks import affordable_refits
from verosim.inference.grouping import Bucket, buckets
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.kinds.splitting import MAX_PARTS
from verosim.study.fit import FitSettings

DRAWN_GROUPS = 24
"""So many groups get the tables that figures need."""
JOB_WORK = 100_000_000
"""Rows × refits × models that make a job worth its start."""
_PASSES_FOR_INTERVALS = 50
_LEAST_ROWS = 20


@dataclass(frozen=True)
class Task:
    bucket: Bucket
    share: int
    shares: int
    """The task makes every `shares`-th block of refits from `share` on. Share 0 also makes the tables."""
    jobs: float


class Workload(LaidOut):
    settings: FitSettings

    @cached_property
    def refits(self) -> int:
        if self.settings.bootstrap:
            return self.settings.bootstrap
        if not self.settings.checks:
            return 0
        sizes = [len(each.description.names) - len(each.description.variances) for each in self.blueprints.values()]
        return affordable_refits(self.sample, list(self.families.values()), sizes, self._integrals, self.policy)

    @property
    def _integrals(self) -> list[float]:
        return [each.relative_work for each in self.blueprints.values()]

    def affordable(self, coefficients: int) -> Affordable:
        return Affordable(self.policy.comparisons, self.policy.averaged_work / max(coefficients, 1))

    @cached_property
    def tasks(self) -> list[Task]:
        alone = DRAWN_GROUPS if self.for_pages else 0
        tasks, weights = [], self.sample.weights
        for bucket in buckets(self.sample, list(self.models.values()), alone):
            counts = (len(rows) if weights is None else weights[rows].sum() for rows in bucket.rows)
            refitting = sum(max(each, _LEAST_ROWS) for each in counts) * self.refits * sum(self._integrals)
            shares = int(min(max(refitting // JOB_WORK, 1), MAX_PARTS, self.refits // 500 + 1 + bucket.size // 1000))
            fitting = bucket.size * _PASSES_FOR_INTERVALS * sum(self._integrals)
            tasks += [Task(bucket, share, shares, (fitting + refitting / shares) / JOB_WORK) for share in range(shares)]
        return tasks
