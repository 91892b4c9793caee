channels: [conda-forge]
dependencies:
  - r-base
  - r-bbmle
  - r-depmixs4
  - r-emmeans
  - r-fitdistrplus
  - r-glmmtmb
  - r-lme4
  - r-mass
  - r-metafor
  - r-mgcv
  - r-nlme
  - r-rmarkdown
  - r-rstanarm
  - r-survival
  - r-unmarked
