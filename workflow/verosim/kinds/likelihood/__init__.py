"""Everything that belongs to `kind: likelihood`."""
