"""Plots of variables: heat maps of correlations, and the tree and history of a variable clustering."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .canvas import INK, axes, curves, finish, ticks
from .tree_plots import MOST_LEAVES, draw_links, links, neighbour_colours

_MOST_ANNOTATED = 200


def heat_map(
    values: pd.DataFrame, title: str, ax: Any, rows: pd.Series | None = None, columns: pd.Series | None = None
) -> Any:
    """Correlations. Lines part the clusters that ``rows`` and ``columns`` give."""
    (n, p), square = values.shape, columns is not None
    height = np.clip(1.5 + 0.24 * n, 3, 11)
    ax = axes(ax, np.clip(3.5 + (0.24 if square else 0.55) * p, 5, 12), height + square)
    image = ax.imshow(values.to_numpy(), cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Correlation", shrink=min(1, 4 / height), ticks=[-1, -0.5, 0, 0.5, 1])
    ticks(ax.yaxis, values.index.tolist(), 80)
    ticks(ax.xaxis, values.columns.tolist(), 80 if square else 30, rotation=90 * square)
    for clusters, draw in ((rows, ax.axhline), (columns, ax.axvline)):
        edges = () if clusters is None else np.flatnonzero(np.diff(clusters))
        for edge in edges if len(edges) < 30 else ():
            draw(edge + 0.5, color=INK, linewidth=0.7)
    for (i, j), value in (
        np.ndenumerate(values.to_numpy()) if n * p <= _MOST_ANNOTATED and n <= 40 and not square else ()
    ):
        ax.text(j, i, f"{value:z.2f}", ha="center", va="center", fontsize=8, color="white" if abs(value) > 0.6 else INK)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return finish(ax, title, "" if square else str(values.columns.name).capitalize())


def dendrogram(members: pd.DataFrame, levels: pd.DataFrame, ax: Any) -> Any:
    """Each split puts the new cluster beside its parent; the variables hang from the last level."""
    first, share = int(levels["n_clusters"].iloc[0]), levels["proportion"].to_numpy()
    clusters, joins = list(range(1, first + 1)), [share[0]] * (first - 1)
    for level, parent in enumerate(levels["split"].dropna()):
        at = clusters.index(parent)
        clusters.insert(at + 1, first + level + 1)
        joins.insert(at, share[level])
    groups, names, owners, between = members.groupby("cluster")["variable"].agg(list), list[Any](), list[int](), []
    for cluster, join in zip(clusters, [*joins, 0]):
        own = groups[cluster] if len(members) <= MOST_LEAVES else [f"cluster {cluster} ({len(groups[cluster])})"]
        names, owners = names + own, owners + [cluster - 1] * len(own)
        between += [share[-1]] * (len(own) - 1) + [join]
    heights = np.array(between[:-1])
    by_stage = np.argsort(-heights, kind="stable")
    brackets, inks = links(np.argsort(by_stage), heights[by_stage], neighbour_colours(np.array(owners)), floor=1.0)
    ax = axes(ax, 7, np.clip(1.5 + 0.2 * len(names), 3, 14))
    draw_links(ax, [bracket[:, ::-1] for bracket in brackets], inks)
    ticks(ax.yaxis, names)
    ax.set(xlim=(1, max(0, share[0] - 0.04)), ylim=(len(names) - 0.3, -0.7))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return finish(ax, "Variable clusters", "Proportion of variance explained")


def history(levels: pd.DataFrame, ax: Any) -> Any:
    ax = axes(ax)
    curves(
        ax, levels["n_clusters"], {"All clusters": levels["proportion"], "The worst cluster": levels["min_proportion"]}
    )
    ax.set_ylim(0, 1.02)
    return finish(ax, "Variance explained", "Number of clusters", "Proportion explained")
