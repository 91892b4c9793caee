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
    for block in BLOCK.finditer(text):
        language, content = block.groups()
        if language in ("csv", "yaml", "markdown"):
            study.write(FILE_NAME.findall(text[: block.start()])[-1], content)
        elif language == "console":
            for step in re.split(r"^\$ ", content, flags=re.MULTILINE)[1:]:
                command, *expected = step.splitlines()
                if command.startswith("cd "):
                    study = replace(study, path=study.path / command.removeprefix("cd "))
                else:
                    program, *arguments = shlex.split(command)
                    printed = study.command(verosim if program == "verosim" else program, *arguments)
                    assert set(expected) <= set(printed.splitlines())
    return study
