"""What every result is: its main table, with the other tables as attributes that are computed on first use."""

from __future__ import annotations

import copy
import functools
import html
import os
import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, Self, TypeVar

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.pool import running
from ..errors import InputError, OptionError, UnavailableError
from ..frames.columns import flat_index
from ..frames.rows import Rows
from ..frames.source import Source, require_frame, snapshot
from ..options import listing, spelled_out, suggestion

if TYPE_CHECKING:
    from ..display.report import Report, Section
    from ..parity.r import Job

P = ParamSpec("P")
T = TypeVar("T")
Res = TypeVar("Res", bound="Result")
Names = Hashable | Mapping[str, Hashable] | None


@dataclass
class Fit:
    """What stands behind a result. A loaded model has its tables and no state."""

    settings: dict[str, Any]
    state: Any
    tables: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    again: functools.partial[Any] | None = None  # the call, to repeat under other options


class table(Generic[T]):
    """A read-only attribute that is computed once. Its docstring's first line says how to read it."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, result: Result | None, owner: type | None = None) -> T:
        if result is None:
            return self  # type: ignore[return-value]
        tables = result._fit.tables
        if self.name not in tables:
            with result._running():
                tables[self.name] = self.compute(result)
        value = tables[self.name]
        if isinstance(value, pd.DataFrame | pd.Series):
            return snapshot(value)
        return value.copy() if isinstance(value, list | np.ndarray) else value  # type: ignore[return-value]

    def __set__(self, result: Result, value: object) -> None:
        raise TypeError(f"{self.name} is read-only.")


def analysis(function: Callable[P, Res]) -> Callable[P, Res]:
    """What the entry points share: the frame's snapshot, the threads and progress bars, and a record of the call."""

    @functools.wraps(function)
    def run(*args: Any, **options: Any) -> Res:
        frame, args = (args[0], args[1:]) if args else (options.pop("frame", None), ())
        require_frame(frame)
        frame, shared = snapshot(frame), {name: options.get(name) for name in ("threads", "progress")}
        with running(**shared):
            result = function(frame, *args, **options)
        result._fit.settings.update(shared)
        result._fit.again = functools.partial(checked, frame, *args, **options)
        return result

    checked = spelled_out(run)
    return checked


def numbers(count: int, name: str) -> pd.Index:
    return pd.RangeIndex(1, count + 1, name=name)


def counts(values: Array) -> Array:
    """Counts as integers, unless weights made them fractional."""
    values = np.asarray(values, float)
    return values.astype(np.int64) if (values == np.floor(values)).all() else values


def frame_of(**columns: Any) -> pd.DataFrame:
    return pd.DataFrame(columns, copy=False)


def input_tables(source: Source, skipped: Iterable[tuple[Hashable, str]] = ()) -> dict[str, Any]:
    """What ``row_counts`` and ``skipped`` are made of."""
    return {"_counts": [source.n_used, source.n_rows], "_skipped": [*source.skipped, *skipped]}


def role_names(source: Source) -> dict[str, Any]:
    """The weights and frequencies, as settings."""
    roles = source.plan.roles
    return {name: getattr(roles.get(name), "name", roles.get(name)) for name in ("weights", "freq")}


def _with_columns(extra: Callable[[Rows], pd.DataFrame], names: list[Hashable], rows: Rows) -> pd.DataFrame:
    added = extra(rows)
    if (levels := rows.frame.columns.nlevels) > 1:
        labels = pd.MultiIndex.from_tuples([n if isinstance(n, tuple) else (n, *[""] * (levels - 1)) for n in names])
    else:
        labels = flat_index(names)
    sides = (side.reset_index(drop=True) for side in (rows.frame, added.set_axis(labels, axis=1)))
    joined = pd.concat(sides, axis=1)
    joined.index, joined.columns.names = rows.frame.index, rows.frame.columns.names
    return joined


