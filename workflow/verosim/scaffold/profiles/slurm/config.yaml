# verosim run --profile profiles/slurm
# Needs the `slurm` extra. Downloads, figures, pages and Quarto stay on the machine that submits.
executor: slurm
jobs: 50
local-cores: 2
latency-wait: 60  # seconds for a shared file system to show a job's output
default-resources:
  runtime: 60  # minutes
  # slurm_account: your_account
  # slurm_partition: your_partition
