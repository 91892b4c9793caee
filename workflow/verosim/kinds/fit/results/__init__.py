"""The tables of a fit."""
