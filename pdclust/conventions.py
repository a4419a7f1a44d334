"""What ``convention=None``, ``"r"``, ``"sas"`` and ``"spss"`` mean, as data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .options import choice

ConventionName = Literal["r", "sas", "spss"]


@dataclass(frozen=True)
class Weighting:
    """How weights and frequencies are read."""

    lenient: bool = False  # drop negative weights and truncate frequencies, rather than refuse them
    weights_count: bool = False  # n is the sum of the weights
    absolute: bool = False  # variances grow with the scale of the weights


@dataclass(frozen=True)
class Trees:
    """The defaults, tie order and scales of hclust."""

    method: str = "average"
    metric: str = "euclidean"
    ties: str = "r"
    heights: str = "plain"  # or "running" (Ward's increments add up), or "normalized"
    leaves: str = "r"
    squares: tuple[str, ...] = ("ward", "centroid", "median")  # the methods that square the distances
    squares_roots: bool = True  # squared distances are dist(x)^2, rounding included, as one writes in R
    ambiguous: tuple[str, ...] = ()  # method names that this program reads otherwise than the rest


@dataclass(frozen=True)
class KMeans:
    """The defaults and stopping rules of kmeans."""

    init: str = "k-means++"
    algorithm: str = "lloyd"
    n_init: int = 10
    max_iter: int = 10_000
    tol: float = 0.0
    as_r: bool = False  # random starts follow set.seed, and sums have R's rounding
    renumber: bool = False  # after random starts, number the clusters by first row
    reassign: bool = False  # assign the rows once more after the last iteration
    warn_unconverged: bool = True
    uncorrelated_ccc: bool = False  # the CCC takes standard deviations for eigenvalue roots


@dataclass(frozen=True)
class Discriminant:
    """The defaults, signs and tolerances of lda."""

    priors: str = "proportional"
    sign: str = "standardized"  # or "cholesky"
    priors_turn_axes: bool = False
    equal_priors_in_constant: bool = True
    tolerance: float = 0.001
    total_tolerance: bool = False  # tolerance comes from the total matrix, not the within matrix
    skip_separators: bool = False  # skip a variable with no variance within groups, rather than refuse
    box_drops_singular: bool = False


@dataclass(frozen=True)
class Selection:
    """The defaults of stepwise."""

    direction: str = "both"
    by_probability: bool = False
    f_enter: float = 3.84
    f_remove: float = 2.71
    p_enter: float = 0.05
    p_remove: float = 0.10
    extra_df: bool = False  # from the second variable on, p values gain a denominator degree of freedom


@dataclass(frozen=True)
class Convention:
    """One program's way of doing things."""

    weighting: Weighting
    trees: Trees
    kmeans: KMeans
    discriminant: Discriminant
    selection: Selection


CONVENTIONS: dict[str | None, Convention] = {
    None: Convention(Weighting(), Trees(), KMeans(renumber=True), Discriminant(), Selection()),
    "r": Convention(
        Weighting(),
        Trees(method="complete", squares=(), ambiguous=("ward",)),
        KMeans(init="random", algorithm="hartigan-wong", n_init=1, max_iter=10, as_r=True),
        Discriminant(priors_turn_axes=True, tolerance=1e-8),
        Selection(direction="forward", by_probability=True, p_enter=0.2, p_remove=0.2, extra_df=True),
    ),
    "sas": Convention(
        Weighting(lenient=True, absolute=True),
        Trees(
            ties="sas",
            heights="normalized",
            squares=("average", "ward", "centroid", "median"),
            squares_roots=False,
        ),
        KMeans(
            init="sas",
            n_init=1,
            max_iter=1,
            tol=0.02,
            reassign=True,
            warn_unconverged=False,
            uncorrelated_ccc=True,
        ),
        Discriminant(
            priors="equal",
            sign="cholesky",
            equal_priors_in_constant=False,
            tolerance=1e-8,
            total_tolerance=True,
        ),
        Selection(by_probability=True, p_enter=0.15, p_remove=0.15),
    ),
    "spss": Convention(
        Weighting(weights_count=True),
        Trees(
            metric="sqeuclidean",
            ties="spss",
            heights="running",
            leaves="spss",
            squares=(),
            squares_roots=False,
        ),
        KMeans(init="spss", n_init=1, max_iter=10, reassign=True),
        Discriminant(priors="equal", skip_separators=True, box_drops_singular=True),
        Selection(),
    ),
}


def lookup(name: str | None) -> Convention:
    """The convention of that name."""
    return CONVENTIONS[choice("convention", name, CONVENTIONS)]
