"""What the job that writes a project tells the job that renders it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

OUTLINE = "_outline.json"
HOME_PAGE = "index.html"
NOTICE = "_notice.txt"
"""In a project that has made a PDF: what its author should know of it, if anything."""


@dataclass(frozen=True)
class Outline:
    pages: list[str]
    """The HTML files in reading order, the home page first."""
    written: dict[str, str]
    """For each HTML file of a written page, its source within the language's folder."""
    left_out: list[str]
    """The pages, without a suffix, of analyses whose data set is unavailable."""
    manuscripts: list[str]
    """The names of the files to make besides the site."""

    def write(self, project: Path) -> None:
        (project / OUTLINE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, project: Path) -> "Outline":
        return cls(**json.loads((project / OUTLINE).read_bytes()))
