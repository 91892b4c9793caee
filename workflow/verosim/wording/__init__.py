"""The words and numbers of pages and figures, in each language."""

# The exact copy of a result, beside its CSV files. Named here because the rules must not import pandas.
STORED = ".result.pickle"
