"""Plots of a tree. A tree arrives as its leaves in order, and the stage that joins each leaf with the next."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from .canvas import INK, PALETTE, axes, colour, curves, finish, legend, ticks, upright, whole_numbers

MOST_LEAVES = 100
CONDENSED = 50
_LAST_LEVELS = 20


def _condensed(order: Array, boundary: Array, labels: pd.Index) -> tuple[Array, Array, list[Any]]:
    """The first item of each leaf drawn, the stages between those leaves, and their names."""
    shown = len(order) if len(order) <= MOST_LEAVES else CONDENSED
    kept = np.flatnonzero(boundary >= len(order) - shown)
    starts = np.append(0, kept + 1)
    sizes = np.diff(starts, append=len(order))
    names = [name if size == 1 else f"({size:,})" for name, size in zip(labels[order[starts]].tolist(), sizes)]
    return order[starts], boundary[kept], names


def links(stages: Array, heights: Array, colours: list[str], floor: float = 0.0) -> tuple[list[Array], list[str]]:
    """The bracket of each merge as (position, height) points. It has its sides' colour if they share one."""
    far, brackets, inks = list(range(len(stages) + 1)), [], []
    nodes = [(float(leaf), floor, ink) for leaf, ink in enumerate(colours)]
    for at in np.argsort(stages):
        low, high, top = far[at], far[at + 1], heights[stages[at]]
        (x1, y1, ink1), (x2, y2, ink2) = nodes[low], nodes[high]
        brackets.append(np.array([(x1, y1), (x1, top), (x2, top), (x2, y2)]))
        inks.append(ink1 if ink1 == ink2 else INK)
        far[low], far[high] = high, low
        nodes[low] = nodes[high] = ((x1 + x2) / 2, top, inks[-1])
    return brackets, inks


def draw_links(ax: Any, brackets: list[Array], inks: list[str]) -> None:
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(brackets, colors=inks, linewidths=1.3))
    ax.autoscale_view()


def neighbour_colours(clusters: Array) -> list[str]:
    """Colours by cluster number; with more clusters than colours, by position, so that neighbours differ."""
    runs = np.append(0, np.cumsum(np.diff(clusters) != 0))
    return [colour(c) for c in (clusters if clusters.max() < len(PALETTE) else runs)]


def dendrogram(
    order: Array, boundary: Array, heights: Array, labels: pd.Index, clusters: Array | None, title: str, ax: Any
) -> Any:
    firsts, stages, names = _condensed(order, boundary, labels)
    ax = axes(ax, np.clip(2 + 0.14 * len(names), 7, 14), 5)
    n, k = len(order), 0 if clusters is None else int(clusters.max()) + 1
    coloured = clusters is not None and k <= len(names)
    brackets, inks = links(
        stages,
        heights,
        neighbour_colours(clusters[firsts]) if clusters is not None and coloured else [INK] * len(names),
    )
    draw_links(ax, brackets, [ink if stage < n - k else INK for ink, stage in zip(inks, np.sort(stages))])
    ticks(ax.xaxis, names, rotation=upright(names))
    if 1 < k < n:
        ax.axhline((heights[n - k - 1] + heights[n - k]) / 2, color=INK, linestyle="--", linewidth=0.9)
    if clusters is not None and 1 < k <= len(PALETTE):
        handles = [ax.plot([], [], color=colour(c), linewidth=3)[0] for c in range(k)]
        legend(ax, handles, [f"{c + 1} (n = {size:,})" for c, size in enumerate(np.bincount(clusters))], "Cluster")
    ax.set(xlim=(-0.7, len(names) - 0.3), ylim=(0, None))
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0)
    below = f"The last {len(names)} clusters of {n:,} items, with their sizes" if len(names) < n else ""
    return finish(ax, f"Dendrogram, {title}", below, "Height")


def icicle(order: Array, boundary: Array, labels: pd.Index, ax: Any) -> Any:
    _, stages, names = _condensed(order, boundary, labels)
    ax, shown = axes(ax, np.clip(2 + 0.14 * len(names), 7, 14), 5), len(names)
    ax.bar(np.arange(shown), shown - 1, width=0.5, bottom=0.5, color=colour(0), linewidth=0)
    ax.bar(np.arange(shown - 1) + 0.5, len(order) - 1 - stages, width=0.5, bottom=0.5, color=colour(4), linewidth=0)
    ax.xaxis.tick_top()
    ticks(ax.xaxis, names, rotation=upright(names))
    ax.set(xlim=(-0.5, shown - 0.5), ylim=(shown - 0.5, 0.5))
    ax.spines["bottom"].set_visible(False)
    whole_numbers(ax.yaxis)
    below = f"The last {shown} clusters of {len(order):,} items, with their sizes" if shown < len(order) else ""
    return finish(ax, "Icicle plot", below, "Number of clusters")


def history(table: pd.DataFrame, ax: Any) -> Any:
    ax, last = axes(ax), table.tail(_LAST_LEVELS)
    curves(
        ax,
        last["n_clusters"],
        {"R²": last["r2"], "Semipartial R² (lost by the merge to this level)": last["semipartial_r2"]},
    )
    ax.set_ylim(0, 1.02)
    return finish(ax, "Cluster history", "Number of clusters", "Share of the total sum of squares")
