"""Run Quarto on one language's project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from verosim.errors import InputError
from verosim.site.literal import reveal

OUTPUT = "_output"
# A page can print any variable that Quarto is given, so it gets only what it needs to run.
PASSED_ON = ("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "SYSTEMROOT", "TEMP", "APPDATA", "LOCALAPPDATA", "USERPROFILE")
COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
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
    environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {"NO_COLOR": "1"}
    run = subprocess.run(
        [*_command(find_quarto()), "render"],
        cwd=project,
        env=environment,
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


def _command(quarto: Path) -> list[str]:
    """conda-forge's Quarto finds its own tools only through the variables that its environment's activation sets."""
    prefix = quarto.resolve().parent.parent
    scripts = [prefix / "etc/conda/activate.d" / name for name in ("deno_dom.sh", "quarto.sh")]
    if not all(script.exists() for script in scripts):
        return [str(quarto)]
    return ["sh", "-c", '. "$1" && . "$2" && shift 2 && exec "$@"', "sh", *map(str, scripts), str(quarto)]
