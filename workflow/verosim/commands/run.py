"""`verosim run`: Snakemake in this process, with a progress bar in place of its log."""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from contextlib import chdir, redirect_stderr
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake.cli import args_to_api, parse_args
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.exceptions import print_exception
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from verosim.commands import SCAFFOLD
from verosim.runner import failures, layout

if TYPE_CHECKING:
    from rich.progress import Progress

PROFILE = Path("profiles/default")


def run(arguments: list[str]) -> int:
    parser, options = _parse(arguments)
    display = QuietDisplay()
    if not (options.dryrun or options.verbose):
        logger.addFilter(display)
    try:
        succeeded = args_to_api(options, parser)
    except Exception as error:
        print_exception(error)
        succeeded = False
    finally:
        display.close()
    if succeeded and display.has_built:
        with chdir(options.directory or "."):
            _tell_outcome(built_site=not options.targets or bool({"site", "all"} & set(options.targets)))
    return 0 if succeeded else 1


def _parse(arguments: list[str]) -> tuple[ArgumentParser, Namespace]:
    """With the study's own Snakefile and profile if it has them. The user's arguments come last, so they win."""
    snakefile, profile = (each if each.exists() else SCAFFOLD / each for each in (Path("Snakefile"), PROFILE))
    remarks = StringIO()
    try:
        with redirect_stderr(remarks):
            parser, options = parse_args(
                ["--snakefile", str(snakefile), "--workflow-profile", str(profile), *arguments]
            )
    except SystemExit:
        sys.exit(remarks.getvalue().splitlines()[-1] if remarks.getvalue() else 0)
    return parser, options


def _tell_outcome(built_site: bool) -> None:
    if not (built_site and layout.PUBLISHED.exists()):
        print(f"The results are in {layout.RESULTS.absolute()}")
        return
    for page in json.loads(layout.PUBLISHED.read_bytes()).values():
        print(page["title"], f"  {page['finding']}", *(f"  ! {each}" for each in page["warnings"]), "", sep="\n")
    print(f"The site is at {layout.SITE.absolute() / 'index.html'}\nSee it with: verosim preview")


class QuietDisplay(logging.Filter):
    """Turns Snakemake's log into progress. Of its messages, only warnings and errors that are news get through."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs_started = 0
        self.has_built = False  # as against listing rules, drawing the DAG and the like

    @cached_property
    def _bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=Console(stderr=True, soft_wrap=True), transient=True)
        bar.add_task("", total=None)
        bar.start()
        return bar

    def filter(self, record: logging.LogRecord) -> bool:
        details = vars(record)
        self.has_built |= details.get("event") == LogEvent.JOB_INFO or record.msg == NOTHING_TO_BE_DONE_MSG
        if details.get("event") == LogEvent.JOB_INFO and details["log"]:
            self._show_job(details["rule_name"], details["wildcards"])
        elif details.get("event") == LogEvent.PROGRESS and self.jobs_started and sys.stderr.isatty():
            self._bar.update(self._bar.task_ids[0], completed=details["done"], total=details["total"])
        return record.levelno >= logging.WARNING and not failures.recorded()

    def close(self) -> None:
        if self.jobs_started and sys.stderr.isatty():
            self._bar.stop()

    def _show_job(self, rule: str, wildcards: dict[str, str]) -> None:
        self.jobs_started += 1
        job = " ".join([rule, *(value for name, value in wildcards.items() if name != "signature")])
        if sys.stderr.isatty():
            self._bar.update(self._bar.task_ids[0], description=job)
        else:
            print(job, file=sys.stderr)
