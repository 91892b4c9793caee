"""Join the rendered languages into one site, and put it in the place of the last one."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

from verosim.site.links import Links, main_part
from verosim.site.markup import fill
from verosim.wording.words import Words

# Quarto's navigation bar is the same on every page. Links to this stand-in become links to each page's own twin.
TWIN = "twin://"
TWIN_LINK = re.compile(f'href="{TWIN}(\\w+)"')


def publish(rendered: Mapping[str, Path], site: Path, shared: Iterable[Path] = ()) -> None:
    """`rendered` gives each language's folder of HTML, the first language first. Those of `shared` join the root.

    The new site is completed beside the old one, which is then renamed away, so no reader ever meets half a site.
    """
    new, old = site.with_name(f"{site.name}.new"), site.with_name(f"{site.name}.old")
    _restore(old, site)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    for language, folder in rendered.items():
        shutil.copytree(folder, new / language)
    for folder in filter(Path.exists, shared):
        shutil.copytree(folder, new, dirs_exist_ok=True)
    for language in rendered:
        for page in (new / language).rglob("*.html"):
            _link_twins(page, new / language)
    names = {language: Words(language)("common.language") for language in rendered}
    entrance = fill("entrance.html.j2", Words(next(iter(rendered))), names=names)
    (new / "index.html").write_text(entrance, encoding="utf-8")
    (new / ".nojekyll").touch()
    try:
        if site.exists():
            site.rename(old)
        new.rename(site)
    finally:
        _restore(old, site)
    shutil.rmtree(old, ignore_errors=True)


def _restore(old: Path, site: Path) -> None:
    """Undo a swap that stopped between its two renames."""
    if old.exists() and not site.exists():
        old.rename(site)


def _link_twins(page: Path, folder: Path) -> None:
    path = page.relative_to(folder)

    def link(found: re.Match[str]) -> str:
        language = found[1]
        twin = folder.parent / language / path
        name, sections = (path.as_posix(), _twin_sections(page, twin)) if twin.exists() else ("index.html", {})
        address = escape(quote(f"{'../' * len(path.parts)}{language}/{name}"))
        pairs = escape(json.dumps(sections, ensure_ascii=False))
        return f'href="{address}" hreflang="{language}" lang="{language}" data-twin-sections="{pairs}"'

    page.write_text(TWIN_LINK.sub(link, page.read_text(encoding="utf-8")), encoding="utf-8")


def _twin_sections(page: Path, twin: Path) -> dict[str, str]:
    """For assets/twin.js. Translated headings have other anchors, so those are paired by their order."""
    ours, theirs = (Links(main_part(each)).sections for each in (page, twin))
    by_order = dict(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else {}
    return {each: each if each in theirs else by_order[each] for each in ours if each in theirs or by_order}
