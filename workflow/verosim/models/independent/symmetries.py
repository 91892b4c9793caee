"""What an expression's form says of its unknowns: which bend it, which may change places, and which are phases."""

import ast
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.language.expressions import Expression
from verosim.language.syntax import column_of
from verosim.models.independent.structure import Structure
from verosim.numerics.jet import Jet

Pairs = frozenset[frozenset[str]]

_NONLINEAR = 2


class Unknowns:
    """Those of all a model's expressions. Each has one coordinate, or one for each level of its `by`."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.places = {
            predictor.unknown: tuple(range(at.start, at.stop))
            for predictor, at in zip(structure.predictors, structure.slices, strict=True)
            if predictor.unknown
        }
        self.trees = [Expression(rule.definition).tree for rule in structure.rules if rule.curve]
        self.curved = [name for name in self.places if any(_degree(tree, name) >= _NONLINEAR for tree in self.trees)]
        """Those in which some expression is not linear."""

    @property
    def exchanges(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        """The pairs of coordinates that change places with two parts of like form: for all levels, then for each."""
        parts = [node for tree in self.trees for node in ast.walk(tree) if isinstance(node, ast.BinOp | ast.Call)]
        found = dict.fromkeys(self._renaming(one, other) for one, other in combinations(parts, 2))
        exchanges = []
        for pairs in found:
            if any(pair.issubset(self.curved) for pair in pairs) and not any(pairs < other for other in found):
                by_level = [
                    list(zip(*map(self.places.__getitem__, pair), strict=True)) for pair in sorted(map(sorted, pairs))
                ]
                exchanges.append(tuple(pair for levels in by_level for pair in levels))
                if len(by_level[0]) > 1 and len(set(map(len, by_level))) == 1:
                    exchanges += zip(*by_level, strict=True)
        return tuple(exchanges)

    def _renaming(self, one: ast.expr, other: ast.expr) -> Pairs:
        """The unknowns whose exchange turns one part into the other; none if there is no such exchange."""
        partners: dict[str, str] = {}
        for left, right in zip(ast.walk(one), ast.walk(other), strict=False):
            if type(left) is not type(right) or (isinstance(left, ast.Constant) and ast.dump(left) != ast.dump(right)):
                return frozenset()
            if isinstance(left, ast.Name) and isinstance(right, ast.Name):
                first, second = column_of(left), column_of(right)
                are_alike = first == second or len(self.places.get(first, ())) == len(self.places.get(second, ())) > 0
                if not are_alike or partners.setdefault(first, second) != second:
                    return frozenset()
                if partners.setdefault(second, first) != first:
                    return frozenset()
        return frozenset(frozenset(pair) for pair in partners.items() if pair[0] != pair[1])

    @property
    def phases(self) -> list[str]:
        periods = self.periods(np.ones((1, self.structure.size)))[0]
        return [name for name, places in self.places.items() if np.isfinite(periods[places[0]])]

    def periods(self, values: Floats) -> Floats:
        """By point and coefficient: the change that adds whole turns to an angle in every row, or else NaN."""
        periods = np.full(values.shape, np.nan)
        for angle in self._angles():
            unknowns = [name for name in angle.names if name in self.places]
            if len({len(self.places[name]) for name in unknowns} - {1}) > 1:
                continue
            jets = {name: Jet.variable(values[:, self.places[name]], number) for number, name in enumerate(unknowns)}
            # The slopes in two rows that have nothing in common.
            rows = [dict.fromkeys(angle.names, np.full((1, 1), covariate)) | jets for covariate in (0.7, 1.9)]
            one, other = (Jet.of(angle.evaluate(row)).first for row in rows)
            for number, name in enumerate(unknowns):
                places, slope = self.places[name], np.atleast_2d(one.get(number, 0.0))
                if name not in self._bent_in(angle) and slope.shape[1] <= len(places):
                    period = np.where(
                        np.isclose(slope, other.get(number, 0.0), 1e-9, 0), 2 * np.pi / np.abs(slope), np.nan
                    )
                    periods[:, places] = np.fmax(periods[:, places], period)
        return periods

    def _bent_in(self, angle: Expression) -> list[str]:
        return [name for name in angle.names if _degree(angle.tree, name) >= _NONLINEAR]

    def _angles(self) -> Iterator[Expression]:
        for rule in self.structure.rules:
            if rule.curve and rule.parameter.is_angle:
                yield rule.curve.exact
            for node in ast.walk(rule.curve.exact.tree) if rule.curve else ():
                match node:
                    case ast.Call(func=ast.Name("sin" | "cos"), args=[angle]):
                        yield Expression(rule.definition, angle)

    @property
    def locations(self) -> Iterator[tuple[str, str]]:
        """Each unknown that is measured against a covariate, as `m` is in x - m, and that covariate as an input."""
        for rule in self.structure.rules:
            for node in ast.walk(rule.curve.exact.tree) if rule.curve else ():
                match node:
                    case ast.BinOp(left=ast.Name() as left, op=ast.Sub(), right=ast.Name() as right):
                        for unknown, covariate in ((left, right), (right, left)):
                            if column_of(unknown) in self.curved and covariate.id in self.structure.inputs:
                                yield column_of(unknown), covariate.id


def _degree(node: Any, name: str) -> int:
    """0 if the part does not hold this unknown, 1 if it is linear in it, and otherwise more."""
    match node:
        case ast.Name():
            return int(column_of(node) == name)
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
            return max(_degree(left, name), _degree(right, name))
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _degree(left, name) + _degree(right, name)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return _degree(left, name) + _NONLINEAR * _degree(right, name)
        case ast.UnaryOp(operand=operand):
            return _degree(operand, name)
    parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return _NONLINEAR * any(_degree(part, name) for part in parts)
