"""Where a study's files go, relative to its folder."""

from pathlib import Path
from typing import NamedTuple

from verosim.datasets.addresses import file_name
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
FETCHED = STATE / "fetched.json"
PROBLEMS = STATE / "problems"
SOURCES = STATE / "sources"
FRAMES = STATE / "frames"
CHECKED = STATE / "sizes.json"
RECORDS = STATE / "records"
CHECK_RECORD = RECORDS / "check.json"
PUBLISH_RECORD = RECORDS / "publish.json"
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
        return DOWNLOADS / name / (file_name(dataset.url) or name)
    if dataset.path is None:
        return None
    file = Path(dataset.path).expanduser()
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file  # as a rule would name it


def source_copy(name: str, dataset: Dataset) -> Path | None:
    """The bytes that were read."""
    file = data_file(name, dataset)
    return SOURCES / name / file.name if file else None


def frame_file(dataset: str, frames: Path = FRAMES) -> Path:
    return frames / f"{dataset}.parquet"


def figures_folder(analysis: str) -> Path:
    return RESULTS / analysis / "figures"


def reading_record(dataset: str) -> Path:
    return RECORDS / "read" / f"{dataset}.json"


def analysis_record(analysis: str) -> Path:
    """Beside the tables, so that it goes into a backup and comes back with them."""
    return RESULTS / analysis / ".tables.json"


def drawing_record(analysis: str) -> Path:
    return RESULTS / analysis / ".figures.json"


def project(language: str) -> Path:
    """The folder above it holds the files that pages share, as reports/ does."""
    return PROJECTS / language / language


def pages_record(language: str) -> Path:
    return RECORDS / "pages" / f"{language}.json"


def render_record(language: str) -> Path:
    return RECORDS / "render" / f"{language}.json"


def write_if_changed(path: Path, text: str) -> None:
    """Atomically, and without waking the jobs that depend on the file when it says the same."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
