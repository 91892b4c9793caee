"""Where a page's numbers come from."""

import hashlib
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from babel.dates import format_date

from verosim.datasets.addresses import redacted
from verosim.study.base import Analysis
from verosim.study.dataset import Dataset
from verosim.tables.schema import RowCounts
from verosim.wording.report import Report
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


def source(name: str, dataset: Dataset, file: Path | None, words: Words) -> Source:
    checksum = ""
    if file is not None:
        with file.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    published = f"{name}{file.suffix if file else '.csv'}" if dataset.publish and (file or dataset.columns) else ""
    return Source(name, origin(dataset, words), words.text(dataset.credit), checksum, dataset.publish, published)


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
