"""What `init` takes a table's numbers for: counts, measurements or codes. The config shows each guess."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from verosim import families
from verosim.datasets.sample import Sample
from verosim.families.outline import Outline
from verosim.language.labels import folded

_COUNT = "n|no|nr|num(ber|ero)?|counts?|abundanc(e|ia)|cases|casos|conteos?|recuentos?|cantidad"
_MEASURE = (
    "yield|(bio)?mass?a?|weight|wt|height|length|width|depth|diameter|dbh|area|volume|distance|time|days?|hours?|age"
    "|duration|temp(eratur[ea])?|pressure|score|percent(age)?|pct|cover|gain|growth|[kmc]?[gm]|rend(imiento)?|peso"
    "|altura|largo|longitud|ancho|diametro|tiempo|dias|horas|edad|duracion|presion|puntaje|porcentaje|cobertura"
)
_SHARE = "prop(ortion|orcion)?|frac(tion|cion)?|share|cover|cobertura"
_BLOCK = "block|bloque|rep(licate|lica|eticion)?|site|sitio|plot|parcela|subject|sujeto|batch|lote|row|col(umn)?|id"
_TREATMENT = "treat(ment)?|trt|tratamiento|variety|variedad|cultivar|genot[yi]p[eo]|group|grupo|dieta?|arm|species|race"
_LEAST_OF_COUNTS = 5
"""Whole numbers that never come down to this lose nothing by being taken for measurements."""
_SKEWED = 0.7
"""With an sd above this share of its mean, a normal puts 8% of a positive response below 0."""


def _is_called(name: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def _is_skewed(response: Outline) -> bool:
    return bool(response.values.std() > _SKEWED * response.values.mean())


def comparable_families(sample: Sample, is_column: bool) -> tuple[list[str], str]:
    """Those that suit the response, and a remark. Counts and measurements have no ranking in common, so no finding."""
    suited, response, name = families.suited(sample), Outline(sample), sample.response
    if response.shapes & {"labels", "successes", "binary"}:
        return suited, ""
    if not is_column:
        # A difference or a logarithm may be all positive by chance.
        return ["normal"], ""
    is_rating = "ordinal" in suited and (_is_called(name, "score|puntaje") or not _is_called(name, _MEASURE))
    if "counts" not in response.shapes or is_rating:
        return suited, ""
    is_measured = _is_called(name, _MEASURE) or response.least > _LEAST_OF_COUNTS or not response.is_exact.all()
    if _is_called(name, _COUNT) or not is_measured:
        counting = [family for family in suited if families.BUILT_IN[family].support.discrete]
        return counting, f"{name} is taken for a count. If it is a measurement, use the family normal."
    if response.least > 0:
        measuring = families.suited(replace(sample, rounded_to=1.0))
    else:
        measuring = ["tweedie" if _is_skewed(response) else "normal"]
    return measuring, f"{name} is taken for a measurement. If it is a count, use the family negbinomial."


def usual_families(sample: Sample, suited: list[str], are_times: bool) -> list[str]:
    """The field's first choice, with its overdispersed form. All of them give an effect on one scale."""
    is_skewed = _is_skewed(Outline(sample))
    if "hurdlegamma" in suited and "ordbeta" not in suited and not is_skewed:
        # Here 0 is just a low value, as it is of a temperature.
        return ["normal"]
    choices = [
        ["weibull"] if are_times else [],
        ["ordinal"] if not _is_called(sample.response, _COUNT) else [],
        ["binomial", "betabinomial"],
        ["poisson", "negbinomial"],
        ["beta"] if _is_called(sample.response, _SHARE) else [],
        ["gamma"] if is_skewed else [],
        ["normal"],
        ["ordbeta"],
        ["tweedie"],
    ]
    return next(filter(None, ([name for name in choice if name in suited] for choice in choices)), suited[:1])


def is_block(name: str) -> bool:
    return _is_called(name, _BLOCK)


def are_numbered_labels(name: str, column: pd.Series) -> bool:
    """Named like blocks or treatments, and numbered from 0 or 1, as a plot's area or a dose seldom is."""
    if column.dtype != float or not _is_called(name, f"{_BLOCK}|{_TREATMENT}"):
        return False
    codes = np.sort(column.dropna().unique())
    is_plain_name = bool(re.fullmatch(f"{_BLOCK}|{_TREATMENT}", folded(name)))
    is_numbered = len(codes) > 1 and codes[0] in (0, 1) and (np.diff(codes) == 1).all()
    return bool(2 * len(codes) <= column.count() and (is_numbered or (is_plain_name and is_block(name))))
