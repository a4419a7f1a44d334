# R's own results, laid out as pdclust's tables. Rows and variables go by the dimnames of x.

standardized <- function(x, how) {
  low <- apply(x, 2, min, na.rm = TRUE)
  high <- apply(x, 2, max, na.rm = TRUE)
  spread <- attr(scale(x), "scaled:scale")
  divide <- function(by, harmless = high == low) ifelse(harmless, 1, by)
  switch(how,
    z = scale(x, scale = divide(spread)),
    range = scale(x, low, divide(high - low)),
    sd = scale(x, FALSE, divide(spread)),
    max = scale(x, FALSE, divide(pmax(abs(low), abs(high)), low == 0 & high == 0)),
    mean = scale(x, FALSE, divide(colMeans(x, na.rm = TRUE), low == 0 & high == 0))
  )
}

cosine_distance <- function(x) as.dist(1 - tcrossprod(x / sqrt(rowSums(x^2))))

mahalanobis_distance <- function(x) dist(x %*% solve(chol(cov(x))))

keyed <- function(key, values, header = colnames(values)) {
  setNames(data.frame(rownames(values), unclass(values), row.names = NULL), c(key, header))
}

tree_tables <- function(tree, d, k = NULL, height = tree$height, leaves = TRUE) {
  labels <- attr(d, "Labels")
  formed <- pmax(tree$merge, 0)
  lowest <- -tree$merge
  for (stage in seq_len(nrow(lowest))) {
    for (side in which(formed[stage, ] > 0)) lowest[stage, side] <- lowest[formed[stage, side], 1]
    sides <- order(lowest[stage, ])
    lowest[stage, ] <- lowest[stage, sides]
    formed[stage, ] <- formed[stage, sides]
  }
  tables <- list(result = data.frame(
    stage = seq_along(height), cluster1 = labels[lowest[, 1]], cluster2 = labels[lowest[, 2]],
    height = height, first1 = formed[, 1], first2 = formed[, 2]
  ))
  if (leaves) tables$leaves <- data.frame(position = seq_along(labels), dendrogram = labels[tree$order])
  if (!is.null(k)) tables[[paste0("labels@", k)]] <- data.frame(row = labels, cluster = cutree(tree, k))
  tables
}

kmeans_tables <- function(fit, x) {
  centres <- fit$centers
  if (!is.null(attr(x, "scaled:scale"))) centres <- sweep(centres, 2, attr(x, "scaled:scale"), "*")
  if (!is.null(attr(x, "scaled:center"))) centres <- sweep(centres, 2, attr(x, "scaled:center"), "+")
  list(
    result = keyed("cluster", centres),
    clusters = data.frame(cluster = seq_along(fit$size), n = fit$size, within_ss = fit$withinss),
    labels = data.frame(row = rownames(x), cluster = fit$cluster)
  )
}

# The canonical axes take their own priors: only MASS lets the priors turn them.
lda_tables <- function(x, group, prior, quadratic, axes_prior = prior) {
  axes <- MASS::lda(x, group, prior = axes_prior, tol = 1e-12)
  rule <- function(...) if (quadratic) MASS::qda(x, group, prior = prior, ...) else MASS::lda(x, group, prior = prior, tol = 1e-12, ...)
  functions <- seq_along(axes$svd)
  list(
    result = data.frame("function" = functions, proportion = axes$svd^2 / sum(axes$svd^2), check.names = FALSE),
    coefficients = keyed("variable", axes$scaling, functions),
    centroids = keyed("group", predict(axes, axes$means)$x, functions),
    means = keyed("group", axes$means),
    posteriors = keyed("row", predict(rule(), x)$posterior),
    cv_posteriors = keyed("row", rule(CV = TRUE)$posterior)
  )
}

stepwise_tables <- function(x, group, level) {
  frame <- setNames(as.data.frame(x), paste0("v", seq_len(ncol(x))))
  steps <- klaR::greedy.wilks(frame, group, niveau = level)$results
  list(result = data.frame(
    step = seq_len(nrow(steps)), variable = colnames(x)[match(steps$vars, names(frame))],
    f = steps$F.statistics.diff, p = steps$p.value.diff, wilks = steps$Wilks.lambda
  ))
}

write_table <- function(table, file, digits = 17) {
  exact <- function(column) if (is.double(column)) ifelse(is.na(column), "", sprintf("%.*g", digits, column)) else column
  table[] <- lapply(table, exact)
  write.csv(table, file, row.names = FALSE, quote = FALSE)
}
