# Recomputes the shares and standard errors of results.csv from responses.csv, without twocoin.
# Run `Rscript check.R`. It needs only base R, and stops with an error if any figure differs.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
if (length(script)) setwd(dirname(gsub("~+~", " ", script[1], fixed = TRUE)))

read <- function(name) {
  table <- read.csv(name, colClasses = "character", na.strings = character(), check.names = FALSE)
  mark <- rawToChar(as.raw(c(0xef, 0xbb, 0xbf))) # Excel's byte-order mark
  setNames(table, sub(mark, "", names(table), useBytes = TRUE))
}
responses <- read("responses.csv")
codebook <- read("codebook.csv")
sampling <- read("sampling.csv")
results <- read("results.csv")
results <- results[results$column != "", ] # The shares of questions that everyone was asked

# A box of a checklist is yes or no, unless its question was declined or not asked.
label_in <- function(data, column) {
  label <- data[[column]]
  for (blank in c("prefer_not_to_say", "not_asked")) {
    if (grepl(".", column, fixed = TRUE)) label[data[[sub("[.].*", paste0(".", blank), column)]] == "yes"] <- blank
  }
  label
}

# Each row's label, with the label's share of the population. Blanks keep their share of the sample.
margin <- function(data, sizes, w) {
  label <- label_in(data, sizes$column[1])
  share <- (as.numeric(sizes$size) / sum(as.numeric(sizes$size)))[match(label, sizes$label)]
  blank <- is.na(share)
  share <- ifelse(blank, ave(w, label, FUN = sum) / sum(w), share * (1 - sum(w[blank]) / sum(w)))
  list(label = label, share = share)
}

# Iterative proportional fitting (Deming and Stephan 1940).
rake <- function(w, margins) {
  for (round in 1:2000) {
    before <- w
    for (m in margins) w <- w * m$share / ave(w, m$label, FUN = sum)
    if (max(abs(w / before - 1)) < 1e-12) break
  }
  w
}

design_of <- function(data, plan) {
  part <- function(role) plan[plan$role == role, ]
  labels <- function(role, otherwise) if (nrow(part(role))) label_in(data, part(role)$column) else otherwise
  w <- rep(1, nrow(data))
  if (any(part("fpc")$column != "")) w <- rake(w, list(margin(data, part("fpc"), w)))
  margins <- lapply(split(part("population"), part("population")$column), margin, data = data, w = w)
  unraked <- w
  w <- rake(w, margins)
  cap <- mean(w) * min(as.numeric(part("trim")$size), Inf)
  while (any(w > cap * (1 + 1e-12))) {
    free <- w < cap
    w <- ifelse(free, w * (sum(w) - cap * sum(!free)) / sum(w[free]), cap)
  }
  people <- w / sum(w) * sum(as.numeric(part("fpc")$size))
  stratum <- labels("strata", rep("", nrow(data)))
  list(
    w = w, unraked = unraked, stratum = stratum,
    unit = paste(match(stratum, stratum), labels("cluster", seq_along(w))),
    x = do.call(cbind, lapply(margins, function(m) outer(m$label, unique(m$label), "==") + 0)),
    drawn = if (nrow(part("fpc"))) 1 / pmax(people, 1) else 0 * w
  )
}

# The weighted mean of the unbiased values y, and its linearised standard error (Binder 1983).
weighted <- function(y, d) {
  share <- sum(d$w * y) / sum(d$w)
  z <- (y - share) / sum(d$w)
  if (!is.null(d$x)) z <- lm.wfit(d$x, z, d$unraked)$residuals
  first <- !duplicated(d$unit)
  total <- ave(d$w * z, d$unit, FUN = sum)[first]
  variance <- sum(d$drawn * d$w^2 * (y^2 - y)) / sum(d$w)^2 # A census keeps the coins' variance.
  for (i in split(seq_along(total), match(d$stratum, d$stratum)[first])) {
    k <- (1 - d$drawn[first][i]) * max(length(i), 2) / max(length(i) - 1, 1)
    centre <- if (length(i) > 1 && sum(k) > 1e-12) sum(k * total[i])^2 / sum(k) else sum(k * total[i]^2) / 2
    variance <- variance + sum(k * total[i]^2) - centre
  }
  c(share, sqrt(max(variance, 0)))
}

# In a simple sample the count is binomial, and its chance lies between those of the coins.
simple <- function(said, a, b) {
  rate <- min(max(mean(said), min(a, b)), max(a, b))
  c((mean(said) - b) / (a - b), sqrt(rate * (1 - rate) / (length(said) - 1)) / abs(a - b))
}

wrong <- 0
for (survey in unique(results$survey)) {
  book <- codebook[codebook$survey == survey, ]
  part <- book[book$kind %in% c("arm", "wave"), ]
  data <- if (nrow(part)) responses[responses[[part$name]] == part$labels, ] else responses
  plan <- sampling[sampling$survey == survey, ]
  design <- if (nrow(plan)) design_of(data, plan)
  for (i in which(results$survey == survey)) {
    row <- results[i, ]
    a <- as.numeric(book$chance_if_true[book$name == row$column])
    b <- as.numeric(book$chance_if_false[book$name == row$column])
    said <- data[[row$column]] == row$value
    ours <- if (nrow(plan)) weighted((said - b) / (a - b), design) else simple(said, a, b)
    given <- as.numeric(c(row$unbiased, row$se)) # twocoin gives no error for a single cluster.
    agrees <- nrow(data) == as.numeric(row$n) && all(abs(ours - given) < 1e-6 | is.na(given))
    wrong <- wrong + !isTRUE(agrees)
    cat(sprintf(
      "%-5s %s: %s = %s  share %.6f  se %.6f\n",
      if (isTRUE(agrees)) "ok" else "WRONG", survey, row$column, row$value, ours[1], ours[2]
    ))
  }
}
if (!nrow(results)) stop("results.csv has no share to check.")
if (wrong) stop(wrong, " of ", nrow(results), " shares differ from results.csv.")
cat("All", nrow(results), "shares and their standard errors agree with results.csv.\n")
