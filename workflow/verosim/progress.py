"""How far long loops have come, and how much time they have left. Quick ones say nothing."""

import sys
import time
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import TypeVar

LOGGED = "progress: "
"""It starts each such line of a job's log."""
QUIET_SECONDS = 2.0
"""Before a loop first shows, and between its lines."""
is_logged = False
"""Whether this process is a worker, whose standard error is its job's log."""

_Item = TypeVar("_Item")
_lines: list[str] = []
"""Of each loop under way, from the outermost."""


def tracked(items: Collection[_Item], name: str) -> Iterator[_Item]:
    """The estimate takes the items that are left to be as slow as those before."""
    start = shown = time.monotonic()
    depth = len(_lines)
    _lines.append("")
    try:
        for done, item in enumerate(items):
            if done and (now := time.monotonic()) - shown >= QUIET_SECONDS:
                left = timedelta(seconds=round((now - start) * (len(items) - done) / done))
                _lines[depth:], shown = [f"{name} {done / len(items):.0%}, about {left} left"], now
                _show()
            yield item
    finally:
        was_shown = any(_lines[depth:])
        del _lines[depth:]
        if was_shown:
            _show()


def _show() -> None:
    text = "; ".join(filter(None, _lines))
    if is_logged:
        print(LOGGED + text, file=sys.stderr, flush=True)
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        print(f"\r{text:79.79}\r", end="", file=sys.stderr, flush=True)
