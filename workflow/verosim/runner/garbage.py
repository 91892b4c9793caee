"""Python's collection of cycles, tuned for a process that imports large libraries and then ends."""

import atexit
import gc

_NEW_OBJECTS = 50_000
"""Between collections. At the usual 700, much of an import's time goes to walking through objects that all stay."""


def collect_seldom() -> None:
    gc.set_threshold(_NEW_OBJECTS)
    # The last collection takes half a second, to free memory that the system is about to take back.
    atexit.register(gc.freeze)
