"""How much of the data was seen whole. A wrong `censored` shows at once in these counts."""

from typing import Any

from verosim.wording.words import Words


def censoring_clause(words: Words, clause: str, counts: Any) -> str:
    """The clause, and after it the counts, which are named as in `Sample.censoring_counts`."""
    censored = int(counts["censored"])
    # Only where every censored row is still waiting are the others events.
    seen = "events" if counts["right_censored"] == censored else "exact"
    return words(
        "fit.finding.censoring.clause",
        finding=clause,
        seen=words(f"fit.finding.censoring.{seen}", count=int(counts["n"]) - censored),
        censored=words("fit.finding.censoring.censored", count=censored),
    )
