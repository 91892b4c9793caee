channels: [conda-forge]
dependencies: [r-base, r-bbmle, r-fitdistrplus, r-mass, r-glmmtmb, r-rmarkdown]
