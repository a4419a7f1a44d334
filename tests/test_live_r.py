"""Against a running R, with MASS, cluster and klaR. Without one these are skipped, unless --require-r is given."""

import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from samples import SHAPES, clustered, factors, frame, grouped

import pdclust
from pdclust.analyses.measures import KINDS
from pdclust.core.linkage import routes
from pdclust.harness.verify import bundled
from pdclust.parity.r import Job


def failures(results):
    """The tables on which R disagrees. One R process serves all the results."""
    jobs = [result._r_job() for result in results]
    data = {f"{name}{i}": values for i, job in enumerate(jobs) for name, values in job.data.items()}
    code, tables, free = ["all <- list()"], {}, []
    for i, job in enumerate(jobs):
        code += [
            *(f"{name} <- {name}{i}" for name in job.data),
            *job.code,
            f'all[paste0("{i}.", names(tables))] <- tables',
        ]
        tables |= {f"{i}.{name}": table for name, table in job.tables.items()}
        free += [f"{i}.{name}" for name in job.free_sign]
    found = Job("batch", data, [*code, "tables <- all"], tables, tuple(free)).compare("Rscript", 900)
    assert len(found) >= len(results)
    return found.query("not passed").to_numpy().tolist()


def tied_inputs(count, most):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        shape = ["answers", "binary", "decimals", "copies", "hub"][seed % 5]
        yield (
            SHAPES[shape](rng, rng.integers(5, most), rng.integers(2, 7)) + 10,
            {"standardize": [None, None, "z", "range"][seed % 4]},
        )


@pytest.mark.parametrize("small", [3, 10**6], ids=["fast routes", "matrix"])
@pytest.mark.parametrize(
    "method", ["single", "complete", "average", "mcquitty", "centroid", "median", "ward", "ward.D", "ward.D2"]
)
def test_hclust_on_tied_data(need, method, small):
    need("stats")
    with patch.object(routes, "SMALL", small):
        assert (
            failures(
                [clustered(values, method=method, n_clusters=3, **options) for values, options in tied_inputs(40, 150)]
            )
            == []
        )


@pytest.mark.parametrize("method", ["flexible", "flexible_average", "diana"])
def test_agnes_and_diana_on_tied_data(need, method):
    need("cluster")
    assert failures([clustered(values, method=method, **options) for values, options in tied_inputs(60, 60)]) == []


def test_metrics_axes_gaps_and_a_real_survey(need):
    need("stats")
    table, survey = factors(0, 30, 8), pdclust.datasets.load("survey")
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    results = [
        table.clust.hclust(metric=metric)
        for metric in KINDS
        if metric not in ("lance_williams", "jaccard", "minkowski")
    ]
    results += [
        (table > 0).clust.hclust(metric="jaccard"),
        table.clust.hclust(metric="minkowski", p=1.5, standardize="max"),
    ]
    for axis in ("rows", "columns"):
        results += [
            gappy.clust.hclust(metric=metric, missing="pairwise", axis=axis)
            for metric in ("euclidean", "manhattan", "chebyshev", "canberra", "correlation")
        ]
    results += [survey.clust.hclust(method="ward", standardize=how, n_clusters=5) for how in (None, "z")]
    assert (
        failures([*results, survey.clust.hclust(axis="columns"), table.corr().clust.hclust(matrix="correlation")]) == []
    )


@pytest.mark.parametrize("algorithm", ["hartigan-wong", "lloyd", "macqueen"])
def test_kmeans_over_many_seeds(need, algorithm, iris):
    need("stats")
    answers, options = (
        frame(SHAPES["answers"](np.random.default_rng(0), 300, 5)),
        {"algorithm": algorithm, "max_iter": 10},
    )
    results = [
        (iris, answers)[seed % 2].clust.kmeans(
            2 + seed % 5, convention="r", random_state=seed * 7919, n_init=1 + seed % 3, **options
        )
        for seed in range(90)
    ]
    results += [iris.clust.kmeans(4, algorithm=algorithm, standardize=how) for how in (None, "z", "range")]
    assert failures(results) == []


def test_lda_and_qda(need):
    need("MASS")
    results = [
        grouped(seed, 80, 2 + seed, 2 + seed % 3).clust.lda(
            "group", priors=priors, covariance=covariance, convention=convention
        )
        for seed in range(4)
        for priors in ("proportional", "equal")
        for covariance in ("pooled", "separate")
        for convention in (None, "r", "sas")
    ]
    assert failures(results) == []


def test_greedy_wilks(need):
    need("klaR")
    assert (
        failures([grouped(seed, 40, 10, apart=0.4).clust.stepwise("group", convention="r") for seed in range(12)]) == []
    )


def test_names_never_reach_r_and_a_wrong_figure_fails(need, iris):
    need("MASS")
    hostile = 'x"); quit(status = 9); ("'
    result = iris.rename(columns={"sepal_width": hostile}).replace({"setosa": hostile}).clust.lda("species")
    assert "status = 9" not in result.r_code()
    assert result.compare_with_r().passed.tolist() == [True] * 6
    job = result._r_job()
    wrong = replace(job, tables={"means": job.tables["means"] * (1 + 1e-6)}).compare("Rscript", 600)
    assert wrong.differing.tolist() == [12]


def test_a_missing_package_and_a_time_out(need, iris):
    need("stats")
    job = iris.clust.hclust()._r_job()
    with pytest.raises(pdclust.RError, match=r'install\.packages\("absent"\)'):
        replace(job, packages=["absent"]).compare("Rscript", 600)
    with pytest.raises(pdclust.RError, match="did not finish"):
        replace(job, code=["Sys.sleep(600)"]).compare("Rscript", 0.5)


def test_regenerated_cases_agree_with_the_committed_ones(need, tmp_path):
    need("MASS", "cluster", "klaR")
    subprocess.run(["Rscript", "reference/generate.R", tmp_path], cwd=bundled().parent, check=True, stdout=sys.stderr)
    committed = sorted(path.relative_to(bundled() / "r") for path in (bundled() / "r").rglob("*.*"))
    assert committed == sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.*"))
    for path in committed:
        old, new = (folder / path for folder in (bundled() / "r", tmp_path))
        if path.suffix == ".toml":
            assert old.read_text().partition('"""\n\n')[2] == new.read_text().partition('"""\n\n')[2]
        else:
            free = path.stem in ("coefficients", "centroids")
            pdclust.testing.assert_agrees(pd.read_csv(new), old, rtol=1e-9, align_signs=free)


def test_what_r_cannot_do_is_said_without_r(iris):
    cases = {
        "R has no VARCLUS": iris.clust.varclus(),
        "method='within'": iris.clust.hclust(method="within"),
        "metric='lance_williams'": iris.clust.hclust(metric="lance_williams"),
        "convention='sas'": iris.clust.hclust(convention="sas"),
        "weights='petal_width'": iris.clust.lda("species", weights="petal_width"),
        "tol=0.02": iris.clust.kmeans(3, convention="sas"),
        "Use convention='r'": iris.clust.stepwise("species"),
        "R was not found": iris.clust.kmeans(3),
    }
    for message, result in cases.items():
        with pytest.raises(pdclust.RError, match=message):
            result.compare_with_r(rscript="no-such-program")
