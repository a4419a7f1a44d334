"""Run the benchmarks, and print their figures as Markdown."""

import argparse
import importlib

from .timing import report

SUITES = ["varclus", "hclust", "hclust-elsewhere", "kmeans", "discriminant", "startup", "surface", "dask"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--only", metavar="REGEX", help="time only the jobs whose names match")
    parser.add_argument(
        "--rows", type=int, choices=[150, 10_000, 1_000_000], help="only this size of the surface suite"
    )
    given = parser.parse_args()
    for suite in given.suites or SUITES:
        if suite not in SUITES:
            parser.error(f"there is no suite {suite!r}")
        if suite == "startup":
            importlib.import_module(".startup", __package__).report()
        elif suite == "surface":
            importlib.import_module(".surface", __package__).report(given.only, given.rows)
        elif suite == "dask":
            importlib.import_module(".beyond_memory", __package__).report(given.only)
        else:
            report(suite, importlib.import_module(".targets", __package__).SUITES[suite](), given.only)
