"""Every budget that trades exactness for time. docs/limits.md gives them as one table, and `effort: full` lifts them.

Past a budget an answer comes from a quicker method, which its row names, or is left out, which its page says. No budget
may change a conclusion, so what lies on a boundary, or is a close call, is profiled whatever it costs.
"""

import math
from dataclasses import dataclass, fields
from typing import Literal

Effort = Literal["usual", "full"]


@dataclass(frozen=True)
class Policy:
    profiled_work: float = 1e7
    """Intervals × rows × coefficients of one table, in one group, that are profiled: under a second."""
    profiled_band_points: float = 0
    """Of a figure's band. The eye cannot tell the delta method's from a profile's."""
    close_calls: float = 10
    """Past `profiled_work`, so many comparisons of a table that are near the cut-off are profiled all the same."""
    refitted_work: float = 2e8
    """Terms × rows × coefficients of the term tests that are likelihood ratios. With more rows, Wald's agree."""
    check_work: float = 4e6
    """Rows × refits that calibrate the checks, over all the models and groups of an analysis: a few seconds."""
    averaged_work: float = 3e8
    """Levels × rows × coefficients of one factor's margins: some seconds."""
    averaged_rows_per_draw: float = 1e5
    """Of one covariate's margins in a posterior, unless that is at most a few passes over the data."""
    comparisons: float = 5_000
    """Rows of one table of means, effects or pairs, in one group: the pairs of 100 levels."""
    drawn_comparisons: float = 100
    """The same in a posterior, which works out each at every draw."""

    @staticmethod
    def of(effort: Effort | None) -> "Policy":
        return Policy(*(math.inf for _ in fields(Policy))) if effort == "full" else Policy()
