"""Gives each coefficient its prior: the user's, or a weak one that follows the data's units.

The defaults of a formula are Zellner's g-prior (1986) with a fixed scale: they are independent for the columns once
these are centred, orthogonal and of unit variance. So neither the units nor the origin of a covariate change the
answer, in an interaction or a polynomial either, which independent priors on the terms themselves cannot promise.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg

from verosim.arrays import Floats
from verosim.errors import InputError, Problem
from verosim.families.parameter import Parameter
from verosim.families.support import TURN
from verosim.inference.posterior.density import limits_of
from verosim.inference.posterior.priors import JointNormal, JointPrior, Marginal
from verosim.language.priors import Distribution
from verosim.models.build import model_of
from verosim.models.coefficients import Name
from verosim.models.description import Definition
from verosim.models.regression import Regression
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.newton import climb
from verosim.numerics.optimum import Ending

WIDTH = 2.5
"""A default's scale, in units of a noticeable change: 1 on a log or logit scale, and else the response's own spread."""
_ANGLE_WIDTH = 1.0
"""In radians. A wider prior on a formula would let it mean the same direction a turn later."""
_OF_CUT = Distribution("normal", (0.0, 2 * WIDTH))
"""One for all cut points, and wide, as together they must span the effects of every covariate."""
_OF_CORRELATION = Distribution("uniform", (-1.0, 1.0))
_UNKNOWN_DF = 4.0
"""An expression's start may be far out, so its prior has heavy tails. With fewer degrees its sd would barely exist."""
MOST_OUTSIDE = 0.01
"""The share of a user's prior that may be cut off at a coefficient's range, as of normal(200, 50) for a scale."""


def places_named(key: str, names: Sequence[Name]) -> tuple[int, list[int]]:
    """The coefficients that a key stands for, after a rank: the lower the rank, the more exactly it names them.

    It may leave out the parameter where only one has that term, and the levels of a factor to mean them all.
    """

    def plain(text: str) -> str:
        return re.sub(r"[\s`]", "", text)

    whole, terms = [str(each) for each in names], [each.term for each in names]
    without_levels = [[re.sub(r"\[.*?\](?=:|$)", "", each) for each in spellings] for spellings in (whole, terms)]
    for rank, spellings in enumerate((whole, terms, *without_levels)):
        places = [place for place, each in enumerate(spellings) if each and plain(each) == plain(key)]
        if len({names[place].parameter for place in places}) == 1:
            return rank, places
    return 0, []


def given_marginals(model: Regression, given: Mapping[str, Distribution]) -> dict[int, Marginal]:
    """By place. A key that this model lacks is passed over, as another model may have it."""
    coefficients, found, problems = model.coefficients, dict[int, Marginal](), []
    named = {key: places_named(key, coefficients.names) for key in given}
    for key in sorted(given, key=lambda each: -named[each][0]):
        for place in named[key][1]:
            found[place] = marginal = Marginal(given[key], limits_of(coefficients.range_of(place)))
            if marginal.share_inside < 1 - MOST_OUTSIDE:
                problems.append(Problem(key, _outside(marginal)))
            elif _is_past_a_turn(model, coefficients.names[place], marginal):
                text = f"{given[key]} spans more than a turn, so it gives one direction several values."
                problems.append(Problem(key, f"{text} Narrow it, or use uniform(-3.1416, 3.1416)."))
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return found


def _is_past_a_turn(model: Regression, name: Name, marginal: Marginal) -> bool:
    is_angle = any(each.is_angle and each.name == name.parameter for each in model.family.parameters)
    span = np.ptp(marginal.quantile(np.array([MOST_OUTSIDE / 2, 1 - MOST_OUTSIDE / 2])))
    return is_angle and name.term in ("", "Intercept") and bool(span > TURN)


def _outside(marginal: Marginal) -> str:
    lower, upper = marginal.limits
    allowed = f"from {lower:g} to {upper:g}".replace("inf", "∞")
    suited = {(0.0, 1.0): "beta or uniform", (0.0, np.inf): "halfnormal, exponential, gamma or lognormal"}
    return (
        f"{marginal.distribution} puts {1 - marginal.share_inside:.0%} of its probability outside this coefficient's "
        f"range, which is {allowed}. Use {suited.get(marginal.limits, 'a narrower prior, or uniform')}."
    )


