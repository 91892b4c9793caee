# One piece of work with one R package: Rscript peers.R WORK PEER REPEATS, in the folder of the data.
# Prints the median seconds, then the answers.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(arguments[2], character.only = TRUE))
options(warn = -1)

weibull_intervals <- function(y) {
  cost <- function(scale, shape) -sum(dweibull(y, exp(shape), exp(scale), log = TRUE))
  fitted <- mle2(cost, start = list(scale = mean(log(y)), shape = 0))
  exp(cbind(coef(fitted), confint(fitted, quietly = TRUE)))
}

# Each reads its data and returns the function to time.
works <- list(
  intervals = function(d) function() c(weibull_intervals(d$y)),
  bootstrap = function(d) {
    fitted <- fitdist(d$y, "weibull")
    function() c(t(bootdist(fitted, niter = 1000)$CI[c("scale", "shape"), 2:3]))
  },
  surface = function(d) function() {
    shapes <- seq(0.4, 1.2, length.out = 100)
    scales <- seq(0.4, 1.4, length.out = 100)
    values <- matrix(0, 100, 100)
    for (i in 1:100) for (j in 1:100) values[i, j] <- sum(dweibull(d$y, shapes[i], scales[j], log = TRUE))
    c(range(values), mean(values))
  },
  betabinomial = function(d) function() {
    fitted <- glmmTMB(cbind(Removidos, Frutos - Removidos) ~ bosque * sitio, family = betabinomial, data = d)
    c(logLik(fitted), confint(fitted, parm = 1:7, method = "uniroot")[1:6, 1:2])
  },
  million = function(d) function() fitdist(d$y, "weibull")$estimate[c("scale", "shape")],
  negbinomial = function(d) function() {
    fitted <- glm.nb(y ~ x + g, data = d)
    c(coef(fitted), fitted$theta)
  },
  groups = function(d) function() c(sapply(split(d$y, d$g), weibull_intervals))
)

work <- works[[arguments[1]]](read.csv(paste0(arguments[1], ".csv")))
set.seed(1)
repeats <- as.integer(arguments[3])
if (repeats > 1) invisible(work())
seconds <- numeric(repeats)
for (i in seq_len(repeats)) {
  start <- Sys.time()
  answers <- work()
  seconds[i] <- as.numeric(Sys.time() - start, units = "secs")
}
cat(format(c(median(seconds), answers), digits = 15), "\n")
