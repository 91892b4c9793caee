# One piece of work with one R package: Rscript peers.R WORK PEER REPEATS, in the folder of the data.
# Prints the median seconds of that many runs, or of a second's worth, then the answers.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(arguments[2], character.only = TRUE))
options(warn = -1)

weibull_intervals <- function(y) {
  cost <- function(scale, shape) -sum(dweibull(y, exp(shape), exp(scale), log = TRUE))
  fitted <- mle2(cost, start = list(scale = mean(log(y)), shape = 0))
  exp(cbind(coef(fitted), confint(fitted, quietly = TRUE)))
}

slope_and_error <- function(fitted) {
  table <- coef(summary(fitted))
  c(logLik(fitted), (if (is.list(table)) table$cond else table)[, 1:2])
}

# As on the other side, the clusters are labels before the clock starts.
clustered <- function(fit) function(d) {
  for (name in intersect(c("g", "h"), names(d))) d[[name]] <- factor(d[[name]])
  function() slope_and_error(fit(d))
}

binary <- function(formula) {
  clustered(function(d) (if (arguments[2] == "lme4") glmer else glmmTMB)(formula, data = d, family = binomial))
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
    fitted <- glmmTMB(cbind(y, n - y) ~ forest * site, family = betabinomial, data = d)
    c(logLik(fitted), confint(fitted, parm = 1:7, method = "uniroot")[1:6, 1:2])
  },
  million = function(d) function() fitdist(d$y, "weibull")$estimate[c("scale", "shape")],
  negbinomial = function(d) function() {
    fitted <- glm.nb(y ~ x + g, data = d)
    c(coef(fitted), fitted$theta)
  },
  groups = function(d) function() c(sapply(split(d$y, d$g), weibull_intervals)),
  slopes = function(d) function() {
    fitted <- lmer(y ~ x + (1 + x | g), d, REML = FALSE)
    c(logLik(fitted), confint(fitted, quiet = TRUE))
  },
  clustered_counts = function(d) function() {
    fitted <- glmmTMB(y ~ x + (1 | g), d, nbinom2)
    limits <- confint(profile(fitted))
    c(logLik(fitted), rbind(limits[1:2, ], exp(limits[3:4, ])))
  },
  crossed = binary(y ~ x + (1 | g) + (1 | h)),
  large_binary = binary(y ~ x + (1 | g)),
  large_slopes = clustered(function(d) lmer(y ~ x + (1 + x | g), d, REML = FALSE)),
  large_crossed = clustered(function(d) lmer(y ~ x + (1 | g) + (1 | h), d, REML = FALSE)),
  smooths = function(d) function() {
    fitted <- bam(y ~ s(a) + s(b) + s(c) + s(d), poisson, d, discrete = TRUE)
    predict(fitted, d[1:5, ], type = "response", se.fit = TRUE)$fit
  },
  series = clustered(function(d) glmmTMB(y ~ x + ar1(factor(time) + 0 | g), d, poisson)),
  field = clustered(function(d) {
    glmmTMB(y ~ x + exp(place + 0 | all), transform(d, place = numFactor(east, north), all = factor(1)), poisson)
  }),
  cox = function(d) function() {
    fitted <- coxph(Surv(y, died) ~ ., d)
    c(logLik(fitted), coef(fitted), sqrt(diag(vcov(fitted))))
  },
  nmixture = function(d) {
    by_site <- function(column) matrix(column, nrow = length(unique(d$g)), byrow = TRUE)
    frame <- unmarkedFramePCount(by_site(d$y), data.frame(x = by_site(d$x)[, 1]), list(wind = by_site(d$wind)))
    function() {
      fitted <- pcount(~ wind ~ x, frame)
      c(logLik(fitted), coef(fitted), SE(fitted))
    }
  },
  # 500 trials with the effect and 500 without. Each is one refit, and Wald's test at a t's cut-off.
  power = function(d) {
    fitted <- glmer(cbind(y, n - y) ~ x + (1 | g), d, binomial)
    claims <- function(effect) {
      truth <- list(beta = c("(Intercept)" = 0, x = effect), theta = c("g.(Intercept)" = 0.5))
      z <- sapply(simulate(fitted, 500, newparams = truth), function(y) {
        coef(summary(suppressMessages(refit(fitted, y))))["x", "z value"]
      })
      mean(abs(z) > qt(0.975, 18) * sqrt(20 / 18))
    }
    function() c(claims(0.9), 1 - claims(0))
  },
  states = function(d) function() {
    capture.output(fitted <- fit(depmix(y ~ 1, d, nstates = 2, ntimes = as.vector(table(d$g))), verbose = FALSE))
    found <- matrix(tail(getpars(fitted), 4), 2)
    c(t(found[, order(found[1, ])]))
  },
  posterior = function(d) function() {
    fitted <- stan_glm(
      y ~ x + g, neg_binomial_2, d, refresh = 0,
      prior = normal(0, 2.5), prior_intercept = normal(0, 2.5), prior_aux = exponential(1)
    )
    table <- summary(fitted)[1:7, ]
    c(min(table[, "n_eff"]), table[, "mean"])
  }
)

work <- works[[arguments[1]]](read.csv(paste0(arguments[1], ".csv")))
set.seed(1)
repeats <- as.integer(arguments[3])
if (repeats > 1) invisible(work())
seconds <- numeric()
while (length(seconds) < repeats || sum(seconds) < 1) {
  start <- Sys.time()
  answers <- work()
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
cat(format(c(median(seconds), answers), digits = 15), "\n")
