"""`kind: fit`: models fitted by maximum likelihood, ranked and checked."""

from collections.abc import Iterator

from verosim.errors import Problem, Problems, suggestion
from verosim.inference import bootstrap
from verosim.kinds.fit.results.assembly import assemble
from verosim.kinds.fit.results.task import Done, Worker
from verosim.kinds.fit.results.workload import Task, Workload
from verosim.kinds.splitting import Splitter
from verosim.language.events import Event
from verosim.study.fit import AVERAGED
from verosim.tables.result import Result

MAX_KEPT_REFITS = 20_000_000


class FitPlan(Workload):
    def do(self, task: Task) -> Done:
        return Worker(self, task).run()

    def finish(self, done: list[Done]) -> Result:
        return assemble(self, done)

    def check(self) -> None:
        settings, sample, problems = self.settings, self.sample, Problems()
        for number, event in enumerate(settings.events):
            with problems.under(f"events.{number}"):
                Event(event)
        with problems.under():
            rows = len(sample) if sample.weights is None else sample.weights.sum()
            bootstrap.check_size(rows, settings.bootstrap, len(self.models))
        with problems.under():
            self.check_models()
            if not problems:
                self.check_questions(problems)
                problems.extend(self._own_problems())
        problems.raise_any()

    def _own_problems(self) -> Iterator[Problem]:
        settings = self.settings
        if settings.bootstrap * len(self.models) * len(self.sample.group_names) > MAX_KEPT_REFITS:
            yield Problem("bootstrap", f"refits × models × groups may be at most {MAX_KEPT_REFITS:,}. Ask for fewer.")
        for key in ("surface", "finding_from"):
            if (name := getattr(settings, key)) is not None and name not in self.models:
                yield Problem(key, f'there is no model "{name}".{suggestion(name, self.models)}')
        if settings.average and AVERAGED in self.models:
            yield Problem(f"models.{AVERAGED}", "average gives its predictions this name. Rename the model.")
        if settings.average and not self.asked.questions:
            yield Problem("average", "there are no predictions to average. Give predict, quantiles or events.")


SPLITTER = Splitter(FitPlan)
validate, run = SPLITTER.validate, SPLITTER.run
