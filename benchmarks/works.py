"""One piece of work with one Python package: works.py WORK PACKAGE REPEATS, in the folder of the data.

Prints the median seconds of that many runs, or of a second's worth, then the answers.
Each function takes the data and returns the function to time.
"""

import statistics
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import verosim

ENDS = ["estimate", "lower", "upper"]
SLOPES = ["sd(Intercept | g)", "sd(x | g)", "cor(Intercept, x | g)", "sd", "Intercept", "x"]
"""In lme4's order."""
TEN_COVARIATES = " + ".join(f"x{number}" for number in range(10))


def weibull(data, **keys):
    return verosim.fit(data, response="y", family="weibull", **keys)


def intervals_verosim(data):
    return lambda: list(map(weibull(data).intervals().get, ENDS))


def intervals_iminuit(data):
    from iminuit import Minuit

    logs = np.log(data["y"].to_numpy())

    def cost(scale, shape):
        z = np.exp(shape) * (logs - scale)
        return np.sum(np.exp(z) - z + logs - shape)

    def work():
        search = Minuit(cost, scale=logs.mean(), shape=0)
        search.errordef = Minuit.LIKELIHOOD
        search.migrad().minos(cl=0.95)
        sides = np.array([[0, each.lower, each.upper] for each in search.merrors.values()])
        return np.exp(np.array(search.values) + sides.T)

    return work


def bootstrap_verosim(data):
    fit = weibull(data)
    return lambda: np.quantile(fit.bootstrap(1000)[["scale", "shape"]], [0.025, 0.975], axis=0).T


def surface_verosim(data):
    fit = weibull(data)

    def work():
        values = fit.surface(shape=np.linspace(0.4, 1.2, 100), scale=np.linspace(0.4, 1.4, 100))
        return [values.min(), values.max(), values.mean()]

    return work


def betabinomial_verosim(data):
    def work():
        fit = verosim.fit(data, response="y", trials="n", family="betabinomial", p="~ forest * site")
        return [fit.loglik, *fit.intervals()[["lower", "upper"]].to_numpy()[:6].T.ravel()]

    return work


def million_verosim(data):
    return lambda: weibull(data).estimates()["estimate"]


def million_scipy(data):
    from scipy import stats

    return lambda: stats.weibull_min.fit(data["y"].to_numpy(), floc=0)[::-2]


def negbinomial_verosim(data):
    return lambda: verosim.fit(data, response="y", family="negbinomial", mean="~ x + g").estimates()["estimate"]


def negbinomial_statsmodels(data):
    from statsmodels.formula import api

    def work():
        found = api.negativebinomial("y ~ x + g", data).fit(disp=0).params
        return [found["Intercept"], found["x"], *found.filter(like="g["), 1 / found["alpha"]]

    return work


def groups_verosim(data):
    return lambda: weibull(data, by="g").intervals()[ENDS].to_numpy().reshape(-1, 2, 3).swapaxes(1, 2)


def slopes_verosim(data):
    def work():
        fit = verosim.fit(data, response="y", family="normal", mean="~ x + (1 + x | g)")
        return [fit.loglik, *in_order(fit.intervals(), SLOPES)[["lower", "upper"]].to_numpy().T.ravel()]

    return work


def in_order(table, terms):
    return table.set_index(table["term"].where(table["term"] != "", table["parameter"])).loc[terms]


def clustered_counts_verosim(data, integration="laplace"):
    def work():
        fit = verosim.fit(data, response="y", family="negbinomial", mean="~ x + (1 | g)", integration=integration)
        table = in_order(fit.intervals(), ["Intercept", "x", "size", "sd(Intercept | g)"])
        return [fit.loglik, *table[["lower", "upper"]].to_numpy().T.ravel()]

    return work


def clustered_counts_default(data):
    return clustered_counts_verosim(data, "auto")


def power_verosim(data):
    """500 trials with the effect, and the 500 without it that every plan has."""
    model = {"family": "binomial", "p": "~ x + (1 | g)"}
    values = {"Intercept": 0, "x": 0.9, "sd(Intercept | g)": 0.5}

    def work():
        plan = verosim.power(
            data, response="y", trials="n", model=model, values=values, sizes={"g": 20}, simulations=500
        )
        return [plan.power["power"][0], 1 - plan.sensitivity["power"][0]]

    return work


def with_labels(data):
    """For both sides, before the clock starts."""
    return data.astype({name: "category" for name in "gh" if name in data})


def slope_and_error(data, **keys):
    labelled = with_labels(data)

    def work():
        fit = verosim.fit(labelled, response="y", **keys)
        return [fit.loglik, *fit.estimates()[["estimate", "se"]].to_numpy()[:2].T.ravel()]

    return work


