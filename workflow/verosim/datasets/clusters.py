"""The columns whose labels sort rows into clusters: those after a bar, and those that a model may have left out."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.factors import as_factor
from verosim.datasets.frames import column_in
from verosim.errors import InputError
from verosim.language.labels import folded

MOST_SPARE_COLUMNS = 100
"""Of a wider table, only the first are read in case they hold clusters."""
LEAST_CLUSTERS = 3
"""Two labels are a comparison, and say nothing of a spread among clusters."""
_CLUSTER_NAME = re.compile(
    r"(?:^|[^a-z])id|id$|site|plot|block|subject|patient|person|animal|individual|nest|litter|brood|herd|batch|group"
    r"|cluster|school|class|cage|tank|transect|station|^rep$|replica|year|sitio|parcela|bloque|sujeto|paciente|individuo|nido|camada"
    r"|lote|grupo|escuela|jaula|estacion|transecta|a[ñn]o$"
)
_EVEN_SIZES = 2.5
"""Numbered clusters are of like size, whereas a count's values pile up: the largest is within this of the mean."""
_MOSTLY_CONSECUTIVE = 0.8
_LEAST_UNNAMED = 6
"""Fewer numbers are more often doses or ratings."""


def spare_columns(available: Iterable[object], used: Iterable[object]) -> list[object]:
    taken = set(used)
    return [name for name in available if name not in taken][:MOST_SPARE_COLUMNS]


def likely_clusters(
    frame: pd.DataFrame, names: Iterable[object], rows: Integers | slice = slice(None)
) -> dict[str, pd.Categorical]:
    """Those of these columns whose labels or codes repeat among these rows. A missing label stays missing."""
    found = {}
    for name in names:
        with suppress(InputError):
            column = column_in(frame, name)
            if isinstance(column, pd.Categorical) or (isinstance(column, np.ndarray) and _are_codes(column, str(name))):
                labels = as_factor(column[rows])
                if LEAST_CLUSTERS <= len(labels.categories) <= 2 / 3 * labels.notna().sum():
                    found[str(name)] = labels
    return found


def cluster_codes(labels: pd.Series) -> Integers:
    """The rows without a label are one more cluster. As many clusters, they would count as independent evidence."""
    codes = labels.array.codes.astype(np.intp)
    codes[codes < 0] = len(labels.cat.categories)
    return np.asarray(codes)


def is_named_like_clusters(name: str) -> bool:
    return bool(_CLUSTER_NAME.search(folded(name)))


def _are_codes(values: Floats, name: str) -> bool:
    """Whole numbers that are named like a site or a subject, or that count units of like size from 0 or 1."""
    if (values > np.floor(values)).any() or not len(known := values[np.isfinite(values)]):
        return False
    if is_named_like_clusters(name):
        return True
    if known.min() not in (0, 1) or not _LEAST_UNNAMED <= np.ptp(known) + 1 <= len(known):
        return False
    sizes = np.bincount(known.astype(np.intp))[int(known.min()) :]
    return bool((sizes > 0).mean() >= _MOSTLY_CONSECUTIVE and sizes.max() <= _EVEN_SIZES * sizes.mean())
