"""Show a build's progress in place of Snakemake's log."""

import logging
import sys
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake_interface_logger_plugins.common import LogEvent

from verosim.progress import LOGGED, QUIET_SECONDS
from verosim.runner import failures

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_REMINDERS = 30.0


class QuietDisplay(logging.Filter):
    """Turns Snakemake's log into progress. Of its messages, only warnings and errors that are news get through."""

    def __init__(self) -> None:
        super().__init__()
        self.has_built = False  # as against listing rules, drawing the DAG and the like
        self._has_failed = False
        self._view: Bar | Lines | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        details = vars(record)
        event = details.get("event")
        self.has_built |= event == LogEvent.JOB_INFO or record.msg == NOTHING_TO_BE_DONE_MSG
        if event == LogEvent.JOB_INFO and (details["log"] or details["output"]):
            self._view = self._view or (Bar() if sys.stderr.isatty() else Lines())
            job = Job(_job_name(details["rule_name"], details["wildcards"]), list(details["log"]), time.monotonic())
            self._view.start(details["jobid"], job)
        elif event == LogEvent.JOB_FINISHED and self._view:
            self._view.end(details["job_id"])
        elif event == LogEvent.JOB_ERROR and self._view:
            self._view.end(details["jobid"])
        elif event == LogEvent.PROGRESS and isinstance(self._view, Bar):
            self._view.count(details["done"], details["total"])
        return record.levelno >= logging.WARNING and not self._is_explained(details)

    def _is_explained(self, details: dict[str, Any]) -> bool:
        """Whether the build's last lines say it better. The failure of a user's own rule is for Snakemake to tell."""
        if failures.interrupted.is_set() or failures.has_disk_fault():
            return True
        if details.get("event") == LogEvent.JOB_ERROR:
            self._has_failed = True
            return any(failures.is_recorded(Path(log)) for log in details["log"])
        # After a failed job, what remains is to say so again.
        return self._has_failed and details.get("exception") in (None, "WorkflowError")

    def close(self) -> None:
        if self._view:
            self._view.close()


def _job_name(rule: str, wildcards: dict[str, str]) -> str:
    return " ".join([rule, *(value for name, value in wildcards.items() if name != "digest")])


@dataclass
class Job:
    name: str
    logs: list[str]
    started: float

    @property
    def news(self) -> str:
        """How far it has come, if the last line of its log says so."""
        if time.monotonic() - self.started < QUIET_SECONDS:
            return ""
        texts = (file.read_text("utf-8", "replace") for file in map(Path, self.logs) if file.exists())
        before, _, text = "".join(texts).removesuffix("\n").rpartition("\n")[2].partition(LOGGED)
        return f" ({text})" if text and not before else ""

    def __str__(self) -> str:
        return self.name + self.news


class Bar:
    """For a terminal: the share of jobs done, and under it each running job with its time so far and left."""

    def __init__(self) -> None:
        self._total = self._progress.add_task("", total=None)
        self._running: dict[int, Any] = {}
        self._progress.start()

    @cached_property
    def _progress(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        return Progress(*columns, console=Console(stderr=True, soft_wrap=True), transient=True)

    def start(self, number: int, job: Any) -> None:
        # Rich turns a description into text each time that it draws it.
        self._running[number] = self._progress.add_task(job, total=None)

    def end(self, job: int) -> None:
        if job in self._running:
            self._progress.remove_task(self._running.pop(job))

    def count(self, done: int, total: int) -> None:
        self._progress.update(self._total, completed=done, total=total, description=f"{done} of {total} jobs")

    def close(self) -> None:
        self._progress.stop()


class Lines:
    """For a log: a line as each job starts, and a reminder of those that take long."""

    def __init__(self) -> None:
        self._running: dict[int, Job] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._remind, daemon=True).start()

    def start(self, number: int, job: Job) -> None:
        self._running[number] = job
        print(job.name, file=sys.stderr)

    def end(self, job: int) -> None:
        self._running.pop(job, None)

    def close(self) -> None:
        self._closed.set()

    def _remind(self) -> None:
        while not self._closed.wait(SECONDS_BETWEEN_REMINDERS):
            for job in list(self._running.values()):
                if (seconds := time.monotonic() - job.started) >= SECONDS_BETWEEN_REMINDERS:
                    print(
                        f"{job.name}: still running after {timedelta(seconds=round(seconds))}{job.news}",
                        file=sys.stderr,
                    )
