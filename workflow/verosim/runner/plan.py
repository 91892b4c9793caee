"""What the jobs from download to analysis depend on.

An input function gives Paths, as on Windows Snakemake turns only those into the forward slashes of its outputs. It also
requires the job's record to hold. Nothing here writes to the study until a job has run.
"""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from verosim.datasets.patterns import files_of, is_pattern
from verosim.kinds.registry import kind_of
from verosim.runner import fetching, layout, records
from verosim.runner.build import Build
from verosim.runner.fetching import Fetched
from verosim.runner.fingerprints import (
    Checksums,
    analysis_digest,
    data_checksum,
    digest,
    reading_digest,
    shaping_digest,
)
from verosim.runner.layout import Size
from verosim.study.model import Study
from verosim.study.responses import parts_of
from verosim.tables import STORED

BASE_MB = 1000
MB_PER_MILLION_ROWS = 600
"""A checked regression of ten million rows peaks at 5.6 GB."""
MB_PER_MB_OF_FILE = 20


class Plan:
    def __init__(self, study: Study, build: Build) -> None:
        self.study = study
        self.build = build
        self.checksums = Checksums()
        self.left_out: dict[str, str] = {}
        """The data sets that this build has done without, each with the reason."""

    @cached_property
    def wanted(self) -> list[str]:
        """The data sets to download."""
        return fetching.wanting(self.study.datasets_in_use(), self.checksums)

    @cached_property
    def fetched(self) -> Fetched:
        if not self.wanted:
            return Fetched({}, {})
        self.build.wait_for("download")
        outcome = fetching.last_outcome(self.wanted)
        self.left_out = outcome.unavailable
        return outcome

    @cached_property
    def available(self) -> list[str]:
        """The analyses that do not lack their data."""
        return [name for name in self.study.analyses if self.study.dataset_of(name) not in self._lacking]

    @cached_property
    def readable(self) -> list[str]:
        return [name for name in self.study.datasets_in_use() if name not in self._lacking]

    @cached_property
    def _lacking(self) -> list[str]:
        return self.study.made_from(self.fetched.lacking)

    @cached_property
    def digests(self) -> dict[str, str]:
        """The analyses to build, each with all that its numbers depend on. Known once all have passed the check."""
        names = self.available
        self.build.wait_for("check")
        if self.build.leads and self.build.runs_jobs:
            self.checksums.remember()
        return {name: self._digest_of(name) for name in names}

    def _digest_of(self, name: str) -> str:
        data = self.study.dataset_of(name)
        if data is None:
            return analysis_digest(self.study, name, None)
        # The bytes that were read count, and not those in the file now: it may have been saved since.
        record = records.read(layout.table_record(data, self.study.datasets[data])) if self.build.runs_jobs else None
        return analysis_digest(self.study, name, record.made_from if record else self._to_make(data))

    def _to_make(self, name: str) -> str:
        dataset = self.study.datasets[name]
        own = [] if dataset.source else [self._to_read(name)]
        return shaping_digest(dataset, [*own, *map(self._to_make, dataset.needs)]) if dataset.is_shaped else own[0]

    def _to_read(self, name: str) -> str:
        dataset = self.study.datasets[name]
        file = layout.data_file(name, dataset)
        return reading_digest(dataset, data_checksum(file, self.checksums.of) if file else None)

    def download_inputs(self, _: Any) -> list[Path]:
        if self.wanted:
            self.build.force(layout.FETCHED)
        return []

    def read_inputs(self, wildcards: Any) -> list[Path]:
        """The data file, if a rule makes it. Any other is watched by its checksum, and may have any name."""
        name = wildcards.dataset
        outputs = layout.frame_file(name), layout.SOURCES / name
        self.build.require(layout.reading_record(name), self._to_read(name), outputs)
        file = layout.data_file(name, self.study.datasets[name])
        files = [] if file is None else files_of(file).values() if is_pattern(file) else [file]
        return [file for file in files if self.build.has_rule_for(file)]

    def shape_inputs(self, wildcards: Any) -> list[Path]:
        name = wildcards.dataset
        outputs = layout.shaped_file(name), layout.history_file(name)
        self.build.require(layout.shaping_record(name), self._to_make(name), outputs)
        return [table for table, _ in layout.shaping_inputs(self.study, name)]

    def table_of(self, wildcards: Any) -> list[Path]:
        return [self._table_file(wildcards.dataset)]

    def _table_file(self, name: str) -> Path:
        return layout.table_file(name, self.study.datasets[name])

    def saved_tables(self, _: Any) -> list[Path]:
        """Also of the data sets that no analysis uses yet, unless they would have to be downloaded."""
        idle = [name for name, each in self.study.datasets.items() if each.url and name not in self.readable]
        return [layout.saved_table(name) for name in self.study.datasets if name not in self.study.made_from(idle)]

    def check_inputs(self, _: Any) -> list[Path]:
        frames = [self._table_file(name) for name in self.readable]
        self.build.require(layout.CHECK_RECORD, self._to_check(), [layout.CHECKED])
        if self.fetched.problems or not _checked_sizes().keys() >= set(self.available):
            self.build.force(layout.CHECK_RECORD)
        return frames

    def _to_check(self) -> str:
        return digest([(name, self._digest_of(name)) for name in self.available])

    def record_check(self) -> None:
        records.write(layout.CHECK_RECORD, self._to_check())

    def data_of(self, wildcards: Any) -> list[Path]:
        name = wildcards.analysis
        if name not in self.digests:
            raise ValueError(fetching.left_out_notice(self.study, self.fetched.unavailable))
        data = self.study.dataset_of(name)
        return [self._table_file(data)] if data else []

    def analysis_inputs(self, wildcards: Any) -> list[Path]:
        frames, name = self.data_of(wildcards), wildcards.analysis
        self.build.require(layout.analysis_record(name), self.digests[name])
        return frames + [layout.RESULTS / part / STORED for part in parts_of(name, self.study.analyses[name]).values()]

    def record_analysis(self, name: str) -> None:
        # With a family file saved in mid-fit, there is no telling which version was used.
        is_unchanged = self._digest_of(name) == self.digests[name]
        records.write(layout.analysis_record(name), self.digests[name] if is_unchanged else "", self._files_of(name))

    def parts(self, wildcards: Any) -> list[Path]:
        """Empty for an analysis small enough for one job. The digest keeps out parts left by an earlier build."""
        name = wildcards.analysis
        if name not in self.digests or (count := self._size_of(name).parts) == 1:
            return []
        return [layout.PARTS / name / self.digests[name][:16] / f"{part}-of-{count}.pickle" for part in range(count)]

    def tables(self, _: Any) -> list[Path]:
        return [file for name in self.digests for file in self._files_of(name)]

    def preparation(self, _: Any) -> list[Path]:
        """The checkpoints' outputs. As inputs of the targets, they are listed and deleted like any other."""
        return [layout.FETCHED, layout.CHECKED] if self.wanted else [layout.CHECKED]

    def _files_of(self, name: str) -> list[Path]:
        tables = [f"{table}.csv" for table in kind_of(self.study.analyses[name]).tables]
        return [layout.RESULTS / name / file for file in (*tables, STORED)]

    def names_of(self, kind: str) -> list[str]:
        return [name for name, settings in self.study.analyses.items() if settings.form == kind]

    def memory_to_read(self, wildcards: Any, attempt: int) -> int:
        return attempt * self._memory_for(wildcards.dataset)

    def memory_to_check(self, wildcards: Any, attempt: int) -> int:
        return attempt * max(map(self._memory_for, self.study.datasets_in_use()), default=BASE_MB)

    def memory_to_analyse(self, wildcards: Any, attempt: int) -> int:
        return attempt * (BASE_MB + MB_PER_MILLION_ROWS * self._size_of(wildcards.analysis).rows // 10**6)

    def _memory_for(self, dataset: str) -> int:
        paths = filter(
            None, (layout.data_file(name, self.study.datasets[name]) for name in self.study.lineage(dataset))
        )
        size = sum(file.stat().st_size for path in paths for file in files_of(path).values())
        return BASE_MB + MB_PER_MB_OF_FILE * size // 10**6

    def _size_of(self, name: str) -> Size:
        """Before the check, as in a dry run, an analysis counts as one small job."""
        return _checked_sizes().get(name, Size(rows=0, parts=1))


def _checked_sizes() -> dict[str, Size]:
    try:
        return {name: Size(*size) for name, size in json.loads(layout.CHECKED.read_bytes()).items()}
    except FileNotFoundError:
        return {}


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint."""
    return "|".join(map(re.escape, names))
