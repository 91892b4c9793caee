"""A fit of several responses. Each is an analysis of its own, and this one sums them up."""
