"""Small example tables. docs/datasets.md credits each one."""

from __future__ import annotations

from importlib.resources import files

import pandas as pd

from ..options import choice

_INDEXES = {
    "iris": None,
    "drinks": "drink",
    "regions": "region",
    "harman": "variable",
    "survey": "person",
    "credit": None,
}


def load(name: str) -> pd.DataFrame:
    """An example table.

    - ``iris``: 150 flowers of three species (Anderson, 1935; Fisher, 1936).
    - ``drinks``: 16 soft drinks, from a Chinese statistics textbook.
    - ``regions``: rural household spending in 16 Chinese regions, from a textbook.
    - ``harman``: the correlations of eight physical measurements on 305 girls (Harman, 1976).
    - ``survey``: 2,800 people's answers to 25 personality items (the SAPA project; R's ``psych::bfi``).
    - ``credit``: 3,000 Lending Club loans of early 2016 (R's ``modeldata::lending_club``).

    >>> load("iris").shape
    (150, 5)
    """
    with (files(__package__) / f"{choice('name', name, _INDEXES)}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, index_col=_INDEXES[name])
