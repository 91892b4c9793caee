"""What the figures need of the model that the page describes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.families.probability import log_tails
from verosim.families.support import wrapped
from verosim.kinds.states import schema
from verosim.kinds.states.answers import REPORTED, StateAnswers, typical_row, varied
from verosim.kinds.states.refits import Refitter
from verosim.language.labels import label_of
from verosim.models.states.emission import Emission
from verosim.models.states.targets import Chance
from verosim.tables.schema import Filled

MOST_SEQUENCES = 4
MOST_STEPS = 500
"""Of each sequence that is drawn."""
MOST_LEVELS = 12
_BINS, _MOST_COUNT_BINS = 24, 60
_PARTS_OF_A_BIN = 6
_CURVE_POINTS = 40
_AVERAGED_ROWS = 300
"""The rows over whose covariates a state's distribution is averaged."""
_SKEWED = 8
"""A positive response is drawn on a logarithmic axis if its 99th percentile is so many times its median."""
_RESIDUAL_POINTS = 300
_KM_PER_DEGREE = 111.195


@np.errstate(all="ignore")
def working_tables(answers: StateAnswers, decoded: pd.DataFrame, refitter: Refitter, on_sphere: bool) -> list[Filled]:
    emissions = answers.model.composition.emissions
    responses = [
        {
            "response": each.name,
            "centre": answers.centre_names[each.name],
            "is_angle": each.family.support.circular,
            "is_logged": _is_logged(each),
            "is_discrete": each.family.discrete,
            "is_ranked": bool(answers.model.sample.responses[each.name].sample.response_labels),
        }
        for each in emissions
    ]
    edges = [_edges(each) for each in emissions]
    return [
        schema.Responses.of(responses),
        schema.Typical.of(list(_typical(answers))),
        schema.Histograms.of(pd.concat(map(_histogram, emissions, edges))),
        schema.Expected.of([row for n, each in enumerate(edges) for row in _expected(answers, n, each)]),
        schema.Switches.of(list(_switches(answers))),
        schema.Decoded.of(_first_sequences(answers, decoded, on_sphere)),
        schema.Residuals.of(list(_residuals(refitter))),
    ]


def _values(emission: Emission) -> Floats:
    return wrapped(emission.values[0]) if emission.family.support.circular else emission.values[0]


def _is_logged(emission: Emission) -> bool:
    values = _values(emission)
    is_positive = not emission.family.discrete and values.min() > 0
    return bool(is_positive and np.quantile(values, 0.99) > _SKEWED * np.median(values))


def _edges(emission: Emission) -> Floats:
    values, step = _values(emission), 1.0 if emission.family.discrete else emission.rows.rounded_to
    low, high = values.min(), values.max()
    if emission.family.support.circular:
        return np.linspace(-np.pi, np.pi, _BINS + 1)
    if _is_logged(emission):
        edges = np.geomspace(low, high, _BINS + 1)
    else:
        # Bins of equal width hold the same number of recordable values, whether or not a step is declared.
        unit = step or np.diff(np.unique(values)).min(initial=high - low) or 1.0
        width = unit * np.ceil((high - low + unit) / unit / (_MOST_COUNT_BINS if emission.family.discrete else _BINS))
        return np.asarray(low - unit / 2 + width * np.arange(np.ceil((high - low + unit) / width - 1e-9) + 1))
    if step:
        inner = (np.round(edges[1:-1] / step) + 0.5) * step
        edges = np.unique([low, *inner[(inner > low) & (inner < high)], high])
    return edges


def _per_width(emission: Emission, edges: Floats) -> Floats:
    """One over each bin's width along the axis, so that shares become heights."""
    return 1 / np.diff(np.log10(edges) if _is_logged(emission) else edges)


def _histogram(emission: Emission, edges: Floats) -> pd.DataFrame:
    shares = np.histogram(_values(emission), edges)[0] / emission.rows.width * _per_width(emission, edges)
    return pd.DataFrame({"response": emission.name, "left": edges[:-1], "right": edges[1:], "height": shares})


