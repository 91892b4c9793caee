"""Derivatives, special functions, optimisation and quadrature. Knows no statistics."""
