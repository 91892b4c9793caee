"""Models in order of merit."""

import numpy as np
import pandas as pd

# The usual reading of AIC differences: under 2 is a tie, and past 6 a model has a twentieth of the best one's support.
TIE, CLEAR = 2.0, 6.0


@np.errstate(all="ignore")
def ranked(models: pd.DataFrame, score: pd.Series, among: list[str]) -> pd.DataFrame:
    """Adds `delta`, `weight` and `rank`, by a score on the scale of a deviance. Rivals agree in the columns `among`."""
    rivals = models.groupby(among, sort=False).ngroup().to_numpy()
    delta = score - score.groupby(rivals).transform("min")
    odds = np.exp(-delta / 2)
    weight = odds / np.bincount(rivals, odds.fillna(0))[rivals]
    return models.assign(delta=delta, weight=weight, rank=delta.round(6).groupby(rivals).rank(method="first"))


@np.errstate(all="ignore")
def by_information(models: pd.DataFrame, has_trials: bool) -> pd.DataFrame:
    """Adds the criteria to a table of group, measure, n, k and loglik. Each group and measure is ranked apart."""
    n, k, deviance = models["n"].to_numpy(), models["k"].to_numpy(), -2 * models["loglik"].to_numpy()
    aic = deviance + 2 * k
    aicc = np.where(n > k + 1, aic + 2 * k * (k + 1) / (n - k - 1), np.nan)
    is_small = np.isin(groups := models["group"].to_numpy(), groups[(n <= k + 1) & ~np.isnan(aic)]) | has_trials
    criteria = {
        "aic": aic,
        "aicc": aicc,
        "bic": deviance + k * np.log(n),
        "criterion": np.where(is_small, "aic", "aicc"),
    }
    return ranked(
        models.assign(**criteria), pd.Series(np.where(is_small, aic, aicc), models.index), ["group", "measure"]
    )
