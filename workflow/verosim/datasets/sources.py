"""The table of a data set, from wherever it is kept."""

import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from verosim.datasets.columns import MISSING, cells_of
from verosim.datasets.foreign import read_r, read_statistical
from verosim.datasets.patterns import files_of, is_pattern
from verosim.datasets.table import Table, check_size, table_in
from verosim.errors import InputError, Problem, suggestion
from verosim.language.labels import label_of, tidy
from verosim.study.dataset import ALL_SHEETS, Dataset

MAX_FILE_BYTES = 2_000_000_000
MAX_FILES = 10_000

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
    **dict.fromkeys((".sav", ".zsav", ".por"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    **dict.fromkeys((".rds", ".rdata", ".rda"), "r"),
    ".dta": "stata",
}
_UNREADABLE = (".zip", ".gz", ".bz2", ".xz", ".7z", ".numbers", ".pdf", ".json")


class Part(NamedTuple):
    """One table of a stack."""

    file: str
    path: Path
    sheet: str | None
    is_one_of_sheets: bool
    name: str
    """What tells it from the others."""

    @property
    def origin(self) -> str:
        return origin_of(self.file, self.sheet)


def origin_of(file: str, sheet: str | None) -> str:
    """As messages name a table."""
    return file if sheet is None else f"{file} [{sheet}]"


def parts_of(dataset: Dataset, path: Path) -> list[Part]:
    files = files_of(path)
    if not files:
        raise InputError(Problem("path", f'there is no file like "{dataset.path}". Check the folder and the name.'))
    check_files(files)
    parts = []
    for name, file in files.items():
        sheets = _sheets(file, dataset) if dataset.sheet == ALL_SHEETS else [dataset.sheet]
        are_several = sheets != [dataset.sheet]
        for sheet in sheets:
            own = name if not are_several else origin_of(name, sheet) if is_pattern(path) else str(sheet)
            parts.append(Part(name, file, sheet, are_several, own))
    return parts


def check_files(files: Mapping[str, Path]) -> None:
    size = sum(file.stat().st_size for file in files.values())
    if len(files) > MAX_FILES or size > MAX_FILE_BYTES:
        owner = f"{next(iter(files))} has" if len(files) == 1 else f"the {len(files):,} files have"
        limits = "the limit is" if len(files) == 1 else f"the limits are {MAX_FILES:,} files and"
        raise InputError(f"{owner} {size:,} bytes, and {limits} {MAX_FILE_BYTES:,}. Keep only what you need.")


def _sheets(path: Path, dataset: Dataset) -> Sequence[str | None]:
    from verosim.datasets.workbook import table_sheets

    if _format_of(path, dataset) != "workbook":
        raise InputError(Problem("sheet", f"{path.name} is not a workbook. Remove sheet, or set format: workbook."))
    return table_sheets(path) or [ALL_SHEETS]


def table_of(dataset: Dataset, path: Path | None) -> Table:
    if dataset.columns is not None:
        return _from_frame(pd.DataFrame(dataset.columns, dtype=object))
    if dataset.statsmodels is not None:
        return _from_frame(_shipped(dataset.statsmodels))
    assert path is not None
    try:
        return _from_file(path, dataset)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror or error}). Check the file and its name.") from None


def _from_file(path: Path, dataset: Dataset) -> Table:
    check_files({path.name: path})
    kind = _format_of(path, dataset)
    if kind == "r":
        return _from_frame(read_r(path, dataset.sheet, dataset.missing))
    if dataset.sheet is not None and kind != "workbook":
        raise InputError(Problem("sheet", f"{path.name} is not a workbook. Remove sheet, or set format: workbook."))
    if kind in ("spss", "stata", "sas"):
        return _from_frame(read_statistical(path, kind, dataset.missing))
    if kind == "parquet":
        return _from_frame(_parquet(path))
    if kind == "workbook":
        from verosim.datasets.workbook import read_workbook

        return table_in(read_workbook(path, dataset), dataset)
    from verosim.datasets.delimited import read_delimited

    return table_in(read_delimited(path, dataset), dataset)


def _format_of(path: Path, dataset: Dataset) -> str:
    if dataset.format is None and path.suffix.lower() in _UNREADABLE:
        raise InputError(f"{path.suffix} files are not read. Unpack or export {path.name} as CSV, xlsx or Parquet.")
    return dataset.format or _FORMATS.get(path.suffix.lower()) or _format_of_contents(path)


def _format_of_contents(path: Path) -> str:
    """For a name that does not tell, as an address's often does not. Each library knows its own first bytes."""
    import pyarrow.parquet as pq

    from verosim.datasets.workbook import is_workbook

    with suppress(pa.ArrowInvalid):
        pq.read_metadata(path)
        return "parquet"
    return "workbook" if is_workbook(path) else "text"


def _from_frame(frame: pd.DataFrame) -> Table:
    table = Table([], [], pd.RangeIndex(1, len(frame) + 1))
    for name, values in frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            levels = dict.fromkeys(map(label_of, values.cat.categories))
            table.levels[len(table.names)] = [level for level in levels if level not in MISSING]
        table.names.append(tidy(str(name)))
        table.cells.append(cells_of(values))
    return table


def _shipped(name: str) -> pd.DataFrame:
    import statsmodels.datasets

    known = [each.name for each in pkgutil.iter_modules(statsmodels.datasets.__path__) if each.ispkg]
    known = [each for each in known if each != "tests"]
    if name not in known:
        advice = suggestion(name, known) or f" It has {', '.join(known)}."
        raise InputError(Problem("statsmodels", f'statsmodels has no data set "{name}".{advice}'))
    frame = import_module(f"statsmodels.datasets.{name}").load_pandas().data
    return frame.reset_index(drop=frame.index.name is None or frame.index.name in frame.columns)


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
                raise InputError(f"{path.name} unpacks past the limit of {MAX_FILE_BYTES:,} bytes. Keep fewer columns.")
            table = file.read(use_threads=False)
    except pa.ArrowException as error:
        raise InputError(f"{path.name} cannot be read as Parquet ({error}). Export it again.") from None
    for place, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type) or pa.types.is_float32(field.type):
            # Through its digits, a stored 0.1 stays 0.1 and does not become 0.10000000149.
            table = table.set_column(place, field.name, table[place].cast(pa.string()).cast(pa.float64()))
    flat = [place for place, field in enumerate(table.schema) if not pa.types.is_nested(field.type)]
    return table.select(flat).to_pandas(ignore_metadata=True)
