import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import pdclust
from pdclust.sklearn import DiscriminantClassifier, StepwiseSelector, VarclusSelector


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", [VarclusSelector, StepwiseSelector, DiscriminantClassifier])
def test_scikit_learns_checks(estimator):
    statuses = [check["status"] for check in check_estimator(estimator())]
    assert statuses.count("passed") > 40 and "failed" not in statuses


def test_a_pipeline_in_a_grid_search_keeps_names():
    credit = pdclust.datasets.load("credit")
    values, status = credit.select_dtypes("number"), credit.status
    steps = [
        ("reduce", VarclusSelector()),
        ("select", StepwiseSelector()),
        ("classify", DiscriminantClassifier(priors="equal")),
    ]
    search = GridSearchCV(
        Pipeline(steps).set_output(transform="pandas"), {"reduce__max_eigen": [0.7, 1.0]}, cv=3, error_score="raise"
    )
    best = search.fit(values, status).best_estimator_
    kept = values.clust.varclus(max_eigen=search.best_params_["reduce__max_eigen"]).representatives()
    direct = credit.clust.stepwise("status", kept, priors="equal")
    assert sorted(best[:-1].get_feature_names_out()) == sorted(direct.selected)
    assert best.predict(values).tolist() == direct.lda.predict(values).tolist()
