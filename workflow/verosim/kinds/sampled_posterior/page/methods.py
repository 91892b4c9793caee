"""The methods paragraph, which lists every prior."""

from collections.abc import Iterator

import pandas as pd

from verosim.kinds.modelled.page import latent
from verosim.kinds.modelled.page.methods import definition, of_data
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.language.priors import parse_prior


def distribution(report: Sampled, text: str, is_given: bool) -> str:
    """A user's numbers keep all their digits."""
    name, arguments = parse_prior(text)
    numbers = (report.words.number(each, 12 if is_given else 3) for each in arguments)
    return f"{report.say(f'distribution.{name}')}({report.say('separator').join(numbers)})"


def methods(report: Sampled) -> str:
    priors, models = report.rows(schema.Priors, group=report.groups[0]), report.leading(schema.Models, status="ok")
    sentences = [*of_data(report), *_models(report), *latent.methods(report), *_priors(report, priors)]
    if (priors.source != "given").any():
        sentences.append(report.say("methods.defaults" + "_by_group" * bool(report.settings.by)))
    if (priors.source == "joint").any():
        sentences.append(report.say("methods.joint"))
    sentences += [report.say(f"methods.{method}") for method in models.method.unique()]
    sentences += [report.say(f"methods.integration.{each}") for each in models.integration.unique() if each]
    sentences.append(report.say("methods.summary", ess=int(models.ess.min())))
    if len(report.covariates_of(report.speaker)) > 1 or models.integration.ne("").any():
        sentences.append(report.say("methods.margins"))
    return " ".join(sentences)


def _models(report: Sampled) -> Iterator[str]:
    for model in report.families:
        yield report.say("methods.model", model=report.label(model), family=definition(report, model))
    if len(report.families) > 1 and report.chosen["model"].nunique() == 1:
        yield report.say("methods.compared", model=report.model(report.speaker))


def _priors(report: Sampled, priors: pd.DataFrame) -> Iterator[str]:
    for (prior, model), rows in priors.groupby(["prior", "model"], sort=False):
        stated = []
        for row in rows.itertuples():
            name = report.term(row.model, row.parameter, row.term)
            fields = {"distribution": distribution(report, row.distribution, row.source == "given")}
            is_whole = (rows.source[rows.parameter == row.parameter] != "given").all()
            key = "joint_rest" if row.source == "joint" and not is_whole else row.source
            key = "cut" if row.source == "joint" and not row.term else key
            stated.append(report.say(f"stated.{key}", name=name, parameter=report.parameter(row.parameter), **fields))
        key = "methods.priors" + "_in_model" * (len(report.settings.models) > 1)
        yield report.say(
            key, prior=report.prior(prior), model=report.label(model), stated="; ".join(dict.fromkeys(stated))
        )
