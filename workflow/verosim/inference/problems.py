"""A model laid over samples: the coordinates, starts and faults that do not depend on the coefficients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.inference import screening
from verosim.inference.diagnosis import Diagnosis
from verosim.inference.inputs import Covariates
from verosim.inference.likelihood import Basis, Likelihood, blocks_of
from verosim.inference.rows import Rows
from verosim.inference.starts import orthogonalise, starting_points
from verosim.inference.structure import Structure
from verosim.language.evaluation import evaluate_term
from verosim.language.labels import label_of
from verosim.study.fit import ModelSettings

_PILOT_ROWS = 4000


class Problems:
    def __init__(
        self, sample: Sample, family: Family, settings: ModelSettings | None, groups: Sequence[Integers] | None = None
    ) -> None:
        check_fits_design(sample, family)
        self.sample, self.family = sample, family
        self.structure = Structure.of(family, settings, sample.covariates, sample.weights)
        self.covariates = Covariates.of(self.structure, sample.covariates, sample.exposure)
        self.keys = [_numbers(sample.covariates[name]) for name in self.structure.columns]
        self.keys += [] if sample.exposure is None else [sample.exposure]
        self.rows = Rows.of(sample, groups)
        self.distinct = self.rows.collapsed(self.keys)
        self.faults = screening.faults(sample, self.structure, self.rows, self.distinct)

        rotations: list[Floats | None] = []
        for predictor in self.structure.predictors:
            if predictor.matrix is None or predictor.unknown:
                rotations.append(None)
                continue
            orthogonal = orthogonalise(predictor.matrix, self.distinct)
            rotations.append(orthogonal.rotation)
            for line in np.flatnonzero(orthogonal.dependent >= 0):
                self.faults.setdefault(
                    int(line),
                    Diagnosis(
                        "confounded", {"terms": [(predictor.parameter, predictor.terms[orthogonal.dependent[line]])]}
                    ),
                )
        is_large = self.distinct.width > 5 * _PILOT_ROWS
        self.pilot = self.distinct.thinned(_PILOT_ROWS) if is_large else self.distinct
        self.starts, units = starting_points(self.structure, self.pilot, self.covariates, rotations)
        self.basis = Basis(rotations, units)

    def baselines(self) -> list[str]:
        """For each coefficient, the first level of each factor in its formula. A group may lack the usual one."""
        covariates, texts = self.sample.covariates, {}
        for rule in self.structure.rules:
            variables = rule.formula.variables if rule.formula else []
            columns = {each.name: evaluate_term(each.argument.tree, covariates) for each in variables}
            factors = [
                each.name
                for each in variables
                if each.transform == "C" or isinstance(columns[each.name], pd.Categorical)
            ]
            firsts = {name: pd.Categorical(columns[name]) for name in factors}
            texts[rule.parameter.name] = ", ".join(
                f"{name} = {label_of(each.categories[each.codes.min()])}" for name, each in firsts.items()
            )
        return [texts[parameter] for parameter, _ in self.structure.names]

    def likelihood(self, rows: Rows, basis: Basis | None = None, by_row: bool = False) -> Likelihood:
        basis, keys = basis or self.basis, None if by_row else self.keys
        return Likelihood(self.structure, basis, blocks_of(rows, self.family, self.covariates, basis, keys))


def _numbers(column: pd.Series) -> Floats:
    return np.asarray(column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else column)


def check_fits_design(sample: Sample, family: Family) -> None:
    """Refuses a family that would have to ignore part of how the data were recorded."""

    def refuse(text: str) -> None:
        raise InputError(Problem("family", text))

    if family.needs_trials and sample.trials is None:
        refuse(f"{family.name} needs trials: name their column, or use bernoulli for a response of 0 and 1.")
    if sample.trials is not None and not family.needs_trials and not (family.has_trials and sample.trials.max() == 1):
        refuse(f"{family.name} has no trials. Use binomial or betabinomial, or remove trials.")
    if sample.exposure is not None and (family.has_trials or not family.discrete or family.parameters[0].link != "log"):
        refuse(f"exposure multiplies the mean of a count, and {family.name} has none. Use poisson or negbinomial.")
    needs_tails = sample.rounded_to or sample.above is not None or sample.below is not None
    if not family.has_tails and (needs_tails or (sample.lower != sample.upper).any()):
        refuse(f"{family.name} needs log_cdf or log_sf for values that are censored, truncated or rounded.")
