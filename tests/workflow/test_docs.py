"""The manual's examples, run as a reader would run them. test_installed.py follows the tutorial."""

import html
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


def test_the_rule_of_the_commands_page_makes_a_data_set(new_study):
    (snakefile,) = [
        code for its, code in BLOCK.findall((ROOT / "docs/commands.md").read_text("utf-8")) if its == "python"
    ]
    config = "datasets: {d: {path: data/plots.csv}}\nanalyses: {a: {kind: fit, data: d, response: y, checks: false}}"
    script = "import shutil\nshutil.copy(snakemake.input[0], snakemake.output[0])"
    study = new_study(config, {"Snakefile": snakefile, "clean.py": script, "data/raw.csv": "y\n-1\n2\n5\n"})
    study.run("tables")
    assert float(study.table("a", "estimates")[0]["estimate"]) == pytest.approx(2)


def test_the_spanish_tutorial(new_study, quarto):
    notes = (follow("tutorial-es.md", new_study()).site / "es/notas.html").read_text("utf-8")
    assert quotation("tutorial-es.md") in " ".join(html.unescape(notes).split())


def test_the_readme_starts_with_the_tutorials_commands():
    commands = BLOCK.search((ROOT / "README.md").read_text("utf-8"))[2].splitlines()
    assert "".join(f"$ {command}\n" for command in commands) in (ROOT / "docs/tutorial.md").read_text("utf-8")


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
