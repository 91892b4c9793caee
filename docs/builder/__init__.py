"""Makes the manual's generated parts, and its site. The Makefile runs it."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
