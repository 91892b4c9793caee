"""The tables of from-r.md, and the data on which both of their sides run."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from builder import DOCS

TABLE = re.compile(r"^\| (.+?) \|.*\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)
CODE = re.compile(r"(`+) ?(.+?) ?\1(?!`)")
SITES, VISITS = 30, 6


class Row(NamedTuple):
    packages: str
    theirs: list[str]
    ours: list[str]


def code_in(cell: str) -> list[str]:
    return [code.replace(r"\|", "|") for _, code in CODE.findall(cell)]


def rows() -> Iterator[Row]:
    for packages, body in TABLE.findall((DOCS / "from-r.md").read_text("utf-8")):
        for line in body.splitlines():
            theirs, ours = line.split(" | ")
            yield Row(packages, code_in(theirs), code_in(ours))


def tables() -> dict[str, pd.DataFrame]:
    """`d` has a row for each visit to a site, and `sites` a row for each site."""
    rng, count = np.random.default_rng(1), SITES * VISITS
    sites = pd.DataFrame({"site": [f"s{number:02}" for number in range(SITES)], "forest": rng.normal(size=SITES)})
    site, visit = np.divmod(np.arange(count), VISITS)
    d = sites.iloc[site].reset_index(drop=True).assign(visit=visit + 1, study=[f"t{row}" for row in range(count)])
    d = d.assign(f=np.array(list("abc"))[visit % 3], arm=np.array(list("ab"))[visit // 3], n=20)
    d = d.assign(**{name: rng.uniform(0.5, 4, count) for name in ("x", "z", "area", "wind", "v", "week1", "week2")})
    d[["east", "north"]] = (rng.normal(size=(count, 2)) * np.where(site % 4 < 2, 0.5, 4)[:, None]).cumsum(axis=0)
    level, slope = rng.normal(0, [[1.0], [0.5]], (2, SITES))[:, site]
    d["y"] = 8 + level + (1 + slope) * d.x + rng.normal(size=count)
    d = d.assign(left=np.floor(d.y), right=np.floor(d.y) + 1, entry=d.z / 2, died=rng.binomial(1, 0.8, count))
    d["count"] = rng.poisson(9 * d.x / (1 + d.x) * np.exp(0.3 * level)) * rng.binomial(1, 0.9, count)
    d["k"] = rng.binomial(d.n, expit(0.4 * d.x - 1 + 0.5 * level))
    d = d.assign(rating=rng.integers(1, 5, count), month=rng.integers(1, 13, count), dose=3.0 ** (visit - 2))
    d["habitat"] = rng.choice(["marsh", "scrub", "wood"], count)
    d["growth"] = rng.normal(10 / (1 + (d.dose / 2) ** 1.5), 0.5)
    d["birds"] = rng.binomial(rng.negative_binomial(2, 2 / (2 + np.exp(0.5 + sites.forest)))[site], 0.4)
    return {"d": d.assign(seen=(d.birds > 0).astype(int)), "sites": sites}


def run_in_r(rscript: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    snippets = pd.DataFrame([(row.packages, code) for row in rows() for code in row.theirs], columns=["packages", "r"])
    for name, table in (tables() | {"snippets": snippets}).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    raise SystemExit(subprocess.run([Path(rscript).absolute(), DOCS / "builder/from_r.R"], cwd=folder).returncode)
