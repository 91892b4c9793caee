"""Profile-likelihood limits of any smooth function of the coefficients, for many at once."""
