"""Does one task: samples a posterior, and makes its rows of every table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.errors import InputError
from verosim.families.support import turns_to_wrap, wrapped
from verosim.inference.derived import spellings
from verosim.inference.estimation import estimate
from verosim.inference.posterior.assignment import places_named, prior_of
from verosim.inference.posterior.priors import JointPrior
from verosim.inference.posterior.replication import replicate, replicates_for
from verosim.inference.posterior.sampling import LEAST_ESS, Posterior, Unverified, sample_posterior
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.densities import densities
from verosim.kinds.sampled_posterior.events import condition_of
from verosim.kinds.sampled_posterior.questions import Asked
from verosim.kinds.sampled_posterior.workload import Task, Workload
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import Regression, regression
from verosim.models.spans import measures
from verosim.tables.schema import Schema

Part = dict[type[Schema], list[pd.DataFrame]]


class Tabulator:
    def __init__(self, workload: Workload, task: Task) -> None:
        self.workload, self.task, self.level, self.rng = workload, task, workload.context.level, workload.rng(task)
        self.place = {"group": workload.sample.group_names[task.group], "model": task.model, "prior": task.prior}
        self.is_drawn = workload.for_pages and not task.group
        self.tables: Part = {}
        self.kept_draws = pd.DataFrame(columns=list(self.place))
        """Of equal weight, for a caller in Python."""

    def _add(self, table: type[Schema], data: Any) -> None:
        if len(frame := pd.DataFrame(data)):
            self.tables.setdefault(table, []).append(frame.assign(**self.place))

    def _remark(self, remark: str, details: object = None) -> None:
        self._add(schema.Remarks, [{"remark": remark, "details": details}])

    @np.errstate(all="ignore")
    def run(self) -> Part:
        workload = self.workload
        try:
            model = workload.model(self.task)
        except InputError:
            # The whole sample has been validated, so only a group that is too small for its formula ends here.
            self._add_model(Diagnosis("too_few"))
            return self.tables
        try:
            if model.faults:
                raise Unverified(model.faults[0])
            given = workload.settings.coefficient_priors[self.task.prior]
            _check_baselines(model, workload.whole(self.task.model), list(given))
            sizes, starts = _from_fit(model, self.level)
            prior = prior_of(model, given, sizes)
            asked = Asked(model, workload.settings, workload.questions)
            posterior = sample_posterior(model, prior, self.rng, self.level, asked, starts)
        except Unverified as error:
            self._add_model(error.diagnosis)
            return self.tables
        diagnostics = {
            "ess": np.nanmin(posterior.summary.ess),
            "pareto_k": posterior.pareto_k,
            "r_hat": posterior.r_hat,
        }
        self._add_model(
            Diagnosis(),
            integration=regression(posterior.model).integration,
            method=posterior.method,
            draws=len(posterior.theta),
            **diagnostics,
        )
        measure = str(measures(model.distinct, model.family)[0])
        self._add(
            schema.Evidence,
            [{"log_evidence": posterior.log_evidence, "mcse": posterior.evidence_mcse, "measure": measure}],
        )
        self._add_coefficients(model, prior, posterior)
        self._add_probabilities(self._add_answers(asked, posterior), posterior)
        self._add_checks(model, posterior)
        return self.tables

    def _add_model(self, diagnosis: Diagnosis, **found: object) -> None:
        sample, rows = self.workload.sample, self.workload.group_rows[self.task.group]
        facts = {
            "family": self.workload.whole(self.task.model).family.name,
            "n": len(rows) if sample.weights is None else int(sample.weights[rows].sum()),
        }
        outcome = {key: getattr(diagnosis, key) for key in ("status", "reason", "message")}
        self._add(schema.Models, [facts | outcome | {"integration": "", "method": "", "draws": 0} | found])
        if diagnosis.reason:
            self._remark("failed", diagnosis)

    def _add_coefficients(self, model: Regression, prior: JointPrior, posterior: Posterior) -> None:
        names, size = pd.DataFrame(model.coefficients.names), len(model.coefficients)
        self._add(
            schema.Coefficients, names.assign(**{key: each[:size] for key, each in posterior.summary._asdict().items()})
        )
        stated = pd.DataFrame([_stated(prior, place) for place in range(size)])
        lower, upper = np.quantile(posterior.prior_draws, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        self._add(schema.Priors, names.join(stated).assign(lower=lower, upper=upper))
        if len(aliased := np.flatnonzero(model.coefficients.aliased[0])):
            self._remark("aliased", [model.coefficients.names[place] for place in aliased])
        if not self.workload.for_pages:
            kept = posterior.values[posterior.draws.resampled(self.rng.spawn(1)[0], LEAST_ESS), :size]
            self.kept_draws = pd.DataFrame(
                self.place | dict(zip(map(str, model.coefficients.names), kept.T, strict=True))
            )
            return
        self.tables[schema.Terms] = [names.join(_described(model)).assign(model=self.task.model)]
        if self.is_drawn:
            self._add(schema.Densities, densities(model, prior, posterior))

    def _add_answers(self, asked: Asked, posterior: Posterior) -> dict[str, Floats]:
        """Gives the values that an event may name."""
        size, summary = len(asked.model.coefficients), posterior.summary
        named = {name: posterior.values[:, place] for name, place in spellings(asked.model.coefficients.names).items()}
        rows = defaultdict(list)
        for answer, column in asked.columns():
            at = size + column
            turns = float(turns_to_wrap(summary.median[at])) if asked.is_angle(answer) else 0.0
            row: dict[str, Any] = answer.labels | {"estimate": summary.median[at] + turns, "ess": summary.ess[at]}
            row |= {"lower": summary.lower[at] + turns, "upper": summary.upper[at] + turns}
            if answer.against is None:
                row["mean"] = summary.mean[at] + turns
            else:
                one, other = size + answer.source, size + answer.against
                gaps = posterior.values[:, one] - posterior.values[:, other] + turns
                if np.allclose(gaps, 0, atol=1e-12 * abs(summary.median[one])):
                    continue  # The covariate moves only a spread.
                row["probability"] = posterior.draws.chance(np.heaviside(gaps, 0.5))[0]
                if answer.table is schema.Effects:
                    ends = summary.median[[one, other]]
                    ends = wrapped(ends) if asked.is_angle(answer) else ends
                    row |= {"at_level": ends[0], "at_against": ends[1]}
            if answer.table is schema.Derived:
                named[answer.labels["quantity"]] = posterior.values[:, at]
            rows[answer.table].append(row)
        for table, own in rows.items():
            self._add(table, own)
        if asked.left_out:
            self._remark("left_out", asked.left_out)
        return named

    def _add_probabilities(self, named: dict[str, Floats], posterior: Posterior) -> None:
        for text in self.workload.events.conditions:
            if set((condition := condition_of(text)).names) <= named.keys():
                probability, mcse = posterior.draws.chance(np.asarray(condition.holds(named), float))
                self._add(schema.Probabilities, [{"event": text, "probability": probability, "mcse": mcse}])

    def _add_checks(self, model: Regression, posterior: Posterior) -> None:
        if not self.workload.settings.checks:
            return
        if not (count := replicates_for(model)):
            self._remark("unchecked")
            return
        found = replicate(model, posterior.theta[posterior.draws.resampled(self.rng, count)], self.rng, self.level)
        self._add(schema.Checks, found.checks)
        if self.is_drawn:
            band = dict(zip(("replicated", "lower", "upper"), found.band, strict=True))
            self._add(schema.Replicates, {"share": found.shares, "observed": found.observed} | band)


def _check_baselines(model: Regression, whole: Regression, keys: list[str]) -> None:
    """In a group that lacks a factor's first level, a term of the same name is another comparison."""
    usual, own = (dict(zip(each.coefficients.names, each.baselines, strict=True)) for each in (whole, model))
    for key in keys:
        for place in places_named(key, model.coefficients.names)[1]:
            name = model.coefficients.names[place]
            if "[T." in key and own[name] != usual.get(name):
                raise Unverified(Diagnosis("other_baseline", {"terms": [name]}))


