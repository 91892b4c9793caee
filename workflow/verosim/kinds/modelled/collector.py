"""Gathers the rows of an analysis's tables, which arrive in many small pieces."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from verosim.tables.schema import Schema


class Collector:
    """Rows arrive as columns that broadcast, with groups as their numbers. A frame a piece would be far slower."""

    def __init__(self, others: Iterable["Collector"] = ()) -> None:
        self.pieces: dict[type[Schema], list[dict[str, Any]]] = defaultdict(list)
        for other in others:
            for table, pieces in other.pieces.items():
                self.pieces[table] += pieces

    def add(self, table: type[Schema], columns: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        given = {**(columns or {}), **more}
        arrays = [np.asarray(each, object) if _is_text(each) else each for each in given.values()]
        self.pieces[table].append(
            {name: each.ravel() for name, each in zip(given, np.broadcast_arrays(*arrays), strict=True)}
        )

    def frame(self, table: type[Schema]) -> pd.DataFrame:
        """In the order of the groups. Text stays as objects, in one block, so that rows are quick to choose."""
        if not (pieces := [each for each in self.pieces[table] if len(each["group"])]):
            return table.of().frame
        order = np.argsort(np.concatenate([each["group"] for each in pieces]), kind="stable")
        columns = {name: np.concatenate([each[name] for each in pieces])[order] for name in pieces[0]}
        return pd.DataFrame(
            {name: pd.Series(each, dtype=object) if each.dtype.kind in "OU" else each for name, each in columns.items()}
        )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and bool(value) and isinstance(value[0], str))
