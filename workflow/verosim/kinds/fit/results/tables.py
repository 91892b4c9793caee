"""The columns of every table, and a collector of their rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

INTERVAL = ("estimate", "lower", "upper")
_PUBLISHED = {
    "models": "model family status n k loglik aic aicc bic delta weight message measure criterion rank reason details "
    "intervals refits refits_failed refits_boundary resampling",
    "estimates": "model parameter term estimate se lower upper profile_lower profile_upper boot_lower boot_upper "
    "baseline",
    "effects": "model parameter covariate level baseline within measure estimate lower upper",
    "means": "model cell quantity estimate lower upper",
    "checks": "model check statistic p_value verdict p_adjusted refits",
    "tests": "model against statistic df p_value boundary",
    "predictions": "model point quantity estimate lower upper",
}
_PLOTTED = {
    "observations": "value side weight trials cell",
    "cells": "cell",
    "curves": "model covariate quantity cell x estimate lower upper",
    "bins": "model left right observed expected scale",
    "density": "model x density",
    "cdf": "model method x probability",
    "qq": "model theoretical residual",
    "lags": "model previous current",
    "profiles": "model parameter term value deviance",
    "surface": "model x_parameter y_parameter x y deviance",
}
PUBLISHED, PLOTTED = (
    {name: ["group", *text.split()] for name, text in each.items()} for each in (_PUBLISHED, _PLOTTED)
)


class Collector:
    """Rows arrive as columns that broadcast, with groups as their numbers. A frame a piece would be far slower."""

    def __init__(self) -> None:
        self.pieces: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add(self, table: str, columns: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        given = {**(columns or {}), **more}
        arrays = [np.asarray(each, object) if _is_text(each) else each for each in given.values()]
        self.pieces[table].append(
            {name: each.ravel() for name, each in zip(given, np.broadcast_arrays(*arrays), strict=True)}
        )

    def extend(self, others: Iterable["Collector"]) -> None:
        for other in others:
            for table, pieces in other.pieces.items():
                self.pieces[table] += pieces

    def frame(self, table: str) -> pd.DataFrame:
        """In the order of the groups."""
        if not (pieces := [each for each in self.pieces[table] if len(each["group"])]):
            return pd.DataFrame(columns=(PUBLISHED | PLOTTED)[table])
        order = np.argsort(np.concatenate([each["group"] for each in pieces]), kind="stable")
        return pd.DataFrame({name: np.concatenate([each[name] for each in pieces])[order] for name in pieces[0]})


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and bool(value) and isinstance(value[0], str))


def interval_columns(found: Any) -> dict[str, Any]:
    return dict(zip(INTERVAL, found, strict=True))
