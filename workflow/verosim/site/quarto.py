"""Run Quarto on one language's project."""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from verosim.errors import InputError
from verosim.site import search
from verosim.site.installation import HOW_TO_GET, environment, find_quarto
from verosim.site.literal import reveal, reveal_text

OUTPUT = "_output"
OLDEST = (1, 5)
CACHE_VARIABLE = {"darwin": "HOME", "win32": "LOCALAPPDATA"}.get(sys.platform, "XDG_CACHE_HOME")
COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
VERSION = re.compile(r"^(\d+)\.(\d+)\.\d+", re.MULTILINE)
LAST_LINES = 15
THEME_CACHE = Path(".quarto/project-cache")
"""In a project. Filling it, by parsing Bootstrap's sources, is a third of a small site's render."""


def render(project: Path) -> str:
    """Render into `project / OUTPUT`, and give what Quarto printed."""
    kept_theme = platformdirs.user_cache_path("verosim") / f"quarto-{_checked_version(project)}"
    shutil.rmtree(project / OUTPUT, ignore_errors=True)
    _copy_if_absent(kept_theme, project / THEME_CACHE)
    printed = run(["render"], project, "render the pages")
    _copy_if_absent(project / THEME_CACHE, kept_theme)
    for page in (project / OUTPUT).rglob("*.html"):
        page.write_text(reveal(page.read_text(encoding="utf-8")), encoding="utf-8")
    search.write_index(project / OUTPUT)
    return printed


def run(arguments: list[str], folder: Path, purpose: str) -> str:
    """What Quarto printed. `purpose` completes "Quarto could not"."""
    quarto = find_quarto()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        process = subprocess.run(
            [quarto, *arguments],
            cwd=folder,
            env=environment(quarto) | _caches(cache),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    printed = COLOUR_CODES.sub("", process.stdout)
    if process.returncode:
        cause = printed.partition("Stack trace:")[0].strip().splitlines()[-LAST_LINES:]
        raise InputError(reveal_text("\n".join([f"Quarto could not {purpose}:", *cause])))
    return printed


def _checked_version(folder: Path) -> str:
    found = VERSION.search(run(["--version"], folder, "start"))
    if found and (int(found[1]), int(found[2])) < OLDEST:
        raise InputError(
            f"The site needs Quarto {OLDEST[0]}.{OLDEST[1]} or later, and {find_quarto()} is {found[0]}. {HOW_TO_GET}"
        )
    return found[0] if found else "unknown"


def _copy_if_absent(cache: Path, target: Path) -> None:
    """Whole or not at all, since renders run side by side. A cache that cannot be copied only costs time."""
    if cache.exists() and not target.exists():
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as beside:
                shutil.copytree(cache, Path(beside) / target.name).rename(target)


def _caches(private: str) -> dict[str, str]:
    """Renders that share Quarto's cache can stop with "database is locked", so each has its own.

    Deno's cache of compiled code stays shared: it saves time, and Deno does without it when it is locked.
    """
    return {CACHE_VARIABLE: private, "DENO_DIR": platformdirs.user_cache_dir("deno")}
