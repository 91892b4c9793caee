"""Delimited text to rows of cells."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import clevercsv

from verosim.datasets.layout import Sheet
from verosim.errors import InputError, Problem
from verosim.study.dataset import Dataset

# Left free, the detector takes short Spanish text for a Central European encoding.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|", " "]
_SAMPLE = 16_000


def read_delimited(path: Path, dataset: Dataset) -> Sheet:
    encodings = [dataset.encoding] if dataset.encoding else _ENCODINGS
    # A table is not prose: judged by its looks, valid UTF-8 with a ≥ loses to Windows-1252. With no sample
    # to judge, the first encoding that decodes the whole file wins.
    match = charset_normalizer.from_bytes(
        path.read_bytes(), steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{path.name} is not text in {', '.join(encodings)}. Save it as CSV UTF-8, or set encoding. "
            "If it is a workbook or Parquet, set format."
        )
    content = match.output().replace(b"\0", b"")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    sample = "".join(text.readlines(_SAMPLE))[: 2 * _SAMPLE]
    text.seek(0)
    dialect = clevercsv.Sniffer().sniff(sample, [dataset.delimiter] if dataset.delimiter else _DELIMITERS)
    if dialect is None:
        raise InputError(
            Problem("delimiter", f'what separates the cells of {path.name} is unclear. Set it, as in ";".')
        )
    delimiter = dataset.delimiter or dialect.delimiter or "\t"
    reader = csv.reader(
        text,
        delimiter=delimiter,
        quotechar=dialect.quotechar or '"',
        escapechar="\\" if dialect.escapechar == "\\" else None,
        skipinitialspace=True,
    )

    def rows() -> Iterator[list[str]]:
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(
                f"{path.name} cannot be read at line {reader.line_num} ({error}). Look above it for an unclosed quote."
            ) from None

    return Sheet(
        rows(),
        max(content.count(b"\n"), content.count(b"\r")),
        delimiter,
        starts_quoted=sample.rstrip().rpartition("\n")[2].startswith('"'),
    )
