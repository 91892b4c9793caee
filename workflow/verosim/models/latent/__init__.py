"""Smooths, series and fields: normal latent effects with a design Z and a precision Q(θ), in any family."""
