"""Find the files of written pages, and the results that they cite. A Snakefile calls this, so it is light."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

PAGE_SUFFIXES = (".qmd", ".md")
VARIABLES = "_variables.yml"
MAIN_FIGURE = "figure"
"""The piece that stands for the chart of an analysis's finding, whatever its name."""
SITE_FOLDERS = "_site*"
# A third brace is Quarto's way to show a shortcode without running it.
CITATION = re.compile(
    r"""(?<!\{)\{\{<\s*(?:
        var\s+(?P<q>["']?)(?P<variable>[^\s"']+?)(?P=q)
        |include\s+["']?[./]*_results/(?P<piece>[^\s"']+?)(?:\.qmd)?["']?
    )\s*>\}\}""",
    re.VERBOSE,
)


def written_files(folder: Path) -> list[Path]:
    """The pages of one language's folder and whatever lies beside them, but for hidden files."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return sorted(each for each in files if not any(part.startswith(".") for part in each.relative_to(folder).parts))


def is_page(path: Path) -> bool:
    """Of a path within reports/. Markdown under a name that starts with `_` is for pages to include."""
    return path.suffix in PAGE_SUFFIXES and not any(part.startswith("_") for part in path.parts)


def language_files(reports: Path, language: str) -> list[Path]:
    """The language's own files, and those elsewhere in reports/ whose names they mention, as in `../map.svg`."""
    files = written_files(reports / language)
    entries = [each for each in sorted(reports.glob("[!.]*")) if each.name != language and not each.match(SITE_FOLDERS)]
    others = [file for each in entries for file in (written_files(each) if each.is_dir() else [each])]
    others = [file for file in others if not is_page(file.relative_to(reports))]
    if reports / VARIABLES in others:
        files.append(reports / VARIABLES)
    for file in files:  # grows, as a shared file may name another
        if others and file.suffix in (*PAGE_SUFFIXES, ".yml"):
            text = unquote(file.read_text(encoding="utf-8", errors="replace"))
            files += [other for other in others if f"/{other.name}" in text and other not in files]
    return files


def cited_pieces(reports: Path, languages: Iterable[str]) -> dict[str, list[str]]:
    """For each analysis, the figures and tables that written pages include."""
    cited: dict[str, set[str]] = defaultdict(set)
    for language in languages:
        for path in language_files(reports, language):
            if path.suffix in PAGE_SUFFIXES:
                for found in CITATION.finditer(path.read_text(encoding="utf-8", errors="replace")):
                    if found["piece"]:
                        analysis, _, piece = found["piece"].partition("/")
                        cited[analysis].add(piece)
    return {analysis: sorted(pieces) for analysis, pieces in cited.items()}
