"""Join the rendered languages into one site, and put it in the place of the last one."""

import re
import shutil
from collections.abc import Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

# Quarto's navigation bar is the same on every page. Links to this stand-in become links to each page's own twin.
TWIN = "twin://"
TWIN_LINK = re.compile(f'href="{TWIN}(\\w+)"')
ENTRANCE = """<!DOCTYPE html>
<html lang="{first}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="0; url={first}/index.html">
<link rel="icon" href="data:,">
<title>verosim</title>
<a href="{first}/index.html">{first}/index.html</a>
</html>
"""


def publish(rendered: Mapping[str, Path], site: Path) -> None:
    """`rendered` gives each language's folder of HTML, the first language first.

    The new site is completed beside the old one, which is then renamed away, so no reader ever meets half a site.
    """
    new, old = site.with_name(f"{site.name}.new"), site.with_name(f"{site.name}.old")
    _restore(old, site)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    for language, folder in rendered.items():
        shutil.copytree(folder, new / language)
    for language in rendered:
        for page in (new / language).rglob("*.html"):
            _link_twins(page, new / language)
    (new / "index.html").write_text(ENTRANCE.format(first=next(iter(rendered))), encoding="utf-8")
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
        twin = path.as_posix() if (folder.parent / language / path).exists() else "index.html"
        address = escape(quote(f"{'../' * len(path.parts)}{language}/{twin}"))
        return f'href="{address}" hreflang="{language}" lang="{language}"'

    page.write_text(TWIN_LINK.sub(link, page.read_text(encoding="utf-8")), encoding="utf-8")
