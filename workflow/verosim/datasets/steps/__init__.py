"""The steps from a raw table to the analysed one. Each row keeps the file and line that it came from."""
