"""Discriminant analysis."""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ..conventions import ConventionName, lookup
from ..core.arrays import Array, ratio
from ..core.discriminant import significance
from ..core.discriminant.canonical import group_whitenings, structure
from ..core.discriminant.significance import chi2_p, f_test, pair_f, rao_f, remaining_log_wilks
from ..core.discriminant.sweep import Subset
from ..core.varclus.matrices import to_correlations
from ..errors import InputError, UnavailableError
from ..frames.columns import Columns, flat_index
from ..frames.roles import Role
from .casewise import Casewise
from .grouped import Model, Priors, open_grouped
from .result import Fit, Names, Result, analysis, counts, frame_of, numbers, table
from .scorers import Components, Groups, on_new_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..parity.r import Job

CONSTANT = "(constant)"


def main_table(model: Model) -> pd.DataFrame:
    values, p, h = model.canonical.eigenvalues, len(model.chosen), len(model.priors) - 1
    log_wilks, before = remaining_log_wilks(model.canonical.tested), np.arange(len(values))
    chi2, df = -(model.e + h - (p + h + 1) / 2) * log_wilks, (p - before) * (h - before)
    return frame_of(
        function=before + 1,
        eigenvalue=values,
        proportion=ratio(values, values.sum()),
        cumulative=ratio(values.cumsum(), values.sum()),
        canonical_r=np.sqrt(values / (1 + values)),
        wilks=np.exp(log_wilks),
        chi2=chi2,
        df=df,
        p=chi2_p(chi2, df),
    )


def confusion_table(values: Array, groups: pd.Index, predicted: str) -> pd.DataFrame:
    return pd.DataFrame(counts(values), flat_index(groups, "actual"), flat_index(groups, predicted))