class Result(pd.DataFrame):
    """The main table of an analysis. Anything derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["_fit"]
    _fit: Fit
    _title: ClassVar[str]
    _heading: ClassVar[str]  # of the main table
    _reading: ClassVar[str]  # how to read it
    _report: ClassVar[tuple[str, ...]]  # the tables of the summary, in order; a saved model keeps them too
    _unsaved: ClassVar[tuple[str, ...]] = ()  # but not these
    _pictures: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _of(cls, main: pd.DataFrame, fit: Fit) -> Self:
        fit.tables["result"] = main
        return cls._showing(main, fit)

    @classmethod
    def _showing(cls, visible: pd.DataFrame, fit: Fit) -> Self:
        result = cls(snapshot(visible))
        object.__setattr__(result, "_fit", fit)
        return result

    def _derived(self, kind: type[Res], main: pd.DataFrame, state: Any, **settings: Any) -> Res:
        """Another result on the same input."""
        shared = {name: self._fit.tables[name] for name in ("_counts", "_skipped")}
        return kind._of(main, Fit({**self._fit.settings, **settings}, state, shared, list(self._fit.notes)))

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return pd.DataFrame

    @property
    def _state(self) -> Any:
        if self._fit.state is None:
            raise UnavailableError("A saved model holds no rows, and so not this. Pass new rows, or fit it again.")
        return self._fit.state

    @property
    def _main(self) -> pd.DataFrame:
        """The main table as fitted, whatever has been done to the visible one."""
        return snapshot(self._fit.tables["result"])

    def _running(self) -> Any:
        return running(self._fit.settings.get("threads"), self._fit.settings.get("progress"))

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        """As :meth:`pandas.DataFrame.pipe`, but the function gets the result with its tables."""
        own = self._showing(self, self._fit)
        if isinstance(func, tuple):
            return func[0](*args, **kwargs, **{func[1]: own})
        return func(own, *args, **kwargs)

    @property
    def settings(self) -> dict[str, Any]:
        """Every option in force, defaults included."""
        return copy.deepcopy(self._fit.settings)

    @table
    def row_counts(self) -> pd.DataFrame:
        """How many rows were used, and how many were left out for a missing value, group or weight."""
        if self._fit.tables["_counts"] is None:
            return frame_of(status=["used", "missing", "total"], n=pd.array([None] * 3, "Int64"), percent=np.nan)
        used, total = self._fit.tables["_counts"]
        n = np.array([used, total - used, total])
        return frame_of(status=["used", "missing", "total"], n=n, percent=100 * n / total)

    @table
    def skipped(self) -> pd.DataFrame:
        """The columns that were left out, and why."""
        skipped = self._fit.tables["_skipped"]
        return frame_of(
            variable=flat_index(name for name, _ in skipped),
            reason=pd.Index([r for _, r in skipped], dtype=str),
        )

    def _notes(self) -> list[str]:
        return self._fit.notes

    def _table_names(self) -> list[str]:
        names = (name for kind in type(self).__mro__ for name, value in vars(kind).items() if isinstance(value, table))
        stored = self._fit.state is None
        return [
            n
            for n in dict.fromkeys(names)
            if n[0] != "_" and (not stored or n in self._fit.tables or n in vars(Result))
        ]

    def _footer(self) -> list[str]:
        if "_fit" not in vars(self):  # pandas builds some intermediate frames without __init__
            return []
        lines, skipped = [], self._fit.tables["_skipped"]
        if self._fit.tables["_counts"] is not None:
            used, total = self._fit.tables["_counts"]
            lines.append(f"{used:,} rows used" + (f", {total - used:,} dropped." if total > used else "."))
        if skipped:
            shown = ", ".join(f"{name} ({reason})" for name, reason in skipped[:5])
            lines.append(f"Skipped: {shown}" + (f" and {len(skipped) - 5:,} more." if len(skipped) > 5 else "."))
        return [*lines, *self._notes(), f"Tables: {', '.join(self._table_names())}."]

    def __repr__(self) -> str:
        footer = (
            textwrap.fill(line, pd.get_option("display.width") or 80, subsequent_indent="  ") for line in self._footer()
        )
        return "\n".join([repr(pd.DataFrame(self)), "", *footer])

    def _repr_html_(self) -> str | None:
        with pd.option_context("display.html.use_mathjax", False):  # a name such as $a$ stays text
            body = pd.DataFrame(self)._repr_html_()
        footer = "<br>".join(map(html.escape, self._footer()))
        return body and f'{body}<p class="tex2jax_ignore mathjax_ignore" style="font-size:85%;opacity:.75">{footer}</p>'

    def _augmented(
        self,
        source: Source,
        extra: Callable[[Rows], pd.DataFrame],
        default: list[str],
        renamed: list[Any],
        name: Names,
    ) -> Any:
        """The input with ``extra``'s columns, under their default names or as the user renames them."""
        names: list[Any] = default if name is None else renamed
        if isinstance(name, Mapping):
            for key in name.keys() - set(default):
                raise OptionError(
                    f"name: augment adds no column {key!r}.{suggestion(key, default)} It adds {listing(default)}."
                )
            names = [name.get(column, column) for column in default]
        if clash := [n for n in names if n in source.frame.columns or names.count(n) > 1]:
            raise InputError(f"The frame already has a column {clash[0]!r}. Choose another with augment(name=...).")
        with self._running():
            return source.per_row(functools.partial(_with_columns, extra, names))

    def _section(self, name: str) -> Section:
        from ..display.report import Section

        if name == "result":
            return Section(name, self._reading, self._main, self._heading)
        value, reading = getattr(self, name), getattr(type(self), name).__doc__.splitlines()[0]
        return Section(name, reading, value if isinstance(value, pd.DataFrame) else pd.DataFrame({name: [value]}))

    def _sections(self) -> list[Section]:
        """The tables of the report that this result has."""
        sections = []
        for name in self._report:
            with suppress(UnavailableError):
                sections.append(self._section(name))
        return sections

    def summary(self) -> Report:
        """The whole analysis. It prints as text, shows as HTML in a notebook, and has ``to_html`` and ``to_excel``."""
        from ..display.report import Report

        about_input = [section for section in map(self._section, ("row_counts", "skipped")) if len(section.table)]
        return Report(self._title, self._notes(), about_input + self._sections(), self.settings, self._plots())

    def _plots(self) -> list[Callable[..., Any]]:
        return [getattr(self, name) for name in self._pictures]

    def _stored(self) -> Result:
        """The result whose tables a saved model keeps."""
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON model that :func:`pdclust.load` opens. It scores new rows and holds no data rows."""
        from .storage import save

        save(self, path)

    def _r_job(self) -> Job:
        raise NotImplementedError

    def r_code(self) -> str:
        """The R script that :meth:`compare_with_r` runs. It holds the rows used as numbers, and no names or labels."""
        with self._running():
            return self._r_job().script()

    def compare_with_r(self, *, rscript: str = "Rscript", timeout: float = 600) -> pd.DataFrame:
        """Run the same analysis in R, and compare its tables with this result's.

        Returns one row for each table: case, table, cells, differing, passed, note.
        """
        with self._running():
            return self._r_job().compare(rscript, timeout)
