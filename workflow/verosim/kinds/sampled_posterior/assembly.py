"""Joins what all the tasks did into the analysis's tables."""

import pandas as pd

from verosim.answers.ranking import ranked
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.advice import advice
from verosim.kinds.modelled.answering import GROUPED, filled, with_findings
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.publishing import by_topic, of_topic, settings_text
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.misfits import as_misfits
from verosim.kinds.sampled_posterior.results import Done
from verosim.kinds.sampled_posterior.workload import Workload
from verosim.language.labels import label_of
from verosim.tables.result import Result
from verosim.tables.schema import declared_in


def assemble(workload: Workload, done: list[Done]) -> Result:
    collected = Collector(each.tables for each in done)
    frames = {table: collected.frame(table) for table in (*declared_in(schema), *GROUPED)}
    answers, evidence = frames[shared.Answers], frames[schema.Evidence]
    evidence = ranked(evidence, -2 * evidence["log_evidence"], ["group", "prior", "measure"])
    leading = _leading_priors(workload, evidence)
    standings = leading.merge(evidence).merge(frames[schema.Models])
    headlines = with_findings(workload.finder(leading.merge(answers), standings))
    checks = as_misfits(leading.merge(frames[schema.Checks]))
    frames |= by_topic(answers, [schema.Margins, schema.Pairs, schema.Derived, schema.Predictions])
    if not workload.asked.questions:
        frames[schema.Predictions] = _plain_means(answers)
    frames |= {
        schema.Evidence: evidence.assign(probability=evidence["weight"]),
        schema.Effects: _effects(answers),
        schema.Leading: leading,
        shared.Standings: standings,
        shared.Headlines: headlines,
        shared.Advice: advice(workload, checks, headlines) if workload.for_pages else pd.DataFrame(),
    }
    return Result.of(*filled(frames, workload.sample.group_names), *workload.described())


def _leading_priors(workload: Workload, evidence: pd.DataFrame) -> pd.DataFrame:
    """For each group, the first prior that gave a posterior."""
    order = list(workload.settings.coefficient_priors)
    firsts = evidence.sort_values("prior", key=lambda names: names.map(order.index), kind="stable")
    return firsts.drop_duplicates("group")[["group", "prior"]].sort_index()


def _effects(answers: pd.DataFrame) -> pd.DataFrame:
    """Even a slope has the two values at which `at_level` and `at_against` are the means."""
    rows = of_topic(answers, "effect")
    values = {
        key: answers.loc[rows.index, own].map(label_of) for key, own in (("level", "level"), ("against", "baseline"))
    }
    return rows.assign(**values, within=rows["at"].map(settings_text), at_against=rows["at_baseline"])


def _plain_means(answers: pd.DataFrame) -> pd.DataFrame:
    """A model without covariates gives its mean unasked."""
    rows = of_topic(answers, "mean")
    rows = rows[(rows["quantity"] == "mean") & (rows["at"].map(len) == 0)]
    return rows.drop_duplicates(["group", "model", "prior"]).assign(point="")
