"""`kind: posterior` with `models`: a sampled posterior for each group, model and prior."""

from collections.abc import Iterator

from verosim.errors import InputError, Problem, Problems, suggestion
from verosim.inference.posterior.assignment import given_marginals, places_named
from verosim.kinds.sampled_posterior.assembly import assemble
from verosim.kinds.sampled_posterior.results import Done, Tabulator
from verosim.kinds.sampled_posterior.workload import Task, Workload
from verosim.kinds.splitting import Splitter
from verosim.models.description import Description
from verosim.models.regression import Regression
from verosim.policy import MAX_SAMPLED_PLACES, MAX_SAMPLED_ROWS
from verosim.tables.result import Result

MAX_POSTERIORS = 2000
MAX_SAMPLED_COEFFICIENTS = 200
_NAMED = 12


class PosteriorPlan(Workload):
    def do(self, task: Task) -> Done:
        return Tabulator(self, task).run()

    def finish(self, done: list[Done]) -> Result:
        return assemble(self, done)

    def check(self) -> None:
        if len(self.tasks) > MAX_POSTERIORS:
            text = f"groups × models × priors is {len(self.tasks):,}, and the limit is {MAX_POSTERIORS:,}."
            raise InputError(f"{text} For many groups, use a random effect in place of by.")
        self.check_models()
        problems = Problems()
        for name, blueprint in self.blueprints.items():
            with problems.under(f"models.{name}"):
                _check_size(len(blueprint.description.names))
                self._check_latent(blueprint.description)
        problems.raise_any()
        models = list(self.wholes.values())
        for name, prior in self.settings.coefficient_priors.items():
            problems += _unknown_keys(f"priors.{name}", list(prior), models)
            for model in models:
                with problems.under(f"priors.{name}"):
                    given_marginals(model, prior)
        with problems.under():
            self.check_questions(problems)
        problems.raise_any()

    def _check_latent(self, description: Description) -> None:
        """Each of some 20,000 draws needs the effects' mode."""
        for part in (*description.smooths, *description.processes):
            for rows in self.group_rows:
                what, count, most = "rows", len(rows), MAX_SAMPLED_ROWS
                if part.term.kind == "field" and count <= most:
                    places = self.sample.covariates[list(part.term.columns)].iloc[rows].drop_duplicates()
                    what, count, most = "different places", len(places), MAX_SAMPLED_PLACES
                if count > most:
                    text = f"{part.term.name} has {count:,} {what}, and the limit for a posterior is {most:,}."
                    raise InputError(f"{text} Use kind: fit.")


SPLITTER = Splitter(PosteriorPlan)
validate, run = SPLITTER.validate, SPLITTER.run


def _check_size(size: int) -> None:
    if not size:
        raise InputError("every parameter is fixed, so there is nothing to have a posterior. Leave one free.")
    if size > MAX_SAMPLED_COEFFICIENTS:
        text = f"it has {size:,} coefficients, and the limit for a posterior is {MAX_SAMPLED_COEFFICIENTS}."
        raise InputError(f"{text} Make a factor of many levels a random effect.")


def _unknown_keys(place: str, keys: list[str], models: list[Regression]) -> Iterator[Problem]:
    known = list(dict.fromkeys(str(name) for model in models for name in model.coefficients.names))
    listed = ", ".join(f'"{each}"' for each in known[:_NAMED]) + ", …" * (len(known) > _NAMED)
    for key in keys:
        if not any(places_named(key, model.coefficients.names)[1] for model in models):
            hint = suggestion(key, known) or f" They are {listed}."
            yield Problem(f"{place}.{key}", f"no model has this coefficient.{hint}")
