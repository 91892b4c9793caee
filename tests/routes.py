"""Where the package chooses between equivalent routes by the size of a problem, `take` makes the choice for it.

Small data can then test each route, whatever the thresholds are tuned to.
"""

from math import inf

ROUTES = {
    "tiny jobs": {
        "kinds.fit.results.workload.JOB_WORK": 1000,
        "kinds.states.analysis.JOB_WORK": 1000,
    },
    "short jobs": {
        "kinds.fit.results.workload.JOB_WORK": 50_000,
        "kinds.states.analysis.JOB_WORK": 50_000,
        "kinds.states.analysis.MAX_PARTS": 2,
    },
    "short jobs of power": {"kinds.power.analysis.JOB_WORK": 10_000},
    "no pilot": {"models.mixed.model._PILOT_ROWS": 10**9},
    "a small pilot": {"models.mixed.model._PILOT_ROWS": 300, "models.mixed.model._PILOT_CLUSTERS": 60},
    "variances by moments": {"models.mixed.starts._MANY_ROWS": 0},
    "working Hessian": {"models.mixed.marginal._LEAST_WORKING_ROWS": 0},
    "exact Hessian": {"models.mixed.marginal._LEAST_WORKING_ROWS": inf},
    "sparse products": {
        "models.mixed.sparsity._MANY_LINKS": 0,
        "models.mixed.sparsity._SPARSE_SHARE": 1,
        "models.mixed.normal._MANY_EFFECTS": 0,
        "models.mixed.dense.MOST_EFFECTS": 0,
    },
    "sums of powers": {"models.latent.border._SPARSE_COST": -inf},
    "sums of columns": {"models.latent.border._SPARSE_COST": inf},
    "refits by twenties": {"inference.bootstrap._BLOCK_REFITS": 20},
    "one run of states": {"models.states.likelihood._RUN_VALUES": 1 << 16},
    "many runs of states": {"models.states.likelihood._RUN_VALUES": 12},
    "merged ranges": {"models.states.emission._WORTH_MERGING": 100, "models.states.emission._MORE_LIMITS": 100},
    "separate ranges": {"models.states.emission._WORTH_MERGING": 0, "models.states.emission._MORE_LIMITS": 0},
    "Markov chains": {"inference.posterior.importance.MOST_PARETO_K": -inf},
    "four contributions": {"kinds.likelihood.analysis.MOST_CONTRIBUTIONS": 4},
}


def take(monkeypatch, *routes):
    for route in routes:
        for name, value in ROUTES[route].items():
            monkeypatch.setattr(f"verosim.{name}", value)
