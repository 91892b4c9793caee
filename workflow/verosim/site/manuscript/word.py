"""The look of the Word file: Pandoc's styles with ours in the place of some, on numbered A4 pages."""

import re
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

STYLES = "word/styles.xml"
THEME = "word/theme/theme1.xml"
OURS = Path(__file__).with_name("word_styles.xml")
FOOTER = Path(__file__).with_name("word_footer.xml")
STYLE = re.compile(r'<w:style\b[^>]*\bw:styleId="(?P<id>[^"]+)".*?</w:style>', re.DOTALL)
THEME_FONT = re.compile(r"<a:latin [^>]*/>")
FONT = '<a:latin typeface="Times New Roman"/>'
# For each part of the file, a pattern and what takes its place. Lengths are in twentieths of a point.
NUMBERED_PAGES = {
    "[Content_Types].xml": (
        "</Types>",
        '<Override PartName="/word/footer.xml" '
        'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.footer+xml"/></Types>',
    ),
    "word/_rels/document.xml.rels": (
        "</Relationships>",
        '<Relationship Id="footer" Target="footer.xml" '
        'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/footer"/></Relationships>',
    ),
    "word/document.xml": (
        r"(?s)<w:sectPr\b.*</w:body>",
        '<w:sectPr><w:footerReference w:type="default" r:id="footer"/><w:pgSz w:w="11906" w:h="16838"/>'
        '<w:pgMar w:top="1361" w:right="1361" w:bottom="1361" w:left="1361" '
        'w:header="680" w:footer="680" w:gutter="0"/>'
        "</w:sectPr></w:body>",
    ),
}


def restyle(document: Path) -> None:
    with ZipFile(document) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    ours = {found["id"]: found[0] for found in STYLE.finditer(OURS.read_text(encoding="utf-8"))}
    kept = STYLE.sub(lambda found: "" if found["id"] in ours else found[0], parts[STYLES].decode())
    parts[STYLES] = kept.replace("</w:styles>", "".join([*ours.values(), "</w:styles>"])).encode()
    parts[THEME] = THEME_FONT.sub(FONT, parts[THEME].decode()).encode()
    parts["word/footer.xml"] = FOOTER.read_bytes()
    for name, (pattern, replacement) in NUMBERED_PAGES.items():
        parts[name] = re.sub(pattern, replacement, parts[name].decode()).encode()
    with ZipFile(document, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
