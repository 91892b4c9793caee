"""Finite mixtures and hidden Markov models."""
