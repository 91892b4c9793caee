"""The table of a data set, from wherever it is kept."""

import pkgutil
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pandas as pd
import pyarrow as pa

from verosim.datasets.columns import MISSING, cells_of
from verosim.datasets.table import Table, check_size, table_in
from verosim.errors import InputError, Problem, suggestion
from verosim.language.labels import label_of, tidy
from verosim.study.dataset import Dataset

MAX_FILE_BYTES = 2_000_000_000

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
}
_UNREADABLE = (
    ".zip",
    ".gz",
    ".bz2",
    ".xz",
    ".7z",
    ".rds",
    ".rdata",
    ".rda",
    ".sav",
    ".dta",
    ".numbers",
    ".pdf",
    ".json",
)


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
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path.name} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. Keep only the columns that you need."
        )
    if dataset.format is None and path.suffix.lower() in _UNREADABLE:
        raise InputError(f"{path.suffix} files are not read. Unpack or export {path.name} as CSV, xlsx or Parquet.")
    kind = dataset.format or _FORMATS.get(path.suffix.lower()) or _format_of_contents(path)
    if dataset.sheet is not None and kind != "workbook":
        raise InputError(Problem("sheet", f"{path.name} is not a workbook. Remove sheet, or set format: workbook."))
    if kind == "parquet":
        return _from_frame(_parquet(path))
    if kind == "workbook":
        from verosim.datasets.workbook import read_workbook

        return table_in(read_workbook(path, dataset), dataset)
    from verosim.datasets.delimited import read_delimited

    return table_in(read_delimited(path, dataset), dataset)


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
