"""How rows pass between states: a multinomial logit for each state left, or a mixture's one set of shares."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.language.design import Design
from verosim.language.formulas import Formula
from verosim.models.independent.basis import orthogonalise
from verosim.models.rows import ONE, Rows
from verosim.models.states import chances
from verosim.study.states import StatesModel

LEAST_CHANCE = 1e-100
"""No move is less likely, so that the product of two matrices cannot underflow."""


@dataclass(frozen=True)
class Switching:
    """Its coordinates go by log-odds, then by term. Those of a formula are orthogonal."""

    states: int
    is_chain: bool
    formula: Formula | None = None
    design: Design | None = None
    rotation: Floats = field(default_factory=ONE.copy)
    """From one log-odds' coordinates to its coefficients."""
    estimates_initial: bool = False
    """Whether a chain's first state has chances of its own, and not the stationary ones."""

    @staticmethod
    def of(settings: StatesModel, sample: Sample) -> "Switching":
        estimates_initial = settings.initial == "estimated"
        if not settings.formula:
            return Switching(settings.states, settings.is_chain, estimates_initial=estimates_initial)
        design = Design(settings.formula, sample.covariates)
        if not (is_finite := np.isfinite(design.matrix)).all():
            term = design.terms[is_finite.all(axis=0).argmin()]
            raise InputError(f"{term} is not a finite number in every row. Change the formula.")
        rotation, is_dependent = orthogonalise(design.matrix, Rows.of(sample))
        if is_dependent.any():
            term = design.terms[is_dependent.argmax()]
            raise InputError(f"these data cannot tell {term} from the other terms. Remove a term.")
        return Switching(settings.states, True, settings.formula, design, rotation[0], estimates_initial)

    @cached_property
    def moves(self) -> list[tuple[int, int]]:
        """For each log-odds, the state it is against and the state it is for."""
        origins = range(self.states if self.is_chain else 1)
        return [(origin, other) for origin in origins for other in range(self.states) if other != origin]

    @property
    def terms(self) -> list[str]:
        return self.design.terms if self.design else ["Intercept"]

    @property
    def size(self) -> int:
        return len(self.moves) * len(self.terms)

    @property
    def covariates(self) -> list[str]:
        return list(self.formula.names) if self.formula else []

    def contains(self, other: "Switching") -> bool:
        """Whether the other is this one with some coefficients fixed or equal."""
        if other.estimates_initial != self.estimates_initial and (other.estimates_initial or other.design):
            # A stationary start that follows covariates is no special case of one set of chances.
            return False
        return self.is_chain and self.states == other.states and set(other.terms) <= set(self.terms)

    @cached_property
    def own_initial(self) -> "Switching":
        """The first state's own chances, which are the shares of a mixture. It has no coordinates unless estimated."""
        return Switching(self.states if self.estimates_initial else 1, is_chain=False)

    def inputs(self, rows: Integers) -> Floats:
        """By term and row; one column stands for all where there are no covariates."""
        return self.rotation.T @ self.design.matrix[rows].T if self.design else ONE

    def inputs_at(self, covariates: pd.DataFrame) -> Floats:
        return self.rotation.T @ self.design.at(covariates).T if self.design else ONE

    def odds(self, theta: Floats, inputs: Floats) -> Floats:
        """By point, log-odds and column of `inputs`."""
        return theta.reshape(len(theta), len(self.moves), len(self.terms)) @ inputs

    def matrices(self, theta: Floats, inputs: Floats) -> Floats:
        """A chain's chances by point, state left, state entered and column of `inputs`."""
        odds = np.zeros((len(theta), self.states, self.states, inputs.shape[1]))
        odds[:, ~np.eye(self.states, dtype=bool)] = self.odds(theta, inputs)
        odds = np.exp(odds - odds.max(axis=2, keepdims=True))
        return np.asarray(np.maximum(odds / odds.sum(axis=2, keepdims=True), LEAST_CHANCE))

    def log_initial(self, theta: Floats, inputs: Floats, order: int) -> Floats:
        """Of a row with no past, packed as in `chances`: by state, point and column of `inputs`."""
        odds = self.odds(theta, inputs).swapaxes(1, 2)
        return chances.log_stationary(odds, self.states, order) if self.is_chain else chances.log_shares(odds, order)

    def constant(self, counts: Floats) -> Floats:
        """The coordinates whose chances are in proportion to counts of moves, by point, state left and entered."""
        counts = counts if self.is_chain else counts.sum(axis=1, keepdims=True)
        origins, others = np.array(self.moves, np.intp).reshape(-1, 2).T
        odds = np.log(counts[:, origins, others] / counts[:, origins, origins])
        # The columns are orthonormal, so their means are the least-squares coordinates of a column of ones.
        ones = self.design.matrix.mean(axis=0) @ self.rotation if self.design else np.ones(1)
        return np.asarray((odds[:, :, None] * ones).reshape(len(counts), self.size))

    def relabelled(self, theta: Floats, order: Integers) -> Floats:
        """One point's coordinates once the state `order[k]` is called k."""
        table = np.zeros((self.states, self.states, len(self.terms)))
        origins, others = np.array(self.moves, np.intp).reshape(-1, 2).T
        table[origins, others] = theta.reshape(len(self.moves), len(self.terms))
        table = table[order][:, order] if self.is_chain else (table[0, order] - table[0, order[0]])[None]
        return np.asarray(table[origins, others].ravel())
