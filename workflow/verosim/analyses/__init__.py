"""One module a kind: settings and a sample in, tables out."""
