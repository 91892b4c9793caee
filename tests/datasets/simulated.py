"""Ordinary tables, and the same with summary rows. Run this file to measure how often each is stopped."""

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


def summary(rows, statistic, label):
    row = rows.filter(regex="^y").agg(statistic).round(2).to_frame().T
    return row.assign(site=label) if "site" in rows else row


def with_foot(frame, **labels):
    return pd.concat([frame.assign(added=False), *(summary(frame, *each) for each in labels.items())])


def with_groups(frame, statistic, label):
    groups = frame.assign(added=False).groupby("site") if "site" in frame else ()
    parts = [part for name, rows in groups for part in (rows, summary(rows, statistic, label.format(name)))]
    return pd.concat(parts) if parts else None


# In Finnish, which no list of words here knows.
SUMMARIES = {
    "total": lambda frame: with_foot(frame, sum="Yhteensä"),
    "unlabelled total": lambda frame: with_foot(frame, sum=None),
    "mean": lambda frame: with_foot(frame, mean="Keskiarvo"),
    "mean, sd, n": lambda frame: with_foot(frame, mean="Keskiarvo", std="Hajonta", count="Lkm"),
    "subtotals": lambda frame: with_groups(frame, "sum", "{} yhteensä"),
    "group means": lambda frame: with_groups(frame, "mean", "Keskiarvo"),
}


def doubted(frame):
    """The rows, from 0, that the reader would ask about."""
    table = Table(list(frame), [], pd.RangeIndex(len(frame)), below_empty_line=np.zeros(len(frame), bool))
    is_number = pd.api.types.is_numeric_dtype
    columns = {name: each.to_numpy(float) if is_number(each) else pd.Categorical(each) for name, each in frame.items()}
    try:
        refuse_doubtful_lines(table, columns, [], Dataset(path="simulated"))
    except InputError as error:
        return [int(line) for line in str(error).partition("skip_lines: [")[2].partition("]")[0].split(",")]
    return []


def outcomes(count, seed, kind=None):
    rng, found = np.random.default_rng(seed), Counter()
    while found.total() < count:
        frame, added = ordinary(rng), []
        if kind:
            if (frame := SUMMARIES[kind](frame)) is None:
                continue
            added = np.flatnonzero(frame.pop("added").isna()).tolist()
        rows = doubted(frame)
        found["right" if rows == added else "other lines" if rows else "missed"] += 1
    return found


if __name__ == "__main__":
    print("ordinary", outcomes(int(sys.argv[1]), seed=2024))
    for kind in SUMMARIES:
        print(kind, outcomes(int(sys.argv[1]) // 20, seed=2024, kind=kind))
