"""Write docs/parity.md from the reference cases. Usage: python docs/make_parity.py"""

from collections import Counter
from pathlib import Path

from pdclust.analyses.measures import KINDS
from pdclust.analyses.trees import METHODS
from pdclust.core.discriminant.selection import CRITERIA
from pdclust.harness.cases import find_cases
from pdclust.harness.verify import bundled

PROGRAMS = {"sas": "SAS", "spss": "SPSS", "r": "R", None: "Other"}
SET = object()  # any value but the default
SCALINGS = ["z", "range", "max", "mean", "sd"]
ROWS = {"missing": ["pairwise"], "weights": [SET], "freq": [SET]}
OPTIONS = {
    "varclus": {
        "component": ["principal", "centroid"],
        **{name: [SET] for name in ("max_eigen", "proportion", "hierarchy", "covariance", "initial", "partial")},
        "matrix": ["correlation", "covariance"],
        **ROWS,
    },
    "hclust": {
        "method": METHODS,
        "metric": KINDS,
        "standardize": SCALINGS,
        "axis": ["columns"],
        "matrix": ["distance"],
        "missing": ["pairwise"],
        "freq": [SET],
    },
    "kmeans": {
        "algorithm": ["lloyd", "hartigan-wong", "macqueen"],
        "init": ["random", "first", "spss", "sas"],
        "standardize": ["z"],
        **ROWS,
    },
    "lda": {"covariance": ["pooled", "separate"], "priors": ["proportional", "equal"], "weights": [SET], "freq": [SET]},
    "stepwise": {"method": CRITERIA, "direction": ["both", "forward", "backward"], "include": [SET]},
}
HEAD = """\
# What the reference cases confirm

`python docs/make_parity.py` writes this page from the cases in `reference/`. Each figure is the number of
cases in which that program's output confirms the feature; "Other" is a textbook or SPSSPRO.

What no case confirms follows the published formulas and is tested against naive algorithms and
invariants, but no parity is claimed for it. [Verifying](verifying.md) shows how to add your own program's output.
"""


def _used(case, result):
    """The features that a case exercises."""
    options = OPTIONS[case.spec["analysis"]]
    yield from (f"`{name}={result.settings[name]!r}`" for name in options)
    yield from (f"`{name}`" for name in options if result.settings[name] and options[name] == [SET])
    yield from {f"table `{file.stem.partition('@')[0]}`" for file in case.tables}
    if "tied" in result.columns and result["tied"].any():
        yield "tied merges"


def page():
    counts, tables = Counter(), {}
    for case in find_cases(bundled()):
        analysis, result = case.spec["analysis"], case.run()
        program = next(
            (p for p in PROGRAMS if case.name.removeprefix("published/").startswith((f"{p}_", f"{p}/"))), None
        )
        counts.update((analysis, feature, program) for feature in _used(case, result))
        tables.setdefault(analysis, {}).update(dict.fromkeys(["result", *result._table_names()]))
        if analysis == "hclust":
            tables[analysis]["labels"] = None
    lines = [HEAD]
    for analysis, options in OPTIONS.items():
        features = [
            f"`{name}`" if value is SET else f"`{name}={value!r}`" for name in options for value in options[name]
        ]
        features += ["tied merges"] * (analysis == "hclust")
        features += [f"table `{name}`" for name in tables[analysis] if name not in ("skipped", "row_counts", "lda")]
        rows = {feature: [counts[analysis, feature, program] for program in PROGRAMS] for feature in features}
        lines += [f"## {analysis}\n", f"| Feature | {' | '.join(PROGRAMS.values())} |", "|---|--:|--:|--:|--:|"]
        lines += [f"| {name} | {' | '.join(str(n or '') for n in row)} |" for name, row in rows.items() if any(row)]
        lines.append(f"\nNo case yet confirms: {', '.join(name for name, row in rows.items() if not any(row))}.\n")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("parity.md").write_text(page(), encoding="utf-8")
