"""Posteriors in closed form: a beta for a proportion, a gamma for a rate."""
