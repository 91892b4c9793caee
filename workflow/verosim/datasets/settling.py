"""The keys of a data set that name its columns. With steps, each applies as soon as its columns are there."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from verosim.datasets.frames import OWN_FRAME, with_column, with_factors
from verosim.datasets.places import find_name
from verosim.datasets.rows import Rows
from verosim.datasets.track import with_track
from verosim.errors import Problem, Problems
from verosim.language.dates import Dates, as_dates
from verosim.language.labelling import pasted
from verosim.language.labels import folded
from verosim.study.dataset import Dataset


def names_after(
    columns: Collection[str], dataset: Dataset, factors_may_follow: bool
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each column's name after `rename`, and `factors` under exactly those names."""
    problems = Problems()

    def matched(key: str, wanted: Iterable[str], known: Collection[str]) -> dict[str, str]:
        found = {}
        for name in wanted:
            with problems.under(key):
                found[str(find_name(name, known, OWN_FRAME))] = name
        return found

    renamed = {old: dataset.rename[given] for old, given in matched("rename", dataset.rename, columns).items()}
    names = {name: renamed.get(name, name) for name in columns}
    problems += [
        Problem("rename", f'two columns would be named "{name}". Choose another name.')
        for name, count in Counter(names.values()).items()
        if count > 1
    ]
    wanted = present(dataset.factors, names.values()) if factors_may_follow else dataset.factors
    factors = {
        name: dataset.factors[given]
        for name, given in matched("factors", wanted, list(dict.fromkeys(names.values()))).items()
    }
    problems.raise_any()
    return names, factors


def present(names: Iterable[str], columns: Iterable[object]) -> list[str]:
    known = {folded(str(column)) for column in columns}
    return [name for name in names if folded(name) in known]


class Unsettled:
    """`factors`, `dates` and `track`, until each has been applied. The reader applies `factors` to its columns."""

    def __init__(self, dataset: Dataset, columns_read: Iterable[object]) -> None:
        read = present(dataset.factors, columns_read)
        self._factors = {name: levels for name, levels in dataset.factors.items() if name not in read}
        self._dataset, self._dates, self._track = dataset, dict(dataset.dates), dataset.track

    def applied(self, frame: pd.DataFrame, is_last: bool = False) -> pd.DataFrame:
        """At the last chance, a column that is not there is a fault."""

        def due(names: Iterable[str]) -> list[str]:
            return list(names) if is_last else present(names, frame.columns)

        for name in due(self._dates):
            rows = Rows(frame, {name: f"dates.{name}"}, set(), OWN_FRAME)
            with rows.checking(f"dates.{name}"):
                written = _year_first(rows.dates(name, self._dates.pop(name)))
                frame = with_column(frame, str(find_name(name, frame.columns, OWN_FRAME)), written)
            rows.stop_at_faults()
        frame = with_factors(frame, {name: self._factors.pop(name) for name in due(self._factors)}, self._dataset)
        if self._track and len(due(self._track.columns)) == len(self._track.columns):
            frame, self._track = with_track(frame, self._track), None
        return frame


def _year_first(dates: Dates) -> pd.Categorical:
    minutes = pd.Categorical(dates.ahead // 60)
    if not minutes.categories.any() or not np.nansum(dates.clock % 1):
        return as_dates(dates.clock)
    zones = minutes.rename_categories(
        lambda ahead: f"{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02.0f}:{abs(ahead) % 60:02.0f}"
    )
    return pasted([as_dates(dates.clock), zones], "")
