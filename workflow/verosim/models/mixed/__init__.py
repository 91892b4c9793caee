"""Rows in clusters: random effects on any parameter, integrated out of the likelihood."""
