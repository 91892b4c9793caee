"""Where a study's files go, relative to its folder."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from verosim.study.dataset import Dataset

RESULTS = Path("results")
LOGS = Path("logs")
REPORTS = Path("reports")
SITE = REPORTS / "_site"
DOWNLOADS = Path("data/downloads")

# Beside Snakemake's own records, so that the two are only ever deleted together.
STATE = Path(".snakemake/verosim")
LOCK = STATE / "lock"
CHECKSUMS = STATE / "checksums.json"
UNAVAILABLE = STATE / "unavailable.json"
SIGNATURES = STATE / "signatures"
PROBLEMS = STATE / "problems"
FRAMES = STATE / "frames"
CHECKED = STATE / "checked"
PARTS = STATE / "parts"
PROJECTS = STATE / "quarto"
# Stands for the site, which is no rule's output: Snakemake deletes outputs before a job starts. Holds the findings.
PUBLISHED = STATE / "published.json"


class Size(NamedTuple):
    """What the check learns of an analysis, and writes in CHECKED."""

    rows: int
    parts: int
    notices: tuple[str, ...] = ()


def data_file(name: str, dataset: Dataset) -> Path | None:
    """None for a data set that has no file of its own."""
    if dataset.url is not None:
        file_name = PurePosixPath(unquote(urlsplit(dataset.url).path).replace("\\", "/")).name
        return DOWNLOADS / name / (file_name if file_name.strip(".") else name)
    return None if dataset.path is None else Path(dataset.path).expanduser()


def frame_file(dataset: str, frames: Path = FRAMES) -> Path:
    return frames / f"{dataset}.parquet"


def write_if_changed(path: Path, text: str) -> None:
    """Atomically, and without waking the jobs that depend on the file when it says the same."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
