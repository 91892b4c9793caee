"""Ordinary tables, and the same with summary rows. Run this file to measure how often each is stopped."""

import json
import re
import sys
from collections import Counter

import numpy as np
import pandas as pd
from verosim.datasets.doubts import refuse_doubtful_lines
from verosim.datasets.table import Table
from verosim.errors import InputError
from verosim.study.dataset import Dataset


def ordinary(rng):
    """From 4 to 120 rows of groups, a design, and one to three measurements, at times with gaps and rare labels."""
    groups, size = int(rng.choice([2, 3, 4, 6, 10])), int(rng.choice([2, 3, 4, 5, 8, 12]))
    n = groups * size
    sites = np.repeat([f"site {each}" for each in range(groups)], size).astype(object)
    design = {
        "site": sites if rng.random() < 0.8 else rng.permutation(sites),
        "species": np.array([f"sp{each}" for each in rng.geometric(0.4, n)], object),
        "tag": np.array([f"t{each}" for each in range(n)], object),
        "id": np.arange(n) + rng.integers(2),
        "dose": np.tile(np.arange(1, size + 1), groups) * rng.choice([1, 10, 0.5]),
        "year": np.full(n, 2024),
    }
    shares = (0.8, 0.2, 0.2, 0.2, 0.4, 0.15)
    columns = {name: each for (name, each), share in zip(design.items(), shares, strict=True) if rng.random() < share}
    measures = [
        lambda: rng.poisson(rng.choice([0.3, 1, 3, 20]), n),
        lambda: rng.negative_binomial(1, 0.1, n),
        lambda: rng.integers(0, 2, n),
        lambda: rng.poisson(2, n).cumsum(),
        lambda: rng.normal(10 + np.repeat(rng.normal(0, 3, groups), size), 2).round(rng.integers(3)),
        lambda: rng.lognormal(1, 1, n).round(rng.integers(1, 4)),
    ]
    for place in range(rng.integers(1, 4)):
        columns[f"y{place}"] = measures[rng.integers(len(measures))]().astype(float)
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < 0.04) if rng.random() < 0.3 else frame


def small(rng):
    """From 3 to 10 rows of small whole numbers, where coincidences are commonest."""
    n = int(rng.integers(3, 11))
    labels = [
        {},
        {"site": [f"p{row}" for row in range(n)]},
        {"site": np.sort(rng.choice(["a", "b", "c"], n))},
        {"site": rng.permutation(["Ana", "Ben", "Luis", "Eva", "Kim", "Sol", "Leo", "Paz", "Ivo", "Noa"])[:n]},
    ]
    return pd.DataFrame(labels[rng.integers(len(labels))] | counts(rng, n))


def misleading(rng):
    """Treatments and places that are called like statistics, with 1 to 4 rows each, in runs or in turn."""
    levels = [["none", "partial", "total"], ["alta", "baja", "media"], ["NW", "N", "SE"], ["min", "mid", "max"]]
    site = (np.repeat, np.tile)[rng.integers(2)](levels[rng.integers(4)], rng.integers(1, 5))
    return pd.DataFrame({"site": site} | counts(rng, len(site)))


def counts(rng, n):
    return {f"y{place}": rng.poisson(rng.choice([1, 3, 8]), n).astype(float) for place in range(rng.integers(1, 4))}


def summary(rows, statistic, label):
    row = rows.filter(regex="^y").agg(statistic).round(2).to_frame().T
    return row.assign(**dict.fromkeys(rows.columns.intersection(["site", "species", "tag"])[:1], label))


def with_foot(frame, **labels):
    if frame.columns.intersection(["site", "species", "tag"]).empty:
        return None
    return pd.concat([frame.assign(added=False), *(summary(frame, *each) for each in labels.items())])


def with_groups(frame, statistic, label):
    groups = frame.assign(added=False).groupby("site") if "site" in frame else ()
    parts = [part for name, rows in groups for part in (rows, summary(rows, statistic, label.format(name)))]
    return pd.concat(parts) if parts else None


# The long words are Finnish, which no list of names here knows.
SUMMARIES = {
    "Min": lambda frame: with_foot(frame, min="Min"),
    "SE": lambda frame: with_foot(frame, sem="SE"),
    "Media, DE, n": lambda frame: with_foot(frame, mean="Media", std="DE", count="n"),
    "Subtotal": lambda frame: with_groups(frame, "sum", "Subtotal"),
    "total": lambda frame: with_foot(frame, sum="Yhteensä"),
    "unlabelled total": lambda frame: with_foot(frame, sum=None),
    "mean": lambda frame: with_foot(frame, mean="Keskiarvo"),
    "mean, sd, n": lambda frame: with_foot(frame, mean="Keskiarvo", std="Hajonta", count="Lkm"),
    "subtotals": lambda frame: with_groups(frame, "sum", "{} yhteensä"),
    "group means": lambda frame: with_groups(frame, "mean", "Keskiarvo"),
}


def doubted(frame):
    """The rows, from 0, that the reader would advise leaving out, and all that it would ask about."""
    table = Table(list(frame), [], pd.RangeIndex(len(frame)), below_empty_line=np.zeros(len(frame), bool))
    is_number = pd.api.types.is_numeric_dtype
    columns = {name: each.to_numpy(float) if is_number(each) else pd.Categorical(each) for name, each in frame.items()}
    try:
        refuse_doubtful_lines(table, columns, [], Dataset(path="simulated"))
    except InputError as error:
        lists = {each.key: json.loads(re.search(r"skip_lines: (\[.*?\])", each.text)[1]) for each in error.problems}
        return set(lists.get("skip_lines", ())), set().union(*lists.values())
    return set(), set()


def outcomes(count, seed, kind=None, tables=ordinary):
    rng, found = np.random.default_rng(seed), Counter()
    while found.total() < count:
        frame, added = tables(rng), set()
        if kind:
            if (frame := SUMMARIES[kind](frame)) is None:
                continue
            added = set(np.flatnonzero(frame.pop("added").isna()).tolist())
        advised, asked = doubted(frame)
        if advised - added:
            found["takes an observation for a summary"] += 1
        else:
            found["right" if asked == added else "asks about an observation" if asked - added else "misses"] += 1
    return found


if __name__ == "__main__":
    for tables in (ordinary, small, misleading):
        print(tables.__name__, outcomes(int(sys.argv[1]), seed=2024, tables=tables))
    for kind in SUMMARIES:
        print(kind, outcomes(int(sys.argv[1]) // 20, seed=2024, kind=kind))
