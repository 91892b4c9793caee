"""What a rendered page points to, and what can be pointed to in it."""

import posixpath
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

MAIN = re.compile(r"<main\b.*</main>", re.DOTALL)
ADDRESS_ATTRIBUTE = {"a": "href", "img": "src", "video": "src", "audio": "src", "source": "src", "iframe": "src"}


def main_part(page: Path) -> str:
    """A page without its menus."""
    html = page.read_text(encoding="utf-8")
    return found[0] if (found := MAIN.search(html)) else html


def local_target(address: str, page: str) -> tuple[str, str] | None:
    """The file, from the language's folder, and the anchor of an address on this page. None for another host's."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    if parts.scheme or parts.netloc:
        return None
    path = posixpath.join(posixpath.dirname(page), unquote(parts.path)) if parts.path else page
    return posixpath.normpath(path), unquote(parts.fragment)


class Links(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.addresses: list[tuple[str, str]] = []
        """Each with its tag."""
        self.anchors: set[str] = set()
        self.sections: list[str] = []
        """The anchors of its `##` headings."""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        if address := values.get(ADDRESS_ATTRIBUTE.get(tag, "")):
            self.addresses.append((tag, address))
        if anchor := values.get("id") or values.get("name"):
            self.anchors.add(anchor)
            if tag == "section" and "level2" in (values.get("class") or "").split():
                self.sections.append(anchor)