class LdaResult(Result):
    """One row for each function: function, eigenvalue, proportion, cumulative, canonical_r, wilks, chi2, df, p."""

    _title = "Discriminant analysis"
    _heading = "Canonical discriminant functions"
    _reading = "Each function's share of the separation. Its p tests whether it and those after it separate the groups."
    _report = (
        "groups", "means", "stds", "univariate", "pooled_correlations", "box_m", "distances", "multivariate", "result",
        "f_tests", "standardized", "total_standardized", "structure", "total_structure", "between_structure",
        "coefficients", "centroids", "classification_functions", "confusion", "cv_confusion",
    )  # fmt: skip
    _pictures = ("plot_scores", "plot_territories", "plot_structure")

    @property
    def _model(self) -> Model:
        return self._state

    @property
    def _group_index(self) -> pd.Index:
        return flat_index(self._model.data.source.levels, "group")

    @property
    def _variable_index(self) -> pd.Index:
        return flat_index(self._model.names, "variable")

    def _by_function(self, values: Array, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(values, index, numbers(values.shape[1], "function"))

    def _structure(self, kind: str) -> pd.DataFrame:
        model = self._model
        listed = np.arange(len(model.data.names)) if model.lists_all else model.chosen
        found = model.data.moments.select(listed)
        matrix = found.within if kind == "within" else found.between + (found.within if kind == "total" else 0)
        chosen = np.searchsorted(listed, model.chosen)
        values = structure(matrix[:, chosen], matrix.diagonal(), chosen, model.canonical.coefficients)
        return self._by_function(values, flat_index((model.data.names[j] for j in listed), "variable"))

    @table
    def f_tests(self) -> pd.DataFrame:
        """Rao's F test that a function and those after it do not separate the groups."""
        model = self._model
        log_wilks = remaining_log_wilks(model.canonical.tested)
        before = np.arange(len(log_wilks))
        test = rao_f(log_wilks, len(model.chosen) - before, len(model.priors) - 1 - before, model.e)
        return frame_of(function=before + 1, wilks=np.exp(log_wilks), **test._asdict())

    @table
    def coefficients(self) -> pd.DataFrame:
        """Multiply the raw variables by these and add the constant to get the scores."""
        found = self._model.canonical
        values = np.vstack([found.coefficients, -found.centre @ found.coefficients])
        return self._by_function(values, flat_index([*self._model.names, CONSTANT], "variable"))

    @table
    def standardized(self) -> pd.DataFrame:
        """Coefficients for variables of unit variance within groups: each one's weight, given the others."""
        model = self._model
        std = np.sqrt(model.moments.within.diagonal() / (model.e * model.moments.unit))
        return self._by_function(model.canonical.coefficients * std[:, None], self._variable_index)

    @table
    def total_standardized(self) -> pd.DataFrame:
        """Coefficients for variables of unit variance over all the rows."""
        found = self._model.moments
        std = np.sqrt((found.within + found.between).diagonal() / ((found.count.sum() - 1) * found.unit))
        return self._by_function(self._model.canonical.coefficients * std[:, None], self._variable_index)

    @table
    def structure(self) -> pd.DataFrame:
        """The correlation of each variable with each function within groups. Name a function by its largest."""
        return self._structure("within")

    @table
    def total_structure(self) -> pd.DataFrame:
        """The correlation of each variable with each function over all the rows."""
        return self._structure("total")

    @table
    def between_structure(self) -> pd.DataFrame:
        """The correlation of each variable with each function between the group means."""
        return self._structure("between")

    @table
    def centroids(self) -> pd.DataFrame:
        """Each group's mean score on each function."""
        found = self._model.canonical
        return self._by_function((self._model.moments.mean - found.centre) @ found.coefficients, self._group_index)

    @table
    def classification_functions(self) -> pd.DataFrame:
        """Fisher's linear functions: a row belongs to the group whose function is highest."""
        model = self._model
        if model.data.separate:
            raise UnavailableError(
                "The quadratic rule has no linear classification functions. Use covariance='pooled'."
            )
        white = model.moments.mean @ model.pooled.matrix.T
        constant = -(white * white).sum(axis=1) / 2
        if model.data.rules.equal_priors_in_constant or model.data.priors != "equal":
            constant -= model.linear.penalties[:, 0] / 2
        values = np.vstack([(white @ model.pooled.matrix).T, constant])
        return pd.DataFrame(values, flat_index([*model.names, CONSTANT], "variable"), self._group_index)

    @table
    def _log_dets(self) -> Array:
        return np.array([np.nan if w is None else w.log_det for w in group_whitenings(self._model.separate_moments)])

    @table
    def groups(self) -> pd.DataFrame:
        """Each group's size and prior, and the share of it that is misclassified, as fitted and left out one by one."""
        model = self._model
        rates = [1 - matrix.diagonal() / matrix.sum(axis=1) for matrix in self._confusions]
        return frame_of(
            group=model.data.source.levels,
            n=counts(model.moments.count),
            prior=model.priors,
            log_det=self._log_dets,
            error_rate=rates[0],
            cv_error_rate=rates[1],
        )

    @table
    def means(self) -> pd.DataFrame:
        """The mean of each variable in each group."""
        return pd.DataFrame(self._model.moments.mean.copy(), self._group_index, self._variable_index)

    @table
    def stds(self) -> pd.DataFrame:
        """The standard deviation of each variable in each group."""
        found = self._model.separate_moments
        df = np.where(found.count > 1, found.count - 1, np.nan) * found.units
        return pd.DataFrame(
            np.sqrt(found.scatter.diagonal(axis1=1, axis2=2) / df[:, None]),
            self._group_index,
            self._variable_index,
        )

    @table
    def pooled_correlations(self) -> pd.DataFrame:
        """The correlations of the variables within groups."""
        return pd.DataFrame(to_correlations(self._model.moments.within), self._variable_index, self._variable_index)

    @table
    def univariate(self) -> pd.DataFrame:
        """How far each variable alone separates the groups: a one-way analysis of variance."""
        model, h = self._model, len(self._model.priors) - 1
        odds = model.moments.between.diagonal() / model.moments.within.diagonal()
        test = f_test(odds * model.e / h, h, counts(np.full(len(odds), model.e)))
        return frame_of(variable=flat_index(model.names), wilks=1 / (1 + odds), r2=odds / (1 + odds), **test._asdict())

    @table
    def multivariate(self) -> pd.DataFrame:
        """Four tests that the groups have the same means. Roy's F is an upper bound."""
        model = self._model
        figures = significance.multivariate(model.canonical.tested, len(model.chosen), len(model.priors) - 1, model.e)
        return frame_of(
            statistic=["wilks", "pillai", "hotelling", "roy"],
            **dict(zip(["value", "f", "df1", "df2", "p"], figures.T)),
        )

    @table
    def box_m(self) -> pd.DataFrame:
        """Box's test that the groups share one covariance matrix. It is empty if a group's matrix is singular."""
        model, p = self._model, len(self._model.chosen)
        kept = ~np.isnan(self._log_dets) if model.data.rules.box_drops_singular else slice(None)
        found = model.separate_moments
        within = np.linalg.slogdet((found.scatter / found.units[:, None, None]).sum(axis=0))[1]
        test = significance.box_m(within, self._log_dets[kept], found.count[kept] - 1, p)
        return pd.DataFrame([test], dtype=float)

    @table
    def distances(self) -> pd.DataFrame:
        """The squared Mahalanobis distance between each two groups, and the F test that it is 0."""
        model, q, groups = self._model, len(self._model.chosen), self._model.data.source.levels
        a, b = np.triu_indices(len(groups), 1)
        d2, weight = model.linear.between[a, b], model.moments.weight / model.moments.unit
        test = f_test(pair_f(d2, weight[a], weight[b], q, model.e), q, counts(np.full(len(a), model.e - q + 1)))
        return frame_of(group1=groups[a], group2=groups[b], d2=d2, **test._asdict())

    @table
    def _groups(self) -> Groups:
        return Groups(self._model.names, self._model.classifier, self._model.data.source.levels)

    @table
    def _components(self) -> Components:
        found = self._model.canonical
        return Components(
            self._model.names,
            found.centre,
            found.coefficients.T.copy(),
            numbers(len(found.eigenvalues), "function"),
        )

    @property
    def _casewise(self) -> Casewise:
        model = self._model
        return Casewise(self._groups, self._components, model.positions, model.moments, model.data.source.plan)

    @table
    def _confusions(self) -> Array:
        return self._model.data.source.fold(self._casewise.confusions, np.add)

    @table
    def confusion(self) -> pd.DataFrame:
        """Actual by predicted group, on the rows that fitted the model, which flatters it."""
        return confusion_table(self._confusions[0], self._group_index, "predicted")

    @table
    def cv_confusion(self) -> pd.DataFrame:
        """Actual by predicted group, leaving each row out in turn. The variables stay, which flatters a selection."""
        label = "predicted (leave-one-out, selection kept)" if self._model.lists_all else "predicted"
        return confusion_table(self._confusions[1], self._group_index, label)

    @table
    def posteriors(self) -> pd.DataFrame:
        """Each row's probability of each group. Rows with no group are classified too."""
        return self._model.data.source.per_row(self._casewise.posteriors)

    @table
    def cv_posteriors(self) -> pd.DataFrame:
        """Each row's probability of each group, by the model fitted without it."""
        return self._model.data.source.per_row(self._casewise.cv_posteriors)

    @table
    def casewise(self) -> pd.DataFrame:
        """Each row's actual and predicted group, with that group's posterior and squared Mahalanobis distance."""
        return self._model.data.source.per_row(self._casewise.table)

    def predict(self, new: pd.DataFrame) -> pd.Series:
        """The likeliest group of each new row. Columns are matched by name."""
        with self._running():
            return on_new_rows(new, self._groups.names, self._groups.predict)

    def predict_proba(self, new: pd.DataFrame) -> pd.DataFrame:
        """Each new row's probability of each group."""
        with self._running():
            return on_new_rows(new, self._groups.names, self._groups.predict_proba)

    def scores(self, new: pd.DataFrame | None = None) -> pd.DataFrame:
        """The discriminant scores of the fitted rows, or of new ones."""
        with self._running():
            if new is None:
                return self._model.data.source.per_row(self._casewise.scores)
            return on_new_rows(new, self._components.names, self._components.scores)

    def augment(self, name: Names = None) -> pd.DataFrame:
        """The input with ``predicted``, ``score1``, ... ``name`` replaces the first and prefixes the rest."""
        scores = [f"score{function}" for function in self._components.columns]
        renamed = [name, *(f"{name}_{score}" for score in scores)]
        return self._augmented(
            self._model.data.source, self._casewise.augmentation, ["predicted", *scores], renamed, name
        )

    def _r_job(self) -> Job:
        from .r_jobs import lda_job

        return lda_job(self)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """The rows on the first two functions, with the centroids; histograms if there is one function."""
        from ..display import discriminant_plots

        source = self._model.data.source
        with self._running():
            rows, groups = source.sample(attrgetter("groups"))
        values = (rows[:, self._model.positions] - self._components.centre) @ self._components.weights[:2].T
        return discriminant_plots.scores(values, groups, self.centroids, self._main["proportion"], source.n_used, ax)

    def plot_territories(self, ax: Axes | None = None) -> Axes:
        """The territorial map: the group that the first two functions predict at each point."""
        from ..display import discriminant_plots

        model = self._model
        if len(model.canonical.eigenvalues) < 2:
            raise UnavailableError("A territorial map needs two functions, and there is one. Use plot_scores.")
        return discriminant_plots.territories(model.plane().costs, self.centroids, self._main["proportion"], ax)

    def plot_structure(self, ax: Axes | None = None) -> Axes:
        """A heat map of each variable's correlation with each function."""
        from ..display import variable_plots

        sizes = self.structure.abs().to_numpy()
        order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)])
        return variable_plots.heat_map(self.structure.iloc[order], "Structure matrix", ax)


