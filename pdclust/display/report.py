"""A whole analysis as text, as one HTML file, or as a workbook. Names and labels stay text in each."""

from __future__ import annotations

import base64
import html
import importlib.util
import io
import os
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from wcwidth import wcswidth

from ..core.arrays import Array
from ..errors import UnavailableError
from ..options import extra

MOST_COLUMNS = 40
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576 - 3, 16_384
_P_VALUES = ("p", "wilks_p", "chi2_p")
_TITLES = {"anova": "ANOVA", "stds": "Standard deviations", "box_m": "Box's M"}
_STYLE = """
.pdclust{font:14px/1.45 system-ui,sans-serif;max-width:75rem;margin:0 auto;padding:0 1rem 2rem}
.pdclust h1{font-size:1.6em;margin:1em 0 .4em}.pdclust h2{font-size:1.15em;margin:1.7em 0 .1em}
.pdclust h2 code{font-weight:400;font-size:.8em;opacity:.6;margin-left:.6em;background:none}
.pdclust p{margin:.2em 0 .6em;opacity:.8}.pdclust .scroll{overflow-x:auto}
.pdclust table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:0;table-layout:auto}
.pdclust th,.pdclust td{padding:.2em .7em;text-align:right;vertical-align:top;white-space:nowrap}
.pdclust .text{text-align:left}.pdclust .long{white-space:normal;min-width:20em}
.pdclust thead th{border-bottom:1px solid}.pdclust tbody tr:nth-child(even){background:#8881}
.pdclust img{max-width:100%;display:block;margin:1.2em 0}
"""


class Section(NamedTuple):
    name: str
    reading: str
    table: pd.DataFrame
    heading: str = ""

    @property
    def title(self) -> str:
        name = self.name.rpartition(".")[2]
        return self.heading or _TITLES.get(name) or name.replace("cv_", "leave-one-out ").replace("_", " ").capitalize()

    def columns(self) -> list[tuple[str, pd.Series]]:
        """The header and values of each column; a named index comes first."""
        table = self.table
        index = [(str(table.index.name), pd.Series(table.index.array))] if table.index.name else []
        return index + [(str(name), values) for name, values in table.items()]


def _number_format(numbers: Array, statistic: bool) -> str:
    """One number of decimals for a column. The user's variables differ in scale, so their smallest counts too."""
    sizes = np.abs(numbers[np.isfinite(numbers)])
    largest = sizes.max(initial=0) or 1
    smallest = largest if statistic else sizes[sizes > 1e-10 * largest].min(initial=largest)
    places = max(int(np.clip(5 - np.log10(largest), 2, 4)), 1 - int(np.floor(np.log10(smallest))))
    if places > 8 or largest >= 1e12:
        return ".5g"
    return ".0f" if largest > 1 and not (sizes % 1).any() else f"z.{places}f"


def _cells(name: str, values: pd.Series, statistic: bool) -> list[str]:
    """A column as text. ``statistic`` says that its name is ours, not the user's."""
    if values.dtype.kind != "f":
        return [
            "" if absent else f"{v:.10g}" if isinstance(v, float) else str(v)
            for v, absent in zip(values, values.isna())
        ]
    numbers, probability = values.to_numpy(float, na_value=np.nan), statistic and name in _P_VALUES
    form = ".4f" if probability else _number_format(numbers, statistic)
    return ["" if np.isnan(x) else "<.0001" if probability and x < 1e-4 else format(x, form) for x in numbers]


