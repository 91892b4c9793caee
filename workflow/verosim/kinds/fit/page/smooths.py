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
    for (model, name), tests in fit.leading(schema.Smooths).groupby(["model", "term"], sort=False):
        term = next(each.term for each in fit.descriptions[str(model)].smooths if str(name).startswith(each.term.name))
        # By Bonferroni's rule, where several parameters have the term.
        if (p_value := tests["p_value"].min() * len(tests)) < 1 - fit.level and not clear & set(term.columns):
            yield fit.words("latent.together", term=name, p=fit.words.p_equals(p_value))


def notes(fit: FitReport) -> list[str]:
    """A smooth on its boundary in every parameter that has it, or held back by its basis in any."""
    rows = fit.leading(schema.Smooths)
    is_everywhere = rows.groupby(["group", "model", "term"])["shape"].transform("nunique") == 1
    rows = rows[(rows["shape"] != "curved") & (is_everywhere | ~rows["shape"].isin(["straight", "flat"]))]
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
