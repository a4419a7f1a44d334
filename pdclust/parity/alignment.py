"""Matching the rows of two tables, and their cluster numbers."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.arrays import Array
from .figures import Columns, figures, spelled

_CLUSTER_COLUMNS = ("cluster", "next_cluster", "nearest")


def _length(table: Columns) -> int:
    return len(next(iter(table.values()), ()))


def _keys(table: Columns, names: list[str]) -> pd.Index:
    def column(values: pd.Series) -> pd.Series:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return (
            values.astype(str)
            if values.dtype.kind == "i" and not values.hasnans
            else np.array([spelled(v) for v in distinct], object)[codes]
        )

    return pd.MultiIndex.from_arrays([np.asarray(column(table[name]), object) for name in names])


def match_rows(actual: Columns, expected: Columns) -> tuple[list[str], Array]:
    """The key, and for each expected row its position in the actual table, or -1.

    The key is the shortest run of leading columns that tells the rows apart. Without one, rows go by position.
    """
    n, m, names = _length(actual), _length(expected), []
    for name in expected if (n, m) != (1, 1) else ():
        if name not in actual or (actual[name].dtype.kind == "f" and (actual[name] % 1 != 0).any()):
            break
        names.append(name)
        ours, theirs = _keys(actual, names), _keys(expected, names)
        if ours.is_unique and theirs.is_unique:
            return names, ours.get_indexer(theirs)
    return [], np.where(np.arange(m) < n, np.arange(m), -1)


def _numbers(column: pd.Series) -> Array:
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "fiu" else figures(column, None).value


def _pairing(ours: dict[str, Array], theirs: dict[str, Array]) -> dict[str, str]:
    """Pair the clusters whose figures are most alike, whatever their signs."""
    from scipy.optimize import linear_sum_assignment

    costs = [
        [np.nansum(np.abs(np.abs(a) - np.abs(b))) if a.shape == b.shape else 1e100 for b in theirs.values()]
        for a in ours.values()
    ]
    rows, columns = linear_sum_assignment(np.nan_to_num(np.reshape(costs, (len(ours), len(theirs))), posinf=1e100))
    return {list(ours)[i]: list(theirs)[j] for i, j in zip(rows, columns)}


def renumbering(actual: Columns, expected: Columns, headed: bool) -> dict[str, str]:
    """For each of our clusters, the other table's number. ``headed`` says that the columns are clusters."""
    shared = [
        name
        for name in expected
        if name in actual and name not in _CLUSTER_COLUMNS and actual[name].dtype.kind in "fiu"
    ]
    if headed and "cluster" in expected:  # cluster × cluster
        return _pairing(*({name: np.sort(np.abs(_numbers(t[name]))) for name in shared} for t in (actual, expected)))
    if headed:
        found = match_rows(actual, expected)[1]
        return _pairing(
            {n: _numbers(actual[n])[found] for n in actual if n.isdigit()},
            {n: _numbers(expected[n]) for n in shared},
        )
    if "cluster" not in actual or "cluster" not in expected:
        return {}
    ours, theirs = (np.array([spelled(value) for value in table["cluster"]]) for table in (actual, expected))
    key, found = match_rows(actual, expected)
    if "cluster" in key and not (key == ["cluster"] and not shared):  # a row describes a cluster
        values = (
            np.reshape([_numbers(table[name]) for name in shared], (len(shared), _length(table)))
            for table in (actual, expected)
        )
        return _pairing(
            *({c: v[:, labels == c] for c in dict.fromkeys(labels)} for v, labels in zip(values, (ours, theirs)))
        )
    sides = (ours[found][found >= 0], theirs[found >= 0])
    return _pairing(
        *(
            {c: (labels == c).astype(float) for c in dict.fromkeys(labels) if c not in ("", ".", "<NA>")}
            for labels in sides
        )
    )


def renumbered(actual: Columns, numbers: dict[str, str], headed: bool) -> Columns:
    def column(name: str, values: pd.Series) -> pd.Series:
        if name not in _CLUSTER_COLUMNS:
            return values
        return pd.Series(
            [None if pd.isna(value) else numbers.get(spelled(value), f"unmatched {value}") for value in values],
            dtype=object,
        )

    return {numbers.get(name, name) if headed else name: column(name, values) for name, values in actual.items()}
