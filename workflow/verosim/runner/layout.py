"""Where a study's files go, relative to its folder."""

from pathlib import Path
from typing import NamedTuple

from verosim.datasets.addresses import file_name
from verosim.datasets.patterns import folder_of
from verosim.study.dataset import Dataset
from verosim.study.model import Study

RESULTS = Path("results")
SAVED = RESULTS / "_datasets"
"""No analysis has this name."""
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
    return SOURCES / name / file.relative_to(folder_of(file)) if file else None


def frame_file(dataset: str, frames: Path = FRAMES) -> Path:
    return frames / f"{dataset}.parquet"


def shaped_file(dataset: str, frames: Path = FRAMES) -> Path:
    return frames / "shaped" / f"{dataset}.parquet"


def history_file(dataset: str, frames: Path = FRAMES) -> Path:
    """What each of its steps counted."""
    return frames / "shaped" / f"{dataset}.json"


def table_file(name: str, dataset: Dataset, frames: Path = FRAMES) -> Path:
    """The finished table, after any steps."""
    return (shaped_file if dataset.is_shaped else frame_file)(name, frames)


def table_record(name: str, dataset: Dataset) -> Path:
    return (shaping_record if dataset.is_shaped else reading_record)(name)


def shaping_inputs(study: Study, name: str) -> list[tuple[Path, Path]]:
    """The tables from which its steps start, each with its record."""
    own = [] if study.datasets[name].source else [(frame_file(name), reading_record(name))]
    others = {other: study.datasets[other] for other in study.datasets[name].needs}
    return [*own, *((table_file(*other), table_record(*other)) for other in others.items())]


def saved_table(dataset: str) -> Path:
    return SAVED / f"{dataset}.csv"


def figures_folder(analysis: str) -> Path:
    return RESULTS / analysis / "figures"


def reading_record(dataset: str) -> Path:
    return RECORDS / "read" / f"{dataset}.json"


def shaping_record(dataset: str) -> Path:
    return RECORDS / "shape" / f"{dataset}.json"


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
