"""Cox regression: the partial likelihood, and the survival curves that follow from its baseline hazard."""
