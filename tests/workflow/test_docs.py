"""The manual's examples, run as a reader would run them. test_installed.py follows the tutorial."""

import re

import pytest
from builder import site
from workflow.manual import BLOCK, follow, quotation
from workflow.studies import ROOT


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
    printed = study.command("python", study.write("examples.py", "\n".join(script)))
    assert quotation("python.md") in " ".join(printed.split())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", site.PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere_on_github(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