def glmm_slope_and_error(data, formula, family, **keys):
    import glmm

    labelled = with_labels(data)

    def work():
        fit = glmm.fit(labelled, formula, family, **keys)
        return [fit.loglik, *fit.beta, *fit.se]

    return work


crossed_default = partial(slope_and_error, family="bernoulli", p="~ x + (1 | g) + (1 | h)")
crossed_verosim = partial(crossed_default, integration="laplace")
crossed_glmm = partial(glmm_slope_and_error, formula="y ~ x + (1 | g) + (1 | h)", family="binomial")
large_binary_default = partial(slope_and_error, family="bernoulli", p="~ x + (1 | g)")
large_binary_verosim = partial(large_binary_default, integration="laplace")
large_binary_glmm = partial(glmm_slope_and_error, formula="y ~ x + (1 | g)", family="binomial")
large_crossed_verosim = partial(slope_and_error, family="normal", mean="~ x + (1 | g) + (1 | h)")
large_slopes_verosim = partial(slope_and_error, family="normal", mean="~ x + (1 + x | g)")
large_slopes_glmm = partial(
    glmm_slope_and_error, formula="y ~ x + (1 + x | g)", family="gaussian", reml=False, satterthwaite=False
)


def smooths_verosim(data):
    """The answers are the means of the first rows, since the two bases differ."""
    first = data.head(5).drop(columns="y").to_dict("records")

    def work():
        fit = verosim.fit(data, response="y", family="poisson", mean="~ s(a) + s(b) + s(c) + s(d)")
        return fit.predict(first)["estimate"]

    return work


series_verosim = partial(slope_and_error, family="poisson", mean="~ x + ar1(time | g)")
field_verosim = partial(slope_and_error, family="poisson", mean="~ x + field(east, north)")


def field_gpboost(data, errors=True, **keys):
    from gpboost import GPModel

    design = np.column_stack([np.ones(len(data)), data["x"]])

    def work():
        model = GPModel(gp_coords=data[["east", "north"]], cov_function="exponential", likelihood="poisson", **keys)
        model.fit(y=data["y"], X=design)
        return [-model.get_current_neg_log_likelihood(), *np.ravel(model.get_coef(std_err=errors))]

    return work


def without_intercept(work):
    """A field that is approximated pins down the slope, but hardly the intercept."""
    return lambda: work()[:3:2]


def large_field_verosim(data):
    return without_intercept(field_verosim(data))


def large_field_gpboost(data):
    """Its standard errors are not finite at this size, so it is spared them."""
    return without_intercept(field_gpboost(data, errors=False, gp_approx="vecchia"))


def cox_verosim(data):
    def work():
        fit = verosim.fit(data, response="y", censored="died == 0", family="cox", hazard=f"~ {TEN_COVARIATES}")
        return [fit.loglik, *fit.estimates()[["estimate", "se"]].to_numpy().T.ravel()]

    return work


def cox_survival_rust(data):
    from survival import coxph

    def work():
        fit = coxph(f"Surv(y, died) ~ {TEN_COVARIATES}", data)
        return [fit.loglik[-1], *np.ravel(fit.coefficients), *np.sqrt(np.diag(fit.var))]

    return work


def nmixture_verosim(data):
    def work():
        fit = verosim.fit(data, response="y", family="nmixture", unit="g", abundance="~ x", detected="~ wind")
        return [fit.loglik, *fit.estimates()[["estimate", "se"]].to_numpy().T.ravel()]

    return work


def states_verosim(data):
    def work():
        fit = verosim.states(data, within="g", responses={"y": {"family": "normal"}}, states=2)
        table = fit.estimates().set_index("parameter")["estimate"]
        return [*table["mean"], *table["sd"]]

    return work


def states_hmmlearn(data):
    from hmmlearn.hmm import GaussianHMM

    def work():
        model = GaussianHMM(2, n_iter=500, tol=1e-3, implementation="scaling", random_state=1)
        model.fit(data[["y"]].to_numpy(), data.groupby("g").size().tolist())
        order = model.means_.ravel().argsort()
        return [*model.means_.ravel()[order], *np.sqrt(model.covars_.ravel()[order])]

    return work


def posterior_verosim(data):
    priors = dict.fromkeys(["mean: Intercept", "mean: x", "mean: g"], "normal(0, 2.5)") | {"size": "exponential(1)"}
    models = {"m": {"family": "negbinomial", "mean": "~ x + g"}}

    def work():
        table = verosim.posterior(data, response="y", models=models, priors={"wide": priors}, checks=False).coefficients
        return [table["ess"].min(), *table["mean"]]

    return work


def main(name, package, repeats):
    work = globals()[f"{name}_{package}"](pd.read_csv(f"{name}.csv"))
    if int(repeats) > 1:
        work()
    seconds = []
    while len(seconds) < int(repeats) or sum(seconds) < 1:
        start = time.perf_counter()
        answers = work()
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds), *np.ravel(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
