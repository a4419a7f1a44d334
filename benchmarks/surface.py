"""Every method, option, table, plot, report and harness call, at three sizes and on inputs of every kind."""

import io
import shutil
import tempfile
from functools import partial
from pathlib import Path

import fastcluster
import matplotlib
import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import pdclust
from pdclust.analyses.measures import KINDS
from pdclust.analyses.trees import METHODS
from pdclust.core.discriminant.selection import CRITERIA
from pdclust.sklearn import DiscriminantClassifier, StepwiseSelector, VarclusSelector

from . import timing
from .inputs import with_gaps
from .timing import Job

matplotlib.use("Agg")
FOLDER = tempfile.TemporaryDirectory()
LARGEST_TREE = 10_000
SCALED = [{"standardize": how} for how in ("z", "range", "max", "mean", "sd")]
WEIGHTED = [{"weights": "w"}, {"freq": "w"}]
CONVENTIONS = [{"convention": name} for name in ("r", "sas", "spss")]
OPTIONS = {
    "varclus": [
        *(
            {"max_eigen": 0.7},
            {"proportion": 0.9},
            {"max_clusters": 10},
            {"min_clusters": 4},
            {"component": "centroid"},
        ),
        *({"covariance": True}, {"hierarchy": True}, {"initial": "random"}, {"partial": "int_rate"}, *WEIGHTED),
    ],
    "hclust": [
        *({"method": method} for method in METHODS),
        *({"metric": metric} for metric in KINDS),
        *(*SCALED, {"freq": "w"}, *CONVENTIONS),
    ],
    "hclust of columns": [{"metric": metric} for metric in ("euclidean", "manhattan", "correlation")],
    "kmeans": [
        *({"init": init} for init in ("random", "first")),
        *({"algorithm": algorithm, "n_init": 1} for algorithm in ("hartigan-wong", "macqueen")),
        *(*SCALED, *WEIGHTED, *({**convention, "max_iter": 10} for convention in CONVENTIONS)),
    ],
    "lda": [{"covariance": "separate"}, {"priors": "equal"}, *WEIGHTED, *CONVENTIONS],
    "stepwise": [*({"method": method} for method in CRITERIA), {"direction": "backward"}, *WEIGHTED, *CONVENTIONS],
}


def loans(n):
    """The credit table, resampled to n rows with a little noise so that no two are equal, in three groups."""
    credit, rng = (
        pdclust.datasets.load("credit").sample(n, replace=n > 3000, random_state=0, ignore_index=True),
        np.random.default_rng(0),
    )
    values = credit.select_dtypes("number")
    return (values + rng.random(values.shape)).assign(group=credit["term"].where(credit["status"] == "good", "bad"))


def _call(analysis, frame, **options):
    if "w" in options.values():
        frame = frame.assign(w=np.arange(len(frame)) % 3 + 1)
    if analysis == "hclust of columns":
        return partial(frame.clust.hclust, axis="columns", **options)
    first = {"kmeans": [5], "lda": ["group"], "stepwise": ["group"], "evaluate": ["group"]}.get(analysis, [])
    return partial(getattr(frame.clust, analysis), *first, **options)


def _peers(analysis, frame):
    def values():
        return frame.drop(columns="group").dropna().to_numpy(float)

    group = frame.dropna()["group"]
    return {
        "hclust": {"fastcluster": lambda: fastcluster.linkage(values(), "average", preserve_input=False)},
        "hclust of columns": {"SciPy": lambda: hierarchy.linkage(values().T, "average")},
        "kmeans": {"scikit-learn": lambda: KMeans(5, n_init=10, random_state=0).fit(values())},
        "lda": {"scikit-learn": lambda: LinearDiscriminantAnalysis("lsqr").fit(values(), group)},
    }.get(analysis, {})


def _kinds(frame):
    values = frame.drop(columns="group")
    kinds = {
        "floats": values,
        "integers": (values * 100).astype("int64"),
        "nullable": values.astype("Float64"),
        "Arrow": values.astype("double[pyarrow]"),
        "row-major": pd.DataFrame(np.ascontiguousarray(values), columns=values.columns, copy=False),
        "column by column": pd.concat([values[name].copy() for name in values], axis=1),
        "missing values": with_gaps(values, 0.01),
    }
    return {kind: table.assign(group=frame["group"]) for kind, table in kinds.items()}


def _draw(result, name):
    from matplotlib import pyplot

    getattr(result, name)().figure.savefig(io.BytesIO())
    pyplot.close("all")


