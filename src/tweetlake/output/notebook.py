"""A small table as a notebook shows it."""

from html import escape

import pyarrow as pa

from tweetlake.output.cells import as_text, plain_values


def html_table(caption: str, table: pa.Table) -> str:
    def row(tag: str, values: list[object]) -> str:
        texts = ("" if value is None else escape(as_text(value)) for value in values)
        return (
            "<tr>" + "".join(f'<{tag} dir="auto" style="text-align:start">{text}</{tag}>' for text in texts) + "</tr>"
        )

    columns = [plain_values(column.combine_chunks()) for column in table.columns]
    rows = row("th", table.column_names) + "".join(row("td", list(values)) for values in zip(*columns, strict=True))
    # Without these classes, the text between two cashtags would be set as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p><table>{rows}</table></div>'
