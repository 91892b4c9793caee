"""A figure before it is drawn, and the record of it afterwards."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Inches. Narrow enough that its text can be read on a phone.
WIDTH = 5.6
INDEX = "captions.json"

Drawing = Callable[["Figure"], None]


@dataclass(frozen=True)
class Chart:
    caption: str
    alt: str
    """What a reader who cannot see the figure needs to know of it."""
    draw: Drawing
    """Called only if some page shows the figure."""
    height: float = 3.4
    """Inches. A legend above the panels adds its own."""


@dataclass(frozen=True)
class Drawn:
    """What a page needs of a saved figure, so that writing pages never imports Matplotlib."""

    caption: str
    alt: str
    height: float


def write_index(drawn: dict[str, Drawn], folder: Path) -> None:
    entries = {name: asdict(each) for name, each in drawn.items()}
    (folder / INDEX).write_text(json.dumps(entries, ensure_ascii=False, indent=1), encoding="utf-8")


def read_index(folder: Path) -> dict[str, Drawn]:
    return {name: Drawn(**entry) for name, entry in json.loads((folder / INDEX).read_bytes()).items()}
