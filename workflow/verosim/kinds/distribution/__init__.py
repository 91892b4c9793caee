"""Everything that belongs to `kind: distribution`."""
