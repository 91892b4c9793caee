"""A table is declared once, as a class: its name in snake case is the table's, and its annotations are the columns.

    class Means(Published):
        model: str
        estimate: float
        lower: float | None     # may be left out, and is then empty
        from_: float            # the column `from`
        limits: Limits          # the columns of another class

The rules read these declarations, so nothing here imports pandas until a frame is made.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from types import ModuleType, NoneType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    import pandas as pd

NUMBERS = (float, int, bool)


class Several:
    """The type of a run of columns that only the analysis can name, such as one for each parameter of a family."""


class Columns:
    """A run of columns that several tables have. As a base class it comes first, and as a type where it is named."""


class Column(NamedTuple):
    type: type
    is_optional: bool


class Filled(NamedTuple):
    schema: type[Schema]
    frame: pd.DataFrame


class Schema:
    NAME: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.NAME = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def of(cls, data: Any = None, several: Sequence[str] = ()) -> Filled:
        """The table, from whatever makes a DataFrame, with the declared columns in their order even if it is empty.

        A column that is undeclared, missing, or text in place of numbers is a fault of the program, and raises.
        """
        import pandas as pd

        frame = pd.DataFrame() if data is None else pd.DataFrame(data)
        if unknown := [name for name in frame if name not in cls._columns(tuple(several))]:
            raise KeyError(f"the table {cls.NAME} has no column {unknown[0]!r}")
        return cls._filled(frame, tuple(several))

    @classmethod
    def selected(cls, frame: pd.DataFrame) -> Filled:
        """As `of`, from a frame that has further columns. Those that start with `x:` are its `Several`."""
        return cls._filled(frame, tuple(name for name in frame.columns.tolist() if name.startswith("x:")))

    @classmethod
    def _filled(cls, frame: pd.DataFrame, several: tuple[str, ...]) -> Filled:
        import pandas as pd

        if frame.empty:
            return Filled(cls, cls._empty(several).copy(deep=False))
        columns, types = cls._columns(several), dict(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True))
        for name, column in columns.items():
            if name not in types and not column.is_optional:
                raise KeyError(f"the table {cls.NAME} was not given its column {name!r}")
            is_checked = name in types and column.type in (*NUMBERS, str)
            if is_checked and pd.api.types.is_numeric_dtype(types[name]) != (column.type in NUMBERS):
                raise TypeError(f"{cls.NAME}.{name} holds {types[name]}, not {column.type.__name__}")
        frame = frame.reindex(columns=list(columns)).reset_index(drop=True)
        return Filled(cls, frame.infer_objects() if issubclass(cls, Published) else frame)

    @classmethod
    @cache
    def columns(cls) -> list[str]:
        return list(cls._columns(()))

    @classmethod
    @cache
    def _empty(cls, several: tuple[str, ...]) -> pd.DataFrame:
        import pandas as pd

        columns = cls._columns(several)
        kept = (*NUMBERS, str) if issubclass(cls, Published) else NUMBERS
        types = {name: each.type if each.type in kept else object for name, each in columns.items()}
        return pd.DataFrame({name: pd.Series(dtype=each) for name, each in types.items()})

    @classmethod
    @cache
    def _columns(cls, several: tuple[str, ...]) -> dict[str, Column]:
        return _columns_of(cls, several)


def _columns_of(declared: type, several: tuple[str, ...]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name, hint in get_type_hints(declared).items():
        if hint is Several:
            columns |= dict.fromkeys(several, Column(object, is_optional=True))
        elif isinstance(hint, type) and issubclass(hint, Columns):
            columns |= _columns_of(hint, several)
        elif get_origin(hint) is not ClassVar:
            is_optional = NoneType in get_args(hint)
            columns[name.removesuffix("_")] = Column(get_args(hint)[0] if is_optional else hint, is_optional)
    return columns


class Published(Schema):
    """Written as a CSV file, offered on the site, and open to `var` citations."""

    REVEALS_DATA: ClassVar[bool] = False
    """True for a table with a line for each row of the data. The site offers it only if the data set is public."""


class Working(Schema):
    """Only for figures and pages to draw from. It may hold raw data, so it is never published."""


class RowCounts(Working):
    """What became of the data set's rows. The runner adds it to every analysis that has data."""

    read: int
    unselected: int
    incomplete: int
    used: int
    groups: int


def declared_in(module: ModuleType) -> list[type[Schema]]:
    """In the order of the file."""
    return [
        each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Schema) and each.__module__ == module.__name__
    ]