def _expected(answers: StateAnswers, response: int, edges: Floats) -> Iterator[dict[str, object]]:
    model, emission = answers.model, answers.model.composition.emissions[response]
    if not emission.family.has_tails:
        return
    is_logged = _is_logged(emission)
    if not emission.family.discrete:
        edges = (np.geomspace if is_logged else np.linspace)(edges[0], edges[-1], _BINS * _PARTS_OF_A_BIN + 1)
    middles = np.sqrt(edges[:-1] * edges[1:]) if is_logged else (edges[:-1] + edges[1:]) / 2
    weights = answers.smoothed[:, emission.slots(model.timeline.slots)]
    chosen = slice(None, None, -(-emission.rows.width // _AVERAGED_ROWS))
    etas = emission.etas(model.composition.by_state(answers.theta[None], response))
    trials = emission.rows.trials_or_one[0]
    for state, own in enumerate(weights):
        *eta, n = (each if len(each) == 1 else each[chosen] for each in (*(e[0, state] for e in etas), trials))
        below = np.exp(log_tails(emission.family, edges[:, None], eta, n)[0])
        averaged = below[:, 0] if below.shape[1] == 1 else np.average(below, 1, own[chosen] + 1e-300)
        heights = np.diff(averaged) * own.mean() * _per_width(emission, edges)
        for x, height in zip(middles, heights, strict=True):
            yield {"response": emission.name, "state": state + 1, "x": x, "height": height}


def _typical(answers: StateAnswers) -> Iterator[dict[str, object]]:
    model = answers.model
    owners: list[tuple[str, Sample, list[str]]] = [("", model.sample, answers.switching.covariates)]
    owners += [
        (each.name, each.pooled.sample, each.pooled.description.covariates) for each in model.composition.emissions
    ]
    for response, sample, covariates in owners:
        for covariate in covariates:
            value = typical_row(sample).at[0, covariate]
            number, level = (np.nan, value) if isinstance(value, str) else (value, "")
            yield {"response": response, "covariate": covariate, "number": number, "level": level}


def _switches(answers: StateAnswers) -> Iterator[dict[str, object]]:
    sample, switching = answers.model.sample, answers.switching
    for covariate in switching.covariates:
        column = sample.covariates[covariate]
        if is_factor := column.dtype == "category":
            values = pd.Categorical(column.cat.categories[:MOST_LEVELS], dtype=column.dtype)
        elif column.nunique() <= MOST_LEVELS:
            values = np.unique(column)
        else:
            values = np.linspace(column.min(), column.max(), _CURVE_POINTS)
        wanted = [Chance(state, origin, n) for origin, state in switching.moves for n in range(len(values))]
        logits = answers.chances(wanted, varied(sample, pd.DataFrame({covariate: values})), "aside")
        found = special.expit([logits[key] for key in REPORTED[:3]])
        for (state, origin, n), ends in zip(wanted, found.T, strict=True):
            place = {"x": float(n if is_factor else values[n]), "level": label_of(values[n]) if is_factor else ""}
            move = {"covariate": covariate, "from": origin + 1, "to": state + 1}
            place["is_cut"] = is_factor and len(column.cat.categories) > MOST_LEVELS
            yield move | place | dict(zip(REPORTED[:3], ends, strict=True))


def _first_sequences(answers: StateAnswers, decoded: pd.DataFrame, on_sphere: bool) -> pd.DataFrame:
    sample, first = answers.model.sample, answers.model.composition.emissions[0]
    values = np.full(len(sample), np.nan)
    values[first.joint_rows] = _values(first)
    east, north = np.full((2, len(sample)), np.nan) if sample.positions is None else sample.positions.T
    table = decoded[["sequence", "step", "state"]].assign(value=values, east=east, north=north)
    table = table[table["sequence"].isin(table["sequence"].unique()[:MOST_SEQUENCES]) & (table["step"] <= MOST_STEPS)]
    # Only the shape of a path is drawn: where an animal lives may have to stay secret.
    origin = table.groupby("sequence")[["east", "north"]].transform("first")
    east, north = table["east"] - origin["east"], table["north"] - origin["north"]
    if on_sphere:
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(origin["north"])) * _KM_PER_DEGREE
        north = north * _KM_PER_DEGREE
    return table.assign(east=east, north=north)


def _residuals(refitter: Refitter) -> Iterator[dict[str, object]]:
    for emission, checker in zip(refitter.fitted.model.composition.emissions, refitter.checkers, strict=False):
        if checker.residuals is None:
            continue
        scores = np.sort(checker.residuals.scores[0])
        expected = special.ndtri((np.arange(len(scores)) + 0.5) / len(scores))
        # Evenly spaced along the axis, which keeps every point of the tails.
        kept = np.unique(np.searchsorted(expected, np.linspace(expected[0], expected[-1], _RESIDUAL_POINTS)))
        for place in kept:
            yield {"response": emission.name, "expected": expected[place], "score": scores[place]}