def _width(text: str) -> int:
    return max(wcswidth(text), 0)


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value[:30])) + f" and {len(value) - 30:,} more" * (len(value) > 30)
    return str(value)


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as text and shows as HTML in a notebook. Both shorten long tables; a workbook holds every row."""

    title: str
    notes: Sequence[str]
    sections: Sequence[Section]
    settings: dict[str, Any]
    plots: Sequence[Callable[..., Any]] = ()
    most_rows: int | None = 200

    def _all_sections(self) -> list[Section]:
        settings = pd.DataFrame({"option": list(self.settings), "value": map(_setting, self.settings.values())})
        return [*self.sections, Section("settings", "Everything in force, defaults included.", settings)]

    def _grids(self) -> Iterator[tuple[Section, str, list[tuple[str, list[str], bool]]]]:
        """Each section with its reading, and the header, cells and alignment of each column shown."""
        for section in self._all_sections():
            (n, p), shown, reading = (
                section.table.shape,
                section.table.iloc[:, :MOST_COLUMNS],
                section.reading,
            )
            half = self.most_rows // 2 if self.most_rows and n > self.most_rows else None
            if half:
                shown = shown.iloc[np.r_[:half, n - half : n]]
            if half or p > MOST_COLUMNS:
                reading += f" Shortened from {n:,} rows and {p:,} columns."
            columns = []
            for name, values in section._replace(table=shown).columns():
                cells = _cells(name, values, shown.columns.name is None)
                columns.append(
                    (
                        name,
                        [*cells[:half], "…", *cells[half:]] if half else cells,
                        values.dtype.kind not in "fiu",
                    )
                )
            yield section, reading, columns

    def __repr__(self) -> str:
        lines = [self.title, "=" * _width(self.title), *self.notes]
        for section, reading, columns in self._grids():
            lines += ["", section.title, "-" * _width(section.title), textwrap.fill(reading, 110), ""]
            padded = []
            for name, cells, left in columns:
                texts = ["".join(c if c.isprintable() else " " for c in text) for text in (name, *cells)]
                width = max(map(_width, texts))
                padded.append([t + " " * (width - _width(t)) if left else " " * (width - _width(t)) + t for t in texts])
            lines += ["  ".join(row).rstrip() for row in zip(*padded)]
        return "\n".join(lines)

    def _pictures(self) -> Iterator[str]:
        if not self.plots or importlib.util.find_spec("matplotlib") is None:
            return
        from .canvas import detached_axes

        for plot in self.plots:
            try:
                axes = plot(ax=detached_axes())
            except UnavailableError:
                continue
            axes.figure.savefig(image := io.BytesIO(), format="png", dpi=130)
            width, data = round(axes.figure.get_figwidth() * 96), base64.b64encode(image.getvalue()).decode()
            title = html.escape(axes.get_title("left"))
            yield f'<img alt="{title}" width="{width}" src="data:image/png;base64,{data}">'

    def _repr_html_(self) -> str:
        def cell(tag: str, text: str, left: bool) -> str:
            kind = ' class="text long"' if len(text) > 60 else ' class="text"' * left
            return f"<{tag}{kind}>{html.escape(text)}</{tag}>"

        parts = [
            f"<h1>{html.escape(self.title)}</h1>",
            *(f"<p>{html.escape(note)}</p>" for note in self.notes),
        ]
        for section, reading, columns in self._grids():
            head = "".join(cell("th", name, left) for name, _, left in columns)
            rows = zip(*([cell("td", text, left) for text in cells] for _, cells, left in columns))
            body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows)
            parts.append(
                f"<h2>{html.escape(section.title)}<code>{html.escape(section.name)}</code></h2>"
                f"<p>{html.escape(reading)}</p>\n"
                f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>'
            )
        return (
            f'<style>{_STYLE}</style><div class="pdclust tex2jax_ignore mathjax_ignore">\n'
            + "\n".join([*parts[:-1], *self._pictures(), parts[-1]])  # the settings come last
            + "</div>"
        )

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """One self-contained page, with the plots if matplotlib is installed. Without a path it is returned."""
        page = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta name="viewport" content="width=device-width"><title>{html.escape(self.title)}</title></head>'
            f"<body>{self._repr_html_()}</body></html>\n"
        )
        if path is None:
            return page
        Path(path).write_text(page, encoding="utf-8")
        return None

    def to_excel(self, path: str | os.PathLike[str]) -> None:
        """A workbook with one sheet for each table, at full precision."""
        sections, content = self._all_sections(), io.BytesIO()
        for section in sections:
            if len(section.table) > _SHEET_ROWS or section.table.shape[1] >= _SHEET_COLUMNS:
                raise UnavailableError(
                    f"The table {section.name!r} is too large for a sheet. Write the tables with to_csv."
                )
        with extra("xlsxwriter", "excel").Workbook(content, {"in_memory": True}) as book:
            bold, header = book.add_format({"bold": True}), book.add_format({"bold": True, "bottom": 1})
            for section in sections:
                sheet = book.add_worksheet(section.name[:31])
                sheet.write_string(0, 0, f"{self.title}: {section.title}", bold)
                sheet.write_string(1, 0, " ".join([section.reading, *(self.notes if section is sections[0] else ())]))
                sheet.freeze_panes(3, 1)
                for column, (name, values) in enumerate(section.columns()):
                    sheet.write_string(2, column, name, header)
                    sheet.set_column(
                        column,
                        column,
                        min(
                            50,
                            2 + max(10, _width(name), *(_width(str(v)) for v in values[:50] if isinstance(v, str))),
                        ),
                    )
                    for row, value in enumerate(values.tolist(), 3):
                        _write_cell(sheet, row, column, value)
        Path(path).write_bytes(content.getvalue())


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    """By type, never by the look of a text, so that ``=1+1`` is no formula."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and abs(value) < (1e15 if isinstance(value, int) else np.inf):
        sheet.write_number(row, column, value)
    elif not (pd.api.types.is_scalar(value) and pd.isna(value)):
        sheet.write_string(row, column, str(value))
