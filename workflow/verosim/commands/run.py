"""`verosim run`: Snakemake in this process, with a progress bar in place of its log."""

import json
import sys
import threading
from argparse import ArgumentParser, Namespace
from contextlib import chdir, redirect_stderr
from io import StringIO
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import print_exception
from snakemake.logging import logger

from verosim.commands import SCAFFOLD
from verosim.commands.progress import QuietDisplay
from verosim.runner import failures, layout
from verosim.site.outline import NOTICE

PROFILE = Path("profiles/default")
EXIT_INTERRUPTED = 130


def run(arguments: list[str]) -> int:
    parser, options = _parse(arguments)
    display = QuietDisplay()
    logger.addFilter(failures.is_news)
    if not (options.dryrun or options.verbose):
        logger.addFilter(display)
    try:
        succeeded = args_to_api(options, parser)
    except Exception as error:
        print_exception(error)
        succeeded = False
    except KeyboardInterrupt:
        failures.interrupted.set()
        succeeded = False
    finally:
        display.close()
        _cancel_timers()
    if not succeeded:
        failures.tell()  # also if the user's own `onerror` has replaced ours, or no job had started
        return EXIT_INTERRUPTED if failures.interrupted.is_set() else 1
    if display.has_built and not options.touch:
        with chdir(options.directory or "."):
            _tell_outcome(built_site=not options.targets or bool({"site", "all"} & set(options.targets)))
    return 0


def _cancel_timers() -> None:
    """Snakemake's scheduler leaves one running, which would keep the process alive for another second."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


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
    for language in sorted(layout.SITE.iterdir()):
        if (notice := layout.project(language.name) / NOTICE).exists():
            print(notice.read_text(encoding="utf-8"), end="", file=sys.stderr)
    print(f"The site is at {layout.SITE.absolute() / 'index.html'}\nSee it with: verosim preview")
