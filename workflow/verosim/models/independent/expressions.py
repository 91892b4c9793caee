"""Rewrites a model's expression for the search."""

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.functions import BINARY, UNARY
from verosim.language.syntax import column_of
from verosim.numerics.jet import Jet

_SOFTNESS = "#softness"
_REMOTE = 5
"""Values are far from zero if their mean is this many standard deviations from it."""


@dataclass(frozen=True)
class Curve:
    exact: Expression
    softened: Expression | None
    """With the corners of min, max and abs rounded off, if it has any that an unknown can move."""

    def evaluate(self, values: dict[str, Any], softness: float) -> Jet:
        expression = self.softened if softness and self.softened else self.exact
        jet = Jet.of(expression.evaluate(values | {_SOFTNESS: softness}))
        # Where a term is infinite, as the log of a control's dose is, the value no longer depends on anything.
        return Jet(jet.value, _finite(jet.first), _finite(jet.second))


def _finite(parts: dict[Any, Any]) -> dict[Any, Any]:
    return {
        key: part if np.isfinite(part).all() else np.where(np.isfinite(part), part, 0.0) for key, part in parts.items()
    }


class Rewriter:
    """Sets aside, as `inputs`, the parts that read only columns: each is computed once, and labels become numbers."""

    def __init__(self, starts: dict[str, float], covariates: Any) -> None:
        self.starts, self.covariates = starts, covariates
        self.inputs: dict[str, Expression] = {}
        self._varying = starts

    def curve(self, expression: Expression, references: set[str]) -> Curve:
        """`references` are the other parameters that it uses. Like unknowns, they are not known beforehand."""
        self._varying = dict.fromkeys(references, 1.0) | self.starts
        expression.check_labels(self.covariates)
        exact, softened = (self._rewritten(expression.tree, expression.text, soften) for soften in (False, True))
        has_corners = ast.dump(exact) != ast.dump(softened)
        return Curve(Expression(expression.text, exact), Expression(expression.text, softened) if has_corners else None)

    def amplitudes(self, expression: Expression) -> set[str]:
        """The unknowns that multiply an exponential of values far from zero, as `a` does in a * exp(b * year).

        Such an unknown makes up for the least change in the exponent by changing over orders of magnitude.
        """
        found: set[str] = set()
        for node in ast.walk(expression.tree):
            factors = _factors(node)
            if len(factors) > 1 and any(self._has_remote_exponent(each, expression.text) for each in factors):
                found |= {column_of(each) for each in factors if isinstance(each, ast.Name)}
        return found & self.starts.keys()

    def _has_remote_exponent(self, node: ast.AST, text: str) -> bool:
        match node:
            case ast.Call(func=ast.Name("exp"), args=[exponent]):
                logarithm = Expression(text, exponent)
            case ast.BinOp(left=base, op=ast.Pow(), right=exponent):
                logarithm = Expression(text, ast.BinOp(exponent, ast.Mult(), _call("log", base)))
            case _:
                return False
        if not set(logarithm.names) <= {*self.starts, *self.covariates}:
            return False
        unknowns = {
            name: Jet.variable(np.asarray(start, float), n) for n, (name, start) in enumerate(self.starts.items())
        }
        slopes = Jet.of(logarithm.evaluate(dict(self.covariates.items()) | unknowns)).first.values()
        with np.errstate(all="ignore"):
            return any(0 < _REMOTE * np.std(each) < abs(np.mean(each)) for each in slopes if np.ptp(each) > 0)

    def _rewritten(self, node: Any, text: str, soften: bool) -> Any:
        part = Expression(text, node)
        if not part.names or (isinstance(node, ast.Name) and column_of(node) in self._varying):
            return node
        if self._varying.keys().isdisjoint(part.names):
            known = (name for name, each in self.inputs.items() if each.tree is node)
            name = next(known, f"#{len(self.inputs)}")
            self.inputs[name] = part
            return ast.Name(name)
        match node:
            # Saturating curves need its digits where the rate is nearly zero.
            case ast.BinOp(left=ast.Constant(1), op=ast.Sub(), right=ast.Call(func=ast.Name("exp"), args=[power])):
                return ast.UnaryOp(ast.USub(), _call("expm1", self._rewritten(power, text, soften)))
            case ast.BinOp(left=left, op=sign, right=right):
                return ast.BinOp(self._rewritten(left, text, soften), sign, self._rewritten(right, text, soften))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return ast.UnaryOp(sign, self._rewritten(operand, text, soften))
            case ast.Call(func=ast.Name("if_else"), args=[condition, one, other]):
                fails = ast.UnaryOp(ast.Not(), condition)
                holds = ast.UnaryOp(ast.Not(), fails)
                blend = ast.BinOp(ast.BinOp(holds, ast.Mult(), one), ast.Add(), ast.BinOp(fails, ast.Mult(), other))
                return self._rewritten(blend, text, soften)
            case ast.Call(func=ast.Name(id=name), args=arguments) if name != "is_missing":
                call = _call(name, *(self._rewritten(each, text, soften) for each in arguments))
                if soften and (name in BINARY or UNARY.get(name) == "absolute"):
                    return self._rounded(call, (UNARY | BINARY)[name], Expression(text, _gap(arguments)))
                return call
        raise InputError(
            "a coefficient cannot be part of a condition, as the likelihood would jump. "
            "For a bend at an unknown point, write max(x - point, 0)."
        )

    def _rounded(self, call: ast.Call, function: str, original_gap: Expression) -> ast.expr:
        """Replaces |gap| in the corner by √(gap² + width²), with a width in proportion to the gap's range."""
        at_start = original_gap.evaluate(dict(self.covariates.items()) | self._varying)
        gap, size = _gap(call.args), float(np.ptp(np.nan_to_num(at_start, posinf=0, neginf=0))) or 1.0
        width = ast.BinOp(ast.Name(_SOFTNESS), ast.Mult(), ast.Constant(size))
        smooth = _call(
            "sqrt", ast.BinOp(ast.BinOp(gap, ast.Mult(), gap), ast.Add(), ast.BinOp(width, ast.Mult(), width))
        )
        share = ast.Constant({"absolute": 1.0, "maximum": 0.5, "minimum": -0.5}[function])
        return ast.BinOp(call, ast.Add(), ast.BinOp(share, ast.Mult(), ast.BinOp(smooth, ast.Sub(), _call("abs", gap))))


def _factors(node: Any) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        return _factors(node.left) + _factors(node.right)
    return _factors(node.operand) if isinstance(node, ast.UnaryOp) else [node]


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments), [])


def _gap(arguments: list[ast.expr]) -> ast.expr:
    return arguments[0] if len(arguments) == 1 else ast.BinOp(arguments[0], ast.Sub(), arguments[1])
