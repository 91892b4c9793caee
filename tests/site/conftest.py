"""Reading the `study` of a test module in a browser, and its manuscripts."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Silent(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def visit(study, browser):
    """Opens a page on a phone, from a sub-path. It must load whole, from that host alone, and fit the screen."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Silent, directory=study.path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root, faults = f"http://127.0.0.1:{server.server_port}/reports/_site/", []
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.route(
            lambda url: not url.startswith(root), lambda route: (faults.append(route.request.url), route.abort())
        )
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.on("pageerror", faults.append)

        def open_page(path):
            page.goto(root + path)
            assert faults == []
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            return page

        yield open_page
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def word_part(study):
    def read(language, part="document"):
        with ZipFile(study.site / language / "manuscript.docx") as archive:
            return ElementTree.fromstring(archive.read(f"word/{part}.xml"))

    return read


@pytest.fixture(scope="module", params=["pdf", "docx"])
def printed(request, study, word_part):
    """Gives a language's manuscript as text without spaces, as lines break anywhere."""

    def read(language):
        if request.param == "pdf":
            texts = [page.extract_text() for page in PdfReader(study.site / language / "manuscript.pdf").pages]
        else:
            texts = [text for part in ("document", "footnotes") for text in word_part(language, part).itertext()]
        return "".join("".join(texts).split())

    return read
