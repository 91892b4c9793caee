"""config.yaml as pydantic models. Imports neither NumPy nor pandas, so that a Snakefile loads fast."""
