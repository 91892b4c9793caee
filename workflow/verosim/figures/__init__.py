"""Tables in, seaborn figures out; no statistics. A kind's module here has `charts(report) -> dict[str, Chart]`."""
