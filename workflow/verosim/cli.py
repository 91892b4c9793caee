"""The `verosim` command. Each command imports its own work, so that none waits for another's libraries."""

import codecs
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from verosim.runner.garbage import collect_seldom

# For a terminal or a log whose encoding lacks them.
PLAIN_SIGNS = {"−": "-", "≤": "<=", "≥": ">=", "≈": "~", "∞": "inf", "→": "->", "⁻": "^-"}

app = typer.Typer(
    help="Likelihood analysis as a reproducible workflow.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def options(show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if show_version:
        from importlib.metadata import version

        print(version("verosim"))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write the study.")],
    data: Annotated[Path | None, typer.Option(help="Your table. It is copied into the study.")] = None,
    formula: Annotated[
        str | None, typer.Option(help='Your question, such as "yield ~ variety * nitrogen + (1 | block)".')
    ] = None,
    response: Annotated[str | None, typer.Option(help="The column to explain, if no formula names it.")] = None,
    trials: Annotated[str | None, typer.Option(help="The column of totals, if the response counts successes.")] = None,
    success: Annotated[str | None, typer.Option(help="The label that counts as 1, if the response has two.")] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting that the file needs, such as sheet=Plots."),
    ] = None,
    github: Annotated[bool, typer.Option("--github", help="Add a weekly rebuild that deploys to Pages.")] = False,
) -> None:
    """Write a study that runs as it is. Never overwrites."""
    from verosim.commands.draft import Request
    from verosim.commands.init import init

    table = Request(data, response, formula, trials, success, setting or []) if data and (response or formula) else None
    if table is None and any((data, formula, response, trials, success, setting)):
        raise typer.BadParameter("to start from your own table, give --data FILE, and --formula or --response.")
    init(folder, table, github)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context) -> None:
    """Build the study in this folder: tables, figures or site (the default). Other arguments go to Snakemake."""
    from verosim.commands.head_start import head_start

    with head_start():
        from verosim.commands.run import run

        raise typer.Exit(run(context.args))


@app.command()
def check() -> None:
    """Validate the config and the data, without fitting."""
    from verosim.commands.check import check

    check()


@app.command()
def preview(port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000) -> None:
    """Serve the site on this computer, and rebuild it when the config, the data or a page is saved."""
    from verosim.commands.preview import preview

    preview(port)


@app.command()
def schema() -> None:
    """Print the JSON Schema of config.yaml, for editors."""
    from verosim.study.reference import json_schema

    typer.echo(json_schema().encode(), nl=False)  # JSON is UTF-8, whatever the terminal takes


def _in_plain_signs(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans(PLAIN_SIGNS))
    return text.encode("ascii", "namereplace").decode(), error.end


def main() -> None:
    collect_seldom()
    codecs.register_error("plain_signs", _in_plain_signs)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plain_signs")
    try:
        app()
    except OSError as error:
        from verosim.runner.failures import disk_fault

        if fault := disk_fault(error):
            sys.exit(str(fault))
        raise