def tolerance_reasons(names: list[Any], refused: dict[int, float]) -> list[tuple[Any, str]]:
    return [(names[j], f"collinear with the others: tolerance {tolerance:.2g}") for j, tolerance in refused.items()]


@analysis
def lda(
    frame: pd.DataFrame,
    group: Role,
    columns: Columns = None,
    *,
    priors: Priors | None = None,
    covariance: Literal["pooled", "separate"] = "pooled",
    tolerance: float | None = None,
    exclude: Columns = None,
    missing: Literal["listwise", "raise"] = "listwise",
    weights: Role = None,
    freq: Role = None,
    matrix: Literal["data"] | None = None,
    convention: ConventionName | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LdaResult:
    """Find the combinations of the variables that best separate known groups, and classify rows.

    This is SPSS's DISCRIMINANT, SAS's PROC CANDISC and PROC DISCRIM, and R's ``MASS::lda``, or
    ``MASS::qda`` with ``covariance="separate"``. docs/lda.md has every option.

    Returns one row for each function: function, eigenvalue, proportion, cumulative, canonical_r, wilks, chi2, df, p.

    >>> import pdclust
    >>> pdclust.datasets.load("iris").clust.lda("species").eigenvalue.round(4).tolist()
    [32.1919, 0.2854]
    """
    data = open_grouped(
        frame,
        group,
        columns,
        lookup(convention),
        priors,
        covariance,
        tolerance,
        exclude,
        missing,
        matrix,
        weights=weights,
        freq=freq,
    )
    subset = Subset(data.moments, data.tolerance, data.rules.total_tolerance)
    refused = subset.admit(list(range(subset.p))) if subset.p <= data.source.count else {}
    if not subset.order or (refused and len(subset.order) >= subset.e):
        raise InputError(
            f"Too few rows: {data.source.count:g} in {len(data.source.levels)} groups can carry at most {subset.e:g} "
            f"variables, and there are {subset.p:,}. Use stepwise to choose among them."
        )
    data.tables["_skipped"] += tolerance_reasons(data.names, refused)
    model = Model(data, np.sort(subset.order), lists_all=False)
    _ = model.classifier  # a singular group is an error now, not at the first prediction
    settings = {**data.settings, "columns": model.names, "convention": convention}
    return LdaResult._of(main_table(model), Fit(settings, model, data.tables))
