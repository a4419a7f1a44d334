"""Saved models: a result's settings, scorers and summary tables, as versioned JSON. docs/saving.md has the format."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..errors import ModelFileError, UnavailableError
from ..version import __version__
from .encoding import decode, encode
from .kmeans import KMeansResult
from .lda import LdaResult
from .partition import PartitionResult
from .result import Fit, Result
from .stepwise import StepwiseResult
from .varclus import VarclusResult

FORMAT, VERSION = "pdclust model", 1
_KINDS: dict[str, type[Result]] = {
    "varclus": VarclusResult,
    "kmeans": KMeansResult,
    "partition": PartitionResult,
    "lda": LdaResult,
    "stepwise": StepwiseResult,
}
# Beside the tables of the report: the name in the file, and the result's attribute.
_PARTS = {
    "components": "_components",
    "nearest_centre": "_nearest",
    "group_rule": "_groups",
    "selected": "selected",
    "converged": "converged",
    "clusters": "clusters",
    "centers": "centers",
}
_INPUT = {"rows": "_counts", "skipped_columns": "_skipped"}


def _content(result: Result) -> dict[str, Any]:
    kind, fit = type(result), result._fit
    tables = {"result": result._main, **{key: fit.tables[name] for key, name in _INPUT.items()}}
    for key, name in {**{name: name for name in result._report if name not in result._unsaved}, **_PARTS}.items():
        if hasattr(kind, name):
            with suppress(UnavailableError):
                tables[key] = getattr(result, name)
    content = {
        "analysis": next(name for name, known in _KINDS.items() if known is kind),
        "settings": {
            name: encode(value) for name, value in fit.settings.items() if name not in ("threads", "progress")
        },
        "notes": result._notes(),
        "tables": {name: encode(value) for name, value in tables.items()},
    }
    return (
        content | {"lda": _content(result.lda)} if isinstance(result, StepwiseResult) and result.selected else content
    )


def _fit(content: dict[str, Any]) -> Fit:
    tables = {(_PARTS | _INPUT).get(name, name): decode(value) for name, value in content["tables"].items()}
    for name in tables.keys() & {"_components", "_nearest", "_groups"}:
        tables[name].check_shapes()
    if "lda" in content:
        tables["_lda"] = _fit(content["lda"])
    return Fit(
        {name: decode(value) for name, value in content["settings"].items()}, None, tables, list(content["notes"])
    )


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the file whole or not at all."""
    content = _content(result._stored())
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "sha256": _checksum(content),
        "model": content,
    }
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(json.dumps(document, allow_nan=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # the draft's name would only confuse
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model written by ``result.save``.

    It is a result like the original, which scores new rows exactly as that did. It has the summary
    tables, and none that need the fitted rows.

    >>> import pathlib, tempfile, pdclust
    >>> iris = pdclust.datasets.load("iris")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     iris.clust.lda("species").save(pathlib.Path(folder, "model.json"))
    ...     pdclust.load(pathlib.Path(folder, "model.json")).predict(iris.head(1)).tolist()
    ['setosa']
    """
    text = Path(path).read_bytes()
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ModelFileError(f"{path} is not a pdclust model.")
        if document["version"] > VERSION:
            raise ModelFileError(
                f"{path} is newer than this pdclust: it has format version {document['version']}, and "
                f"{__version__} reads up to {VERSION}. Upgrade pdclust."
            )
        if _checksum(document["model"]) != document["sha256"]:
            raise ValueError("its contents do not match their checksum")
        fit = _fit(document["model"])
        return _KINDS[document["model"]["analysis"]]._of(fit.tables["result"], fit)
    except ModelFileError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged, or is no pdclust model: {error}. Save the model again.") from None
