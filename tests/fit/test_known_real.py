"""Fits to real data."""

import pytest
from fit.known import Case, near
from verosim.datasets.read import read
from verosim.study.dataset import Dataset

FILES = {"quintral": "quintral.txt", "elk": "elk_data.txt", "pollen": "polen_Apis.csv"}
SHIPPED = {"visits": "randhie", "grades": "spector", "heart": "heart"}
CASES = {
    "removal": Case(
        "quintral",
        {
            "response": "Removidos",
            "trials": "Frutos",
            "models": {
                "pooled": {"family": "binomial"},
                "forest": {"family": "binomial", "p": "~ bosque"},
                "spread": {"family": "betabinomial"},
                "spread_forest": {"family": "betabinomial", "p": "~ bosque"},
                "spread_full": {"family": "betabinomial", "p": "~ bosque * sitio"},
            },
        },
        [
            ("models", "model=pooled", {"status": "ok", "loglik": near(-358.6932017, 0.0001), "k": 1, "n": 70}),
            (
                "estimates",
                "model=pooled; parameter=p; term=",
                {
                    "estimate": near(0.5968072043, 9.9e-06),
                    "se": near(0.009924569499, 2e-05),
                    "profile_lower": near(0.5772614834, 3e-05),
                    "profile_upper": near(0.6161500573, 3e-05),
                },
            ),
            ("checks", "model=pooled; check=dispersion", {"statistic": near(6.039687121, 0.0006)}),
            ("models", "model=forest", {"status": "ok", "loglik": near(-252.3589585, 0.0001), "k": 2, "n": 70}),
            (
                "estimates",
                "model=forest; parameter=p; term=bosque[T.f]",
                {
                    "estimate": near(-1.232327856, 8.6e-05),
                    "se": near(0.08631648706, 0.00017),
                    "profile_lower": near(-1.402211322, 0.00026),
                    "profile_upper": near(-1.063801533, 0.00026),
                },
            ),
            ("models", "model=spread", {"status": "ok", "loglik": near(-236.6591722, 0.0001), "k": 2, "n": 70}),
            (
                "estimates",
                "model=spread; parameter=p; term=",
                {
                    "estimate": near(0.576024483, 2.6e-05),
                    "se": near(0.02563876225, 5.1e-05),
                    "profile_lower": near(0.5243165249, 7.7e-05),
                    "profile_upper": near(0.6254651671, 7.7e-05),
                },
            ),
            (
                "estimates",
                "model=spread; parameter=rho; term=",
                {
                    "estimate": near(0.1638856519, 2.7e-05),
                    "se": near(0.02675890866, 5.4e-05),
                    "profile_lower": near(0.1181357773, 8e-05),
                    "profile_upper": near(0.2239197748, 8e-05),
                },
            ),
            ("models", "model=spread_forest", {"status": "ok", "loglik": near(-213.259011, 0.0001), "k": 3, "n": 70}),
            (
                "estimates",
                "model=spread_forest; parameter=p; term=bosque[T.f]",
                {
                    "estimate": near(-1.291758302, 0.00016),
                    "se": near(0.1624853106, 0.00032),
                    "profile_lower": near(-1.615211219, 0.00049),
                    "profile_upper": near(-0.9701740196, 0.00049),
                },
            ),
            (
                "estimates",
                "model=spread_forest; parameter=rho; term=",
                {
                    "estimate": near(0.07470535637, 1.7e-05),
                    "se": near(0.01694646113, 3.4e-05),
                    "profile_lower": near(0.04682699247, 5.1e-05),
                    "profile_upper": near(0.1146871183, 5.1e-05),
                },
            ),
            (
                "models",
                "model=spread_full",
                {
                    "status": "ok",
                    "loglik": near(-195.3669344, 0.0001),
                    "k": 7,
                    "n": 70,
                    "aicc": near(406.5403204, 0.001),
                    "delta": near(0, 1e-09),
                },
            ),
        ],
    ),
    "removal_by_plot": Case(
        "quintral",
        {
            "response": "Removidos",
            "trials": "Frutos",
            "by": ["bosque", "sitio"],
            "models": {"rate": {"family": "binomial"}},
            "checks": False,
        },
        [
            (
                "models",
                "group=c / Campanario; model=rate",
                {"status": "ok", "loglik": near(-46.82293835, 0.0001), "k": 1, "n": 12},
            ),
            (
                "estimates",
                "group=c / Campanario; model=rate; parameter=p; term=",
                {
                    "estimate": near(0.6776180698, 2.1e-05),
                    "se": near(0.02117938547, 4.2e-05),
                    "profile_lower": near(0.6352519335, 6.4e-05),
                    "profile_upper": near(0.7181206451, 6.4e-05),
                },
            ),
            (
                "models",
                "group=f / Tacul; model=rate",
                {"status": "ok", "loglik": near(-29.79775667, 0.0001), "k": 1, "n": 12},
            ),
            (
                "estimates",
                "group=f / Tacul; model=rate; parameter=p; term=",
                {
                    "estimate": near(0.4932126697, 2.4e-05),
                    "se": near(0.02378038323, 4.8e-05),
                    "profile_lower": near(0.4467442771, 7.1e-05),
                    "profile_upper": near(0.5397595098, 7.1e-05),
                },
            ),
        ],
    ),
    "steps": Case(
        "elk",
        {
            "response": "km_day",
            "rounded_to": 0.01,
            "models": {
                "weibull": {"family": "weibull"},
                "gamma": {"family": "gamma"},
                "lognormal": {"family": "lognormal"},
                "exponential": {"family": "exponential"},
                "individual": {"family": "weibull", "scale": "~ ID", "shape": "~ ID"},
            },
            "checks": False,
        },
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-4031.551228, 0.00014), "k": 2, "n": 730}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=",
                {
                    "estimate": near(0.7696291706, 5.1e-05),
                    "se": near(0.05102529119, 0.0001),
                    "profile_lower": near(0.6752589801, 0.00015),
                    "profile_upper": near(0.8759353869, 0.00015),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(0.5918037532, 1.6e-05),
                    "se": near(0.0162188469, 3.2e-05),
                    "profile_lower": near(0.560378494, 4.9e-05),
                    "profile_upper": near(0.6239525951, 4.9e-05),
                },
            ),
            ("models", "model=gamma", {"status": "ok", "loglik": near(-4077.711765, 0.00014), "k": 2, "n": 730}),
            (
                "estimates",
                "model=gamma; parameter=mean; term=",
                {
                    "estimate": near(1.277449627, 7e-05),
                    "se": near(0.06981358479, 0.00014),
                    "profile_lower": near(1.149740672, 0.00021),
                    "profile_upper": near(1.424793072, 0.00021),
                },
            ),
            (
                "estimates",
                "model=gamma; parameter=shape; term=",
                {
                    "estimate": near(0.4586532373, 2e-05),
                    "se": near(0.01993109457, 4e-05),
                    "profile_lower": near(0.4207909991, 6e-05),
                    "profile_upper": near(0.4989444723, 6e-05),
                },
            ),
            ("models", "model=lognormal", {"status": "ok", "loglik": near(-4001.803284, 0.00014), "k": 2, "n": 730}),
            (
                "estimates",
                "model=lognormal; parameter=meanlog; term=",
                {
                    "estimate": near(-1.12586208, 6.5e-05),
                    "se": near(0.06542054657, 0.00013),
                    "profile_lower": near(-1.254337476, 0.0002),
                    "profile_upper": near(-0.9975409963, 0.0002),
                },
            ),
            (
                "estimates",
                "model=lognormal; parameter=sdlog; term=",
                {
                    "estimate": near(1.764680213, 4.7e-05),
                    "se": near(0.04716591174, 9.4e-05),
                    "profile_lower": near(1.676090702, 0.00014),
                    "profile_upper": near(1.86128282, 0.00014),
                },
            ),
            ("models", "model=exponential", {"status": "ok", "loglik": near(-4280.264969, 0.00014), "k": 1, "n": 730}),
            (
                "estimates",
                "model=exponential; parameter=mean; term=",
                {
                    "estimate": near(1.277507276, 4.7e-05),
                    "se": near(0.04728277548, 9.5e-05),
                    "profile_lower": near(1.189146198, 0.00014),
                    "profile_upper": near(1.374843883, 0.00014),
                },
            ),
            ("models", "model=individual", {"status": "ok", "loglik": near(-4020.942664, 0.00014), "k": 8, "n": 730}),
        ],
    ),
    "moving": Case(
        "elk",
        {"response": "km_day", "where": "km_day > 0", "bootstrap": 1000, "models": {"weibull": {"family": "weibull"}}},
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-692.0832747, 0.00011), "k": 2, "n": 716}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=",
                {
                    "estimate": near(0.8185493928, 5.3e-05),
                    "se": near(0.05284978747, 0.00011),
                    "profile_lower": near(0.7206546225, 0.00016),
                    "profile_upper": near(0.9284758979, 0.00016),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(0.6144191038, 1.7e-05),
                    "se": near(0.01669670143, 3.3e-05),
                    "profile_lower": near(0.5820636794, 5e-05),
                    "profile_upper": near(0.6475114774, 5e-05),
                },
            ),
            ("checks", "check=ks", {"statistic": near(0.09932278913, 9.9e-05)}),
            ("checks", "check=cvm", {"statistic": near(2.05093467, 0.0021)}),
            ("checks", "check=ad", {"statistic": near(12.68130165, 0.013)}),
            (
                "estimates",
                "parameter=shape",
                {"boot_lower": near(0.5819993867, 0.007), "boot_upper": near(0.6510499139, 0.007)},
            ),
        ],
    ),
    "pollen": Case(
        "pollen",
        {
            "response": "granos",
            "models": {
                "line": {"family": "poisson", "mean": "b0 + b1 * visitas", "coefficients": {"b0": 10, "b1": 3}},
                "saturating": {
                    "family": "negbinomial",
                    "mean": "y0 + a * (1 - exp(-b * visitas))",
                    "coefficients": {"y0": 10, "a": 40, "b": 0.2},
                },
            },
            "checks": False,
        },
        [
            ("models", "model=line", {"status": "ok", "loglik": near(-2708.253607, 0.00013), "k": 2, "n": 190}),
            (
                "estimates",
                "model=line; parameter=mean; term=b1",
                {
                    "estimate": near(6.853334718, 0.00026),
                    "se": near(0.2637109201, 0.00053),
                    "profile_lower": near(6.341320305, 0.00079),
                    "profile_upper": near(7.375097832, 0.00079),
                },
            ),
            ("models", "model=saturating", {"status": "ok", "loglik": near(-752.7870079, 0.00011), "k": 4, "n": 190}),
            (
                "estimates",
                "model=saturating; parameter=mean; term=y0",
                {
                    "estimate": near(14.03038447, 0.0019),
                    "se": near(1.86912068, 0.0037),
                    "profile_lower": near(10.90032812, 0.0056),
                    "profile_upper": near(18.43504718, 0.0056),
                },
            ),
            (
                "estimates",
                "model=saturating; parameter=size; term=",
                {
                    "estimate": near(0.5555033969, 6e-05),
                    "se": near(0.05961513659, 0.00012),
                    "profile_lower": near(0.4485232298, 0.00018),
                    "profile_upper": near(0.6831952609, 0.00018),
                },
            ),
        ],
    ),
    "visits": Case(
        "visits",
        {
            "response": "mdvis",
            "models": {
                "poisson": {"family": "poisson", "mean": "~ lncoins + physlm + disea"},
                "negbinomial": {"family": "negbinomial", "mean": "~ lncoins + physlm + disea"},
                "zipoisson": {"family": "zipoisson", "mean": "~ lncoins + physlm + disea", "zero": "~ lncoins"},
            },
            "checks": False,
        },
        [
            ("models", "model=poisson", {"status": "ok", "loglik": near(-63132.52168, 0.00073), "k": 4, "n": 20190}),
            (
                "models",
                "model=negbinomial",
                {"status": "ok", "loglik": near(-43542.52695, 0.00054), "k": 5, "n": 20190},
            ),
            (
                "estimates",
                "model=negbinomial; parameter=mean; term=physlm",
                {
                    "estimate": near(0.2827759701, 2.9e-05),
                    "se": near(0.02897488125, 5.8e-05),
                    "profile_lower": near(0.2261991683, 8.7e-05),
                    "profile_upper": near(0.3397920249, 8.7e-05),
                },
            ),
            ("models", "model=zipoisson", {"status": "ok", "loglik": near(-55500.14288, 0.00066), "k": 6, "n": 20190}),
            ("estimates", "model=zipoisson; parameter=zero; term=lncoins", {"estimate": near(0.09803190984, 9.8e-05)}),
        ],
    ),
    "grades": Case(
        "grades",
        {
            "response": "GRADE",
            "models": {"logistic": {"family": "bernoulli", "p": "~ GPA + TUCE + PSI"}},
            "checks": False,
        },
        [
            ("models", "model=logistic", {"status": "ok", "loglik": near(-12.88963422, 0.0001), "k": 4, "n": 32}),
            (
                "estimates",
                "model=logistic; parameter=p; term=GPA",
                {
                    "estimate": near(2.826112595, 0.0013),
                    "se": near(1.262940667, 0.0025),
                    "profile_lower": near(0.6391581695, 0.0038),
                    "profile_upper": near(5.756731446, 0.0038),
                },
            ),
        ],
    ),
    "survival": Case(
        "heart",
        {
            "response": "survival",
            "censored": "censors == 0",
            "models": {
                "weibull": {"family": "weibull", "scale": "~ age"},
                "lognormal": {"family": "lognormal", "meanlog": "~ age"},
            },
            "checks": False,
        },
        [
            ("models", "model=weibull", {"status": "ok", "loglik": near(-312.1076676, 0.0001), "k": 3, "n": 69}),
            (
                "estimates",
                "model=weibull; parameter=scale; term=age",
                {
                    "estimate": near(-0.1036574341, 3.9e-05),
                    "se": near(0.03927494289, 7.9e-05),
                    "profile_lower": near(-0.1874390476, 0.00012),
                    "profile_upper": near(-0.03066499055, 0.00012),
                },
            ),
            (
                "estimates",
                "model=weibull; parameter=shape; term=",
                {
                    "estimate": near(0.5775028863, 7.1e-05),
                    "se": near(0.07108980832, 0.00014),
                    "profile_lower": near(0.4472170332, 0.00021),
                    "profile_upper": near(0.7259319948, 0.00021),
                },
            ),
            ("models", "model=lognormal", {"status": "ok", "loglik": near(-311.6278678, 0.0001), "k": 3, "n": 69}),
        ],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_known_values(name, request):
    data = CASES[name].data
    if data in SHIPPED:
        frame = read(Dataset(statsmodels=SHIPPED[data]), None)
    else:
        frame = read(Dataset(path=FILES[data]), request.getfixturevalue("field_data") / FILES[data])
    CASES[name].check(frame.rename(columns={"Daily_movement_rate(km/day)": "km_day"}))
