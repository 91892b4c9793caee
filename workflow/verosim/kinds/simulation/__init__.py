"""Everything that belongs to `kind: simulation`."""
