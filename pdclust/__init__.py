"""Cluster and discriminant analysis for pandas, with the numbers of SAS, SPSS and R.

Importing the package registers ``df.clust``. Everything else loads on first use.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import accessor
from .errors import (
    CaseError,
    InputError,
    ModelFileError,
    OptionError,
    PdclustError,
    PdclustWarning,
    RError,
    TooLargeError,
    UnavailableError,
)
from .version import __version__ as __version__

if TYPE_CHECKING:
    from . import datasets, testing
    from .analyses.evaluate import evaluate
    from .analyses.hclust import HclustResult, hclust
    from .analyses.kmeans import KMeansResult, kmeans
    from .analyses.lda import LdaResult, lda
    from .analyses.partition import PartitionResult
    from .analyses.stepwise import StepwiseResult, stepwise
    from .analyses.storage import load
    from .analyses.varclus import VarclusResult, varclus
    from .harness.verify import verify
    from .parity.comparison import compare

__all__ = [
    "CaseError", "HclustResult", "InputError", "KMeansResult", "LdaResult", "ModelFileError", "OptionError",
    "PartitionResult", "PdclustError", "PdclustWarning", "RError", "StepwiseResult", "TooLargeError",
    "UnavailableError", "VarclusResult", "compare", "datasets", "evaluate", "hclust", "kmeans", "lda", "load",
    "stepwise", "testing", "varclus", "verify",
]  # fmt: skip

_HOMES = {
    **{name: f"analyses.{name}" for name in accessor.ANALYSES},
    **{
        f"{name}Result": f"analyses.{name.lower()}"
        for name in ("Varclus", "Hclust", "KMeans", "Partition", "Lda", "Stepwise")
    },
    "load": "analyses.storage",
    "verify": "harness.verify",
    "compare": "parity.comparison",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "testing", "sklearn"):
        return importlib.import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


accessor.register()
