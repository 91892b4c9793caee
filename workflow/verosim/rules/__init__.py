"""The Snakemake rules, one file a stage."""

from pathlib import Path

RULES = str(Path(__file__).with_name("study.smk"))
