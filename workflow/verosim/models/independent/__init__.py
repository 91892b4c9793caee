"""Rows that are independent, given their covariates."""
