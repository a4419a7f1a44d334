"""Running an analysis in the user's own R. Only numbers reach it: rows, variables and groups go by position."""

from __future__ import annotations

import io
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..errors import RError
from ..options import number
from .comparison import Target, overview

RTOL = 1e-8
_MARK = "#table "
_NO_PACKAGE = 3  # the script's exit status


def literal(value: float) -> str:
    """A number that R reads back to the last bit, which its decimal parser does not promise."""
    value = float(value)
    return "NA" if np.isnan(value) else str(int(value)) if value.is_integer() and abs(value) < 1e15 else value.hex()


def matrix_code(values: Array) -> str:
    rows = "\n".join(" ".join(map(literal, row)) for row in values.tolist())
    n, p = values.shape
    return f'matrix(scan(quiet = TRUE, text = "\n{rows}"), {n}, {p}, byrow = TRUE, dimnames = list(1:{n}, 1:{p}))'


@dataclass(frozen=True)
class Job:
    """An analysis as R code, and our own tables under positions for labels."""

    name: str  # of the R function
    data: dict[str, Array]
    code: list[str]  # it leaves its tables in the list ``tables``
    tables: dict[str, pd.DataFrame]
    free_sign: tuple[str, ...] = ()
    packages: list[str] = field(default_factory=list)

    def script(self) -> str:
        checks = [
            f'if (!requireNamespace("{name}", quietly = TRUE)) quit(status = {_NO_PACKAGE})' for name in self.packages
        ]
        parts = [
            f"# {self.name} on the rows that pdclust used. Rows, variables and groups are numbered from 1.",
            *checks,
            (files(__package__) / "tables.R").read_text(encoding="utf-8"),
            *(f"{name} <- {matrix_code(values)}" for name, values in self.data.items()),
            "",
            *self.code,
            "for (name in names(tables)) {",
            f'  cat("{_MARK}", name, "\\n", sep = "")',
            "  write_table(tables[[name]], stdout())\n}\n",
        ]
        return "\n".join(parts)

    def _run(self, rscript: str, timeout: float) -> str:
        program = shutil.which(rscript)
        if program is None:
            raise RError(f"R was not found: there is no program {rscript!r}. Install R, or pass rscript= its path.")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "compare.R").write_text(self.script(), encoding="utf-8")
            try:
                command = [str(Path(program).absolute()), "compare.R"]
                done = subprocess.run(
                    command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=timeout,
                    encoding="utf-8",
                    errors="replace",
                )
            except subprocess.TimeoutExpired:
                raise RError(
                    f"R did not finish within {timeout:g} seconds. Raise timeout=, or compare on fewer rows."
                ) from None
        if done.returncode == _NO_PACKAGE:
            raise RError(f'R lacks the package {self.packages[0]}. In R, run install.packages("{self.packages[0]}").')
        if done.returncode:
            raise RError(f"{self.name} failed in R: {done.stderr.strip()[-600:]}")
        return done.stdout

    def compare(self, rscript: str, timeout: float) -> pd.DataFrame:
        sections = (
            section.partition("\n") for section in self._run(rscript, number("timeout", timeout)).split(_MARK)[1:]
        )
        theirs = {name.strip(): pd.read_csv(io.StringIO(text)) for name, _, text in sections}
        if absent := self.tables.keys() - theirs.keys():
            raise RError(f"{self.name} gave no table {min(absent)!r} in R.")
        return overview(
            (self.name, name, Target(theirs[name], rtol=RTOL, signs=name in self.free_sign).explained(table))
            for name, table in self.tables.items()
        )
