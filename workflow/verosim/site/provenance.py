"""Where a page's numbers come from."""

import hashlib
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from babel.dates import format_date

from verosim.datasets.addresses import redacted
from verosim.datasets.patterns import files_of, is_pattern
from verosim.study.base import Analysis
from verosim.study.dataset import ALL_SHEETS, Dataset
from verosim.study.model import Study
from verosim.tables.schema import RowCounts
from verosim.wording.report import Report
from verosim.wording.steps import steps_in_words
from verosim.wording.words import Words

LIBRARIES = ("verosim", "statsmodels", "SciPy", "NumPy", "pandas", "formulaic")


@dataclass(frozen=True)
class Source:
    name: str
    origin: str
    credit: str
    checksum: str
    public: bool
    published: str
    """The data file's name in the site; empty unless the data set has `publish: true`."""
    steps: tuple[str, ...] = ()
    earlier: tuple["Source", ...] = ()
    """The data sets that it is made from, first to last."""


class Made(NamedTuple):
    """A table that was stacked or shaped."""

    file: Path
    history: Sequence[Mapping[str, Any]]


def sources(
    study: Study, names: Iterable[str], files: Mapping[str, Path], made: Mapping[str, Made], words: Words
) -> dict[str, Source]:
    alone = {name: source(study, name, files.get(name), words, made.get(name)) for name in names}
    return {
        name: replace(own, earlier=tuple(alone[each] for each in study.lineage(name)[:-1]))
        for name, own in alone.items()
    }


def source(study: Study, name: str, file: Path | None, words: Words, made: Made | None) -> Source:
    dataset = study.datasets[name]
    said, checksum = origin(dataset, words), ""
    if file and is_pattern(file):
        # As sha256sum would give for its own list of these files.
        listing = [f"{_checksum(each)}  {relative}\n" for relative, each in files_of(file).items()]
        said = words("steps.stack", pattern=said, count=len(listing))
        checksum = hashlib.sha256("".join(listing).encode()).hexdigest()
    elif file:
        checksum = _checksum(file)
    if dataset.sheet == ALL_SHEETS:
        said = words("steps.sheets", origin=said)
    suffix = file.suffix if file and not made else ".csv"
    published = f"{name}{suffix}" if dataset.publish and (file or made or dataset.columns) else ""
    # Its own `publish` does not count: that offers the finished table, without those whom a filter left out.
    has_public_input = dataset.source is not None and all(study.datasets[other].publish for other in dataset.needs)
    steps = steps_in_words(dataset.steps, made.history, words, has_public_input) if made else ()
    return Source(name, said, words.text(dataset.credit), checksum, dataset.publish, published, steps)


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def origin(dataset: Dataset, words: Words) -> str:
    """The source, without what could open private data: folders, passwords, queries and a live sheet's address."""
    if dataset.url:
        address = urlsplit(redacted(dataset.url))
        return (
            f"{address.scheme}://{address.netloc}{address.path}"
            if dataset.sha256 or dataset.publish
            else address.netloc
        )
    if dataset.path:
        return Path(dataset.path).name
    if dataset.source:
        return words("steps.source", name=dataset.source)
    if dataset.statsmodels:
        return words("common.source.statsmodels", name=dataset.statsmodels)
    return words("common.source.inline")


def build_facts(seed: int, words: Words) -> dict[str, str]:
    versions = [f"{name} {version(name)}" for name in LIBRARIES] + [f"Python {platform.python_version()}"]
    return {
        words("common.provenance.seed"): str(seed),
        words("common.provenance.versions"): ", ".join(versions),
        words("common.provenance.built"): format_date(datetime.now(UTC), "long", words.locale),
    }


def rows_used(report: Report[Analysis]) -> str:
    rows, words = report.table(RowCounts), report.words
    if rows.empty:
        return ""
    counts = rows.iloc[0].astype(int)
    left_out = [words(f"common.rows.{why}", count=counts[why]) for why in ("unselected", "incomplete") if counts[why]]
    return " ".join([words("common.rows.used", used=counts["used"], read=counts["read"]), *left_out])
