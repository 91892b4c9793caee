"""The page of `kind: posterior` with `models`."""

from verosim.kinds.sampled_posterior.page import cautions
from verosim.kinds.sampled_posterior.page.finding import findings, with_censoring
from verosim.kinds.sampled_posterior.page.methods import methods
from verosim.kinds.sampled_posterior.page.tables import tables
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.kinds.teaching.pieces import event_variables
from verosim.site.page import Page
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report


def page(plain: Report[PosteriorSettings]) -> Page:
    report = Sampled.of(plain)
    if not report.subject:
        return Page(report.say("finding.none"), warnings=cautions.failures(report))
    finding, *details = findings(report)
    return Page(
        with_censoring(report, finding),
        details,
        warnings=cautions.warnings(report, report.subject),
        notes=cautions.notes(report, report.subject),
        methods=methods(report, report.subject),
        pieces=tables(report, report.subject),
        variables=event_variables(report.words, report.settings.events),
    )