def _uses(result, frame):
    """What can be asked of a result, as functions of a fresh one."""
    path = Path(FOLDER.name, "file")
    uses = {name: lambda r, name=name: getattr(r, name) for name in result._table_names()}
    arguments = {
        "predict": [frame],
        "predict_proba": [frame],
        "scores": [frame],
        "cut": [2],
        "scan": [range(2, 5)],
        "tie_sensitivity": [3],
        "augment": [],
        "representatives": [],
        "cross_validate": [],
        "save": [path],
    }
    uses |= {
        name: lambda r, name=name: getattr(r, name)(*arguments[name]) for name in arguments if hasattr(result, name)
    }
    uses |= {name: partial(_draw, name=name) for name in dir(type(result)) if name.startswith("plot_")}
    uses |= {"load": lambda _: pdclust.load(path), "repr": repr, "summary": lambda r: str(r.summary())}
    uses |= {"to_html": lambda r: r.summary().to_html(), "to_excel": lambda r: r.summary().to_excel(path)}
    if len(frame) <= LARGEST_TREE:
        uses |= {"r_code": lambda r: r.r_code()} | (
            {"compare_with_r": lambda r: r.compare_with_r()} if shutil.which("Rscript") and len(frame) < 1000 else {}
        )
    return uses


def _table_peers(frame):
    values, group = frame.drop(columns="group").to_numpy(), frame["group"]
    peers = {}
    if len(frame) <= LARGEST_TREE:
        tree = hierarchy.linkage(values, "ward")
        peers["hclust cophenetic_correlation"] = {"SciPy": lambda: hierarchy.cophenet(tree, pdist(values))}
        peers["hclust cut"] = {"SciPy": partial(hierarchy.fcluster, tree, 2, "maxclust")}
        peers["evaluate silhouettes"] = {"scikit-learn": partial(metrics.silhouette_samples, values, group)}
    segments, model = (
        KMeans(5, random_state=0).fit(frame.drop(columns="group")),
        LinearDiscriminantAnalysis().fit(frame.drop(columns="group"), group),
    )
    for name, method in {
        "kmeans predict": segments.predict,
        "lda predict": model.predict,
        "lda predict_proba": model.predict_proba,
        "lda scores": model.transform,
    }.items():
        peers[name] = {"scikit-learn": lambda method=method: method(frame.drop(columns="group"))}
    return peers


def jobs(n):
    frame = loans(n)
    analyses, kinds = [name for name in OPTIONS if name != "hclust" or n <= LARGEST_TREE], _kinds(frame)
    for analysis in analyses:
        for kind, table in kinds.items():
            yield Job(f"{analysis}, {kind}", _call(analysis, table), _peers(analysis, table))
        if analysis not in ("lda", "stepwise"):
            yield Job(f"{analysis}, pairwise", _call(analysis, kinds["missing values"], missing="pairwise"))
        for options in OPTIONS[analysis]:
            quadratic = {
                "scikit-learn": lambda: QuadraticDiscriminantAnalysis(tol=0).fit(
                    frame.drop(columns="group"), frame["group"]
                )
            }
            name = ", ".join(f"{option}={value}" for option, value in options.items())
            yield Job(
                f"{analysis}, {name}",
                _call(analysis, frame, **options),
                quadratic if name == "covariance=separate" else {},
            )
    peers = _table_peers(frame)
    fits = {
        "varclus": {"hierarchy": True},
        "hclust": {"method": "ward", "n_clusters": 5},
        "kmeans": {},
        "evaluate": {},
        "lda": {},
        "stepwise": {"convention": "r"},
    }
    for analysis in (name for name in fits if name != "hclust" or n <= LARGEST_TREE):
        fit = _call(analysis, frame, **fits[analysis])
        for name, use in _uses(fit(), frame).items():
            yield Job(f"{analysis} {name}", use, peers.get(f"{analysis} {name}", {}), setup=fit)
    for estimator in (VarclusSelector, StepwiseSelector, DiscriminantClassifier):
        yield Job(f"{estimator.__name__}.fit", partial(estimator().fit, frame.drop(columns="group"), frame["group"]))
    scores = frame.clust.lda("group").scores().rename_axis("row")
    yield Job("compare", partial(pdclust.compare, scores, scores.round(4)))
    if n < 1000:
        yield Job("verify", pdclust.verify)


def report(only, rows):
    for n in (150, 10_000, 1_000_000):
        if rows in (None, n):
            timing.report(f"surface, {n:,} rows", jobs(n), only, budget=0.5)
