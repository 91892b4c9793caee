"""Collect what went wrong in jobs, on any node, to be told once at the end."""

import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from verosim.errors import Problem
from verosim.runner.layout import LOGS, PROBLEMS, write_if_changed


class JobFailed(Exception):
    """Tells Snakemake. The user hears through `recorded`."""


def record(log: Path, problems: Sequence[Problem]) -> None:
    write_if_changed(PROBLEMS / log.relative_to(LOGS).with_suffix(".json"), json.dumps(problems))


def recorded() -> list[Problem]:
    return [Problem(*each) for file in sorted(PROBLEMS.rglob("*.json")) for each in json.loads(file.read_bytes())]


def has_failed(rule: str) -> bool:
    return any(PROBLEMS.glob(f"{rule}*"))


def forget() -> None:
    shutil.rmtree(PROBLEMS, ignore_errors=True)


def is_not_traceback(record: logging.LogRecord) -> bool:
    """A log filter: Snakemake would show a traceback for each JobFailed."""
    return f"{JobFailed.__name__} in file" not in str(record.msg)
