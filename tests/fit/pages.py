"""A fit from a line of YAML, and its page and figures as a reader gets them."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from ruamel.yaml import YAML
from verosim.datasets.read import read
from verosim.datasets.select import select
from verosim.figures.saving import draw_figures
from verosim.kinds.fit import analysis as fit
from verosim.kinds.fit.figures import charts
from verosim.kinds.fit.page import page
from verosim.kinds.interface import Context
from verosim.study.dataset import Dataset
from verosim.study.fit import FitSettings
from verosim.wording.report import Report
from verosim.wording.words import Words


def fitted(settings, frame, folder=Path()):
    result = fit.run(settings, select(frame, settings), Context(folder=folder))
    return Report("a", settings, result, 0.95, Words("en"))


def analyse(keys, columns=None):
    frame = read(Dataset(columns=columns), None) if isinstance(columns, dict) else columns
    return fitted(FitSettings.model_validate(YAML(typ="safe").load(f"{{{keys}}}")), frame)


def spanish(report):
    return replace(report, words=Words("es"))


def said(report):
    """The page, whose wording must also come out whole in Spanish."""
    other = page(spanish(report))
    assert not re.search(
        r"\b(nan|inf|the|None)\b", " ".join([other.finding, *other.details, *other.warnings, *other.notes])
    )
    return page(report)


def drawn(report, folder, only=None):
    draw_figures(charts(spanish(report)), Words("es"), folder / "es", only)
    return {file.stem: file for file in (folder / "es").glob("*.svg")}


def texts(file):
    return [each.text for each in ElementTree.parse(file).iter("{http://www.w3.org/2000/svg}text")]