@np.errstate(all="ignore")
def prior_of(model: Regression, given: Mapping[str, Distribution], sizes: Floats | None = None) -> JointPrior:
    """`sizes` says roughly how large each coefficient is, where a fit has shown that. Only expressions need it."""
    description, marginals, typical = model.description, given_marginals(model, given), _typical_parameters(model)
    starts = model.coefficients.reported(model.coefficients.free(model.starts[0], np.zeros(1, np.intp)))[0]
    sizes = np.zeros(len(starts)) if sizes is None else sizes
    defaults, joints, cuts, units = dict[int, Distribution](), [], list[int](), dict[str, float]()
    for definition in description.definitions:
        places = _places_of(model, definition)
        if definition.form == "expression":
            limits = {place: limits_of(model.coefficients.range_of(place)) for place in places}
            defaults |= {place: _of_unknown(limits[place], starts[place], sizes[place]) for place in places}
            continue
        centre, units[definition.name] = _on_link(definition, *typical[definition.name])
        if definition.form == "constant":
            defaults[places[0]] = _of_constant(definition.parameter, *typical[definition.name])
            cuts += places if definition.parameter.is_cut else []
        elif left_out := [place for place in places if place not in marginals]:
            ordered = left_out + [place for place in places if place in marginals]
            joints.append(_of_formula(model, definition, ordered, len(left_out), centre, units[definition.name]))
    lead, open_cuts = description.lead, [place for place in cuts if place not in marginals]
    if lead.form == "formula" and not lead.parameter.has_intercept and open_cuts:
        joints.append(_of_cuts(model, lead, open_cuts))
        defaults = {place: each for place, each in defaults.items() if place not in open_cuts}
    # An intercept's spread, and its correlation with a slope, depend on the covariate's origin. So a term without any
    # prior of the user's gets its defaults on the effects of centred, orthogonal columns.
    effects = model.standardised(set(marginals), units)
    defaults |= {description.names.index(name): _OF_CORRELATION for name in description.variances}
    defaults |= {place: Distribution("exponential", (size,)) for place, size in effects.sizes.items()}
    defaults |= {place: Distribution("normal", (0.0, WIDTH * size)) for place, size in effects.slopes.items()}
    for place, default in (*defaults.items(), *effects.decays.items()):
        marginals.setdefault(place, Marginal(default, limits_of(model.coefficients.range_of(place)), is_default=True))
    return JointPrior(effects.coefficients, effects.places, dict(sorted(marginals.items())), joints, cuts)


def _places_of(model: Regression, definition: Definition) -> list[int]:
    """Of its coefficients, apart from those of random effects."""
    description = model.description
    others = {*description.variances, *(name for each in description.processes for name in each.names)}
    return [at for at, name in enumerate(description.names) if name.parameter == definition.name and name not in others]


def _typical_parameters(model: Regression) -> dict[str, tuple[float, float]]:
    """Each parameter's value for all rows together, and a noticeable change in it, on its link scale."""
    family, plain = model.family, model_of(model.sample, model.family)
    theta = plain.starts[0]
    if not plain.rows.is_plain[0]:
        # The moments of what was recorded can be far from the distribution's, as when most rows are censored.
        found = climb(plain.objective, theta, plain.geometry.obstacles)
        theta = found.theta if found.ending[0] == Ending.PEAK else theta
    free = dict(zip(plain.coefficients.names, plain.coefficients.free(theta, np.zeros(1, np.intp))[0], strict=True))
    centres = [float(free.get(Name(each.name, ""), 0.0)) for each in family.parameters]
    units = family.units([np.full((1, 1), each) for each in centres])
    return {
        each.name: (centre, float(np.squeeze(unit)) if each.link == "identity" else 1.0)
        for each, centre, unit in zip(family.parameters, centres, units, strict=True)
    }


def _on_link(definition: Definition, centre: float, unit: float) -> tuple[float, float]:
    """From the family's own link to the formula's."""
    if definition.link == definition.parameter.link:
        return centre, unit
    natural = LINKS[definition.parameter.link].natural(Jet.variable(np.asarray(centre), 0))
    linked = LINKS[definition.link].linked(natural)
    return float(linked.value), float(unit * linked.first[0])


def _of_constant(parameter: Parameter, centre: float, unit: float) -> Distribution:
    if parameter.is_cut:
        return _OF_CUT
    if parameter.is_angle:
        return Distribution("uniform", (centre - TURN / 2, centre + TURN / 2))
    if np.isfinite(parameter.upper):
        return Distribution("uniform", (parameter.lower, parameter.upper))
    return Distribution("normal" if np.isinf(parameter.lower) else "lognormal", (centre, WIDTH * unit))


def _of_unknown(limits: tuple[float, float], start: float, size: float) -> Distribution:
    if np.isfinite(limits).all():
        return Distribution("uniform", limits)
    return Distribution("student", (_UNKNOWN_DF, start, WIDTH * (float(np.fmax(abs(start), size)) or 1.0)))


def _design(model: Regression, definition: Definition, places: list[int]) -> tuple[Floats, Floats]:
    """The columns of these terms of a formula, and their averages over the rows."""
    frame, rows = model.sample.covariates.reset_index(drop=True).reindex(range(len(model.sample))), model.distinct
    columns = model.formula_weights(definition.name, frame)[:, places]
    return columns, np.average(columns[rows.source[0]], axis=0, weights=rows.weights[0])


def _of_formula(
    model: Regression, definition: Definition, places: list[int], count: int, centre: float, unit: float
) -> JointNormal:
    """For the first `count` of `places`."""
    sd = _ANGLE_WIDTH if definition.parameter.is_angle else WIDTH * unit
    columns, averages = _design(model, definition, places)
    if not definition.parameter.has_intercept:
        columns, averages = columns - averages, 0 * averages
    rotation = model.orthogonal(columns)
    matrix = linalg.solve_triangular(rotation, np.eye(len(places)))[:count] / sd
    centres = centre * (averages @ rotation)[:count] / sd
    return JointNormal(np.array(places), matrix, centres, Distribution("normal", (centre, sd)))


def _of_cuts(model: Regression, lead: Definition, cuts: list[int]) -> JointNormal:
    """Where they take the place of a formula's intercept, they are measured from that formula's average."""
    terms = _places_of(model, lead)
    matrix = np.hstack([np.eye(len(cuts)), np.tile(-_design(model, lead, terms)[1], (len(cuts), 1))])
    return JointNormal(np.array(cuts + terms), matrix / _OF_CUT.arguments[1], np.zeros(len(cuts)), _OF_CUT)
