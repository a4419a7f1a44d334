"""``df.clust``. It keeps no state, and loads the analyses only when one is called."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import pandas as pd

ANALYSES = ("varclus", "hclust", "kmeans", "evaluate", "lda", "stepwise")


def function_of(analysis: str) -> Callable[..., Any]:
    return getattr(importlib.import_module(f".analyses.{analysis}", __package__), analysis)


class Clust:
    """Cluster and discriminant analysis: varclus, hclust, kmeans, evaluate, lda and stepwise.

    ``df.clust.kmeans(3)`` is ``pdclust.kmeans(df, 3)``, and likewise for the others.
    """

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in ANALYSES:
            from .options import suggestion

            raise AttributeError(f"df.clust has no {name!r}.{suggestion(name, ANALYSES)}")
        return MethodType(function_of(name), self._frame)

    def __dir__(self) -> Sequence[str]:
        return ANALYSES


def register() -> None:
    """Give ``.clust`` to pandas, and to Dask if it is loaded. Otherwise ``import pdclust.dask`` does that."""
    pd.api.extensions.register_dataframe_accessor("clust")(Clust)
    if "dask.dataframe" in sys.modules:
        importlib.import_module(".dask", __package__)
