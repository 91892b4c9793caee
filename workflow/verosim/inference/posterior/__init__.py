"""Posteriors of any model, by simulation. Importing these modules loads scipy.stats and arviz-stats."""
