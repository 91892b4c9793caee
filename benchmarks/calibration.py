"""How often intervals cover the truth, and how often checks accuse a right model: calibration.py [FAMILY...]."""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import verosim
from cases import TRUTH, simulate

DATA_SETS = 2000
CHECKED = 400
"""Of those. Each takes as long as all the refits."""
GOALS = {15: 0.925, 100: 0.935}
# The level is the same for any number of refits, and fewer are quicker.
REFITS = 79


def study(case):
    name, rows = case
    table, keys = simulate(name, rows * DATA_SETS, np.random.default_rng([list(TRUTH).index(name), rows]))
    fits = verosim.fit(table.assign(copy=np.arange(len(table)) // rows), family=name, by="copy", **keys)
    found = fits.intervals(small_sample=True)
    truth = found["parameter"].map(TRUTH[name])
    # A failed fit has no interval, and counts as a miss.
    covered = ((found["lower"] <= truth) & (truth <= found["upper"])).groupby(found["parameter"], sort=False).mean()
    usable = [fit for fit in fits.values() if fit.status != "failed"]
    checks = pd.concat([fit.checks(REFITS, seed).assign(copy=seed) for seed, fit in enumerate(usable[:CHECKED])])
    accused = (checks["verdict"] == "fail").groupby(checks["copy"]).any().mean()
    shares = ", ".join(f"{key} {100 * value:.1f}" + " MISSED" * (value < GOALS[rows]) for key, value in covered.items())
    cells = [
        name,
        rows,
        shares,
        DATA_SETS - len(usable),
        f"{100 * accused:.1f}",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


if __name__ == "__main__":
    print("| family | n | covered, % | failed fits | any verdict `fail`, % |\n" + "|---" * 5 + "|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(study, [(name, rows) for name in sys.argv[1:] or TRUTH for rows in GOALS]):
            print(line, flush=True)
