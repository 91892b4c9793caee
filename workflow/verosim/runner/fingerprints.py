"""Digests of what results depend on, beyond what Snakemake sees: data bytes, the package's code, library versions."""

import json
import platform
from functools import cache
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from verosim.runner.layout import CHECKSUMS, write_if_changed

PACKAGE = Path(__file__).parents[1]

Stage = Literal["read", "analyse", "draw", "write"]

# A stage depends on its own entries and those of every earlier stage. A folder not listed belongs to the first.
FOLDERS: dict[Stage, tuple[str, ...]] = {
    "read": (),
    "analyse": ("numerics", "families", "models", "inference", "tables", "kinds", "api"),
    "draw": ("figures", "wording"),
    "write": ("site",),
}
LIBRARIES: dict[Stage, tuple[str, ...]] = {
    "read": ("numpy", "pandas", "pyarrow", "charset-normalizer", "clevercsv", "python-calamine", "statsmodels"),
    "analyse": ("scipy", "formulaic"),
    "draw": ("matplotlib", "seaborn", "babel"),
    "write": ("jinja2",),
}
NO_BEARING = ("commands", "scaffold", "cli.py")


def digest(*values: object) -> str:
    """Of plain values. Their repr keeps order, every digit, and infinities."""
    return sha256(repr(values).encode()).hexdigest()


def checksum(path: Path) -> str | None:
    """None where there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


@cache
def software(stage: Stage) -> str:
    stages = list(FOLDERS)
    if position := stages.index(stage):
        earlier = software(stages[position - 1])
        entries = [PACKAGE / name for name in FOLDERS[stage]]
    else:
        earlier = platform.python_version()
        claimed = {*NO_BEARING, *(name for names in FOLDERS.values() for name in names)}
        entries = [each for each in PACKAGE.iterdir() if each.name not in claimed]
    code = sha256()
    for file in sorted(file for entry in entries for file in _files(entry)):
        code.update(file.name.encode() + file.read_bytes())
    return digest(earlier, code.hexdigest(), [version(name) for name in LIBRARIES[stage]])


def _files(entry: Path) -> list[Path]:
    if entry.name.startswith((".", "__pycache__")):
        return []
    if entry.is_dir():
        return [file for each in entry.iterdir() for file in _files(each)]
    return [entry] if entry.exists() else []


class Checksums:
    """Data files' checksums, remembered between runs. Snakemake's dates miss a file replaced by an older one."""

    def __init__(self) -> None:
        self._known = json.loads(CHECKSUMS.read_bytes()) if CHECKSUMS.exists() else {}

    def of(self, path: Path) -> str | None:
        if not path.is_file():
            return None
        status = path.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if self._known.get(str(path), {}).get("stamp") != stamp:
            self._known[str(path)] = {"stamp": stamp, "sha256": checksum(path)}
        return str(self._known[str(path)]["sha256"])

    def remember(self) -> None:
        write_if_changed(CHECKSUMS, json.dumps(self._known))
