"""The tables of one analysis."""

from dataclasses import dataclass, field

import pandas as pd

from verosim.tables.schema import Filled, Published, Schema


@dataclass(frozen=True)
class Result:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The Published tables, by name."""
    plotting: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The Working tables, by name."""
    private: frozenset[str] = frozenset()
    """The names of the Published tables that would reveal the data."""

    @staticmethod
    def of(*filled: Filled) -> "Result":
        return Result().including(*filled)

    def including(self, *filled: Filled) -> "Result":
        tables, plotting, private = dict(self.tables), dict(self.plotting), set(self.private)
        for schema, frame in filled:
            (tables if issubclass(schema, Published) else plotting)[schema.NAME] = frame
            if issubclass(schema, Published) and schema.REVEALS_DATA:
                private.add(schema.NAME)
        return Result(tables, plotting, frozenset(private))

    def table(self, schema: type[Schema]) -> pd.DataFrame:
        """A Working table that the analysis had no use for has its columns and no rows."""
        if issubclass(schema, Published):
            return self.tables[schema.NAME]
        return self.plotting[schema.NAME] if schema.NAME in self.plotting else schema.of().frame
