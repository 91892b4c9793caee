"""Each job's record of what it was made from, and of what it made. A job whose record does not hold is run again.

Snakemake's own records would not do. It goes by dates, and so misses a file replaced by an older one; it keeps them
apart from the results, which a backup can replace; and comparing `params` imports pandas, which is slow.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from verosim.errors import Problem
from verosim.runner.fingerprints import checksum
from verosim.runner.layout import write_if_changed


class Record(NamedTuple):
    made_from: str
    """The digest of the job's settings, data, code and libraries."""
    files: dict[str, str | None]
    """The checksum of each file that it made, among those that people may move, edit or restore."""
    problems: Sequence[Problem] = ()
    """Why a data set could not be read."""


def write(path: Path, made_from: str, files: Iterable[Path] = (), problems: Sequence[Problem] = ()) -> None:
    record = Record(made_from, {file.as_posix(): checksum(file) for file in sorted(files)}, problems)
    write_if_changed(path, json.dumps(record._asdict(), indent=1))


def read(path: Path) -> Record | None:
    """None where it is missing or damaged, as by a conflict in a merge."""
    try:
        record = Record(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return record._replace(problems=[Problem(*each) for each in record.problems])


def holds(path: Path, made_from: str) -> bool:
    record = read(path)
    if record is None or record.problems or record.made_from != made_from:
        return False
    return all(checksum(Path(file)) == found for file, found in record.files.items())


def accept(path: Path, made_from: str) -> None:
    """Declare a finished job up to date, as `--touch` asks."""
    record = read(path)
    if record and not record.problems and all(Path(file).is_file() for file in record.files):
        write(path, made_from, map(Path, record.files))
