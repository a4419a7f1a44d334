"""What all plots share: axes, colours and the treatment of users' text."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from wcwidth import wcswidth

from ..core.arrays import Array
from ..options import extra

# Okabe and Ito's colour-blind-safe palette, with its yellow last and a grey for its black.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")  # one fewer than the colours, so that pairs repeat late
INK, FAINT = "#222222", "#d9d9d9"
MOST_IN_LEGEND = 20
_CJK = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans GB", "SimHei", "WenQuanYi Zen Hei", "Arial Unicode MS",
)  # fmt: skip
_OWN = "pdclust"


def colour(i: int) -> str:
    return PALETTE[i % len(PALETTE)]


def marker(i: int) -> str:
    return MARKERS[i % len(MARKERS)]


def detached_axes() -> Any:
    """Axes that pyplot does not know, and so neither shows nor keeps."""
    figure = extra("matplotlib.figure", "plot").Figure(layout="constrained")
    figure.set_gid(_OWN)
    return figure.subplots()


def axes(ax: Any, width: float = 7.0, height: float = 4.5) -> Any:
    """The user's axes as they are, or new ones of this size."""
    if ax is None:
        ax = extra("matplotlib.pyplot", "plot").subplots(figsize=(width, height), layout="constrained")[1]
    elif ax.figure.get_gid() == _OWN:
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


@functools.cache
def _cjk_family() -> list[str]:
    from matplotlib import font_manager

    for rescan in (False, True):  # matplotlib's list of fonts may be older than the font
        for path in font_manager.findSystemFonts() if rescan else ():
            if "SansCJK" in path:
                font_manager.fontManager.addfont(path)
        if found := [name for name in _CJK if name in font_manager.get_font_names()]:
            return found[:1]
    return []


def short(labels: Iterable[Any], most: int = 32) -> list[str]:
    texts = (" ".join(str(label).split()) for label in labels)
    return [text if len(text) <= most else text[: most - 1] + "…" for text in texts]


def ticks(axis: Any, labels: Sequence[Any], most: int = 100, **style: Any) -> None:
    """Name the positions 0, 1, ..., or every few of them when there are too many."""
    step = -(-len(labels) // most)
    axis.set_ticks(
        range(0, len(labels), step), short(list(labels)[::step]), fontsize=9 if len(labels) <= 30 else 7, **style
    )


def upright(labels: Sequence[Any]) -> int:
    """The rotation that keeps labels along the bottom from touching."""
    return 90 if len(labels) * (1 + max(map(wcswidth, short(labels)))) > 72 else 0


def legend(ax: Any, handles: Sequence[Any], labels: Iterable[Any], title: str | None = None) -> None:
    if len(handles) <= MOST_IN_LEGEND:
        # Older matplotlib drops a label that starts with an underscore, so the texts are set afterwards.
        box = ax.legend(
            handles,
            ["-"] * len(handles),
            title=title,
            frameon=False,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            alignment="left",
        )
        for text, label, handle in zip(box.get_texts(), short(labels, 40), box.legend_handles):
            text.set_text(label)
            handle.set_alpha(1)
            if hasattr(handle, "set_sizes"):
                handle.set_sizes([36])


def finish(ax: Any, title: str, x: str = "", y: str = "") -> Any:
    """Label the plot. No text is read as TeX, and Chinese gets a font that has it."""
    ax.set_title(title, loc="left", fontweight="bold", fontsize=11)
    ax.set(xlabel=x, ylabel=y)
    for text in ax.findobj(lambda artist: hasattr(artist, "set_parse_math")):
        if not text.get_text().startswith(r"$\mathdefault"):
            text.set(parse_math=False, usetex=False)
        if any(character >= "\u2e80" for character in text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *_cjk_family()])
    return ax


def mark_centres(ax: Any, centres: Array, names: Iterable[Any]) -> None:
    from matplotlib.patheffects import withStroke

    halo = [withStroke(linewidth=3, foreground="white")]
    for i, (centre, name) in enumerate(zip(centres, short(names, 20))):
        ax.scatter(*centre, s=90, marker=marker(i), color=colour(i), edgecolors=INK, linewidths=1.4, zorder=4)
        if len(centres) <= 50:
            ax.annotate(
                name, centre, xytext=(7, 7), textcoords="offset points", fontweight="bold", path_effects=halo, zorder=5
            )


def scatter_groups(ax: Any, points: Array, codes: Array, centres: Array, names: Sequence[Any], title: str) -> None:
    size, alpha = np.clip(6000 / max(len(points), 1), 3, 24), np.clip(1500 / max(len(points), 1), 0.3, 0.8)
    style = {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": len(points) > 2000}
    handles = [ax.scatter(*points[codes == i].T, color=colour(i), marker=marker(i), **style) for i in range(len(names))]
    mark_centres(ax, centres, names)
    legend(ax, handles, names, title)


def sampled(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title} ({shown:,} of {total:,} rows)"


def whole_numbers(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def curves(ax: Any, x: Any, lines: dict[str, Any]) -> None:
    """Figures by the number of clusters."""
    size = 5 if len(x) <= 40 else 0
    handles = [
        ax.plot(x, y, color=colour(i), marker=marker(i), markersize=size)[0] for i, y in enumerate(lines.values())
    ]
    whole_numbers(ax.xaxis)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.legend(handles, list(lines), frameon=False)
