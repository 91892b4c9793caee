"""How often the intervals of a two-state chain cover the truth, and how often its checks accuse it."""

import numpy as np
import pandas as pd
import verosim

DATA_SETS = 400
SIZES = (100, 500)
REFITS = 79
MEANS, SDS, SWITCHES = np.array([0.0, 3.0]), np.array([1.0, 1.5]), np.array([0.1, 0.2])
TRUTH = {
    "mean 1": MEANS[0],
    "sd 1": SDS[0],
    "mean 2": MEANS[1],
    "sd 2": SDS[1],
    "1 → 2": np.log(SWITCHES[0] / (1 - SWITCHES[0])),
    "2 → 1": np.log(SWITCHES[1] / (1 - SWITCHES[1])),
}


def simulate(rows, rng):
    states = [int(rng.random() < SWITCHES[0] / SWITCHES.sum())]
    for chance in rng.random(rows - 1):
        states.append(states[-1] ^ int(chance < SWITCHES[states[-1]]))
    return pd.DataFrame({"y": rng.normal(MEANS[states], SDS[states])})


def outcome(rows, number):
    """Whether each interval covers, whether the fit failed, and whether a check did. A failed fit covers nothing."""
    table = simulate(rows, np.random.default_rng([rows, number]))
    fit = verosim.states(table, responses={"y": {"family": "normal"}}, states=2)
    if fit.status == "failed":
        return [False] * len(TRUTH) + [True, False]
    found, truth = fit.intervals(small_sample=True), list(TRUTH.values())
    covers = (found["lower"] <= truth) & (found["upper"] >= truth)
    return [*covers, False, (fit.checks(REFITS, seed=number)["verdict"] == "fail").any()]


if __name__ == "__main__":
    header = ["rows", *TRUTH, "failed fits", "any verdict `fail`"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for rows in SIZES:
        shares = np.mean([outcome(rows, number) for number in range(DATA_SETS)], axis=0)
        print(f"| {rows} | " + " | ".join(f"{100 * each:.1f}" for each in shares) + " |", flush=True)
