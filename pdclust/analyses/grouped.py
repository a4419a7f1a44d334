"""What lda and stepwise share: grouped rows as moments, priors, and the model on a set of variables."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ..conventions import Convention, Discriminant
from ..core.arrays import Array
from ..core.discriminant import canonical
from ..core.discriminant.canonical import Canonical, Whitening
from ..core.discriminant.classifier import Classifier
from ..core.moments import Moments, moments
from ..errors import InputError, OptionError
from ..frames.columns import Columns, as_list
from ..frames.roles import Role, continuous
from ..frames.rows import Rows
from ..frames.source import Source, merge_moments, open_source
from ..options import choice, listing, number, suggestion
from .result import input_tables, role_names

Priors: TypeAlias = Literal["proportional", "equal"] | Mapping[Any, float] | pd.Series


def prior_probabilities(priors: Any, groups: pd.Index, weight: Array) -> Array:
    if isinstance(priors, str):
        values = (
            weight if choice("priors", priors, ["proportional", "equal"]) == "proportional" else np.ones(len(weight))
        )
    elif isinstance(priors, Mapping | pd.Series):
        given, labels = dict(priors.items()), groups.tolist()
        for label in labels:
            if label not in given:
                raise OptionError(
                    f"priors has no value for group {label!r}.{suggestion(label, given.keys() - set(labels))}"
                )
        if unknown := [label for label in given if label not in labels and given[label]]:
            raise OptionError(f"priors names {unknown[0]!r}, which is no group. The groups are {listing(labels)}.")
        values = np.array([number(f"priors[{label!r}]", given[label]) for label in labels])
        if not values.any():
            raise OptionError("priors must not all be 0.")
    else:
        raise OptionError("priors must be 'proportional', 'equal', or a mapping from each group to its probability.")
    return values / values.sum()


@dataclass(frozen=True)
class Grouped:
    """Rows in groups, on the variables that vary."""

    source: Source
    rules: Discriminant
    variables: Array  # positions among the source's
    moments: Moments
    priors: Any
    separate: bool
    tolerance: float
    settings: dict[str, Any]
    tables: dict[str, Any]

    @cached_property
    def names(self) -> list[Hashable]:
        return [self.source.names[j] for j in self.variables]

    def classifier(
        self, found: Moments, priors: Array, present: Any = slice(None), centre: Array | None = None
    ) -> Classifier:
        """The linear or quadratic rule, as asked for, from the moments of the groups present."""
        whitenings = (
            _separate_whitenings(found, self.source.levels[present]) if self.separate else [_pooled_whitening(found)]
        )
        return Classifier.of(found, found.centre if centre is None else centre, whitenings, priors)


def open_grouped(
    frame: Any, group: Role, columns: Columns, convention: Convention, priors: Any, covariance: str,
    tolerance: float | None, exclude: Columns, missing: str, matrix: str | None, **roles: Role,
) -> Grouped:  # fmt: skip
    rules = convention.discriminant
    separate = choice("covariance", covariance, ["pooled", "separate"]) == "separate"
    choice("missing", missing, ["listwise", "raise"])
    tolerance = number("tolerance", rules.tolerance if tolerance is None else tolerance, 0, 1)
    if group is None:
        raise OptionError("group must be a column name or a Series.")
    kind: Any = "separate" if frame.shape[1] <= 64 else "pooled"  # each group's own matrix is free while it is small
    source = open_source(frame, convention, columns, exclude, missing, matrix, kind, group=group, **roles)
    groups, name = source.levels, source.group_name
    if len(groups) < 2:
        raise InputError(
            f"{name!r} has only one group, {groups.tolist()[0]!r}, among the rows used. At least two are needed."
        )
    if len(groups) > max(10, source.count / 2):
        raise InputError(continuous(name, groups))
    if source.count - len(groups) < 1:
        raise InputError(
            f"Too few rows: {source.count:g} in {len(groups)} groups leave nothing to estimate variances from."
        )
    found = replace(source.moments(kind), absolute=convention.weighting.absolute)
    constant, separating = canonical.constant_and_separating(found)
    if separating.any() and not rules.skip_separators:
        raise InputError(
            f"Column {source.names[int(separating.argmax())]!r} is constant within each group, so it separates the "
            "groups exactly and no discriminant function exists. exclude= it to see what the others add."
        )
    skipped = [
        (source.names[j], "constant" if constant[j] else "constant within each group")
        for j in np.flatnonzero(constant | separating)
    ]
    variables = np.flatnonzero(~constant & ~separating)
    if not len(variables):
        raise InputError(f"No variable varies within the groups: {listing(source.names)} are all constant there.")
    priors = rules.priors if priors is None else priors
    values = prior_probabilities(priors, groups, found.weight)
    priors = priors if isinstance(priors, str) else dict(zip(groups.tolist(), values.tolist()))
    settings = {
        "group": name, "columns": [source.names[j] for j in variables], "priors": priors, "covariance": covariance,
        "tolerance": tolerance, "exclude": as_list(exclude, frame.columns), "missing": missing, **role_names(source),
        "matrix": matrix,
    }  # fmt: skip
    return Grouped(
        source,
        rules,
        variables,
        found.select(variables),
        priors,
        separate,
        tolerance,
        settings,
        input_tables(source, skipped),
    )


def _separate_moments(positions: Array, g: int, rows: Rows) -> Moments:
    return moments(rows.table.select(positions), rows.weights, rows.groups, g, "separate")


def _separate_whitenings(found: Moments, groups: pd.Index) -> list[Whitening]:
    whitenings = canonical.group_whitenings(found)
    for label, count, whitening in zip(groups.tolist(), found.count, whitenings):
        if whitening is None:
            cause = "has too few rows" if count <= found.mean.shape[1] else "has a constant or collinear variable"
            raise InputError(f"Group {label!r} {cause} for a covariance matrix of its own. Use covariance='pooled'.")
    return [whitening for whitening in whitenings if whitening is not None]


def _pooled_whitening(found: Moments) -> Whitening:
    whitening = canonical.whitening(found.within / (canonical.error_df(found) * found.unit))
    if whitening is None:
        raise InputError("The variables are collinear within the groups. Raise tolerance=, so that one is left out.")
    return whitening


@dataclass(frozen=True)
class Model:
    """The discriminant analysis on some of the variables."""

    data: Grouped
    chosen: Array  # positions among the data's variables, ascending
    lists_all: bool  # the structure matrices also list the variables left out

    @cached_property
    def names(self) -> list[Hashable]:
        return [self.data.names[j] for j in self.chosen]

    @property
    def positions(self) -> Array:
        return self.data.variables[self.chosen]

    @cached_property
    def moments(self) -> Moments:
        return self.data.moments.select(self.chosen)

    @cached_property
    def separate_moments(self) -> Moments:
        g = len(self.moments.count)
        if len(self.moments.scatter) == g:
            return self.moments
        found = self.data.source.fold(partial(_separate_moments, self.positions, g), merge_moments)
        return replace(found, absolute=self.moments.absolute)

    @cached_property
    def e(self) -> float:
        return canonical.error_df(self.moments)

    @cached_property
    def priors(self) -> Array:
        return prior_probabilities(self.data.priors, self.data.source.levels, self.moments.weight)

    @cached_property
    def pooled(self) -> Whitening:
        return _pooled_whitening(self.moments)

    @cached_property
    def canonical(self) -> Canonical:
        rules = self.data.rules
        return canonical.canonical(
            self.moments, self.pooled, self.priors if rules.priors_turn_axes else None, rules.sign
        )

    @cached_property
    def linear(self) -> Classifier:
        return Classifier.of(self.moments, self.moments.centre, [self.pooled], self.priors)

    @cached_property
    def classifier(self) -> Classifier:
        return self.data.classifier(self.separate_moments, self.priors) if self.data.separate else self.linear

    def plane(self) -> Classifier:
        """The same rule on the scores of the first two functions."""
        found, axes = self.separate_moments if self.data.separate else self.moments, self.canonical.coefficients[:, :2]
        scores = replace(found, mean=(found.mean - self.canonical.centre) @ axes, scatter=axes.T @ found.scatter @ axes)
        return self.data.classifier(scores, self.priors, centre=np.zeros(2))
