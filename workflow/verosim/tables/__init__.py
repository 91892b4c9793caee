"""What an analysis of any kind gives back: its tables, and their files."""

# The exact copy of a result, beside its CSV files. Named here because the rules must not import pandas.
STORED = ".result.pickle"
