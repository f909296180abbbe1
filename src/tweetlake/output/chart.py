"""Pictures of timelines and of ranked values."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import cycle
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from tweetlake.errors import UsageError, require
from tweetlake.output.cells import harmless
from tweetlake.output.formats import Settings

_MOST_BARS = 30
_MOST_LINES = 8
_COLOUR = "#2b6cb0"
# Text from posts is never read as mathematics, and stays text in an SVG so that the viewer's fonts can show it.
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    # Journals refuse the default kind of font.
    "pdf.fonttype": 42,
    "svg.hashsalt": "tweetlake",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "date.converter": "concise",
    "timezone": "UTC",
}


def write_png(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    _draw(reader.read_all(), file, "png", settings.caption)


def write_svg(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    _draw(reader.read_all(), file, "svg", settings.caption)


def write_pdf(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    _draw(reader.read_all(), file, "pdf", settings.caption)


def save_figure(figure: Any, file: BinaryIO, kind: str, description: str) -> None:
    """Saves a figure without a date in it, so that the same answer gives the same file."""
    about, date = ("Subject", "CreationDate") if kind == "pdf" else ("Description", "Date")
    figure.savefig(file, format=kind, metadata={about: description, date: None})


@contextmanager
def drawing() -> Iterator[Any]:
    """Applies the chart style while open, and yields the function that makes a figure."""
    require("charts", "matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure


def _draw(table: pa.Table, file: BinaryIO, kind: str, caption: str) -> None:
    names = table.column_names
    if "count" not in names[1:]:
        raise UsageError("Only counts can be drawn: use `count --by`, `top` or `related`.")
    with drawing() as figure_of:
        is_timeline = names[0] == "period"
        height = 4.5 if is_timeline else 1.5 + 0.24 * min(len(table), _MOST_BARS)
        figure = figure_of(figsize=(9, height), dpi=300, layout="constrained")
        axes = figure.subplots()
        note = _timeline(axes, table.filter(table["period"].is_valid())) if is_timeline else _ranking(axes, table)
        title, _, details = harmless(caption, keep="\n").partition("\n")
        axes.set_title(textwrap.shorten(title, 100, placeholder="…"), loc="left", fontweight="bold")
        figure.supxlabel(" ".join(filter(None, [details, note])), x=0.01, ha="left", fontsize=8, color="#555555")
        save_figure(figure, file, kind, f"{title}. {details}")


def _timeline(axes: Any, table: pa.Table) -> str:
    axes.set_ylabel("posts")
    axes.grid(axis="y")
    _whole_numbers(axes.yaxis)
    if not len(table):
        axes.set_xticks([])
        return "No posts with a time match."
    encoded = table["period"].combine_chunks().dictionary_encode()
    # Periods are drawn at their local time, not in UTC.
    starts = np.array(
        [datetime.fromisoformat(f"{label}-01-01"[:10] + label[10:19]) for label in encoded.dictionary.to_pylist()],
        "M8[s]",
    )
    step = (
        np.diff(starts)[np.diff(starts) > np.timedelta64(0)].min() if len(set(starts)) > 1 else np.timedelta64(1, "D")
    )
    if "value" not in table.column_names:
        counts = table["count"].to_numpy()
        axes.fill_between(
            [*starts, starts[-1] + step], [*counts, counts[-1]], step="post", color=_COLOUR, linewidth=0.3
        )
        note = _shade_gaps(axes, table, np.append(starts, starts[-1] + step)) if "gap" in table.column_names else ""
    else:
        note = _lines(axes, table, starts[encoded.indices.to_numpy()], step)
    axes.set_ylim(bottom=0)
    axes.margins(x=0.01)
    return note


def _shade_gaps(axes: Any, table: pa.Table, bounds: Any) -> str:
    edges = np.flatnonzero(np.diff(table["gap"].is_valid().to_numpy(), prepend=False, append=False))
    for start, end in zip(bounds[edges[::2]], bounds[edges[1::2]], strict=True):
        axes.axvspan(start, end, ymin=0.98, color="#dd6b20", linewidth=0)
    return "Orange marks periods with a gap in collecting."


def _lines(axes: Any, table: pa.Table, starts: Any, step: Any) -> str:
    totals = table.group_by("value").aggregate([("count", "sum")])
    totals = totals.sort_by([("count_sum", "descending"), ("value", "ascending")])
    # The table leaves out zeros, which a line needs. A gap of two steps or more holds at least one.
    known = np.unique(starts)
    gaps = np.flatnonzero(np.diff(known) >= 2 * step)
    times = np.unique(np.concatenate([known, known[gaps] + step, known[gaps + 1] - step]))
    values = np.array(table["value"].to_pylist(), object)
    lines, labels = [], []
    # Dashes let a line show through one that is the same, and tell lines apart without colour.
    for value, dashes in zip(totals["value"].to_pylist()[:_MOST_LINES], cycle(["-", "--", "-.", ":"])):
        counts = np.zeros(len(times))
        np.add.at(counts, times.searchsorted(starts[values == value]), table["count"].to_numpy()[values == value])
        lines += axes.plot(times, counts, linewidth=1.3, linestyle=dashes, marker="o" if len(times) == 1 else None)
        labels.append(_label(value))
    axes.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return f"The {_MOST_LINES} commonest of {len(totals):,} values." if len(totals) > _MOST_LINES else ""


def _ranking(axes: Any, table: pa.Table) -> str:
    shown = table.slice(0, _MOST_BARS)
    measure = "jaccard" if "jaccard" in table.column_names else "count"
    axes.barh(range(len(shown)), shown[measure].to_pylist(), color=_COLOUR)
    axes.set_yticks(range(len(shown)), [_label(value) for value in shown.column(0).to_pylist()])
    axes.set_ylim(len(shown) - 0.4, -0.7)
    axes.set_xlabel("Jaccard index" if measure == "jaccard" else "posts")
    axes.grid(axis="x")
    if measure == "count":
        _whole_numbers(axes.xaxis)
    return f"The first {_MOST_BARS} of {len(table):,} rows." if len(table) > _MOST_BARS else ""


def _whole_numbers(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True)
    axis.set_major_formatter("{x:,.0f}")


def _label(value: object) -> str:
    text = harmless(str(value))
    return text if len(text) <= 45 else f"{text[:44]}…"
