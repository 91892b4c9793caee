"""Find the results that written pages cite. A Snakefile calls this, so it imports nothing heavy."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

PAGE_SUFFIXES = (".qmd", ".md")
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


def cited_pieces(reports: Path, languages: Iterable[str]) -> dict[str, list[str]]:
    """For each analysis, the figures and tables that written pages include."""
    cited: dict[str, set[str]] = defaultdict(set)
    for language in languages:
        for path in written_files(reports / language):
            if path.suffix in PAGE_SUFFIXES:
                for found in CITATION.finditer(path.read_text(encoding="utf-8", errors="replace")):
                    if found["piece"]:
                        analysis, _, piece = found["piece"].partition("/")
                        cited[analysis].add(piece)
    return {analysis: sorted(pieces) for analysis, pieces in cited.items()}
