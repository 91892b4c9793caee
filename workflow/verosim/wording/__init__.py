"""The words and numbers of pages and figures, in each language."""
