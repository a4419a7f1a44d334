"""The headline jobs, each beside its fastest peer, and harder inputs for the same code."""

import tempfile
from functools import partial

import fastcluster
import numpy as np
import pandas as pd
import quitefastmst
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import silhouette_score

import pdclust  # noqa: F401

from .inputs import answers, blobs, factors, grouped, with_gaps
from .timing import Job, in_r

FOLDER = tempfile.TemporaryDirectory()


def gram(frame):
    values = frame.to_numpy()
    return {"`X.T @ X`": lambda: values.T @ values}


def varclus():
    from varclushi import VarClusHi

    wide = factors(100_000, 500, 50)
    peer = {"fast-varclushi": lambda: VarClusHi(wide).varclus().info}

    def explains_as_much(ours, theirs):
        fewer = len(ours.clusters) < len(theirs)
        return fewer or ours.clusters.explained.sum() >= theirs["Eigval1"].astype(float).sum() * (1 - 1e-9)

    yield Job("varclus, 100,000 × 500", wide.clust.varclus, peer, explains_as_much, "30×")
    yield Job("varclus, the same, `hierarchy`", partial(wide.clust.varclus, hierarchy=True))
    yield Job("varclus, the same, centroid", partial(wide.clust.varclus, component="centroid"))
    yield Job("varclus, the same, 2% missing, pairwise", partial(with_gaps(wide).clust.varclus, missing="pairwise"))
    yield Job("varclus, the same, `scores`", wide.clust.varclus().scores)
    yield Job("varclus, 5,000 × 500 of pure noise", blobs(5_000, 500, spread=0).clust.varclus)
    wider = factors(20_000, 2_000, 200)
    yield Job("varclus, 20,000 × 2,000", wider.clust.varclus, gram(wider), target="0.1×")


def _same_heights(ours, theirs):
    return np.allclose(np.sort(ours.height), np.sort(theirs[:, 2]), rtol=1e-9)


def _tree(name, frame, method, target="", check=_same_heights, matrix=False, **options):
    values, metric = (
        frame.to_numpy(float),
        {"manhattan": "cityblock"}.get(options.get("metric"), options.get("metric", "euclidean")),
    )
    theirs, peers = {"mcquitty": "weighted"}.get(method, method), {}
    if method in ("ward", "centroid", "median", "single") and len(frame) <= 20_000:
        peers["fastcluster, vectors"] = lambda: fastcluster.linkage_vector(values, theirs, metric)
    if method == "single" and metric == "euclidean":
        peers["quitefastmst"] = lambda: np.repeat(quitefastmst.mst_euclid(values)[0][:, None], 3, axis=1)
    if matrix or not peers:
        peers["fastcluster, matrix"] = lambda: fastcluster.linkage(values, theirs, metric, preserve_input=False)
    return Job(f"{method}, {name}", partial(frame.clust.hclust, method=method, **options), peers, check, target)


def hclust():
    cloud = blobs(20_000, 10)
    for method, target in {
        "ward": "5×",
        "average": "3×, half the memory",
        "complete": "3×, half the memory",
        "centroid": "3×",
        "median": "3×",
        "single": "2×",
    }.items():
        yield _tree("20,000 × 10", cloud, method, target)
    yield _tree("20,000 × 50", blobs(20_000, 50), "ward", "8×", matrix=True)
    yield _tree("10,000 × 20 answers, R's merges", answers(10_000, 20), "ward", "2×", None, matrix=True)
    yield Job("ward, 200,000 × 10", partial(blobs(200_000, 10).clust.hclust, method="ward"), target="under 1 GB")
    small = blobs(2_000, 10)
    diana = {"R `diana`": lambda: in_r(small, "sort(cluster::diana(x)$height)", FOLDER.name)}
    yield Job(
        "diana, 2,000 × 10",
        partial(small.clust.hclust, method="diana"),
        diana,
        lambda a, b: np.allclose(a.height, b),
        "1×",
    )


