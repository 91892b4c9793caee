"""Digests of what results depend on, beyond what Snakemake sees: data bytes, the package's code, library versions."""

import json
import os
import platform
from collections.abc import Callable
from functools import cache
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Literal

from verosim.datasets.patterns import files_read
from verosim.runner.layout import CHECKSUMS, write_if_changed
from verosim.runner.own_code import with_imports
from verosim.study.dataset import Dataset
from verosim.study.model import Study

PACKAGE = Path(__file__).parents[1]

Stage = Literal["read", "analyse", "draw", "write"]

# A stage depends on its own entries and those of every earlier stage. A folder not listed belongs to the first.
FOLDERS: dict[Stage, tuple[str, ...]] = {
    "read": (),
    "analyse": ("numerics", "families", "models", "inference", "answers", "tables", "kinds", "api"),
    "draw": ("figures", "wording"),
    "write": ("site",),
}
# In a kind's folder, the files and folders of these names or suffixes come after the analysis. Any other is part of it.
IN_A_KIND: dict[Stage, tuple[str, ...]] = {
    "write": ("page", "pieces", ".j2"),
    "draw": ("figures", "report", "phrases", ".toml"),
}
LIBRARIES: dict[Stage, tuple[str, ...]] = {
    "read": (
        "numpy",
        "pandas",
        "pyarrow",
        "charset-normalizer",
        "clevercsv",
        "python-calamine",
        "statsmodels",
        "pyreadstat",
        "rdata",
    ),
    "analyse": ("scipy", "formulaic", "arviz-stats"),
    "draw": ("matplotlib", "seaborn", "babel"),
    "write": ("jinja2",),
}
NO_BEARING = ("commands", "scaffold", "cli.py", "__main__.py")

WORDING = {"title", "description", "caveat", "labels", "page"}
NOT_READ = {"credit", "publish", "optional"}
AFTER_READING = {"steps", "dates", "track"}


def digest(*values: object) -> str:
    """Of plain values. Their repr keeps order, every digit, and infinities."""
    return sha256(repr(values).encode()).hexdigest()


def checksum(path: Path) -> str | None:
    """None where there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def reading_digest(dataset: Dataset, file_checksum: str | None) -> str:
    later = AFTER_READING if dataset.steps else set()
    return digest(dataset.model_dump(exclude=NOT_READ | later), file_checksum, software("read"))


def shaping_digest(dataset: Dataset, inputs: list[str]) -> str:
    return digest(dataset.model_dump(exclude=NOT_READ), inputs)


def data_checksum(path: Path, of: Callable[[Path], str | None] = checksum) -> str:
    """Of the names and contents of all the files that a path stands for."""
    return digest([(name, of(file)) for name, file in files_read(path).items()])


def analysis_digest(study: Study, name: str, data_digest: str | None) -> str:
    settings = study.analyses[name]
    own_code = [checksum(file) for file in with_imports(settings.family_files())]
    numbers = settings.model_dump(exclude=WORDING), study.seed_of(name), study.level
    return digest(numbers, data_digest, own_code, software("analyse"))


def stage_of(file: PurePath) -> Stage | None:
    """The first stage that a file of the package bears on."""
    folder, *below = file.parts
    if folder in NO_BEARING:
        return None
    if folder == "kinds":
        marks = {file.suffix, *(part.partition(".")[0] for part in below[1:])}
        for stage, names in IN_A_KIND.items():
            if marks.intersection(names):
                return stage
    return next((stage for stage, folders in FOLDERS.items() if folder in folders), "read")


@cache
def software(stage: Stage) -> str:
    stages = list(FOLDERS)
    position = stages.index(stage)
    earlier = software(stages[position - 1]) if position else platform.python_version()
    code = sha256()
    for file in _package_files().get(stage, []):
        code.update(file.name.encode() + (PACKAGE / file).read_bytes())
    return digest(earlier, code.hexdigest(), [version(name) for name in LIBRARIES[stage]])


@cache
def _package_files() -> dict[Stage | None, list[Path]]:
    files: dict[Stage | None, list[Path]] = {}
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__pycache__")))
        place = Path(folder).relative_to(PACKAGE)
        for file in (place / name for name in sorted(names) if not name.startswith(".")):
            files.setdefault(stage_of(file), []).append(file)
    return files


class Checksums:
    """Data files' checksums, remembered between runs. Snakemake's dates miss a file replaced by an older one."""

    def __init__(self) -> None:
        # On Windows st_ctime is the time of creation, so nothing shows a change that keeps the size and the date.
        self._known = json.loads(CHECKSUMS.read_bytes()) if CHECKSUMS.exists() and os.name != "nt" else {}

    def of(self, path: Path) -> str | None:
        if not (path.is_file() and os.access(path, os.R_OK)):
            return None
        status = path.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if self._known.get(str(path), {}).get("stamp") != stamp:
            self._known[str(path)] = {"stamp": stamp, "sha256": checksum(path)}
        return str(self._known[str(path)]["sha256"])

    def remember(self) -> None:
        write_if_changed(CHECKSUMS, json.dumps(self._known))
