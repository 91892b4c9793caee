"""Likelihoods, their maxima, intervals and checks. Knows nothing of files or pages."""