def hclust_elsewhere():
    cloud, n = blobs(10_000, 10), 10_000
    shapes = {
        "no clusters": blobs(n, 10, spread=0),
        "two columns": blobs(n, 2),
        "50 columns": blobs(n, 50),
        "two decimals": cloud.round(2),
        "125 distinct rows": answers(n, 3),
        "half the rows equal": cloud.mul(np.arange(n) < n // 2, axis=0),
        "a chain": pd.DataFrame({"x": np.arange(n)[::-1] ** 1.5, "y": 0.0}),
        "a hub, outliers first": blobs(n, 50, spread=0).mul(np.linspace(3, 0.01, n), axis=0),
    }
    for name, frame in shapes.items():
        for method in ("ward", "average", "centroid", "single"):
            yield _tree(
                f"10,000 rows, {name}",
                frame,
                method,
                check=_same_heights if method == "single" or "columns" in name else None,
            )
    for name, frame in {
        "200,000 × 2": blobs(200_000, 2),
        "200,000 × 2, two decimals": blobs(200_000, 2).round(2),
        "200,000 × 5": blobs(200_000, 5),
    }.items():
        yield _tree(name, frame, "single")
    yield _tree("10,000 × 10", cloud, "mcquitty")
    for metric in ("manhattan", "chebyshev", "canberra", "cosine", "correlation", "mahalanobis"):
        yield _tree(f"10,000 × 10, {metric}", cloud, "average", metric=metric)
    for method in ("ward.D", "within", "flexible", "flexible_average", "pairwise_median", "diana"):
        yield Job(f"{method}, 10,000 × 10", partial(cloud.clust.hclust, method=method))
    for method in ("pairwise_median", "diana"):
        yield Job(f"{method}, 10,000 rows, a hub", partial(shapes["a hub, outliers first"].clust.hclust, method=method))
    for metric, options in {"minkowski": {"p": 3}, "jaccard": {}, "lance_williams": {}, "abs_correlation": {}}.items():
        yield Job(
            f"average, 10,000 × 10, {metric}",
            partial(cloud.clip(lower=0).add(np.arange(10) < 1).clust.hclust, metric=metric, **options),
        )


def _from_one_start(name, frame, k, target="", **options):
    values = np.ascontiguousarray(frame)
    peers = {
        f"scikit-learn, {algorithm}": partial(
            KMeans(
                k, init=values[:k], n_init=1, tol=0, algorithm=algorithm, max_iter=options.get("max_iter", 10_000)
            ).fit,
            values,
        )
        for algorithm in ("lloyd", "elkan")
    }

    def same(ours, theirs):
        return np.allclose(ours, theirs.cluster_centers_, atol=1e-7)

    return Job(f"kmeans, {name}", partial(frame.clust.kmeans, k, init=frame.head(k), **options), peers, same, target)


def kmeans():
    large = blobs(1_000_000, 20, spread=0.7)
    values = np.ascontiguousarray(large)
    yield _from_one_start("1,000,000 × 20, k = 10, the same start", large, 10, "2×")
    starts = {"scikit-learn": partial(KMeans(10, n_init=10, random_state=0).fit, values)}
    yield Job(
        "kmeans, the same, ten k-means++ starts",
        partial(large.clust.kmeans, 10),
        starts,
        lambda a, b: a.clusters.within_ss.sum() <= b.inertia_ * (1 + 1e-9),
        "3×",
    )
    fitted, few = large.clust.kmeans(10), large.head(20_000)
    labels = fitted.labels.head(20_000).astype(int)
    silhouette = {"scikit-learn": partial(silhouette_score, values[:20_000, :10], labels)}
    yield Job(
        "silhouette, 20,000 × 10",
        lambda: few.iloc[:, :10].clust.evaluate(labels).silhouettes.mean(),
        silhouette,
        np.isclose,
        "5×",
    )
    some = large.head(200_000)
    r = {"R `kmeans`": lambda: in_r(some, "kmeans(x, x[1:10, ], iter.max = 100)$centers", FOLDER.name)}
    transfers = partial(some.clust.kmeans, 10, init="first", convention="r", max_iter=100)
    yield Job(
        "kmeans, Hartigan-Wong, 200,000 × 20", transfers, r, lambda a, b: np.allclose(a.to_numpy().T.ravel(), b), "1×"
    )
    yield _from_one_start("1,000,000 × 20, k = 200, 20 iterations", large, 200, max_iter=20)
    yield _from_one_start("1,000,000 × 2, k = 10", blobs(1_000_000, 2), 10)
    yield _from_one_start("1,000,000 × 200, k = 10, 20 iterations", blobs(1_000_000, 200, spread=0.3), 10, max_iter=20)
    yield _from_one_start(
        "1,000,000 × 20 without clusters, 100 iterations", blobs(1_000_000, 20, spread=0), 10, max_iter=100
    )
    peer = KMeans(10, init=fitted.to_numpy(), n_init=1).fit(values)
    yield Job(
        "kmeans `predict`, 1,000,000 × 20",
        partial(fitted.predict, large),
        {"scikit-learn": partial(peer.predict, values)},
    )
    yield Job("kmeans `quality`, 1,000,000 × 20", lambda fit: fit.quality, setup=partial(large.clust.kmeans, 10))
    yield Job("kmeans `scan(range(2, 6))`, 1,000,000 × 20", partial(fitted.scan, range(2, 6)))


def discriminant():
    large = grouped(1_000_000, 50, 5)
    values, group = large.drop(columns="group").to_numpy(), large["group"].to_numpy()
    solvers = {
        f"scikit-learn, {solver}": partial(LinearDiscriminantAnalysis(solver).fit, values, group)
        for solver in ("lsqr", "eigen")
    }
    yield Job(
        "lda, 1,000,000 × 50, 5 groups",
        partial(large.clust.lda, "group"),
        solvers,
        lambda a, b: np.allclose(a.means, b.means_),
        "4×",
    )
    text = large.assign(group=large["group"].map("group {}".format))
    yield Job("lda, the same, text labels", partial(text.clust.lda, "group"))
    peer = LinearDiscriminantAnalysis("lsqr").fit(values, group)
    yield Job(
        "lda, the same, `predict`",
        partial(large.clust.lda("group").predict, large),
        {"scikit-learn": partial(peer.predict, values)},
    )
    yield Job("lda, the same, leave-one-out", lambda fit: fit.cv_confusion, setup=partial(large.clust.lda, "group"))
    yield Job("lda, 1,000,000 × 50, 50 groups", partial(grouped(1_000_000, 50, 50).clust.lda, "group"))
    small = grouped(5_000, 50, 5)
    klar = {
        "`klaR::greedy.wilks`": lambda: in_r(
            small, "klaR::greedy.wilks(x[, -51], factor(x[, 51]))$results$Wilks.lambda", FOLDER.name
        )
    }
    yield Job(
        "stepwise, 5,000 × 50",
        partial(small.clust.stepwise, "group", convention="r"),
        klar,
        lambda a, b: np.allclose(a.wilks, b),
        "200×",
    )
    wide = grouped(200_000, 500, 5, informative=100)
    yield Job(
        "stepwise, 200,000 × 500, about 100 steps",
        partial(wide.clust.stepwise, "group"),
        gram(wide.drop(columns="group")),
        target="0.33×",
    )
    for method in ("rao", "mahalanobis", "smallest_f", "unexplained"):
        yield Job(f"stepwise, the same, {method}", partial(wide.clust.stepwise, "group", method=method))
    yield Job("stepwise, the same, backward", partial(wide.clust.stepwise, "group", direction="backward"))
    yield Job("stepwise, the same, `cross_validate`", wide.clust.stepwise("group").cross_validate)


SUITES = {
    "varclus": varclus,
    "hclust": hclust,
    "hclust-elsewhere": hclust_elsewhere,
    "kmeans": kmeans,
    "discriminant": discriminant,
}
