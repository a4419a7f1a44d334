"""Labels, arrays, tables and scorers as JSON values, and back. Only the types named here can come out of a file."""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..core.discriminant.classifier import Classifier
from ..errors import UnavailableError
from ..frames.scaling import Scaling
from .measures import Measure
from .scorers import Components, Groups, NearestCentre

# These tags, and the field names of the records, are the file format: a change needs a new version.
_RECORDS: dict[str, Any] = {
    "components": Components,
    "nearest_centre": NearestCentre,
    "groups": Groups,
    "classifier": Classifier,
    "scaling": Scaling,
    "measure": Measure,
}


def _column(values: pd.Series | pd.Index) -> dict[str, Any]:
    dtype, column = values.dtype, {"values": encode(values.tolist())}
    if isinstance(dtype, pd.CategoricalDtype):
        return {**column, "categories": _column(dtype.categories), "ordered": bool(dtype.ordered)}
    return {
        **column,
        "dtype": str(dtype) if dtype.kind in "fiub" else None,
    }  # text and dates take the reader's own types


def _index(column: dict[str, Any], name: Any = None) -> pd.Index:
    values = decode(column["values"])
    if "categories" in column:
        return pd.CategoricalIndex(
            pd.Index(values, tupleize_cols=False), _index(column["categories"]), column["ordered"], name=name
        )
    return pd.Index(values, dtype=column["dtype"], name=name, tupleize_cols=False)


def _frame(index: pd.Index, columns: pd.Index, data: list[dict[str, Any]]) -> pd.DataFrame:
    return (
        pd.DataFrame({j: _index(column).array for j, column in enumerate(data)}, pd.RangeIndex(len(index)))
        .set_axis(index)
        .set_axis(columns, axis=1)
    )


# tag: the type, how to write a value, and how to read it
_TYPES: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "na": (type(pd.NA), lambda _: None, lambda _: pd.NA),
    "nat": (type(pd.NaT), lambda _: None, lambda _: pd.NaT),
    "tuple": (tuple, lambda v: encode(list(v)), lambda v: tuple(decode(v))),
    "mapping": (dict, lambda v: encode([list(pair) for pair in v.items()]), lambda v: dict(decode(v))),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "timestamp": (dt.datetime, lambda v: v.isoformat(), pd.Timestamp),
    "date": (dt.date, lambda v: v.isoformat(), dt.date.fromisoformat),
    "time": (dt.time, lambda v: v.isoformat(), dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda v: pd.Timedelta(v).isoformat(), pd.Timedelta),
    "period": (pd.Period, lambda v: [str(v.start_time), v.freqstr], lambda v: pd.Period(*v)),
    "interval": (pd.Interval, lambda v: encode([v.left, v.right, v.closed]), lambda v: pd.Interval(*decode(v))),
    "array": (
        np.ndarray,
        lambda v: encode([list(v.shape), v.ravel().tolist()]),
        lambda v: np.array(decode(v[1]), float).reshape(v[0]),
    ),
    "range": (pd.RangeIndex, lambda v: [v.start, v.stop, v.step, v.name], lambda v: pd.RangeIndex(*v[:3], name=v[3])),
    "index": (pd.Index, lambda v: [_column(v), encode(v.name)], lambda v: _index(v[0], decode(v[1]))),
    "table": (
        pd.DataFrame,
        lambda v: [encode(v.index), encode(v.columns), [_column(values) for _, values in v.items()]],
        lambda v: _frame(decode(v[0]), decode(v[1]), v[2]),
    ),
}


def encode(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    for tag, kind in _RECORDS.items():
        if isinstance(value, kind):
            names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
            return {tag: {name: encode(getattr(value, name)) for name in names}}
    for tag, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    raise UnavailableError(
        f"The label {value!r}, of type {type(value).__name__}, cannot be saved. Use text or numbers."
    )


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in _RECORDS:
        return _RECORDS[tag](**{name: decode(field) for name, field in content.items()})
    return _TYPES[tag][2](content)
