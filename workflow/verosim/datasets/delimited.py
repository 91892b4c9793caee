"""Delimited text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import clevercsv
from clevercsv.dialect import SimpleDialect

from verosim.datasets.table import Sheet
from verosim.errors import InputError, Problem
from verosim.study.dataset import Dataset

# Left free, the detector takes short Spanish text for a Central European encoding.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|", " "]
_SAMPLE = 16_000
# Mac Roman and DOS keep their accented letters where Windows-1252 has signs, which then turn up inside words.
_SIGN_IN_WORD = re.compile(r"[a-zA-Z](?:[‚ƒ„†‡ˆ‰ŠŒ‹Ž˜šœŸ¡¢£¤¥]|(?!’s\b)[‘’“”•–—…\xa0][a-z])")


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
    content = match.output()
    if b"\0" in content:
        raise InputError(
            f"{path.name} is not text: it holds NUL bytes. Save it as CSV UTF-8. "
            "If it is UTF-16 with no byte-order mark, set encoding: utf-16-le."
        )
    if dataset.encoding is None and match.encoding == "cp1252":
        _refuse_garbled(str(match), path)
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    sample = "".join(text.readlines(_SAMPLE))[: 2 * _SAMPLE]
    text.seek(0)
    dialect = clevercsv.Sniffer().sniff(sample, [dataset.delimiter] if dataset.delimiter else _DELIMITERS)
    if dialect is None and dataset.delimiter is None:
        raise InputError(
            Problem("delimiter", f'what separates the cells of {path.name} is unclear. Set it, as in delimiter: ",".')
        )
    dialect = dialect or SimpleDialect(dataset.delimiter, '"', "")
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


def _refuse_garbled(text: str, path: Path) -> None:
    """The bytes cannot tell these encodings apart, but their owner can."""
    if (found := _SIGN_IN_WORD.search(text)) and len(_SIGN_IN_WORD.findall(text)) > len(re.findall("[À-ÿ]", text)):
        before, after = text[max(found.start() - 30, 0) : found.start()], text[found.start() : found.start() + 30]
        word = re.split(r'[,;|" \t\r\n]', before)[-1] + re.split(r'[,;|" \t\r\n]', after)[0]
        readings = [f'{name} for "{word.encode("cp1252").decode(name)}"' for name in ("mac-roman", "cp850", "cp1252")]
        raise InputError(
            Problem("encoding", f"{path.name} is not UTF-8. Set the encoding that reads right: {', '.join(readings)}.")
        )
