"""Models in order of merit."""

import numpy as np
import pandas as pd

# The usual reading of AIC differences: under 2 is a tie, and past 6 a model has a twentieth of the best one's support.
TIE, CLEAR = 2.0, 6.0


@np.errstate(all="ignore")
def ranked(models: pd.DataFrame, score: pd.Series, among: list[str]) -> pd.DataFrame:
    """Adds `delta`, `weight` and `rank`, by a score on the scale of a deviance. Rivals agree in the columns `among`."""
    rivals = [models[name] for name in among]
    delta = score - score.groupby(rivals).transform("min")
    odds = np.exp(-delta / 2)
    weight = odds / odds.groupby(rivals).transform("sum")
    return models.assign(delta=delta, weight=weight, rank=delta.round(6).groupby(rivals).rank(method="first"))


@np.errstate(all="ignore")
def by_information(models: pd.DataFrame, has_trials: bool) -> pd.DataFrame:
    """Adds the criteria to a table of group, measure, n, k and loglik. Each group and measure is ranked apart."""
    n, k, deviance = models["n"], models["k"], -2 * models["loglik"]
    aic = deviance + 2 * k
    aicc = (aic + 2 * k * (k + 1) / (n - k - 1)).where(n > k + 1)
    is_small = ((n <= k + 1) & aic.notna()).groupby(models["group"]).transform("any") | has_trials
    criteria = {
        "aic": aic,
        "aicc": aicc,
        "bic": deviance + k * np.log(n),
        "criterion": np.where(is_small, "aic", "aicc"),
    }
    return ranked(models.assign(**criteria), aic.where(is_small, aicc), ["group", "measure"])
