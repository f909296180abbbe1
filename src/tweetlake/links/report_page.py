"""The link report as one HTML page that needs nothing else. Addresses come from strangers, so none is a link."""

from collections import defaultdict
from collections.abc import Mapping
from html import escape
from typing import Any

import pyarrow as pa

Rows = list[dict[str, Any]]
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2.2rem 0 .5rem; padding-top: 1rem; border-top: 1px solid #8884 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem .15rem 0; text-align: right; vertical-align: top; white-space: nowrap }
th[scope=row] { text-align: left; font-weight: normal; white-space: normal; overflow-wrap: anywhere; min-width: 9rem }
small, summary, .about { opacity: .75 }
summary { cursor: pointer; margin-top: .4rem }
svg { width: 14rem; height: .8rem; background: #8882 } rect { fill: #3b82c4 } line { stroke: CanvasText }
details svg { display: block; width: 6rem; height: .3rem; margin-left: auto }
.wide { overflow-x: auto } .beside { display: flex; flex-wrap: wrap; gap: 0 2rem }
caption { text-align: left; font-weight: bold }
nav { columns: 18rem } nav a { display: block }
"""


def report_page(figures: pa.Table, titles: Mapping[str, str], title: str, about: str) -> str:
    by_figure: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
    for row in figures.to_pylist():
        by_figure[row["figure"]][row["by"]].append(row)
    shown = [name for name in titles if name in by_figure]
    sections = "".join(_section(name, titles[name], by_figure[name]) for name in shown)
    contents = "".join(f'<a href="#{name}">{escape(titles[name])}</a>' for name in shown)
    missing = "".join(f"<li>{escape(text)}</li>" for name, text in titles.items() if name not in by_figure)
    if missing:
        advice = "<code>links resolve</code>, <code>links archive</code> and <code>links pages</code> fill these in."
        missing = f"<h2>Unchecked, or with nothing to count</h2><p>{advice}</p><ul>{missing}</ul>"
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1><p class="about">{escape(about)}</p><nav>{contents}</nav><main>{sections}{missing}</main></html>
"""


def _section(name: str, title: str, divisions: dict[str, Rows]) -> str:
    is_top = name.startswith("top_")
    sections = [
        f'<h2 id="{name}">{escape(title)}</h2><div class="wide">{_chart(divisions.pop("total", []), is_top)}</div>'
    ]
    for by, rows in divisions.items():
        groups: dict[str, Rows] = defaultdict(list)
        for row in rows:
            groups[row["group"]].append(row)
        if is_top:
            charts = "".join(_chart(group_rows, True, group) for group, group_rows in groups.items())
            body = f'<div class="beside">{charts}</div>'
        else:
            body = _matrix(by, groups)
        is_open = not is_top and 1 < len(groups) <= 12
        attribute = " open" if is_open else ""
        sections.append(f'<details{attribute}><summary>By {by}</summary><div class="wide">{body}</div></details>')
    return "".join(sections)


def _chart(rows: Rows, is_top: bool, caption: str = "") -> str:
    scale = max((row["share"] for row in rows), default=0) if is_top else 1
    lines = "".join(
        f'<tr><th scope="row"><bdi>{escape(row["value"])}</bdi></th><td>{_bar(row, scale)}</td><td>{_share(row)}</td>'
        f"<td><small>{row['count']:,} of {row['of']:,}</small></td></tr>"
        for row in rows
    )
    heading = f"<caption>{escape(caption)}</caption>" if caption else ""
    return f"<table>{heading}{lines}</table>"


def _matrix(by: str, groups: dict[str, Rows]) -> str:
    values = list(dict.fromkeys(row["value"] for rows in groups.values() for row in rows))
    lines = []
    for group, rows in groups.items():
        cells = {
            row["value"]: f"{_share(row)}{_bar(row, 1)}<small>{row['count']:,} of {row['of']:,}</small>" for row in rows
        }
        lines.append(
            f'<tr><th scope="row">{escape(group)}</th>'
            f"{''.join(f'<td>{cells.get(value) or str()}</td>' for value in values)}</tr>"
        )
    head = "".join(f'<th scope="col">{escape(value)}</th>' for value in values)
    return f'<table><tr><th scope="row">{by}</th>{head}</tr>{"".join(lines)}</table>'


def _share(row: dict[str, Any]) -> str:
    interval = "" if row["low"] is None else f" <small>({row['low']:.0%} to {row['high']:.0%})</small>"
    return f"{row['share']:.1%}{interval}"


def _bar(row: dict[str, Any], scale: float) -> str:
    interval = "" if row["low"] is None else f'<line x1="{row["low"]:.1%}" x2="{row["high"]:.1%}" y1="50%" y2="50%"/>'
    return f'<svg aria-hidden="true"><rect width="{row["share"] / scale:.1%}" height="100%"/>{interval}</svg>'
