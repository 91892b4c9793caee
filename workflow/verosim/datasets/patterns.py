"""The files that a path stands for: several, if it has a `*`. This imports little, since planning needs it."""

import glob
from itertools import takewhile
from pathlib import Path

from verosim.language.labels import label_order


def is_pattern(path: Path) -> bool:
    return "*" in str(path) and not path.is_file()


def folder_of(path: Path) -> Path:
    """The deepest that holds all its files."""
    return Path(*takewhile(lambda part: "*" not in part, path.parent.parts)) if is_pattern(path) else path.parent


def files_of(path: Path) -> dict[str, Path]:
    """Those that are there, by their path from `folder_of`. Hidden files and Excel's locks do not count."""
    if not is_pattern(path):
        return {path.name: path} if path.is_file() else {}
    found = map(Path, glob.glob(glob.escape(str(path)).replace("[*]", "*"), recursive=True))
    folder = folder_of(path)
    files = {file.relative_to(folder).as_posix(): file for file in found if file.is_file() and file.name[:2] != "~$"}
    return {name: files[name] for name in sorted(files, key=label_order)}


def catalogue_of(file: Path) -> Path | None:
    """SAS keeps the labels of a file's values in another, beside it."""
    beside = (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, beside), None) if file.suffix.lower() == ".sas7bdat" else None


def files_read(path: Path) -> dict[str, Path]:
    """`files_of`, and their catalogues."""
    files = files_of(path)
    catalogues = filter(None, map(catalogue_of, files.values()))
    return files | {file.relative_to(folder_of(path)).as_posix(): file for file in catalogues}
