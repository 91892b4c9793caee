"""The page of `kind: simulation`."""

from operator import itemgetter
from typing import Any

from verosim.kinds.simulation import schema
from verosim.kinds.teaching.pieces import first_and_rest, tabulate
from verosim.site.page import Page, Piece, Widget
from verosim.study.simulation import SimulationSettings
from verosim.wording.report import Report

# What the animation has room for. A larger simulation shows its figure.
MOST_ANIMATED = {"trials": 30, "repeats": 30, "machines": 8}


def page(report: Report[SimulationSettings]) -> Page:
    words, settings, matches = report.words, report.settings, report.table(schema.Matches)
    best = matches.loc[matches.groupby("group", sort=False).loglik.idxmax()]

    def say(row: Any) -> str:
        fields = {name: row[name] for name in ("successes", "trials", "exact", "matches", "repeats")}
        if row["loglik"] == float("-inf"):
            return words("simulation.finding.none", **fields)
        return words(
            f"simulation.finding.{'best' if len(settings.p) > 1 else 'only'}", p=words.number(row["p"], 6), **fields
        )

    columns = {"p": itemgetter("p")}
    columns |= {words(f"simulation.column.{name}"): itemgetter(name) for name in ("repeats", "matches", "exact")}
    pieces: dict[str, Piece] = {"matches": tabulate(report, words("simulation.matches"), matches, columns)}
    first = matches.iloc[0]
    sizes = {"trials": first.trials, "repeats": settings.repeats, "machines": len(settings.p)}
    if not settings.by and all(sizes[name] <= most for name, most in MOST_ANIMATED.items()):
        machines = {
            p: " ".join(map(str, rounds.successes))
            for p, rounds in report.table(schema.Rounds).groupby("p", sort=False)
        }
        values = {"machines": machines, "trials": first.trials, "successes": first.successes}
        pieces["machines"] = Widget("widgets/machines.qmd.j2", values)
    return Page(
        *first_and_rest(report, best, say),
        methods=words("simulation.methods", repeats=settings.repeats),
        pieces=pieces,
        variables={"best": best.p.iloc[0], "machines": len(settings.p)},
        figure="machines",
    )
