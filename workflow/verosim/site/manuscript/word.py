"""The look of the Word file: Pandoc's styles, with ours in the place of some."""

import re
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

STYLES = "word/styles.xml"
OURS = Path(__file__).with_name("word_styles.xml")
STYLE = re.compile(r'<w:style\b[^>]*\bw:styleId="(?P<id>[^"]+)".*?</w:style>', re.DOTALL)


def restyle(document: Path) -> None:
    with ZipFile(document) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    ours = {found["id"]: found[0] for found in STYLE.finditer(OURS.read_text(encoding="utf-8"))}
    kept = STYLE.sub(lambda found: "" if found["id"] in ours else found[0], parts[STYLES].decode())
    parts[STYLES] = kept.replace("</w:styles>", "".join([*ours.values(), "</w:styles>"])).encode()
    with ZipFile(document, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
