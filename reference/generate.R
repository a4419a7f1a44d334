# Writes the cases in reference/r from R's own data sets. It needs MASS, cluster and klaR.
# Usage, from the project's root: Rscript reference/generate.R [FOLDER]
source(file.path("pdclust", "parity", "tables.R"))
root <- c(commandArgs(TRUE), file.path("reference", "r"))[1]

toml <- function(value) {
  if (is.list(value)) return(paste0("{ ", paste0('"', names(value), '" = ', value, collapse = ", "), " }"))
  if (is.character(value)) paste0('"', value, '"') else value
}

write_case <- function(name, analysis, data, call, input, options, tables, package = NULL, free_sign = NULL) {
  folder <- file.path(root, name)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  versions <- c(paste("R", getRversion()), if (!is.null(package)) paste(package, packageVersion(package)))
  writeLines(c(
    'source = """',
    paste0("Output: run by generate.R with ", paste(versions, collapse = " and "), ": ", call, "."),
    paste0("Input: R, ", data, "."),
    '"""', "",
    paste("analysis =", toml(analysis)), 'index = "row"', "rtol = 1e-9",
    if (analysis == "lda") 'partial = ["coefficients"]',
    if (!is.null(free_sign)) paste0("free_sign = [", paste(toml(free_sign), collapse = ", "), "]"),
    "", "[options]", paste(names(options), "=", vapply(options, function(value) as.character(toml(value)), ""))
  ), file.path(folder, "case.toml"))
  write_table(data.frame(row = rownames(input), input, check.names = FALSE), file.path(folder, "input.csv"), 15)
  for (table in names(tables)) write_table(tables[[table]], file.path(folder, paste0(table, ".csv")), 12)
}

numbered <- function(frame) {
  x <- as.matrix(frame)
  rownames(x) <- seq_len(nrow(x))
  x
}

sets <- list(
  arrests = list(source = "datasets::USArrests", x = as.matrix(USArrests)),
  cars = list(source = "datasets::mtcars, the five columns of counts, which tie heavily", x = as.matrix(mtcars[c("cyl", "vs", "am", "gear", "carb")])),
  air = list(source = "datasets::airquality, the first 40 days, with missing values", x = numbered(airquality[1:40, 1:4])),
  judges = list(source = "datasets::USJudgeRatings", x = numbered(USJudgeRatings)),
  iris = list(source = "datasets::iris", x = numbered(iris[1:4]))
)

# Each call below is text, so that the case's source says exactly what was run.
tree_case <- function(name, set, call, ..., package = NULL) {
  x <- sets[[set]]$x
  options <- list(...)
  tree <- as.hclust(eval(str2lang(call)))
  labels <- if (identical(options$axis, "columns")) colnames(x) else rownames(x)
  tables <- tree_tables(tree, structure(0, Labels = labels), if (is.null(options$axis)) 4, leaves = is.null(package))
  write_case(paste0("hclust_", name), "hclust", sets[[set]]$source, call, x, c(convention = "r", options), tables, package)
}

