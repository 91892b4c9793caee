"""Everything that belongs to `kind: posterior` with `family`: the conjugate form."""
