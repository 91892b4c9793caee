"""The manual's examples, run as a reader would run them."""

import re
import shlex

import pytest
from workflow.studies import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"`([\w/]+\.(?:csv|yaml|qmd))`")


def follow(page, study):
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
                    study = type(study)(study.path / command.removeprefix("cd "))
                else:
                    assert set(expected) <= set(study.command(*shlex.split(command)).splitlines())
    return study


def test_the_tutorial_from_an_empty_folder(new_study, quarto):
    study = follow("tutorial.md", new_study())
    assert {row["model"] for row in study.table("eaten", "models") if row["status"] == "ok"} == {
        "pooled",
        "cages",
        "blocks",
    }
    notes = (study.site / "en/notes.html").read_text(encoding="utf-8")
    assert "<table" in notes
    assert "{{" not in notes


def test_the_commands_page(new_study):
    models = follow("commands.md", new_study()).table("eaten", "models")
    assert [row["model"] for row in models if row["rank"] == "1"] == ["treatment"]


def test_the_publishing_page(new_study):
    assert (follow("publishing.md", new_study()).path / "study/.github/workflows/publish.yml").is_file()


def test_the_python_page(new_study):
    study = new_study()
    script = []
    for language, content in BLOCK.findall((ROOT / "docs/python.md").read_text(encoding="utf-8")):
        if language == "python" and (named := re.match(r"# (\w+\.py)\n", content)):
            study.write(named[1], content)
        elif language == "python":
            script.append(content)
    assert script
    study.command("python", study.write("examples.py", "\n".join(script)))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert not [target for target in targets if not (page.parent / target).exists()]
