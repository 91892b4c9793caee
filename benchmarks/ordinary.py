"""Seconds from a cold start to the tables, for ordinary analyses that are drawn from the crossing suite by a seed."""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from corners import LIMIT
from wide import through_workflow

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from crossings import test_planted_likelihoods as likelihoods
from crossings.planting import draw
from crossings.test_planted_states import Chain

COUNT = 200
MEDIAN = 3
"""Seconds: the goal. No analysis may pass `LIMIT`."""
MOST_ROWS = 999


def planted(kind, rng):
    case = draw(int(rng.integers(2**31)), kind)
    return str(case), case.table(), case.settings()


def chain(rng):
    case = Chain(int(rng.integers(2**31)))
    return f"states-{case}", case.table(), case.settings()


def own_likelihood(rng):
    case = likelihoods.drawn(int(rng.integers(2**31)))
    return str(case), case.table(), case.settings()


def drawn(seed, number):
    """A recipe, its table and its analysis. The kinds have about their shares of the suite."""
    rng = np.random.default_rng([seed, number])
    source = rng.choice(["fit", "posterior", "states", "likelihood"], p=[0.7, 0.1, 0.1, 0.1])
    kind = "fit" if source == "likelihood" else str(source)
    while True:
        if source == "likelihood":
            recipe, table, settings = own_likelihood(rng)
        else:
            recipe, table, settings = chain(rng) if source == "states" else planted(kind, rng)
        if len(table) <= MOST_ROWS:
            # The suite turns the checks off, and a user does not.
            return recipe, table, {"kind": kind} | {key: each for key, each in settings.items() if key != "checks"}


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--range", nargs=2, type=int, default=[0, COUNT], metavar=("FIRST", "END"))
    chosen, timed = parser.parse_args(), []
    for number in range(*chosen.range):
        recipe, table, analysis = drawn(chosen.seed, number)
        before, start = processor_seconds(), time.perf_counter()
        try:
            through_workflow(table, analysis)
        except SystemExit as refusal:
            # A few tied rows can leave a model no maximum. The user waits for that answer too.
            print(refusal, file=sys.stderr)
            recipe += " (refused)"
        seconds = time.perf_counter() - start
        timed.append((seconds, processor_seconds() - before, f"{number} | {recipe} | {len(table)}"))
        print(f"{timed[-1][2]}: {seconds:.1f} s", file=sys.stderr)
    clock, processor, _ = zip(*timed, strict=True)
    print(f"Median of {len(timed)}: {np.median(clock):.1f} s (goal {MEDIAN}), {np.median(processor):.1f} of processor.")
    print(f"Over {LIMIT} s: {sum(each > LIMIT for each in clock)}. The slowest:\n")
    print("| number | recipe | rows | seconds, CSV to tables | processor seconds |\n" + "|---" * 5 + "|")
    for seconds, used, case in sorted(timed, reverse=True)[:10]:
        print(f"| {case} | {seconds:.1f} | {used:.1f} |")


if __name__ == "__main__":
    main()
