"""Ten million rows through longer, join and summarise, against plain pandas. The goal is at most 1.5 times as long.

Usage: python benchmarks/shaping.py [ROWS]

Both sides start from the same frames in memory, with labels as categoricals, which is pandas at its quickest.
"""

import sys
import time

import numpy as np
import pandas as pd
import verosim

WEEKS = [f"week {number}" for number in range(1, 11)]
REPEATS = 3
GOAL = 1.5


def tables(rows, benches):
    random = np.random.default_rng(1)
    names = pd.Index([f"B{number}" for number in range(benches)], dtype="str")
    count = rows // len(WEEKS)
    pots = pd.DataFrame(
        {
            "pot": np.arange(count, dtype=float),
            "bench": pd.Categorical.from_codes(random.integers(benches, size=count), names),
        }
        | {week: random.normal(20, 3, count) for week in WEEKS}
    )
    light = pd.Categorical.from_codes(random.integers(2, size=benches), ["shade", "sun"])
    return pots, pd.DataFrame({"bench": pd.Categorical(names, names), "light": light, "area": random.random(benches)})


def with_verosim(pots, benches):
    steps = [
        {"longer": {"columns": "week *", "names": "visit", "values": "height"}},
        {"join": {"with": benches, "by": "bench"}},
        {"summarise": {"by": ["bench", "light", "visit"], "height": "mean(height)", "pots": "count()"}},
    ]
    return verosim.read(pots, steps=steps)


def with_pandas(pots, benches):
    long = pots.melt(["pot", "bench"], var_name="visit", value_name="height")
    joined = long.merge(benches, on="bench", how="left")
    return (
        joined.groupby(["bench", "light", "visit"])
        .agg(height=("height", "mean"), pots=("height", "size"))
        .reset_index()
    )


def timed(work, *frames):
    """The least seconds on the clock and of the processor, and the result."""
    times = []
    for _ in range(REPEATS):
        start = np.array([time.perf_counter(), time.process_time()])
        result = work(*frames)
        times.append(np.array([time.perf_counter(), time.process_time()]) - start)
    return *np.min(times, axis=0), result


def main(rows):
    print("| rows | benches | verosim | pandas | ratio | ratio of CPU |\n|---|---|---|---|---|---|")
    ratios = []
    for benches in (100, 100_000):
        frames = tables(rows, benches)
        clock, cpu, ours = timed(with_verosim, *frames)
        plain_clock, plain_cpu, theirs = timed(with_pandas, *frames)
        ours, theirs = (
            frame.astype({"visit": str}).set_index(["bench", "visit"]).sort_index() for frame in (ours, theirs)
        )
        np.testing.assert_allclose(ours[["height", "pots"]], theirs[["height", "pots"]])
        ratios.append(clock / plain_clock)
        times = f"{clock:.2f} s | {plain_clock:.2f} s | {ratios[-1]:.2f} | {cpu / plain_cpu:.2f}"
        print(f"| {rows:,} | {benches:,} | {times} |")
    return int(max(ratios) > GOAL)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000))
