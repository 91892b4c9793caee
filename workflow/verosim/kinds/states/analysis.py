"""`kind: states`: mixtures and hidden Markov models, fitted, ranked and checked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.inference import bootstrap
from verosim.kinds.interface import Context
from verosim.kinds.splitting import MAX_PARTS, Splitter, seed_of
from verosim.kinds.states.assembly import assemble
from verosim.kinds.states.fitting import Candidates, Fitted
from verosim.kinds.states.refits import Block, Refitter, refit_work, usual_refits
from verosim.models.states import search
from verosim.study.states import StatesSettings
from verosim.tables.result import Result

MAX_REFIT_WORK = 10**11
JOB_WORK = 20_000_000
"""In the units of `refit_work`: what makes a job worth its start."""
_REFITS_PER_START = 4
"""A search from a guess takes so many times the steps of one from the fit."""


@dataclass
class Progress:
    """What has been done for one model, by the number of each round of starts and of each block of refits."""

    rounds: dict[int, search.Round] = field(default_factory=dict)
    blocks: dict[int, Block] = field(default_factory=dict)


class Task(NamedTuple):
    """Every `shares`-th round of a model's starts from `share` on, or else every such block of its refits."""

    model: str
    is_refits: bool
    share: int
    shares: int
    jobs: float = 1.0


class StatesPlan:
    """Only work that is worth a job is a task. `finish` does whatever the tasks have left."""

    def __init__(self, settings: StatesSettings, sample: Sample | None, context: Context) -> None:
        self.settings, self.candidates = settings, Candidates.of(settings, sample, context)
        self._progress = {name: Progress() for name in settings.fitted_models}

    def check(self) -> None:
        settings, models = self.settings, self.candidates.models
        self.candidates.refuse_sorted_rows()
        known = [*models, *(name for each in models.values() for name in each.composition.switching.covariates)]
        if settings.focus is not None and settings.focus not in known:
            text = f'there is no model or covariate of switching "{settings.focus}".{suggestion(settings.focus, known)}'
            raise InputError(Problem("focus", text))
        if settings.bootstrap and not all(each.can_simulate for each in models.values()):
            text = "needs fresh draws, and a response has no exact value or a family without draws. Remove it."
            raise InputError(Problem("bootstrap", text))
        if (most := int(MAX_REFIT_WORK / sum(map(refit_work, models.values())))) < settings.bootstrap:
            raise InputError(Problem("bootstrap", f"with these rows and models, the limit is {most:,} refits."))

    @cached_property
    def tasks(self) -> list[Task]:
        return [task for name in self.candidates.models for task in self._tasks_of(name)]

    def _tasks_of(self, name: str) -> Iterator[Task]:
        """Refits need the fit, so a model shares out either its starts or its refits: whichever is more work."""
        model = self.candidates.models[name]
        # The refits that checks get by default are too few to be worth a job.
        rounds, refits, work = self.candidates.rounds(name), self.settings.bootstrap, refit_work(model)
        slots = len(model.timeline)
        searched = search.searched_slots(model.composition.states, slots, self.settings.policy) / slots
        starting = sum(map(len, rounds)) * _REFITS_PER_START * work * searched
        is_refits = refits * work > starting
        pieces = -(-refits // bootstrap.block_size(model.counts[0])) if is_refits else len(rounds)
        shares = int(min(max(refits * work, starting) // JOB_WORK, pieces, MAX_PARTS))
        return (Task(name, is_refits, share, shares) for share in range(shares))

    def do(self, task: Task) -> Progress:
        candidates, name, chosen = self.candidates, task.model, slice(task.share, None, task.shares)
        if not task.is_refits:
            rounds = list(enumerate(candidates.rounds(name)))[chosen]
            model, policy = candidates.models[name], self.settings.policy
            return Progress({number: search.search_round(model, starts, policy) for number, starts in rounds})
        fitted = candidates.fit(name, self._progress[name].rounds)
        blocks = (
            {}
            if fitted.has_failed
            else self._refitter(name, fitted).blocks(self.settings.bootstrap, chosen, for_limits=True)
        )
        return Progress(self._progress[name].rounds, blocks)

    def _refitter(self, name: str, fitted: Fitted) -> Refitter:
        return Refitter.of(fitted, seed_of(self.candidates.context, name), self.settings.checks)

    def _refits(self, fitted: Fitted) -> int:
        if self.settings.bootstrap:
            return self.settings.bootstrap
        return usual_refits(fitted, self.settings.policy, len(self.candidates.models)) if self.settings.checks else 0

    def finish(self, done: list[Progress]) -> Result:
        for task, progress in zip(self.tasks, done, strict=False):
            self._progress[task.model].rounds |= progress.rounds
            self._progress[task.model].blocks |= progress.blocks
        for name, each in self._progress.items():
            self.candidates.as_written(name, each.rounds)
        fitted = {name: self.candidates.fit(name) for name in self._progress}
        refitters = {name: self._refitter(name, each) for name, each in fitted.items() if not each.has_failed}
        blocks = {}
        for name, refitter in refitters.items():
            made = self._progress[name].blocks or refitter.blocks(
                self._refits(fitted[name]), for_limits=bool(self.settings.bootstrap)
            )
            blocks[name] = [made[number] for number in sorted(made)]
        return assemble(self.candidates, fitted, refitters, blocks)


SPLITTER = Splitter(StatesPlan)
validate, run = SPLITTER.validate, SPLITTER.run