def _from_fit(model: Regression, level: float) -> tuple[Floats | None, list[Floats]]:
    """For an expression, whose starts may be rough: the size of each coefficient, and a start near the mode."""
    if not model.geometry.is_nonlinear or not len((fits := estimate(model, level)).usable):
        return None, []
    sizes = np.abs(fits.estimates[0]) + np.nan_to_num(fits.standard_errors[0], posinf=0)
    return np.where(np.isfinite(sizes), sizes, 0.0), [fits.maxima.theta]


def _stated(prior: JointPrior, place: int) -> dict[str, str]:
    if marginal := prior.marginals.get(place):
        source = "standardised" if place in prior.standardised else "default" if marginal.is_default else "given"
        return {"source": source, "distribution": str(marginal.distribution)}
    return {"source": "joint", "distribution": str(prior.joint_of(place).stated)}


def _described(model: Regression) -> pd.DataFrame:
    links = {rule.predictor: rule.link.name for rule in model.structure.rules if rule.formula}
    rows = [
        {
            "parts": [tuple(each) for each in predictor.parts[place]] if predictor.parts else None,
            "link": links.get(number, ""),
        }
        for number, predictor in enumerate(model.structure.predictors)
        for place in range(len(predictor.terms))
    ]
    return pd.DataFrame(rows + [{"parts": None, "link": ""}] * (len(model.coefficients) - len(rows)))
