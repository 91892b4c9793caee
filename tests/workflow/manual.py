"""Do what a page of the manual says."""

import re
import shlex
from dataclasses import replace

from workflow.studies import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"`([\w/]+\.(?:csv|yaml|qmd))`")


def follow(page, study, verosim="verosim"):
    """Save each file under the name last mentioned before it, and run each console block. Gives the folder reached."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    study.path.mkdir(parents=True, exist_ok=True)
    for block in BLOCK.finditer(text):
        language, content = block.groups()
        if language in ("csv", "yaml", "markdown"):
            # As an editor would, this fails where the page has not had the folder made.
            (study.path / FILE_NAME.findall(text[: block.start()])[-1]).write_text(content, encoding="utf-8")
        elif language == "console":
            for step in re.split(r"^\$ ", content, flags=re.MULTILINE)[1:]:
                command, *expected = step.splitlines()
                if command.startswith("cd "):
                    study = replace(study, path=study.path / command.removeprefix("cd "))
                elif command.startswith("mkdir -p "):
                    (study.path / command.removeprefix("mkdir -p ")).mkdir(parents=True)
                else:
                    program, *arguments = shlex.split(command)
                    printed = study.command(verosim if program == "verosim" else program, *arguments)
                    assert set(expected) <= set(printed.splitlines())
    return study


def quotation(page):
    """The finding that a page quotes, on one line."""
    lines = re.findall(r"^> (.+)$", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.MULTILINE)
    assert lines
    return " ".join(lines)
