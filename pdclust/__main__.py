"""``python -m pdclust verify`` and ``python -m pdclust tour``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from . import datasets
from .errors import PdclustError
from .version import __version__


def tour() -> None:
    """Run each analysis on an example table."""
    credit, drinks, iris = map(datasets.load, ("credit", "drinks", "iris"))
    stops = {
        "credit.clust.varclus()": lambda: credit.clust.varclus(),
        'drinks.clust.hclust(convention="spss")': lambda: drinks.clust.hclust(convention="spss"),
        "iris.clust.kmeans(3)": lambda: iris.clust.kmeans(3),
        'iris.clust.lda("species")': lambda: iris.clust.lda("species"),
        'iris.clust.stepwise("species")': lambda: iris.clust.stepwise("species"),
    }
    for call, run in stops.items():
        print(f">>> {call}", flush=True)
        print(run(), end="\n\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m pdclust", description="Cluster and discriminant analysis for pandas."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("tour", help="run the five analyses on example tables")
    verify = commands.add_parser("verify", help="check this installation against reference outputs")
    verify.add_argument("folder", nargs="?", help="a folder of cases (default: those that come with pdclust)")
    verify.add_argument("--report", metavar="FILE", help="also write an HTML record")
    given = parser.parse_args(arguments)
    if given.command == "tour":
        tour()
        return 0
    from .harness.verify import Verification

    try:
        found = Verification(given.folder)
        print(found.text())
        if given.report:
            found.report().to_html(given.report)
    except (PdclustError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0 if found.passed else 1


if __name__ == "__main__":
    sys.exit(main())
