"""Plots of a partition."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..errors import OptionError
from ..options import suggestion
from .canvas import (
    FAINT,
    INK,
    axes,
    colour,
    curves,
    finish,
    legend,
    marker,
    sampled,
    scatter_groups,
    short,
    ticks,
    upright,
)

_MOST_BARS = 1500


def scatter(
    values: Array,
    labels: Array,
    centres: pd.DataFrame,
    scale: Array,
    pair: tuple[Hashable, Hashable],
    total: int,
    ax: Any,
) -> Any:
    names, means = centres.columns.tolist(), centres.to_numpy()
    chosen = [name for name in pair if name is not None] or names
    if pair.count(None) == 1:
        raise OptionError("Give both x and y, or neither.")
    for name in (name for name in chosen if name not in names):
        raise OptionError(f"{name!r} is not among the clustered variables.{suggestion(name, names)}")
    if len(chosen) == 1:
        points, middles = (
            np.column_stack([values[:, 0], labels + 1]),
            np.column_stack([means[:, 0], np.arange(len(means)) + 1]),
        )
        titles = [*short(chosen, 60), "Cluster"]
    elif len(chosen) == 2:
        columns = [names.index(name) for name in chosen]
        points, middles, titles = values[:, columns], means[:, columns], short(chosen, 60)
    else:
        mean = np.nan_to_num(pd.DataFrame(values).mean().to_numpy())
        values, means = (np.nan_to_num((v - mean) / scale) for v in (values, means))  # a gap stands at the mean
        squares, vectors = np.linalg.eigh(values.T @ values)
        plane = vectors[:, :-3:-1] * np.where(vectors[:, :-3:-1].sum(axis=0) < 0, -1, 1)
        points, middles = values @ plane, means @ plane
        titles = [f"Principal component {i} ({squares[-i] / (squares.sum() or 1):.1%} of variance)" for i in (1, 2)]
    ax = axes(ax, 7.5, 5.2)
    scatter_groups(ax, points, labels, middles, centres.index.tolist(), "Cluster")
    if len(chosen) == 1:
        ax.set_yticks([])
    return finish(ax, sampled("Clusters", len(points), total), *titles)


def profiles(scores: pd.DataFrame, sizes: Array, ax: Any) -> Any:
    p = scores.shape[1]
    ax = axes(ax, np.clip(3 + 0.25 * p, 7.5, 14))
    ax.axhline(0, color=FAINT)
    handles = [
        ax.plot(row, color=colour(i), marker=marker(i), markersize=5 * (p <= 60))[0]
        for i, row in enumerate(scores.to_numpy())
    ]
    names = short(scores.columns)
    ticks(ax.xaxis, names, 70, rotation=upright(names))
    legend(ax, handles, [f"{name} (n = {size:,.0f})" for name, size in zip(short(scores.index), sizes)], "Cluster")
    return finish(ax, "Cluster profiles", "", "Standard deviations from the overall mean")


def silhouette(widths: Array, labels: Array, clusters: pd.Index, mean: float, ax: Any) -> Any:
    ax, start, middles = axes(ax, 7, 5), 0.0, []
    for c in range(len(clusters)):
        own = np.sort(widths[labels == c])[::-1]
        edges = np.append(np.arange(0, len(own), 1 + len(widths) // _MOST_BARS), len(own))
        if len(own):
            ax.stairs(own[edges[:-1]], start + edges, orientation="horizontal", fill=True, color=colour(c))
        middles.append(start + len(own) / 2)
        start += len(own) + len(widths) / (20 + 5 * len(clusters))
    line = ax.axvline(mean, color=INK, linestyle="--", linewidth=0.9)
    step = -(-len(clusters) // 30)
    ax.set_yticks(middles[::step], short(clusters[::step]))
    ax.set(xlim=(min(0, widths.min() - 0.03), 1), ylim=(start, -len(widths) / 50))
    ax.legend([line], [f"mean {mean:.2f}"], frameon=False, loc="lower right")
    return finish(ax, "Silhouettes", "Silhouette width", "Cluster")


def scan(quality: pd.DataFrame, ax: Any) -> Any:
    ax = axes(ax)
    curves(ax, quality["n_clusters"], {"R²": quality["r2"], "Mean silhouette": quality["silhouette"]})
    ax.set_ylim(min(0, ax.get_ylim()[0]), 1.02)
    return finish(ax, "Choosing the number of clusters", "Number of clusters")
