"""Plots of a discriminant analysis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from .canvas import INK, axes, colour, finish, legend, mark_centres, sampled, scatter_groups, short, ticks

_GRID = 400


def _titles(shares: pd.Series) -> list[str]:
    return [f"Function {i} ({share:.1%} of the separation)" for i, share in enumerate(shares[:2], 1)]


def scores(values: Array, groups: Array, centroids: pd.DataFrame, shares: pd.Series, total: int, ax: Any) -> Any:
    ax, names, title = axes(ax, 7.5, 5.2), centroids.index.tolist(), sampled("Discriminant scores", len(values), total)
    if values.shape[1] == 2:
        scatter_groups(ax, values, groups, centroids.to_numpy()[:, :2], names, "Group")
        return finish(ax, title, *_titles(shares))
    edges, handles = np.histogram_bin_edges(values, int(np.clip(np.sqrt(4 * np.bincount(groups).min()), 12, 60))), []
    for i, centroid in enumerate(centroids[1]):
        counts = np.histogram(values[groups == i], edges)[0]
        percent = 100 * counts / max(counts.sum(), 1)
        handles.append(ax.stairs(percent, edges, fill=True, color=colour(i), alpha=0.45))
        ax.axvline(centroid, color=colour(i), linestyle="--")
    legend(ax, handles, names, "Group")
    return finish(ax, title, "Function 1 (dashed lines: centroids)", "Percent of the group")


def territories(costs: Callable[[Array], Array], centroids: pd.DataFrame, shares: pd.Series, ax: Any) -> Any:
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    ax, centres = axes(ax, 7.5, 5.2), centroids.to_numpy()[:, :2]
    x, y = (np.linspace(low - 3, high + 3, _GRID) for low, high in zip(centres.min(axis=0), centres.max(axis=0)))
    owner = np.array([costs(np.array([x, np.full(_GRID, level)])).argmin(axis=0) for level in y])
    tints = 1 - 0.35 * (1 - np.array([to_rgb(colour(i)) for i in range(len(centres))]))
    ax.imshow(tints[owner], origin="lower", extent=(x[0], x[-1], y[0], y[-1]), aspect="auto")
    for group in np.unique(owner)[1:]:
        ax.contour(x, y, (owner == group).astype(float), [0.5], colors="white", linewidths=1.8)
    mark_centres(ax, centres, centroids.index)
    legend(ax, [Patch(color=tint) for tint in tints], centroids.index, "Predicted group")
    return finish(ax, "Territorial map" + ", by the first two functions alone" * (len(shares) > 2), *_titles(shares))


def steps(table: pd.DataFrame, ax: Any) -> Any:
    ax, removed = axes(ax, np.clip(3 + 0.2 * len(table), 7, 14)), (table["action"] == "remove").to_numpy()
    ax.plot([1, *table["wilks"]], color=colour(0), marker="o", markersize=5 if len(table) <= 60 else 2)
    if removed.any():
        marks = ax.scatter(
            table["step"][removed], table["wilks"][removed], marker="X", s=70, color=colour(5), edgecolors=INK, zorder=3
        )
        ax.legend([marks], ["removed"], frameon=False)
    ticks(
        ax.xaxis,
        ["start", *(f"{'−' if out else '+'} {name}" for out, name in zip(removed, short(table["variable"])))],
        70,
        rotation=90 if len(table) > 4 else 0,
    )
    ax.set_ylim(0 if not len(table) or table["wilks"].min() < 0.5 else None, None)
    return finish(ax, "Stepwise selection", "Step", "Wilks' lambda")
