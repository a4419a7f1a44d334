# Exports the example tables that come from R and its packages psych and modeldata.
# Usage, from the project's root: Rscript reference/export_datasets.R
export <- function(frame, name) {
  write.csv(frame, file.path("pdclust", "datasets", paste0(name, ".csv")), row.names = FALSE, na = "", quote = FALSE)
}

export(setNames(iris, c("sepal_length", "sepal_width", "petal_length", "petal_width", "species")), "iris")

measures <- c("height", "arm_span", "forearm", "lower_leg", "weight", "hip_width", "chest_girth", "chest_width")
export(data.frame(variable = measures, setNames(as.data.frame(Harman23.cor$cov), measures)), "harman")

data(bfi, package = "psych")
export(data.frame(person = rownames(bfi), bfi[1:25]), "survey")

data(lending_club, package = "modeldata")
loans <- as.data.frame(lending_club)[1:3000, ]
export(data.frame(Filter(is.numeric, loans), term = loans$term, status = loans$Class), "credit")
