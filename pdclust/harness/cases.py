"""A reference case: a folder with ``case.toml``, ``input.csv`` and one CSV file for each expected table.

A case is data. It names one of the analyses, and reaches only their public tables.
"""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..accessor import ANALYSES, function_of
from ..analyses.result import Result, table
from ..errors import CaseError, PdclustError
from ..options import suggestion
from ..parity.comparison import Comparison, Target, quiet_rerun
from ..parity.figures import read_figures

_KEYS: dict[str, Any] = {
    "analysis": str, "source": str, "index": str, "rtol": int | float, "partial": list, "free_sign": list,
    "options": dict,
}  # fmt: skip
_TABLE = re.compile(r"(?P<lda>lda\.)?(?P<name>[a-z][a-z0-9_]*)(@(?P<k>\d{1,9}))?")


def _read(path: Path, reader: Any) -> Any:
    try:
        return reader(path)
    except (OSError, ValueError) as error:
        raise CaseError(f"{path}: {error}") from None


def _table(result: Result, path: Path) -> Any:
    found = _TABLE.fullmatch(path.stem)
    if (
        not found
        or (found["lda"] and not hasattr(type(result), "lda"))
        or (found["k"] and not hasattr(type(result), "cut"))
    ):
        raise CaseError(f"{path}: this analysis has no table {path.stem!r}.")
    result = result.lda if found["lda"] else result
    result = result.cut(int(found["k"])) if found["k"] else result
    known = [
        "result",
        *(name for name in dir(type(result)) if isinstance(getattr(type(result), name, None), table)),
    ]
    if found["name"] not in known:
        raise CaseError(f"{path}: this analysis has no table {found['name']!r}.{suggestion(found['name'], known)}")
    return result if found["name"] == "result" else getattr(result, found["name"])


@dataclass(frozen=True)
class Case:
    name: str
    folder: Path
    spec: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, name: str) -> Case:
        path = folder / "case.toml"
        spec = _read(path, lambda file: tomllib.loads(file.read_text(encoding="utf-8-sig")))
        for key, value in spec.items():
            if key not in _KEYS:
                raise CaseError(f"{path}: the key {key!r} is not known.{suggestion(key, _KEYS)}")
            if not isinstance(value, _KEYS[key]) or isinstance(value, bool) or (key == "rtol" and not 0 <= value < 1):
                raise CaseError(f"{path}: the key {key!r} cannot be {value!r}.")
        if spec.get("analysis") not in ANALYSES:
            raise CaseError(
                f"{path}: the key 'analysis' must be one of {', '.join(ANALYSES)}, not {spec.get('analysis')!r}."
            )
        case = cls(name, folder, spec)
        stems = [file.stem for file in case.tables]
        if not stems:
            raise CaseError(f"{folder}: there is no expected table, such as result.csv.")
        for key in ("partial", "free_sign"):
            for stem in (stem for stem in spec.get(key, ()) if stem not in stems):
                raise CaseError(f"{path}: the key {key!r} names {stem!r}, which has no file.{suggestion(stem, stems)}")
        return case

    @property
    def tables(self) -> list[Path]:
        return sorted(file for file in self.folder.glob("*.csv") if file.name != "input.csv")

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        frame = _read(self.folder / "input.csv", pd.read_csv)
        if "index" not in self.spec:
            return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
        if (index := self.spec["index"]) not in frame.columns:
            raise CaseError(f"{self.folder / 'case.toml'}: the key 'index' names {index!r}, which input.csv lacks.")
        return frame.set_index(index)

    def run(self, **changed: Any) -> Result:
        options = {**self.spec.get("options", {}), **changed}
        try:
            if isinstance(options.get("init"), dict):  # centres, column by column
                options["init"] = pd.DataFrame(options["init"])
            if (
                isinstance(options.get("priors"), dict) and options.get("group") in self.frame.columns
            ):  # TOML keys are text
                labels = {str(label): label for label in self.frame[options["group"]].unique().tolist()}
                options["priors"] = {labels.get(key, key): value for key, value in options["priors"].items()}
            return function_of(self.spec["analysis"])(self.frame, **options)
        except CaseError:
            raise
        except (ValueError, TypeError) as error:
            raise CaseError(f"{self.folder / 'case.toml'}: [options]: {error}") from None

    def comparisons(self) -> Iterator[tuple[str, str, Comparison]]:
        result, under = self.run(), functools.cache(functools.partial(quiet_rerun, self.run))

        def table_under(path: Path, convention: str | None) -> Any:
            return _table(under(convention), path)

        for path in self.tables:
            expected, signs, partial = (
                _read(path, read_figures),
                *(path.stem in self.spec.get(key, ()) for key in ("free_sign", "partial")),
            )
            target = Target(
                expected,
                path.stem.rpartition(".")[2].partition("@")[0],
                self.spec.get("rtol"),
                signs,
                partial=partial,
            )
            try:
                found = target.explained(_table(result, path), functools.partial(table_under, path))
            except CaseError:
                raise
            except PdclustError as error:  # such as a level that this run never reached
                found = target.explained(pd.DataFrame())
                found.note = str(error)
            yield self.name, path.stem, found


def find_cases(folder: Path) -> list[Case]:
    """Every case at or below a folder."""
    if not folder.is_dir():
        raise CaseError(f"{folder} is not a folder.")
    homes = sorted(file.parent for file in folder.rglob("case.toml"))
    if not homes:
        raise CaseError(f"No case was found below {folder}: a case is a folder with a case.toml.")
    return [
        Case.read(home, home.relative_to(folder).as_posix() if home != folder else folder.resolve().name)
        for home in homes
    ]
