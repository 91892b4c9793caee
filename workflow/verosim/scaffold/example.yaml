title: Seed predation

datasets:
  plots:
    path: data/plots.csv  # or a workbook, a Parquet file, a url
    credit: Made-up numbers, to show how a study is laid out.
    factors: {treatment: [open, caged]}  # the baseline comes first

analyses:
  eaten:
    kind: fit
    title: Do cages protect seeds?
    data: plots
    response: eaten
    trials: offered  # the response counts successes out of this many
    models:  # each is fitted, checked and ranked against the others
      pooled: {family: binomial}
      treatment: {family: binomial, p: ~ treatment}
