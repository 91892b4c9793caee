"""Every budget that trades exactness for time. docs/limits.md gives them as one table, and `effort: full` lifts them.

Past a budget an answer comes from a quicker method, or is left out. Its row's `method` or a note says so; what shows in
neither is in the table `Shortcuts`, and so in the page's provenance. No budget may change a conclusion, so what lies on
a boundary, or is a close call, is profiled whatever it costs.
"""

import math
from dataclasses import dataclass, fields
from typing import Literal

Effort = Literal["usual", "full"]
Intervals = Literal["robust", "model"]
MAX_SAMPLED_ROWS, MAX_SAMPLED_PLACES = 2000, 200
"""Of a posterior with a smooth, a series or a field. They are limits, which no effort lifts."""


@dataclass(frozen=True)
class Policy:
    profiled_asked_work: float = 2e6
    """Intervals × rows of what was asked for, or heads a page, that are profiled. Past it the delta method agrees."""
    profiled_table_work: float = 1e7
    """Intervals × rows × coefficients of one of the other tables, in one group, that are profiled: under a second."""
    profiled_asides: float = 0
    """Intervals that no sentence quotes: a figure's band, or those of a state model that the page is not about."""
    close_calls: float = 10
    """Past those budgets, so many comparisons of a table that are near the cut-off are profiled all the same."""
    refitted_work: float = 2e8
    """Terms × rows × coefficients of the term tests that are likelihood ratios. With more rows, Wald's agree."""
    check_work: float = 4e6
    """Rows × refits that calibrate the checks, over all the models and groups of an analysis: a few seconds."""
    refits_on_ridges: float = 39
    """For the checks of a state model that the data barely determine, whose refits creep."""
    drawn_likelihood_work: float = 3e6
    """Points × rows of the figures of a likelihood. Past it they are left out, and never drawn as parabolas."""
    advised_rows: float = 1e5
    """Up to so many, a change that might cure a failed check is fitted, to see whether to advise it."""
    advised_rows_with_effects: float = 5_000
    """The same for a change that adds random effects, a smooth or a series."""
    advised_places: float = 300
    """The same for one that adds a field."""
    robust_units: float = 5_000
    """Rows, or a fifth as many clusters, that stand for all in the small-sample terms of a robust variance."""
    correlated_places: float = 128
    """Times or places of a robust variance's fitted correlation, whose work grows with their cube. More are pooled."""
    drawn_rows: float = 200_000
    """Rows that stand for all in the curves of a distribution, and a fortieth as many in Turnbull's estimate."""
    replicated_rows: float = 1e6
    """Up to so many, a posterior is checked against data sets drawn from it."""
    listed_rows: float = 2e5
    """Rows × models of rows.csv, which takes longer to write than the models take to fit."""
    averaged_work: float = 3e8
    """Levels × rows × coefficients of one factor's margins: some seconds."""
    averaged_rows_per_draw: float = 1e5
    """Of one covariate's margins in a posterior, unless that is at most a few passes over the data."""
    comparisons: float = 5_000
    """Rows of one table of means, effects or pairs, in one group: the pairs of 100 levels."""
    drawn_comparisons: float = 100
    """The same in a posterior, which works out each at every draw."""
    branched_rows: float = 20_000
    """Up to so many, each limit of an expression is tried from scattered starts. With more, no other branch is near."""
    reopened_rows: float = 2_000
    """Up to so many, a profile on a boundary is searched afresh for a second peak. With more, it stays on it."""
    rough_narrowing: float = 50
    """Parts of a standard error to which a limit is narrowed where searches stall, or a state collapses."""
    excerpt_ratio: float = 3
    """A state model's starts are tried on an excerpt, if the data are so many times longer than that."""
    widens: bool = True
    """No budget, but the other choice of how far answers go: false for `intervals: model`."""
    verifies: bool = True
    """False for simulated data and for advice: a maximum on a boundary is judged by its curvature, not profiled."""
    seeks_peaks: bool = True
    """False for a change that may be advised: profiles could only find it a higher peak, and so a greater gain."""

    @staticmethod
    def of(effort: Effort | None, intervals: Intervals | None = None) -> "Policy":
        budgets = [each.name for each in fields(Policy) if each.type is float] if effort == "full" else []
        return Policy(**dict.fromkeys(budgets, math.inf), widens=intervals != "model", verifies=True, seeks_peaks=True)
