"""Render the manual with Quarto. The site has the repository's layout, so each link works here as on GitHub."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from verosim.site import quarto
from verosim.site.links import Links, local_target

from builder import DOCS, ROOT, python_reference
from builder.gallery import Design

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]
PAGES += [*sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("gallery/*.md"))]
OUTPUT = "_site"
TITLE = re.compile(r"\A(?:<!--.*-->\n)?# (.+)\n")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE = re.compile(r"(`+).+?\1")
GALLERY_ITEM = re.compile(r"^- \[(.+)\]\((.+)\.md\): ", re.MULTILINE)


def build(designs: list[Design], project: Path) -> Path:
    """Gives the site's folder."""
    shutil.copytree(DOCS / "builder/quarto", project)
    gallery = project / "docs/gallery"
    gallery.mkdir(parents=True)
    texts = {page: page.read_text("utf-8") for page in PAGES} | {python_reference.PAGE: python_reference.markdown()}
    texts |= {design.page: design.illustrated(gallery) for design in designs}
    index = DOCS / "gallery/README.md"
    texts[index] = GALLERY_ITEM.sub(r"- [![](\2.svg){.thumbnail}\1](\2.md) ", texts[index])
    for page, text in texts.items():
        _copy_linked_files(page, text, project)
        staged = project / page.relative_to(ROOT).as_posix().replace("README.md", "index.md")
        staged.parent.mkdir(exist_ok=True)
        staged.write_text(_for_quarto(text, "es" if page.stem.endswith("-es") else "en"), "utf-8")
    quarto.run(["render"], project, "render the manual")
    if not (project / OUTPUT / "index.html").exists():
        raise SystemExit(f"Quarto rendered no pages in {project}.")
    if broken := list(broken_links(project / OUTPUT)):
        raise SystemExit("\n".join(["These links lead nowhere:", *broken]))
    return project / OUTPUT


def _copy_linked_files(page: Path, text: str, project: Path) -> None:
    for name in LINK.findall(text):
        if (file := (page.parent / name).resolve()).is_file() and file.suffix != ".md":
            (copy := project / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _for_quarto(text: str, language: str) -> str:
    text = TITLE.sub(lambda title: f"---\ntitle: |\n  {title[1]}\nlang: {language}\n---\n", text)
    text = LINK.sub(lambda link: link[0].replace("README.md", "index.md"), text)
    # In a table's code, GitHub needs a backslash before a bar, and Pandoc would print it.
    text = TABLE_ROW.sub(lambda row: CODE.sub(lambda code: code[0].replace(r"\|", "|"), row[0]), text)
    # Quarto runs shortcodes even in code, unless they have three braces.
    return text.replace("{{<", "{{{<").replace(">}}", ">}}}")


def broken_links(site: Path) -> Iterator[str]:
    pages = {file.relative_to(site).as_posix(): Links(file.read_text("utf-8")) for file in site.rglob("*.html")}
    for page, links in pages.items():
        for _, address in links.addresses:
            if target := local_target(address, page):
                path, anchor = target
                if not (site / path).exists() or (anchor and path in pages and anchor not in pages[path].anchors):
                    yield f"{page}: {address}"
