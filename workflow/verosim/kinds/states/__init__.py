"""`kind: states`: finite mixtures and hidden Markov models."""
