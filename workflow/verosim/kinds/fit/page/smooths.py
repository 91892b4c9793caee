"""What only a fit says of its smooths: their tests, and their boundaries."""

from collections.abc import Iterator

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page import latent
from verosim.kinds.modelled.page.tabulation import Column, heading, table
from verosim.site.page import Table


def details(fit: FitReport) -> list[str]:
    """Nothing of a straight line, which the finding and a note have said."""
    lines = fit.leading(schema.Smooths).query("edf <= 1 and shape != 'curved'")
    return [*latent.details(fit, set(zip(lines["parameter"], lines["term"], strict=True))), *_tests(fit)]


def _tests(fit: FitReport) -> Iterator[str]:
    """Where a smooth's test finds what no single comparison along it makes clear, both are said."""
    if fit.settings.by:
        return
    findings = fit.table(shared.Headlines)
    clear = set(findings.loc[findings["excludes_null"], "covariate"])
    for row in fit.leading(schema.Smooths).itertuples():
        term = next(each.term for each in fit.descriptions[row.model].smooths if row.term.startswith(each.term.name))
        if row.p_value < 1 - fit.level and not clear & set(term.columns):
            yield fit.words("latent.together", term=row.term, p=fit.words.p_equals(row.p_value))


def notes(fit: FitReport) -> list[str]:
    """A smooth on its boundary, or held back by its basis."""
    rows = fit.leading(schema.Smooths).query("shape != 'curved'")
    return [
        fit.words(f"latent.shape.{shape}", terms=fit.quoted(own["term"].unique()))
        + (" " + fit.words("latent.shape.groups", groups=fit.quoted(own["group"].unique())) if fit.settings.by else "")
        for shape, own in rows.groupby("shape", sort=False)
    ]


def smooth_table(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.leading(schema.Smooths)
    name = Column(heading(fit, "term"), lambda row: f"{fit.parameter_of(row.model, row.parameter)}: {row.term}")
    numbers = [
        Column(words("latent.table.edf"), lambda row: words.fixed(row.edf, 1)),
        Column("p", lambda row: words.p_value(row.p_value)),
    ]
    return table(fit, "latent.table.caption", rows, [name], numbers, [words("latent.table.note")])
