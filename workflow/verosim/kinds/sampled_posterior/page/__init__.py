"""The page of `kind: posterior` with `models`."""

from importlib.metadata import version

from verosim.kinds.modelled.page import cautions, finding, latent
from verosim.kinds.modelled.page.methods import cited, of_shortcuts
from verosim.kinds.modelled.phrases import sentences
from verosim.kinds.modelled.report.pictures import figure_of
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.page import priors
from verosim.kinds.sampled_posterior.page.methods import methods
from verosim.kinds.sampled_posterior.page.probabilities import events, probability_of_direction, why
from verosim.kinds.sampled_posterior.page.tables import tables
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.kinds.teaching.pieces import event_variables
from verosim.site.page import Page
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report


def page(plain: Report[PosteriorSettings]) -> Page:
    report = Sampled.of(plain)
    if not report.groups:
        return Page(report.say("finding.none"), warnings=list(cautions.failures(report)))
    return Page(
        finding.headline(report),
        [
            *probability_of_direction(report),
            *finding.further(report),
            *latent.details(report),
            *events(report),
            *priors.sensitivity(report),
        ],
        basis=finding.basis(report, why(report)),
        figure=_figure(report),
        warnings=[*cautions.warnings(report), *priors.warnings(report)],
        notes=[*cautions.notes(report), *priors.notes(report)],
        methods=(paragraph := methods(report)),
        references=cited(paragraph),
        software=sentences(report.say("methods.software", verosim=version("verosim")), of_shortcuts(report)),
        pieces=tables(report),
        variables=event_variables(report.words, report.settings.events),
    )


def _figure(report: Sampled) -> str:
    shared, update = figure_of(report), "update-1" if len(report.leading(schema.Densities)) else ""
    return (
        (shared or update) if report.covariates_of(report.speaker) else (latent.figure_of(report) or update or shared)
    )
