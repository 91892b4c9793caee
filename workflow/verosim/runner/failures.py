"""Collect what went wrong in jobs, on any node, to be told once at the end."""

import errno
import json
import logging
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from snakemake_interface_logger_plugins.common import LogEvent

from verosim.datasets.addresses import redacted
from verosim.errors import Problem
from verosim.runner.layout import LOGS, PROBLEMS, write_if_changed

INTERRUPTED = "Interrupted. Finished results and the last site are kept; run again to carry on."
FULL = "The disk is full. Free some space, then run again to carry on."
READ_ONLY = "The disk is read-only. Copy the study to a folder where you can write."
DISK_FAULTS = {errno.ENOSPC: FULL, errno.EDQUOT: FULL, errno.EROFS: READ_ONLY}

interrupted = threading.Event()

# Also kept in memory, as a full disk takes no file.
_problems: dict[Path, Sequence[Problem]] = {}
_told: set[str] = set()


class JobFailed(Exception):
    """Tells Snakemake. The user hears through `tell`."""


def record(log: Path, problems: Sequence[Problem]) -> None:
    _problems[log] = problems
    with suppress(OSError):
        write_if_changed(_file_for(log), json.dumps(problems))


def is_recorded(log: Path) -> bool:
    return log in _problems or (log.is_relative_to(LOGS) and _file_for(log).exists())


def _file_for(log: Path) -> Path:
    return PROBLEMS / log.relative_to(LOGS).with_suffix(".json")


def forget() -> None:
    shutil.rmtree(PROBLEMS, ignore_errors=True)


def collect() -> None:
    """Take in what jobs on other nodes have recorded."""
    for file in PROBLEMS.rglob("*.json"):
        log = LOGS / file.relative_to(PROBLEMS).with_suffix(".log")
        _problems.setdefault(log, [Problem(*each) for each in json.loads(file.read_bytes())])
    forget()


def tell() -> None:
    """Print what has not been told yet. After Ctrl+C or on a full disk, other failures are mere consequences."""
    lines = as_lines(problem for log in sorted(_problems) for problem in _problems[log])
    causes = [INTERRUPTED] if interrupted.is_set() else [line for line in lines if line in DISK_FAULTS.values()]
    for line in causes or lines:
        if line not in _told:
            _told.add(line)
            print(line, file=sys.stderr)


def as_lines(problems: Iterable[Problem]) -> list[str]:
    return list(dict.fromkeys(redacted(str(problem)) for problem in problems))


def disk_fault(error: BaseException | None) -> Problem | None:
    """What to say if the error comes from a disk that takes no more."""
    for cause in _causes(error):
        if isinstance(cause, OSError) and cause.errno in DISK_FAULTS:
            return Problem("", DISK_FAULTS[cause.errno])
        if isinstance(cause, PermissionError) and cause.filename:
            remedy = "Close any program that has it open, or copy the study to a folder where you can write."
            return Problem("", f"Permission to use {cause.filename} is denied. {remedy}")
    return None


def note_disk_fault(error: BaseException | None) -> bool:
    """Keep a disk fault that arose outside any job, for `tell`. False for another error."""
    if fault := disk_fault(error):
        _problems[LOGS] = [fault]
    return fault is not None


def has_disk_fault() -> bool:
    return LOGS in _problems or any(each.text in DISK_FAULTS.values() for found in _problems.values() for each in found)


def is_news(record: logging.LogRecord) -> bool:
    """A log filter. Snakemake logs an error while it handles it, and with a traceback; `tell` explains ours."""
    if record.levelno < logging.ERROR or vars(record).get("event") == LogEvent.JOB_ERROR:
        return True
    error = sys.exception()
    return not (any(isinstance(cause, JobFailed) for cause in _causes(error)) or note_disk_fault(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
