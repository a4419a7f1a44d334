"""Estimators for scikit-learn pipelines. They need the ``sklearn`` extra.

>>> import pdclust
>>> from sklearn.pipeline import make_pipeline
>>> from pdclust.sklearn import DiscriminantClassifier, StepwiseSelector
>>> iris = pdclust.datasets.load("iris")
>>> model = make_pipeline(StepwiseSelector(max_variables=2), DiscriminantClassifier())
>>> model.fit(iris.drop(columns="species"), iris.species)[0].get_feature_names_out().tolist()
['sepal_width', 'petal_length']
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

from .analyses.lda import lda
from .analyses.stepwise import stepwise
from .analyses.varclus import varclus
from .core.arrays import Array
from .errors import InputError
from .options import extra

extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class _Estimator(BaseEstimator):
    """The parameters are the analysis's options, and the fitted ``result_`` is its result."""

    def _frame(self, values: Array, copy: bool = False) -> pd.DataFrame:
        return pd.DataFrame(values, columns=getattr(self, "feature_names_in_", None), copy=copy)

    def _analyse(self, function: Any, values: Array, *group: Any) -> Self:
        frame = self._frame(values, copy=True)  # the result computes its tables later
        self.result_ = function(frame, *group, columns=frame.columns, matrix="data", **self.get_params())
        return self

    def _analyse_groups(self, function: Any, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        codes, classes = pd.factorize(y)
        check_classification_targets(classes.repeat(3))  # it sorts what it gets, and warns if most labels differ
        self.classes_ = np.sort(classes)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. At least two are needed.")
        return self._analyse(function, X, pd.Categorical.from_codes(codes, classes).set_categories(self.classes_))


class _Selector(SelectorMixin, _Estimator):
    selected_: list[Any]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(getattr(self, "feature_names_in_", np.arange(self.n_features_in_)), self.selected_)


class VarclusSelector(_Selector):
    """Keep one representative of each cluster that :func:`pdclust.varclus` finds."""

    def __init__(
        self,
        max_eigen: float | None = None,
        proportion: float | None = None,
        max_clusters: int | None = None,
        component: str = "principal",
        hierarchy: bool = False,
    ) -> None:
        self.max_eigen, self.proportion, self.max_clusters = max_eigen, proportion, max_clusters
        self.component, self.hierarchy = component, hierarchy

    def fit(self, X: Any, y: Any = None) -> Self:
        self.selected_ = self._analyse(varclus, validate_data(self, X, ensure_min_samples=2)).result_.representatives()
        return self


class StepwiseSelector(_Selector):
    """Keep the variables that :func:`pdclust.stepwise` selects."""

    def __init__(
        self,
        method: str = "wilks",
        direction: str | None = None,
        f_enter: float | None = None,
        f_remove: float | None = None,
        p_enter: float | None = None,
        p_remove: float | None = None,
        tolerance: float | None = None,
        include: Any = None,
        max_variables: int | None = None,
        convention: str | None = None,
    ) -> None:
        self.method, self.direction, self.convention = method, direction, convention
        self.f_enter, self.f_remove, self.p_enter, self.p_remove = f_enter, f_remove, p_enter, p_remove
        self.tolerance, self.include, self.max_variables = tolerance, include, max_variables

    def fit(self, X: Any, y: Any) -> Self:
        self.selected_ = self._analyse_groups(stepwise, X, y).result_.selected
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DiscriminantClassifier(ClassifierMixin, _Estimator):
    """Classify with :func:`pdclust.lda`."""

    def __init__(
        self,
        priors: Any = None,
        covariance: str = "pooled",
        tolerance: float | None = None,
        convention: str | None = None,
    ) -> None:
        self.priors, self.covariance, self.tolerance, self.convention = priors, covariance, tolerance, convention

    def fit(self, X: Any, y: Any) -> Self:
        return self._analyse_groups(lda, X, y)

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        found = self.result_.predict_proba(self._frame(validate_data(self, X, reset=False)))
        return found.reindex(columns=self.classes_, fill_value=0.0).to_numpy(copy=True)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
