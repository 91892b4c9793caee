"""Everything that belongs to `kind: posterior` with `models`."""