for (set in c("arrests", "cars")) {
  for (method in c("single", "complete", "average", "mcquitty", "centroid", "median", "ward.D", "ward.D2")) {
    tree_case(paste0(sub(".", "_", tolower(method), fixed = TRUE), "_", set), set, sprintf("hclust(dist(x), '%s')", method), method = method)
  }
  for (method in c("centroid", "median")) {
    tree_case(paste0(method, "_squared_", set), set, sprintf("hclust(dist(x)^2, '%s')", method), method = method, metric = "sqeuclidean")
  }
  tree_case(paste0("flexible_", set), set, "cluster::agnes(dist(x), method = 'flexible', par.method = 0.625)", method = "flexible", package = "cluster")
  tree_case(paste0("flexible_average_", set), set, "cluster::agnes(dist(x), method = 'gaverage', par.method = -0.1)", method = "flexible_average", beta = -0.1, package = "cluster")
  tree_case(paste0("diana_", set), set, "cluster::diana(dist(x))", method = "diana", package = "cluster")
  for (metric in c("manhattan", "chebyshev", "canberra")) {
    tree_case(paste0(metric, "_", set), set, sprintf("hclust(dist(x, '%s'))", sub("chebyshev", "maximum", metric)), metric = metric)
  }
}
tree_case("jaccard_cars", "cars", "hclust(dist(x, 'binary'), 'average')", method = "average", metric = "jaccard")
tree_case("minkowski_arrests", "arrests", "hclust(dist(x, 'minkowski', p = 3))", metric = "minkowski", p = 3)
tree_case("mahalanobis_arrests", "arrests", "hclust(mahalanobis_distance(x))", metric = "mahalanobis")
tree_case("cosine_arrests", "arrests", "hclust(cosine_distance(x))", metric = "cosine")
tree_case("correlation_arrests", "arrests", "hclust(as.dist(1 - cor(t(x))))", metric = "correlation")
tree_case("columns_judges", "judges", "hclust(as.dist(1 - abs(cor(x))))", metric = "abs_correlation", axis = "columns")
tree_case("pairwise_air", "air", "hclust(dist(x))", missing = "pairwise")
for (how in c("z", "range", "max", "mean", "sd")) {
  tree_case(paste0(how, "_cars"), "cars", sprintf("hclust(dist(standardized(x, '%s')), 'ward.D2')", how), method = "ward.D2", standardize = how)
}

for (algorithm in c("Hartigan-Wong", "Lloyd", "MacQueen")) {
  runs <- list(
    iris = list(n_clusters = 3, random_state = 42, n_init = 1),
    cars = list(n_clusters = 4, random_state = 7, n_init = 5),
    arrests = list(n_clusters = 5, random_state = 1, n_init = 25, standardize = "z")
  )
  for (set in names(runs)) {
    run <- runs[[set]]
    x <- if (is.null(run$standardize)) sets[[set]]$x else scale(sets[[set]]$x)
    call <- sprintf("{set.seed(%d); kmeans(x, %d, 50, %d, '%s')}", run$random_state, run$n_clusters, run$n_init, algorithm)
    options <- c(run, convention = "r", algorithm = tolower(algorithm), max_iter = 50)
    name <- paste0("kmeans_", sub("-", "_", tolower(algorithm)), "_", set)
    write_case(name, "kmeans", sets[[set]]$source, call, sets[[set]]$x, options, kmeans_tables(eval(str2lang(call)), x))
  }
}

groups <- list(
  iris = list(source = "datasets::iris, without its first 20 rows", x = numbered(iris[-(1:20), 1:4]), group = iris$Species[-(1:20)]),
  cars = list(source = "datasets::mtcars, grouped by cylinders", x = as.matrix(mtcars[c("mpg", "disp", "hp", "drat", "wt")]), group = factor(mtcars$cyl)),
  glass = list(source = "MASS::fgl", x = numbered(MASS::fgl[1:9]), group = MASS::fgl$type)
)
for (set in names(groups)) {
  x <- groups[[set]]$x
  group <- groups[[set]]$group
  input <- data.frame(x, group)
  g <- nlevels(group)
  priors <- list(proportional = as.vector(table(group)) / length(group), equal = rep(1 / g, g), given = c(0.2, 0.3, 0.5))
  for (kind in if (set == "glass") "equal" else names(priors)) {
    for (covariance in if (set == "glass") "pooled" else c("pooled", "separate")) {
      rule <- if (covariance == "pooled") "lda" else "qda"
      options <- list(group = "group", convention = "r", covariance = covariance, priors = if (kind == "given") as.list(setNames(priors$given, levels(group))) else kind)
      tables <- lda_tables(x, group, priors[[kind]], rule == "qda")
      write_case(paste(rule, kind, set, sep = "_"), "lda", groups[[set]]$source, paste0("MASS::", rule, ", also with CV = TRUE"), input, options, tables, "MASS", c("coefficients", "centroids"))
    }
  }
  options <- list(group = "group", convention = "r")
  write_case(paste0("stepwise_", set), "stepwise", groups[[set]]$source, "klaR::greedy.wilks", input, options, stepwise_tables(x, group, 0.2), "klaR")
}
