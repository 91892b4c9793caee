"""The small languages of a config: conditions, expressions, formulas and events."""
