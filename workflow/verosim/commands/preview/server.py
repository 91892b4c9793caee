"""Serve the site to this computer, with a script on each page that asks how the build stands."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from verosim.commands.preview.faults import Fault

HOST = "127.0.0.1"
OWN_NAMES = (HOST, "localhost")
STATUS_PATH, SCRIPT_PATH = "/_preview/status", "/_preview/status.js"
SCRIPT = Path(__file__).with_name("status.js")
NO_PAGE = b'<!DOCTYPE html><meta charset="utf-8"><title>verosim</title><p>No such page yet. <a href="/">Home</a></p>'


@dataclass(frozen=True)
class Status:
    state: Literal["building", "failed", "current"]
    faults: Sequence[Fault] = ()


class PreviewServer(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # there, a second preview could share the port, and show the first study

    def __init__(self, port: int, site: Path) -> None:
        super().__init__((HOST, port), partial(_Handler, directory=site))
        self.site = site
        self.status = Status("building")

    @property
    def edition(self) -> str:
        """Changes whenever a build publishes the site anew."""
        with suppress(OSError):
            return str((self.site / "index.html").stat().st_mtime_ns)
        return ""


class _Handler(SimpleHTTPRequestHandler):
    server: PreviewServer
    # Windows' registry may call a script plain text, which a browser refuses to run.
    extensions_map = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}  # noqa: RUF012

    def do_GET(self) -> None:
        path, edition = urlsplit(self.path).path, self.server.edition
        if path == STATUS_PATH:
            self._send(json.dumps(asdict(self.server.status) | {"edition": edition}).encode(), "application/json")
        elif path == SCRIPT_PATH:
            self._send(SCRIPT.read_bytes(), "text/javascript")
        elif path.endswith(("/", ".html")):
            file = Path(self.translate_path(path + "index.html" if path.endswith("/") else path))
            try:
                page, status = file.read_bytes(), HTTPStatus.OK
            except OSError:
                page, status = NO_PAGE, HTTPStatus.NOT_FOUND
            script = f'<script src="{SCRIPT_PATH}" data-edition="{edition}"></script>'
            self._send(page + script.encode(), "text/html", status)
        else:
            super().do_GET()

    def parse_request(self) -> bool:
        """Another site could point its own name at this computer, and so read the study from its visitor's browser."""
        if not super().parse_request():
            return False
        is_local = self.headers.get("Host", HOST).partition(":")[0] in OWN_NAMES
        if not is_local:
            self.send_error(HTTPStatus.FORBIDDEN, f"The preview answers only at {' or '.join(OWN_NAMES)}")
        return is_local

    def _send(self, content: bytes, media_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")  # or a reload may show the last build's figures
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests would bury the builds' messages."""
