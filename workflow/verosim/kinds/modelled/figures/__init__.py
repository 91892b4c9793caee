"""The figures of any model: its means and curves over the data."""
