"""What each job depends on.

Settings reach Snakemake as signature files, not as `params`: comparing params imports pandas, which alone would
make a run with nothing to do half as long again.
"""

import json
import re
import shutil
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from verosim.kinds.registry import kind_of
from verosim.runner import fetching, layout
from verosim.runner.fingerprints import Checksums, checksum, digest, software
from verosim.runner.layout import Size
from verosim.study.model import Study
from verosim.tables import STORED

WORDING = {"title", "description", "caveat", "labels", "page"}
NOT_READ = {"credit", "publish", "optional"}

BASE_MB = 1000
MB_PER_MILLION_ROWS = 400
MB_PER_MB_OF_FILE = 20


class Plan:
    """`leads` is false in a job on a cluster, which reads what the leading process wrote and changes none of it."""

    def __init__(self, study: Study, checkpoints: Any, leads: bool) -> None:
        self.study = study
        self.checksums = Checksums()
        self._checkpoints = checkpoints
        self.leads = leads
        self._started = time.time_ns()
        self.wanted = fetching.wanting(study.datasets_in_use(), self.checksums)
        if leads and self.wanted:
            layout.UNAVAILABLE.unlink(missing_ok=True)
        elif leads:
            layout.write_if_changed(layout.UNAVAILABLE, "{}")

    # The two checkpoints are consulted only while their answer is missing: each costs a second pass over the jobs.

    @cached_property
    def unavailable(self) -> dict[str, str]:
        """The optional data sets that could not be had, each with the reason."""
        if not layout.UNAVAILABLE.exists():
            self._checkpoints.download.get()
        reasons: dict[str, str] = json.loads(layout.UNAVAILABLE.read_bytes())
        return reasons

    @cached_property
    def sizes(self) -> dict[str, Size]:
        """The analyses to build. Known only once all have passed the check, so no fit starts before then."""
        signature = digest(self.digests)[:16]
        file = layout.CHECKED / f"{signature}.json"
        if not file.exists():
            self._checkpoints.check.get(signature=signature)
        return {name: Size(*size) for name, size in json.loads(file.read_bytes()).items()}

    @cached_property
    def available(self) -> list[str]:
        return [name for name in self.study.analyses if self.study.dataset_of(name) not in self.unavailable]

    @cached_property
    def data_checksums(self) -> dict[str, str | None]:
        """Of the data sets that are there to be read. None for one without a file."""
        found = {
            name: self.checksums.of(file) if (file := layout.data_file(name, dataset)) else None
            for name, dataset in self.study.datasets_in_use().items()
            if name not in self.unavailable
        }
        if self.leads:
            self.checksums.remember()
        return found

    def signature(self, job: str, *values: object) -> str:
        """A file named after these values. Snakemake reruns a job whose inputs have other names, whatever the dates."""
        return self._only_file(job, digest(*values)[:32], "")

    def _only_file(self, job: str, name: str, text: str) -> str:
        # A folder each, as Snakemake remembers a folder's listing and would miss a file written after it looked.
        file = layout.SIGNATURES / job / name
        if self.leads:
            if not file.exists():
                shutil.rmtree(file.parent, ignore_errors=True)
            layout.write_if_changed(file, text)
        return str(file)

    def _summons(self, checkpoint: str) -> str:
        """A new input, without which Snakemake would skip a checkpoint when the old results after it still exist."""
        return self._only_file(checkpoint, "summons", str(self._started))

    def download_inputs(self, _: Any) -> list[str]:
        return [self._summons("download")]

    def read_inputs(self, wildcards: Any) -> list[str]:
        return [self.signature(f"read/{wildcards.dataset}", self._data_digests.get(wildcards.dataset))]

    def check_inputs(self, _: Any) -> list[str]:
        return [self._summons("check"), *(str(layout.frame_file(name)) for name in self.data_checksums)]

    def analysis_inputs(self, wildcards: Any) -> list[str]:
        name = wildcards.analysis
        if name not in self.sizes:
            raise ValueError(fetching.left_out_notice(self.study, self.unavailable))
        data = self.study.dataset_of(name)
        frames = [str(layout.frame_file(data))] if data else []
        return [self.signature(f"analyse/{name}", self.digests[name]), *frames]

    def parts(self, wildcards: Any) -> list[str]:
        """Empty for an analysis that is small enough for one job."""
        size = self.sizes.get(wildcards.analysis)
        count = size.parts if size and size.parts > 1 else 0
        return [f"{layout.PARTS}/{wildcards.analysis}/{part}-of-{count}.pickle" for part in range(count)]

    def tables(self, _: Any) -> list[str]:
        tables = {name: kind_of(self.study.analyses[name]).tables for name in self.sizes}
        files = [f"{layout.RESULTS}/{name}/{table}.csv" for name in tables for table in tables[name]]
        return [*files, *map(self.stored, tables)]

    def stored(self, name: str) -> str:
        return f"{layout.RESULTS}/{name}/{STORED}"

    def names_of(self, kind: str) -> list[str]:
        return [name for name, settings in self.study.analyses.items() if settings.kind == kind]

    def memory_to_read(self, wildcards: Any, attempt: int) -> int:
        return attempt * self._memory_for(wildcards.dataset)

    def memory_to_check(self, wildcards: Any, attempt: int) -> int:
        return attempt * max(map(self._memory_for, self.data_checksums), default=BASE_MB)

    def memory_to_analyse(self, wildcards: Any, attempt: int) -> int:
        return attempt * (BASE_MB + MB_PER_MILLION_ROWS * self.sizes[wildcards.analysis].rows // 10**6)

    def _memory_for(self, dataset: str) -> int:
        file = layout.data_file(dataset, self.study.datasets[dataset])
        size = file.stat().st_size if file and file.exists() else 0
        return BASE_MB + MB_PER_MB_OF_FILE * size // 10**6

    @cached_property
    def _data_digests(self) -> dict[str, str]:
        return {
            name: digest(self.study.datasets[name].model_dump(exclude=NOT_READ), found, software("read"))
            for name, found in self.data_checksums.items()
        }

    @cached_property
    def digests(self) -> dict[str, str]:
        """For each available analysis, everything that its numbers depend on."""
        digests = {}
        for name in self.available:
            settings = self.study.analyses[name]
            digests[name] = digest(
                settings.model_dump(exclude=WORDING),
                self._data_digests.get(self.study.dataset_of(name) or ""),
                [checksum(Path(file)) for file in settings.family_files()],
                self.study.seed_of(name),
                self.study.level,
                software("analyse"),
            )
        return digests


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint."""
    return "|".join(map(re.escape, names))
