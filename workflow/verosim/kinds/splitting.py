"""An analysis as tasks, and their sharing among jobs. Tasks depend on the data and settings alone, and each has its
own random stream, so any sharing gives the same tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Protocol

from verosim.datasets.sample import Sample
from verosim.kinds.interface import Context, required
from verosim.numerics.threads import one_thread
from verosim.progress import tracked
from verosim.tables.result import Result

MAX_PARTS = 64


class Task(Protocol):
    @property
    def jobs(self) -> float:
        """Its work, in units of what makes a job worth its start: some tens of seconds."""


class Plan(Protocol):
    @property
    def tasks(self) -> Sequence[Task]: ...

    def check(self) -> None:
        """Raises an InputError for whatever can be known to be wrong without running."""

    def do(self, task: Any) -> Any:
        """Anything that can be pickled."""

    def finish(self, done: list[Any]) -> Result:
        """From what each task gave, in their order."""


@one_thread()
def carry_out(plan: Plan) -> Result:
    return plan.finish([plan.do(task) for task in tracked(plan.tasks, "tasks")])


@dataclass(frozen=True)
class Splitter:
    """The `Analyser` of a kind that has a plan. It can also run as several jobs, which give what one would."""

    plan_of: Callable[[Any, Sample, Context], Plan]

    def validate(self, settings: Any, sample: Sample | None, context: Context) -> None:
        self.plan_of(settings, required(sample), context).check()

    def run(self, settings: Any, sample: Sample | None, context: Context) -> Result:
        return carry_out(self.plan_of(settings, required(sample), context))

    def count_parts(self, settings: Any, sample: Sample, context: Context) -> int:
        tasks = self.plan_of(settings, sample, context).tasks
        return int(max(min(sum(task.jobs for task in tasks), len(tasks), MAX_PARTS), 1))

    def run_part(self, settings: Any, sample: Sample, context: Context, part: int, parts: int) -> dict[int, Any]:
        plan = self.plan_of(settings, sample, context)
        share = _shares(plan.tasks, parts)[part]
        return {number: plan.do(plan.tasks[number]) for number in tracked(share, "tasks")}

    def merge(self, settings: Any, sample: Sample, context: Context, parts: list[dict[int, Any]]) -> Result:
        done = {number: each for part in parts for number, each in part.items()}
        return self.plan_of(settings, sample, context).finish([done[number] for number in sorted(done)])


def _shares(tasks: Sequence[Task], parts: int) -> list[list[int]]:
    """The largest task first, each to the part that has least so far."""
    loads, shares = [0.0] * parts, [list[int]() for _ in range(parts)]
    for number in sorted(range(len(tasks)), key=lambda each: -tasks[each].jobs):
        lightest = loads.index(min(loads))
        loads[lightest] += tasks[number].jobs
        shares[lightest].append(number)
    return shares


def seed_of(context: Context, *names: str) -> int:
    """From the names of a group, a model or a prior, so that adding one changes no other's draws."""
    return int.from_bytes(sha256(repr((context.seed, *names)).encode()).digest()[:8])
