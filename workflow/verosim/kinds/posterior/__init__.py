"""Everything that belongs to `kind: posterior`."""
