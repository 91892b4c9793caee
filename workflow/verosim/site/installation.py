"""Find Quarto, and the environment in which it runs."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from verosim.errors import InputError

HOW_TO_GET = "Get it from https://quarto.org/docs/get-started/ or from conda-forge."
# A page can print any variable that Quarto is given, so it gets only what it needs to run.
PASSED_ON = (
    *("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
    *("TEMP", "TMP", "APPDATA", "USERPROFILE"),
    *(f"QUARTO_{tool}" for tool in ("DENO", "DENO_DOM", "PANDOC", "ESBUILD", "TYPST", "DART_SASS", "SHARE_PATH")),
)
WINDOWS_PROGRAMS = Path("Library/bin")
"""Where conda puts programs on Windows, under the folder that holds python.exe."""
ASSIGNMENT = re.compile(r'^\s*(?:export |SET ")(\w+)="?(.*?)"?\s*$', re.MULTILINE)


def find_quarto() -> Path:
    """The Quarto of this Python's environment, or else the one on PATH."""
    python = Path(sys.executable).parent
    folders = [python, python / WINDOWS_PROGRAMS, python / Path(sysconfig.get_path("scripts")).name]
    found = shutil.which("quarto", path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if found is None:
        raise InputError(
            f"The site needs Quarto, which is not installed. {HOW_TO_GET} "
            "The targets `tables` and `figures` work without it."
        )
    return Path(found)


def environment(quarto: Path) -> dict[str, str]:
    passed = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    return passed | _activation(quarto) | {"NO_COLOR": "1"}


def _activation(quarto: Path) -> dict[str, str]:
    """conda-forge's Quarto finds its own tools only through the variables that its environment's activation sets.

    The script is read, not run: its paths are unquoted, so a shell fails on a folder with a space.
    """
    programs = quarto.resolve().parent
    # On Windows there is a quarto.sh too, with a wrong path to Typst.
    is_windows = programs.match(WINDOWS_PROGRAMS.as_posix())
    prefix, name = (programs.parents[1], "quarto.bat") if is_windows else (programs.parent, "quarto.sh")
    script = prefix / "etc/conda/activate.d" / name
    if not script.exists():
        return {}
    path = os.pathsep.join([str(programs), str(prefix), *os.get_exec_path()])  # Windows looks there for libraries
    return dict(ASSIGNMENT.findall(script.read_text(encoding="utf-8"))) | {"PATH": path}
