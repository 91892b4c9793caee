"""One module a kind: settings and a sample in, tables out."""

# The exact copy of a result, beside its CSV files. Named here because the rules must not import pandas.
STORED = ".result.pickle"
