"""The columns whose labels sort rows into clusters: those after a bar, and those that a model may have left out."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.columns import Column
from verosim.datasets.factors import as_factor
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.language.labels import folded
from verosim.numerics.ranks import dense_ranks

MOST_SPARE_COLUMNS = 100
"""Of a wider table, only the first are read in case they hold clusters."""
LEAST_CLUSTERS = 3
"""Two labels are a comparison, and say nothing of a spread among clusters."""
MOST_CLUSTERS_A_ROW = 2 / 3
"""With more, a label names little but its own row."""
_CLUSTER_NAME = re.compile(
    r"(?:^|[^a-z])id|id$|site|plot|block|subject|patient|person|animal|individual|nest|litter|brood|herd|batch|group"
    r"|cluster|school|class|cage|tank|transect|station|^rep$|replica|year|sitio|parcela|bloque|sujeto|paciente|individuo|nido|camada"
    r"|lote|grupo|escuela|jaula|estacion|transecta|a[ñn]o$"
)
_EVEN_SIZES = 2.5
"""Numbered clusters are of like size, whereas a count's values pile up: the largest is within this of the mean."""
_FULL_ENDS = 0.7
"""A measurement is rare at its extremes, whereas the outer quarters of the codes have this share of the mean size."""
_FULL_TABLE = 0.75
"""Clusters that each repeat one value may lie in cells of their own too, but they fill less of the table."""


def spare_columns(available: Iterable[object], used: Iterable[object]) -> list[object]:
    taken = set(used)
    return [name for name in available if name not in taken][:MOST_SPARE_COLUMNS]


def likely_clusters(
    read: Callable[[object], Column], names: Iterable[object], rows: Integers | slice = slice(None)
) -> dict[str, pd.Categorical]:
    """Those of these columns whose labels or codes repeat among these rows. A missing label stays missing."""
    found = {}
    for name in names:
        with suppress(InputError):
            column = read(name)
            if isinstance(column, pd.Categorical) or (isinstance(column, np.ndarray) and _are_codes(column, str(name))):
                labels = as_factor(column[rows])
                if LEAST_CLUSTERS <= len(labels.categories) <= MOST_CLUSTERS_A_ROW * labels.notna().sum():
                    found[str(name)] = labels
    return found


def cluster_codes(labels: pd.Series) -> Integers:
    """The rows without a label are one more cluster. As many clusters, they would count as independent evidence."""
    codes = labels.array.codes.astype(np.intp)
    codes[codes < 0] = len(labels.cat.categories)
    return np.asarray(codes)


def is_named_like_clusters(name: str) -> bool:
    return bool(_CLUSTER_NAME.search(folded(name)))


def are_classes_of(labels: pd.Categorical, sample: Sample) -> bool:
    """Whether the labels only name ranges of the response, as small, medium and large do, or recode its values."""
    values = np.where(np.isfinite(sample.lower), sample.lower, sample.upper)
    # One more row gathers the values without a label.
    ranges = np.full((len(labels.categories) + 1, 2), [np.inf, -np.inf])
    np.fmin.at(ranges[:, 0], labels.codes, values)
    np.fmax.at(ranges[:, 1], labels.codes, values)
    ranges = ranges[np.argsort(ranges[:-1, 0])]
    if (ranges[1:, 0] <= ranges[:-1, 1]).any():
        is_constant = (ranges[:, 0] == ranges[:, 1]).all()
        return bool(is_constant) and any(_are_cells(labels, values, each) for _, each in sample.covariates.items())
    # Very distinct clusters do not overlap either, but they leave wide gaps between them.
    return bool((ranges[:, 1] - ranges[:, 0] + (values == np.floor(values)).all()).sum() >= np.ptp(ranges) / 2)


def _are_cells(labels: pd.Categorical, values: Floats, covariate: pd.Series) -> bool:
    """Whether each label is one cell of the table of the response by a covariate, as "treated and dead" is."""
    cells = pd.DataFrame({"value": values, "level": covariate.array, "label": labels.codes}).drop_duplicates()
    rows, columns, count = cells.nunique()
    is_one_each = len(cells) == count and not cells.duplicated(["value", "level"]).any()
    return bool(is_one_each and min(rows, columns) > 1 and count >= _FULL_TABLE * rows * columns)


def _are_codes(values: Floats, name: str) -> bool:
    """Whole numbers that are named like a site or a subject, or that sort the rows into units of like size."""
    if (values > np.floor(values)).any() or not len(known := values[np.isfinite(values)]):
        return False
    if is_named_like_clusters(name):
        return True
    sizes = np.bincount(dense_ranks(known)[0])
    outer = -(-len(sizes) // 4)
    ends = np.sqrt(sizes[:outer].mean() * sizes[-outer:].mean())
    return bool(
        sizes.max() <= _EVEN_SIZES * sizes.mean() and ends >= _FULL_ENDS * sizes.mean() and np.median(sizes) > 1
    )
