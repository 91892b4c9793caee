"""Run Quarto on one language's project."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from verosim.errors import InputError
from verosim.site.literal import reveal

OUTPUT = "_output"
# A page can print any variable that Quarto is given, so it gets only what it needs to run.
PASSED_ON = ("PATH", "HOME", "TMPDIR", "SYSTEMROOT", "TEMP", "APPDATA", "USERPROFILE")
CACHE_VARIABLE = {"darwin": "HOME", "win32": "LOCALAPPDATA"}.get(sys.platform, "XDG_CACHE_HOME")
COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
EXPORT = re.compile(r"^\s*export (\w+)=(.*)$", re.MULTILINE)
LAST_LINES = 15


def find_quarto() -> Path:
    """The Quarto beside this Python, or else the one on PATH."""
    found = shutil.which("quarto", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if found is None:
        raise InputError(
            "The site needs Quarto, which is not installed. Get it from https://quarto.org/docs/get-started/ or with "
            "`pip install quarto-cli`. The targets `tables` and `figures` work without it."
        )
    return Path(found)


def render(project: Path) -> str:
    """Render into `project / OUTPUT`, and give what Quarto printed."""
    shutil.rmtree(project / OUTPUT, ignore_errors=True)
    quarto = find_quarto()
    environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {"NO_COLOR": "1"}
    with tempfile.TemporaryDirectory() as cache:
        run = subprocess.run(
            [quarto, "render"],
            cwd=project,
            env=environment | _caches(cache) | _activation(quarto),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    printed = COLOUR_CODES.sub("", run.stdout)
    if run.returncode:
        cause = printed.partition("Stack trace:")[0].strip().splitlines()[-LAST_LINES:]
        raise InputError("\n".join(["Quarto could not render the pages:", *cause]))
    (project / OUTPUT / "search.json").unlink(missing_ok=True)
    for page in (project / OUTPUT).rglob("*.html"):
        page.write_text(reveal(page.read_text(encoding="utf-8")), encoding="utf-8")
    return printed


def _caches(private: str) -> dict[str, str]:
    """Renders that share Quarto's cache can stop with "database is locked", so each has its own.

    Deno's cache of compiled code stays shared: it saves time, and Deno does without it when it is locked.
    """
    return {CACHE_VARIABLE: private, "DENO_DIR": platformdirs.user_cache_dir("deno")}


def _activation(quarto: Path) -> dict[str, str]:
    """conda-forge's Quarto finds its own tools only through the variables that its environment's activation sets.

    The script is read, not run: its paths are unquoted, so a shell fails on a folder with a space.
    """
    script = quarto.resolve().parent.parent / "etc/conda/activate.d/quarto.sh"
    exports = EXPORT.findall(script.read_text(encoding="utf-8")) if script.exists() else []
    return {name: value.strip('"') for name, value in exports}
