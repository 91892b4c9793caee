"""Everything that belongs to `kind: approximation`."""
