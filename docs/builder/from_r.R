# Runs the snippets that from_r.py took from from-r.md, in order. One whose package is absent is named and skipped.
snippets <- read.csv("snippets.csv")
d <- read.csv("d.csv", stringsAsFactors = TRUE)
sites <- read.csv("sites.csv", stringsAsFactors = TRUE)
by_site <- function(column) matrix(d[[column]], nrow(sites), byrow = TRUE)
seen <- by_site("seen")
counts <- by_site("birds")
winds <- by_site("wind")

pdf(NULL)
set.seed(1)
outcomes <- mapply(snippets$packages, snippets$r, FUN = function(packages, code) {
  tryCatch(
    {
      for (package in strsplit(packages, ", ")[[1]]) {
        suppressPackageStartupMessages(library(package, character.only = TRUE))
      }
      capture.output(suppressMessages(eval(str2lang(code), globalenv())))
      "ran"
    },
    packageNotFoundError = function(error) {
      message("Skipped, as ", error$package, " is not installed: ", code)
      "skipped"
    },
    error = function(error) {
      message("FAILED: ", code, "\n  ", conditionMessage(error))
      "failed"
    }
  )
})
print(table(outcomes, dnn = NULL))
quit(status = as.integer("failed" %in% outcomes))
