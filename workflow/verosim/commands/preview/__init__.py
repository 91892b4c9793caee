"""`verosim preview`: the site, on this computer only, rebuilt whenever what it is made from is saved."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from verosim.commands.preview.faults import faults_in
from verosim.commands.preview.server import HOST, PreviewServer, Status
from verosim.errors import InputError
from verosim.runner import layout
from verosim.runner.own_code import with_imports
from verosim.site.citations import written_files
from verosim.study.load import CONFIG, load

SECONDS_BETWEEN_LOOKS = 0.5
RUN = (sys.executable, "-P", "-m", "verosim", "run")


def preview(port: int) -> None:
    if not CONFIG.exists():
        sys.exit(f"There is no {CONFIG} here. Go to a study's folder, or run `verosim init FOLDER`.")
    try:
        server = PreviewServer(port, layout.SITE.absolute())
    except OSError as error:
        sys.exit(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.")
    address = f"http://{HOST}:{server.server_port}/"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with suppress(KeyboardInterrupt):
        print(f"The site is at {address} until you press Ctrl+C.", flush=True)
        _keep_building(server)


def _keep_building(server: PreviewServer) -> None:
    built, last_seen = None, _stamps()
    while True:
        seen = _stamps()
        if seen != built:
            server.status = Status("building")
        if seen == last_seen != built:  # a file that is still changing is still being saved
            built = seen
            server.status = _build()
            outcome = (
                "The build failed, so the site is unchanged." if server.status.state == "failed" else "Up to date."
            )
            print(f"{outcome}\nWatching for changes.", flush=True)
        last_seen = seen
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _build() -> Status:
    """What the build says goes to the terminal as well."""
    said = []
    with subprocess.Popen(RUN, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace") as run:
        for line in run.stderr or ():
            print(line, end="", file=sys.stderr, flush=True)
            said.append(line.rstrip())
    return Status("failed", faults_in(said)) if run.returncode else Status("current")


def _stamps() -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for file in _sources():
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return stamps


def _sources() -> list[Path]:
    """All of data/ counts, as the user's own rules may start from any file in it."""
    files = [CONFIG, Path("Snakefile")]
    for entry in (*layout.REPORTS.glob("[!.]*"), *layout.DOWNLOADS.parent.glob("[!.~]*")):
        if entry != layout.DOWNLOADS and not entry.name.startswith(layout.SITE.name):
            files += written_files(entry) if entry.is_dir() else [entry]
    with suppress(InputError, OSError):  # the build says what is wrong
        study = load()
        files += [file for name, each in study.datasets.items() if each.path and (file := layout.data_file(name, each))]
        files += with_imports(file for settings in study.analyses.values() for file in settings.family_files())
    return files
