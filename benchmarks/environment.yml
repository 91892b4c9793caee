channels: [conda-forge]
dependencies: [r-base, r-bbmle, r-fitdistrplus, r-mass, r-glmmtmb, r-lme4, r-depmixs4, r-rstanarm, r-rmarkdown]
