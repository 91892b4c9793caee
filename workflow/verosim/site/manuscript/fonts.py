"""Find the characters that the PDF has no font for. Typst prints a box for each, and says nothing."""

import unicodedata
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

BUNDLED = Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")))
MOST_NAMED = 10


def notice(text: str, document: str) -> str:
    """A line for the terminal, or nothing if every character can be printed."""
    if not (missing := _without_font(text)):
        return ""
    named = " ".join(missing[:MOST_NAMED]) + (" ..." if len(missing) > MOST_NAMED else "")
    return (
        f"{document} shows boxes for {named} (U+{ord(missing[0]):04X}), as no font on this computer has them. "
        "Install one that does, such as Noto, then run `verosim run --forcerun render`.\n"
    )


def _without_font(text: str) -> list[str]:
    # Matplotlib is slow to import, and only a PDF needs it here.
    from matplotlib.font_manager import findSystemFonts
    from matplotlib.ft2font import FT2Font

    # Spaces, controls and the selectors of an emoji's form need no glyph.
    missing = {each for each in set(text) if unicodedata.category(each)[0] in "LNPS"}
    for file in (str(BUNDLED / "DejaVuSans.ttf"), *findSystemFonts(str(BUNDLED)), *findSystemFonts()):
        if missing and "LastResort" not in file:  # that font is made of the boxes
            with suppress(OSError, RuntimeError):
                missing -= set(map(chr, FT2Font(file).get_charmap()))
    return sorted(missing)
