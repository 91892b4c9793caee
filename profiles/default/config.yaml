# What a bare `snakemake` does in this folder.
cores: all
scheduler: greedy
keep-going: true  # report every failing analysis, not only the first
force-use-threads: true  # jobs share verosim's worker processes; otherwise each starts a second Snakemake
# A killed build needs no repair by hand: verosim holds its own lock, which ends with the process.
rerun-incomplete: true
nolock: true
