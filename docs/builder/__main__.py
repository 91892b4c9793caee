"""`api` and `gallery` refresh those pages, `site` renders docs/_site/, and `r RSCRIPT` runs from-r.md in R."""

import shutil
import sys
import tempfile
from pathlib import Path

from builder import DOCS, ROOT, from_r, gallery, python_reference, site

WORK = ROOT / ".snakemake/manual"

match sys.argv[1:]:
    case ["api"]:
        python_reference.PAGE.write_text(python_reference.markdown(), "utf-8")
    case ["gallery"]:
        for design in gallery.build(WORK / "gallery"):
            design.page.write_text(design.text(), "utf-8")
    case ["site"]:
        # Not in WORK: Quarto finds no pages under a hidden folder.
        with tempfile.TemporaryDirectory() as folder:
            rendered = site.build(gallery.build(WORK / "gallery"), Path(folder) / "project")
            shutil.rmtree(DOCS / site.OUTPUT, ignore_errors=True)
            print(f"The manual is at {shutil.move(rendered, DOCS / site.OUTPUT)}/index.html")
    case ["r", rscript]:
        from_r.run_in_r(rscript, WORK / "r")
    case _:
        sys.exit(__doc__)
