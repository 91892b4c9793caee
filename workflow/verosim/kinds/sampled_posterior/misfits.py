"""A posterior's predictive checks, in the form that cautions and advice take."""

import numpy as np
import pandas as pd

_OF_SHAPE = ("mean", "sd", "maximum")


def as_misfits(checks: pd.DataFrame) -> pd.DataFrame:
    """As a fit's checks: of dispersion and zeros as ratios to what is expected, or else of the distribution's shape."""
    with np.errstate(all="ignore"):
        ratios = checks["statistic"] / checks["replicated"]
    is_replicated = checks["replicated"].notna()
    return checks.assign(
        check=checks["check"].where(~checks["check"].isin(_OF_SHAPE), "ks"),
        statistic=ratios.where(is_replicated, checks["statistic"]),
        response="",
    )
