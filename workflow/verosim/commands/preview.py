"""`verosim preview`: the built site, on this computer only."""

import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from verosim.runner.layout import SITE

HOST = "127.0.0.1"


def preview(port: int) -> None:
    if not (SITE / "index.html").exists():
        sys.exit(f"There is no site in {SITE} yet. Build it with: verosim run")
    try:
        server = ThreadingHTTPServer((HOST, port), partial(SimpleHTTPRequestHandler, directory=SITE.absolute()))
    except OSError as error:
        sys.exit(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.")
    with server, suppress(KeyboardInterrupt):
        print(f"The site is at http://{HOST}:{server.server_port}/ until you press Ctrl+C.", flush=True)
        server.serve_forever()
