"""The rows of a batch's members, side by side. A member with fewer rows is padded with rows of weight 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.numerics.ranks import lexical_order

ONE = np.ones((1, 1))
Members = Integers | slice
CHUNK = 1 << 14
"""Values handled at once: few enough that every temporary array stays in the processor's cache."""
_PROBE = 4096
_LEAST_TO_COLLAPSE = 500
_MOST_DISTINCT = 2 / 3


def pick(array: Any, members: Members, columns: slice) -> Any:
    """Part of an array of (members, ..., rows), where either may be 1 for all."""
    if array is None:
        return None
    array = array if array.shape[-1] == 1 else array[..., columns]
    return array if len(array) == 1 else array[members]


@dataclass(frozen=True)
class Rows:
    """The fields of a Sample, as arrays of (members, rows). The first axis is 1 long where all members agree."""

    lower: Floats
    upper: Floats
    weights: Floats
    source: Integers
    """Which row of the sample gives this row's covariates."""
    trials: Floats | None = None
    strict: Flags | None = None
    above: Floats | None = None
    below: Floats | None = None
    rounded_to: float | None = None

    @staticmethod
    def of(sample: Sample, groups: Sequence[Integers] | None = None) -> "Rows":
        values = {name: getattr(sample, name) for name in ("lower", "upper", "trials", "strict", "above", "below")}
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        flat = Rows(**values, weights=weights, source=np.arange(len(sample)), rounded_to=sample.rounded_to)
        if groups is None or len(groups) == 1:
            return flat.map(lambda each: each[None])
        places, real = _padded(np.array([len(rows) for rows in groups]))
        index = np.concatenate(groups)[places]
        rows = flat.map(lambda each: each[index])
        return replace(rows, weights=rows.weights * real)

    @property
    def members(self) -> int:
        return max(len(self.lower), len(self.weights))

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    @property
    def trials_or_one(self) -> Floats:
        return ONE if self.trials is None else self.trials

    @property
    def is_plain(self) -> Flags:
        """For each member, whether every value is exact: none censored, rounded or truncated."""
        is_whole = self.rounded_to is None and self.above is None and self.below is None
        return np.broadcast_to((self.lower == self.upper).all(axis=1) & is_whole, self.members)

    def map(self, function: Callable[[Any], Any]) -> "Rows":
        """Applies a function to every array. Fields that share an array go on sharing it."""
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        mapped = {key: function(value) for key, value in {id(value): value for value in arrays.values()}.items()}
        return replace(self, **{name: mapped[id(value)] for name, value in arrays.items()})

    def member(self, number: int) -> "Rows":
        """One member without its padding."""
        alone = self.map(lambda each: each if len(each) == 1 else each[number : number + 1])
        return alone.keep(alone.weights > 0)

    def keep(self, wanted: Flags) -> "Rows":
        if wanted.all():
            return self
        index, real = _compacted(wanted)
        kept = self._gathered(index)
        return replace(kept, weights=kept.weights * real)

    def masked(self, wanted: Flags) -> "Rows":
        """The columns that any member wants, with a weight of 0 for the others."""
        if wanted.all():
            return self
        return replace(self, weights=self.weights * wanted)._gathered(np.flatnonzero(wanted.any(axis=0))[None])

    def _gathered(self, index: Integers) -> "Rows":
        if len(index) == 1:
            return self.map(lambda each: np.take(each, index[0], axis=1))
        return self.map(lambda each: each[0][index] if len(each) == 1 else np.take_along_axis(each, index, axis=1))

    def keys(self, covariates: Sequence[Floats]) -> list[Floats]:
        """Everything in which two rows can differ."""
        own = {id(each): each for each in (self.lower, self.upper, self.trials, self.strict, self.above, self.below)}
        return [each[self.source] for each in covariates] + [each for each in own.values() if each is not None]

    def sorted(self, keys: Sequence[Floats]) -> "Rows":
        """A single member, by these values of its rows."""
        return self._gathered(lexical_order((key[0] for key in keys), self.width)[None])

    def in_order(self, covariates: Sequence[Floats]) -> "Rows":
        """A single member, sorted and with each row repeated by its weight: the same however the file was arranged."""
        rows = self.sorted(self.keys(covariates))
        repeated = rows._gathered(np.repeat(np.arange(self.width), rows.weights[0].astype(np.intp))[None])
        return replace(repeated, weights=np.ones(repeated.weights.shape))

    def collapsed(self, covariates: Sequence[Floats], always: bool = False) -> "Rows":
        """Identical rows as one with their total weight, where that saves work."""
        if not always and (self.members * self.width < _LEAST_TO_COLLAPSE or not self._has_many_ties(covariates)):
            return self
        keys = self.keys(covariates)
        code = keys[0] if len(keys) == 1 else _joint_code(keys)
        if code is self.lower and (self.weights == 1).all():
            code = np.sort(code, axis=1)
            ordered = replace(self, lower=code, upper=code)
        else:
            order = np.argsort(code, axis=1)
            code, ordered = np.take_along_axis(code, order, axis=1), self._gathered(order)
        is_last = np.ones(code.shape, bool)
        is_last[:, :-1] = code[:, 1:] != code[:, :-1]
        index, real = _compacted(is_last)
        running = replace(ordered, weights=np.cumsum(ordered.weights, axis=1))._gathered(index)
        return replace(running, weights=np.diff(running.weights, axis=1, prepend=0) * real)

    def pooled(self, covariates: Sequence[Floats]) -> "Rows":
        """As `collapsed`, in the present order and with the same rows for all members, whose weights alone differ."""
        if self.members * self.width < _LEAST_TO_COLLAPSE or not self._has_many_ties(covariates):
            return self
        shape = (self.members, self.width)
        code = _joint_code([np.broadcast_to(each, shape) for each in self.keys(covariates)])
        _, firsts, places = np.unique(code, return_index=True, return_inverse=True)
        if len(firsts) > _MOST_DISTINCT * self.width:
            return self
        weights, order = np.zeros((self.members, len(firsts))), np.argsort(firsts % self.width, kind="stable")
        np.add.at(weights, (np.arange(self.members)[:, None], places), self.weights)
        distinct = self.map(lambda each: np.broadcast_to(each, shape).flat[firsts[order]][None])
        return replace(distinct, weights=weights[:, order])

    def summed(self, covariates: Sequence[Floats]) -> "Rows":
        """Of exact successes: rows with the same covariates as one, with all their trials, in the present order."""
        code = _joint_code([each[self.source] for each in covariates])[0]
        order, firsts = np.argsort(code, kind="stable"), np.unique(code, return_index=True)[1]
        starts, kept = np.searchsorted(code[order], code[firsts]), np.argsort(firsts)
        successes, trials = (
            np.add.reduceat((each * self.weights)[:, order], starts, axis=1)[:, kept]
            for each in (self.lower, self.trials_or_one)
        )
        return Rows(successes, successes, np.ones((1, len(firsts))), self.source[:, firsts[kept]], trials)

    def _has_many_ties(self, covariates: Sequence[Floats]) -> bool:
        """Whether a probe has as many ties as if no more than two rows in three were distinct."""
        columns = np.arange(self.width)
        if self.width > _PROBE:
            columns = np.random.default_rng(0).choice(self.width, _PROBE, replace=False)
        probe = self.map(lambda each: each[:1, columns])
        keys, most = probe.keys(covariates), _MOST_DISTINCT * self.width * (1 - (1 - len(columns) / self.width) ** 1.5)
        # One column of measurements settles it, without the cost of joining them all.
        if any(len(np.unique(each)) > most for each in keys):
            return False
        return len(keys) == 1 or len(np.unique(_joint_code(keys))) <= most

    def thinned(self, most: int) -> "Rows":
        return self._gathered(np.arange(0, self.width, -(-self.width // most))[None])


def _joint_code(keys: Sequence[Floats]) -> Integers:
    def code_of(key: Floats) -> Integers:
        codes: Integers = pd.factorize(key.ravel(), use_na_sentinel=False)[0].reshape(key.shape)
        return codes

    def joined(left: Integers, right: Integers) -> Integers:
        codes: Integers = (code_of(left) if left.max() > 2**31 else left) * (right.max() + 1) + right
        return codes

    return reduce(joined, map(code_of, keys))


def _padded(counts: Integers) -> tuple[Integers, Flags]:
    """Places in a flat list of all members' entries, where a short member repeats its last; and which are real."""
    columns = np.arange(counts.max())
    ends = np.cumsum(counts)[:, None]
    return np.maximum(np.minimum(ends - counts[:, None] + columns, ends - 1), 0), columns < counts[:, None]


def _compacted(wanted: Flags) -> tuple[Integers, Flags]:
    places, real = _padded(wanted.sum(axis=1))
    return np.nonzero(wanted)[1][places], real
