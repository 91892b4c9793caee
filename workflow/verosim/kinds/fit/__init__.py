"""Everything that belongs to `kind: fit`."""
