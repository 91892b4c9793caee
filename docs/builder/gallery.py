"""Run the gallery's designs as one study, and write what they give into their pages."""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from verosim.figures.saving import save
from verosim.kinds.registry import kind_of
from verosim.runner.layout import RESULTS
from verosim.study.load import load
from verosim.tables import store
from verosim.wording.report import Report
from verosim.wording.words import Words

from builder import DOCS, simulated

PAGES = [page for page in sorted((DOCS / "gallery").glob("*.md")) if page.name != "README.md"]
CONFIG = re.compile(r"^```yaml\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ROWS = re.compile(r"^```csv\n.*?^```$", re.MULTILINE | re.DOTALL)
QUOTE = re.compile(r"(?:^> .*\n)+", re.MULTILINE)
FIRST_ROWS = 6
LINE_WIDTH = 120


@dataclass(frozen=True)
class Design:
    page: Path
    tables: list[Path]
    report: Report[Any]

    def text(self) -> str:
        """The page, with the first rows and the finding of this build."""
        heads = ("".join(table.read_text("utf-8").splitlines(True)[: FIRST_ROWS + 1]) for table in self.tables)
        text = ROWS.sub(lambda _: f"```csv\n{next(heads)}```", self.page.read_text("utf-8"))
        finding = kind_of(self.report.settings).page(self.report).finding
        quote = textwrap.fill(finding, LINE_WIDTH, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False)
        return QUOTE.sub(lambda _: quote + "\n", text)

    def illustrated(self, folder: Path) -> str:
        """The page for the site. Its figure and its tables are saved in `folder`, and linked."""
        kind = kind_of(self.report.settings)
        page, charts = kind.page(self.report), kind.charts(self.report)
        chart = charts[page.figure or next(iter(charts))]
        save(chart, self.report.words, folder / f"{self.page.stem}.svg")
        figure = f'\n![{chart.caption}]({self.page.stem}.svg){{fig-alt="{chart.alt}"}}\n'
        for table in self.tables:
            (folder / table.name).write_bytes(table.read_bytes())
        links = (f"\n\nDownload all of [{table.name}]({table.name})." for table in self.tables)
        text = ROWS.sub(lambda rows: rows[0] + next(links), self.text())
        return QUOTE.sub(lambda quote: quote[0] + figure, text)


def config_of(page: Path) -> dict[str, Any]:
    (config,) = CONFIG.findall(page.read_text("utf-8"))
    return dict(YAML(typ="safe").load(config))


def build(folder: Path) -> list[Design]:
    """One study for all, since starting a run takes longer than most fits. Names must differ between pages."""
    configs = {page: config_of(page) for page in PAGES}
    merged: dict[str, dict[str, Any]] = {"datasets": {}, "analyses": {}}
    for page, config in configs.items():
        for section, entries in config.items():
            if repeated := merged[section].keys() & entries.keys():
                raise SystemExit(f"{page}: another design has {section} named {', '.join(repeated)}.")
            merged[section] |= entries
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for name, dataset in merged["datasets"].items():
        simulated.table(name).to_csv(folder / dataset["path"], index=False)
    YAML().dump(merged, folder / "config.yaml")
    subprocess.run([sys.executable, "-m", "verosim", "run", "tables", "--cores", "1"], cwd=folder, check=True)

    study, designs = load(folder / "config.yaml"), []
    for page, config in configs.items():
        (name,) = config["analyses"]
        settings, result = study.analyses[name], store.read(folder / RESULTS / name)
        is_public = any(study.datasets[data].publish for data in config["datasets"])
        report = Report(name, settings, result, study.level, Words("en"), is_public)
        designs.append(Design(page, [folder / each["path"] for each in config["datasets"].values()], report))
    return designs
