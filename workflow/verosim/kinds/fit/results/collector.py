"""Gathers the rows of a fit's tables, which arrive in many small pieces."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from verosim.families.support import turns_to_wrap
from verosim.tables.schema import Schema

INTERVAL = ("estimate", "lower", "upper")


class Collector:
    """Rows arrive as columns that broadcast, with groups as their numbers. A frame a piece would be far slower."""

    def __init__(self) -> None:
        self.pieces: dict[type[Schema], list[dict[str, Any]]] = defaultdict(list)

    def add(self, table: type[Schema], columns: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        given = {**(columns or {}), **more}
        arrays = [np.asarray(each, object) if _is_text(each) else each for each in given.values()]
        self.pieces[table].append(
            {name: each.ravel() for name, each in zip(given, np.broadcast_arrays(*arrays), strict=True)}
        )

    def extend(self, others: Iterable["Collector"]) -> None:
        for other in others:
            for table, pieces in other.pieces.items():
                self.pieces[table] += pieces

    def of_models(self, names: Collection[str], apart_from: Collection[type[Schema]]) -> "Collector":
        kept = Collector()
        for table, pieces in self.pieces.items():
            if table not in apart_from:
                kept.pieces[table] = [
                    each for each in pieces if any(name in names for name in each.get("model", [])[:1])
                ]
        return kept

    def frame(self, table: type[Schema]) -> pd.DataFrame:
        """In the order of the groups."""
        if not (pieces := [each for each in self.pieces[table] if len(each["group"])]):
            return table.of().frame
        order = np.argsort(np.concatenate([each["group"] for each in pieces]), kind="stable")
        names = dict.fromkeys(name for each in pieces for name in each)
        return pd.DataFrame({name: np.concatenate([each[name] for each in pieces])[order] for name in names})


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and bool(value) and isinstance(value[0], str))


def interval_columns(found: Any) -> dict[str, Any]:
    return dict(zip(INTERVAL, found, strict=True))


def within_half_a_turn(angles: dict[str, Any]) -> dict[str, Any]:
    """Estimates from -π to π, with their limits moved alike."""
    turns = turns_to_wrap(angles["estimate"])
    return angles | {name: angles[name] + turns for name in INTERVAL}
