"""One folder a kind of analysis: its numbers, tables, figures, page and words."""
