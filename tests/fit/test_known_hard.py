"""Small inputs on which fitting tools give up or go wrong."""

from math import inf

import pytest
from fit.known import Case, near

CASES = {
    "zero": Case(
        {"y": [0, 1.2, 2.5, 3.1, 4.8]},
        {
            "response": "y",
            "models": {"weibull": {"family": "weibull"}, "normal": {"family": "normal"}},
            "checks": False,
        },
        [
            ("models", "model=weibull", {"status": "failed"}),
            ("models", "model=normal", {"status": "ok", "loglik": near(-9.564453083, 0.0001), "k": 2, "n": 5}),
        ],
    ),
    "limit": Case(
        {"y": ["<0.5", 1.2, 2.5, 3.1, 4.8]},
        {"response": "y", "models": {"weibull": {"family": "weibull"}}, "checks": False},
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-9.764535464, 0.0001), "k": 2, "n": 5}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=",
                {
                    "estimate": near(2.571365443, 0.00089),
                    "se": near(0.8901687564, 0.0018),
                    "profile_lower": near(0.9585679735, 0.0027),
                    "profile_upper": near(6.197851651, 0.0027),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(1.362535607, 0.00057),
                    "se": near(0.5672293441, 0.0011),
                    "profile_lower": near(0.498672366, 0.0017),
                    "profile_upper": near(2.73233138, 0.0017),
                },
            ),
        ],
    ),
    "huge": Case(
        {"y": [1200000, 2500000, 3100000, 4800000, 7400000, 9900000]},
        {"response": "y", "models": {"weibull": {"family": "weibull"}, "gamma": {"family": "gamma"}}, "checks": False},
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-97.31061916, 0.0001), "k": 2, "n": 6}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=",
                {
                    "estimate": near(5415563.908, 1400),
                    "se": near(1393247.895, 2800),
                    "profile_lower": near(2898476.492, 4200),
                    "profile_upper": near(9752345.454, 4200),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(1.676472402, 0.00054),
                    "se": near(0.5434646956, 0.0011),
                    "profile_lower": near(0.7949148454, 0.0016),
                    "profile_upper": near(2.944648522, 0.0016),
                },
            ),
            ("models", "model=gamma", {"status": "ok", "loglik": near(-97.29573231, 0.0001), "k": 2, "n": 6}),
            (
                "estimates",
                "model=gamma; parameter=mean; term=",
                {
                    "estimate": near(4816666.572, 1300),
                    "se": near(1271289.166, 2500),
                    "profile_lower": near(2797299.297, 3800),
                    "profile_upper": near(9350491.493, 3800),
                },
            ),
            (
                "estimates",
                "model=gamma; parameter=shape; term=",
                {
                    "estimate": near(2.39250708, 0.0013),
                    "se": near(1.296592643, 0.0026),
                    "profile_lower": near(0.6923512619, 0.0039),
                    "profile_upper": near(5.963679536, 0.0039),
                },
            ),
        ],
    ),
    "tight": Case(
        {"y": [25.001, 25.002, 25.0, 24.999, 25.003, 25.001]},
        {"response": "y", "models": {"lognormal": {"family": "lognormal"}}, "checks": False},
        [
            ("models", "model=lognormal", {"status": "ok", "loglik": near(31.4004236, 0.0001), "k": 2, "n": 6}),
            ("estimates", "model=lognormal; parameter=sdlog; term=", {"estimate": near(5.163771255e-05, 5.2e-08)}),
            ("estimates", "model=lognormal; parameter=meanlog; term=", {"se": near(2.108100787e-05, 2.1e-08)}),
        ],
    ),
    "years": Case(
        {"y": [2, 3, 6, 7, 8, 9, 12, 15], "year": [2001, 2002, 2003, 2004, 2005, 2006, 2007, 2008]},
        {
            "response": "y",
            "models": {
                "trend": {"family": "poisson", "mean": "~ year"},
                "confounded": {"family": "poisson", "mean": "~ year + I(2 * year)"},
            },
            "checks": False,
        },
        [
            ("models", "model=trend", {"status": "ok", "loglik": near(-15.50247062, 0.0001), "k": 2, "n": 8}),
            (
                "estimates",
                "model=trend; parameter=mean; term=year",
                {
                    "estimate": near(0.2376651377, 6e-05),
                    "se": near(0.06048401411, 0.00012),
                    "profile_lower": near(0.1219767323, 0.00018),
                    "profile_upper": near(0.3599084129, 0.00018),
                },
            ),
            ("models", "model=confounded", {"status": "failed"}),
        ],
    ),
    "even": Case(
        {"y": [3, 4, 4, 5, 4, 3, 5, 4]},
        {"response": "y", "models": {"negbinomial": {"family": "negbinomial"}}, "checks": False},
        [
            (
                "models",
                "model=negbinomial",
                {"status": "boundary", "loglik": near(-13.50929819, 0.0001), "k": 2, "n": 8},
            ),
            ("estimates", "model=negbinomial; parameter=mean; term=", {"estimate": near(4, 0.004)}),
            (
                "estimates",
                "model=negbinomial; parameter=size; term=",
                {"estimate": inf, "profile_lower": near(5.833104087, 0.0058), "profile_upper": inf},
            ),
        ],
    ),
    "none": Case(
        None,
        {"observed": {"successes": 0, "trials": 12}, "models": {"rate": {"family": "binomial"}}, "checks": False},
        [
            ("models", "model=rate", {"status": "boundary", "loglik": near(0, 0.0001), "k": 1, "n": 1}),
            (
                "estimates",
                "model=rate; parameter=p; term=",
                {
                    "estimate": near(0, 1e-09),
                    "profile_lower": near(0, 1e-09),
                    "profile_upper": near(0.1479080063, 0.00015),
                },
            ),
            ("estimates", "", {"upper": near(0.2646484694, 2.6e-05)}),
        ],
    ),
    "split": Case(
        {"y": [0, 0, 0, 1, 1, 1], "x": [1, 2, 3, 4, 5, 6]},
        {"response": "y", "models": {"logistic": {"family": "bernoulli", "p": "~ x"}}, "checks": False},
        [
            ("models", "model=logistic", {"status": "boundary", "loglik": near(0, 0.0001), "k": 2, "n": 6}),
            (
                "estimates",
                "model=logistic; parameter=p; term=x",
                {"estimate": inf, "profile_upper": inf, "profile_lower": near(0.7352983032, 0.00074)},
            ),
        ],
    ),
    "same": Case(
        {"y": [5, 5, 5, 5]},
        {
            "response": "y",
            "models": {"weibull": {"family": "weibull"}, "exponential": {"family": "exponential"}},
            "checks": False,
        },
        [
            ("models", "model=weibull", {"status": "failed"}),
            ("models", "model=exponential", {"status": "ok", "loglik": near(-10.43775165, 0.0001), "k": 1, "n": 4}),
        ],
    ),
    "wide": Case(
        {"low": [2, 30, 400], "high": [30, 400, 5000]},
        {"response": {"lower": "low", "upper": "high"}, "models": {"weibull": {"family": "weibull"}}, "checks": False},
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-3.697545705, 0.0001), "k": 2, "n": 3}),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(0.5799017057, 0.00031),
                    "se": near(0.3139303298, 0.00063),
                    "profile_lower": near(0.1724147238, 0.00094),
                    "profile_upper": near(1.629941217, 0.00094),
                },
            ),
        ],
    ),
    "tally": Case(
        {"y": [1, 2, 3], "times": [4, 9, 2]},
        {"response": "y", "weights": "times", "models": {"weibull": {"family": "weibull"}}, "checks": False},
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-13.90071692, 0.0001), "k": 2, "n": 15}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=",
                {
                    "estimate": near(2.082301778, 0.00017),
                    "se": near(0.1692049102, 0.00034),
                    "profile_lower": near(1.746151291, 0.00051),
                    "profile_upper": near(2.457660853, 0.00051),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(3.349163513, 0.00067),
                    "se": near(0.6747187648, 0.0013),
                    "profile_lower": near(2.158125485, 0.002),
                    "profile_upper": near(4.79642226, 0.002),
                },
            ),
        ],
    ),
    "doses": Case(
        {"dead": [17, 21, 26, 30], "dosed": [50, 50, 50, 50], "dose": [1, 2, 3, 4]},
        {
            "response": "dead",
            "trials": "dosed",
            "models": {
                "flat": {"family": "binomial"},
                "probit": {"family": "binomial", "p": "~ dose", "links": {"p": "probit"}},
                "lethal": {
                    "family": "binomial",
                    "p": "1 / (1 + exp(-b * (dose - ld50)))",
                    "coefficients": {"b": 1, "ld50": 2},
                },
            },
            "checks": False,
        },
        [
            ("models", "model=probit", {"status": "ok", "loglik": near(-8.666893069, 0.0001), "k": 2, "n": 4}),
            ("models", "model=lethal", {"status": "ok", "loglik": near(-8.666605966, 0.0001), "k": 2, "n": 4}),
            (
                "estimates",
                "model=lethal; parameter=p; term=ld50",
                {
                    "estimate": near(2.846198692, 0.00042),
                    "se": near(0.4166164624, 0.00083),
                    "profile_lower": near(1.981521098, 0.0012),
                    "profile_upper": near(4.343966903, 0.0012),
                },
            ),
            ("models", "model=flat", {"delta": near(5.857096658, 0.001)}),
        ],
    ),
    "classes": Case(
        {"low": [0, 3, 6], "high": [2, 5, 9], "times": [24, 55, 21]},
        {
            "response": {"lower": "low", "upper": "high"},
            "weights": "times",
            "models": {"poisson": {"family": "poisson"}},
            "checks": False,
        },
        [
            ("models", "model=poisson", {"status": "ok", "loglik": near(-100.6873255, 0.0001), "k": 1, "n": 100}),
            (
                "estimates",
                "model=poisson; parameter=mean; term=",
                {
                    "estimate": near(3.94211596, 0.00022),
                    "se": near(0.2164108757, 0.00043),
                    "profile_lower": near(3.531984066, 0.00065),
                    "profile_upper": near(4.380429669, 0.00065),
                },
            ),
        ],
    ),
    "herds": Case(
        {"size": [1, 1, 2, 1, 3, 2, 1, 4, 2, 1]},
        {"response": "size", "truncated": {"above": 0}, "models": {"poisson": {"family": "poisson"}}, "checks": False},
        [
            ("models", "model=poisson", {"status": "ok", "loglik": near(-12.14393468, 0.0001), "k": 1, "n": 10}),
            (
                "estimates",
                "model=poisson; parameter=mean; term=",
                {
                    "estimate": near(1.31837394, 0.00043),
                    "se": near(0.4315993399, 0.00086),
                    "profile_lower": near(0.6294021916, 0.0013),
                    "profile_upper": near(2.319417445, 0.0013),
                },
            ),
        ],
    ),
    "few": Case(
        {"y": [4.1, 5.3, 5.0, 6.8, 7.1, 7.0], "x": [1, 2, 3, 4, 5, 6]},
        {"response": "y", "models": {"line": {"family": "normal", "mean": "~ x"}}, "checks": False},
        [("estimates", "term=x", {"lower": near(0.265475444, 0.00027), "upper": near(0.974524556, 0.00097)})],
    ),
    "coin": Case(
        None,
        {
            "observed": {"successes": 70, "trials": 100},
            "models": {"fair": {"family": "binomial", "p": 0.5}, "free": {"family": "binomial"}},
            "checks": False,
        },
        [
            ("models", "model=free", {"status": "ok", "loglik": near(-2.444334565, 0.0001), "k": 1, "n": 1}),
            (
                "estimates",
                "model=free; parameter=p; term=",
                {
                    "estimate": near(0.7, 4.6e-05),
                    "se": near(0.04582575689, 9.2e-05),
                    "profile_lower": near(0.605904589, 0.00014),
                    "profile_upper": near(0.78397208, 0.00014),
                },
            ),
            ("models", "model=fair", {"status": "ok", "loglik": near(-10.67262242, 0.0001), "k": 0, "n": 1}),
            ("tests", "model=free; against=fair", {"p_value": near(4.977722429e-05, 5e-09)}),
        ],
    ),
    "clicks": Case(
        None,
        {"observed": {"successes": 150, "trials": 1000}, "models": {"rate": {"family": "binomial"}}, "checks": False},
        [
            ("models", "model=rate", {"status": "ok", "loglik": near(-3.343566976, 0.0001), "k": 1, "n": 1}),
            (
                "estimates",
                "model=rate; parameter=p; term=",
                {
                    "estimate": near(0.15, 1.1e-05),
                    "se": near(0.01129158979, 2.3e-05),
                    "profile_lower": near(0.1287762173, 3.4e-05),
                    "profile_upper": near(0.1730141053, 3.4e-05),
                },
            ),
        ],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_known_values(name):
    CASES[name].check(CASES[name].data)
