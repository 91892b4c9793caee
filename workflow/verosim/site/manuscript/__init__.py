"""One language's finished pages, joined into a PDF and a Word file.

They are made from the HTML, so they say what the site says, and the text of a study reaches Pandoc as text.
"""

import json
import re
import shutil
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from verosim.site import quarto
from verosim.site.links import Links, local_target, main_part
from verosim.site.literal import TEX
from verosim.site.manuscript import fonts
from verosim.site.manuscript.word import restyle
from verosim.site.outline import NOTICE, Outline
from verosim.wording.words import Words

FILES = {"pdf": "manuscript.pdf", "docx": "manuscript.docx"}
WORK = "_manuscript"
HERE = Path(__file__).parent
PAGES = "pages.json"
PRINT_DPI = 300
FORMULA = re.compile(r"<math\b(?P<attributes>[^>]*)>.*?</math>", re.DOTALL)
NOT_PRINTED = re.compile(r"<(script|style)\b.*?</\1>", re.DOTALL)
FORM = re.compile(r"<form\b.*?</form>", re.DOTALL)
# Pandoc keeps no class of a paragraph.
SUBTITLE = re.compile(r'<p class="subtitle\b.*?</p>', re.DOTALL)
FOOTNOTES_HEADING = re.compile(r'(role="doc-endnotes"[^>]*>)\s*<h2\b.*?</h2>')
# Pandoc would skip the title block, and run a summary into the text that it folds.
RETAGGED = {
    '<header id="title-block-header"': "<div",
    "</header>": "</div>",
    "<main": "<div",
    "</main>": "</div>",
    "<summary>": "<h4>",
    "</summary>": "</h4>",
}


def write(project: Path, outline: Outline, words: Words) -> None:
    """Add the outline's manuscripts to the rendered site."""
    work, site = project / WORK, project / quarto.OUTPUT
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    for name in ("reader.lua", "template.typ", "picture.typ"):
        shutil.copyfile(HERE / name, work / name)
    pages = [_page(project, page, words, FILES["docx"] in outline.manuscripts) for page in outline.pages]
    if FILES["pdf"] in outline.manuscripts:
        _pandoc(work, pages, words, "typst", "manuscript.typ", template="template.typ")
        _typst(work, "manuscript.typ", FILES["pdf"], "make the PDF")
        texts = [page["html"] for page in pages] + [each.read_text("utf-8", "replace") for each in work.glob("*.svg")]
        notice = fonts.notice(unescape("".join(texts)), f"{words.language}/{FILES['pdf']}")
        (project / NOTICE).write_text(notice, encoding="utf-8")
    if FILES["docx"] in outline.manuscripts:
        _pandoc(work, pages, words, "docx", FILES["docx"])
        restyle(work / FILES["docx"])
    for name in outline.manuscripts:
        shutil.copyfile(work / name, site / name)


def _page(project: Path, page: str, words: Words, with_pictures: bool) -> dict[str, Any]:
    html = NOT_PRINTED.sub("", main_part(project / quarto.OUTPUT / page))
    html = FORMULA.sub(_as_tex, html)
    html = FOOTNOTES_HEADING.sub(r"\1", html)
    html = SUBTITLE.sub(r'<div class="subtitle">\g<0></div>', html)
    html = FORM.sub(f"<p><em>{escape(words('common.manuscript.interactive'))}</em></p>", html)
    for old, new in RETAGGED.items():
        html = html.replace(old, new)
    if "<h1" not in html:
        html = f"<h1>{escape(Path(page).stem)}</h1>{html}"
    links, images = {}, {}
    for tag, address in Links(html).addresses:
        if target := local_target(address, page):
            if tag == "img":
                images[unquote(address)] = _image(project, target[0], with_pictures)
            else:
                links[unquote(address)] = "#".join(target)
    return {"path": page, "html": html, "links": links, "images": images}


def _as_tex(formula: re.Match[str]) -> str:
    """From MathML, Pandoc would read a binomial coefficient as a fraction."""
    source = TEX.search(formula[0])
    if source is None:
        return formula[0]
    kind = "DisplayMath" if 'display="block"' in formula["attributes"] else "InlineMath"
    return f'<span data-math="{kind}" data-tex="{escape(unescape(source["tex"]))}"></span>'


def _image(project: Path, path: str, with_picture: bool) -> dict[str, str]:
    """Copy it under a plain name, and give the file for each format. Word gets a PNG in the place of an SVG."""
    work = project / WORK
    source = project / path if path.startswith("../") else project / quarto.OUTPUT / path
    copy = work / f"image{len(list(work.iterdir()))}{source.suffix.lower()}"
    shutil.copyfile(source, copy)
    if copy.suffix != ".svg" or not with_picture:
        return {"typst": copy.name, "docx": copy.name}
    picture = copy.with_suffix(".png")
    if path.startswith("analyses/"):
        shutil.copyfile(source.with_suffix(".png"), picture)
    else:
        _typst(work, "picture.typ", picture.name, f"draw {path}", f"--input=file={copy.name}", f"--ppi={PRINT_DPI}")
    return {"typst": copy.name, "docx": picture.name}


def _pandoc(work: Path, pages: list[dict[str, Any]], words: Words, to: str, output: str, **options: str) -> None:
    (work / PAGES).write_text(json.dumps({"format": to, "language": words.language, "pages": pages}), encoding="utf-8")
    arguments = [f"--{name}={value}" for name, value in options.items()]
    command = ["pandoc", PAGES, "--from=reader.lua", f"--to={to}", f"--output={output}", "--wrap=none", *arguments]
    print(quarto.run(command, work, "join the pages into a manuscript"))


def _typst(work: Path, source: str, output: str, purpose: str, *options: str) -> None:
    print(quarto.run(["typst", "compile", "--font-path", str(fonts.BUNDLED), *options, source, output], work, purpose))
