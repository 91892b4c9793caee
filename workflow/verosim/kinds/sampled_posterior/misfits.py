"""A posterior's predictive checks, in the form that cautions and advice take."""

import numpy as np
import pandas as pd

_AS_RATIOS = ("dispersion", "zeros")


def as_misfits(checks: pd.DataFrame) -> pd.DataFrame:
    """As a fit's checks: of dispersion and zeros as ratios to what is expected, or else of the distribution's shape."""
    is_ratio = checks["check"].isin(_AS_RATIOS)
    with np.errstate(all="ignore"):
        ratios = checks["statistic"] / checks["replicated"]
    is_replicated = checks["replicated"].notna()
    return checks.assign(
        check=checks["check"].where(is_ratio | ~is_replicated, "ks"),
        statistic=ratios.where(is_replicated, checks["statistic"]),
        response="",
    )
