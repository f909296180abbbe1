"""A graph as GEXF, as GraphML, or as two CSV files."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa

from tweetlake.graph.picture import Picture
from tweetlake.graph.style import colours, labels, radii
from tweetlake.runtime.streams import in_slices

# XML cannot hold these, not even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_TYPES = {pa.string(): "string", pa.float64(): "double", pa.int64(): "long"}


def write_gexf(picture: Picture, file: BinaryIO) -> None:
    fields = [field for field in picture.nodes.schema if field.name not in ("id", "name", "x", "y")]
    declared = "".join(
        f'<attribute id="{field.name}" title="{field.name}" type="{_TYPES[field.type]}"/>' for field in fields
    )
    file.write(
        f'{_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" '
        f'version="1.2">\n'
        "<meta><creator>tweetlake</creator>"
        f"<description>{_text(f'{picture.title}. {picture.about}')}</description></meta>\n"
        f'<graph mode="static" defaultedgetype="{_direction(picture)}">\n'
        f'<attributes class="node">{declared}</attributes>\n'
        '<attributes class="edge"><attribute id="relation" title="relation" type="string"/></attributes>\n'
        "<nodes>\n".encode()
    )
    for node, label, colour, radius in zip(
        _rows(picture.nodes), labels(picture), colours(picture)[0], radii(picture).tolist(), strict=True
    ):
        values = "".join(f'<attvalue for="{field.name}" value={_quoted(node[field.name])}/>' for field in fields)
        red, green, blue = bytes.fromhex(colour[1:])
        file.write(
            f"<node id={_quoted(node['id'])} label={_quoted(label)}><attvalues>{values}</attvalues>"
            f'<viz:color r="{red}" g="{green}" b="{blue}"/><viz:position x="{node["x"] * 20:.2f}" '
            f'y="{node["y"] * 20:.2f}" z="0"/>'
            f'<viz:size value="{radius * 20:.2f}"/></node>\n'.encode()
        )
    file.write(b"</nodes>\n<edges>\n")
    # In GEXF, `type` is an edge's direction, so the relation goes in an attribute.
    relation = f'<attvalues><attvalue for="relation" value="{picture.relation}"/></attvalues>'
    for number, (ends, weight) in enumerate(_edges(picture)):
        file.write(f'<edge id="{number}" {ends} weight="{weight}">{relation}</edge>\n'.encode())
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def write_graphml(picture: Picture, file: BinaryIO) -> None:
    nodes = picture.nodes.drop_columns("name").append_column("label", pa.array(labels(picture), pa.string()))
    keys = [("node", field.name, _TYPES[field.type]) for field in nodes.schema if field.name != "id"]
    keys += [("edge", "weight", "double"), ("edge", "relation", "string"), ("graph", "description", "string")]
    declared = "".join(
        f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n' for owner, name, kind in keys
    )
    file.write(
        f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{declared}<graph edgedefault="{_direction(picture)}">\n'
        f'<data key="description">{_text(f"{picture.title}. {picture.about}")}</data>\n'.encode()
    )
    for node in _rows(nodes):
        values = "".join(f'<data key="{name}">{_text(value)}</data>' for name, value in node.items() if name != "id")
        file.write(f"<node id={_quoted(node['id'])}>{values}</node>\n".encode())
    relation = f'<data key="relation">{picture.relation}</data>'
    for ends, weight in _edges(picture):
        file.write(f'<edge {ends}><data key="weight">{weight}</data>{relation}</edge>\n'.encode())
    file.write(b"</graph>\n</graphml>\n")


def as_tables(picture: Picture) -> dict[str, pa.Table]:
    """The nodes and edges as tables, with the column names that Gephi's spreadsheet import looks for."""
    ids, edges = picture.nodes["id"], picture.edges
    columns = {"source": ids.take(edges["source"]), "target": ids.take(edges["target"]), "weight": edges["weight"]}
    columns |= {
        name: pa.repeat(value, len(edges))
        for name, value in (("type", _direction(picture)), ("relation", picture.relation))
    }
    return {
        "nodes.csv": picture.nodes.add_column(1, "label", pa.array(labels(picture), pa.string())),
        "edges.csv": pa.table(columns),
    }


def _direction(picture: Picture) -> str:
    return "directed" if picture.directed else "undirected"


def _rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    for batch in in_slices(table.to_reader()):
        yield from batch.to_pylist()


def _edges(picture: Picture) -> Iterator[tuple[str, int]]:
    ids = list(map(_quoted, picture.nodes["id"].to_pylist()))
    for batch in in_slices(picture.edges.to_reader()):
        for source, target, weight in zip(*batch.to_pydict().values(), strict=True):
            yield f"source={ids[source]} target={ids[target]}", weight


def _allowed(value: object) -> str:
    return _FORBIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", str(value))


def _text(value: object) -> str:
    return escape(_allowed(value), {"\r": "&#13;"})


def _quoted(value: object) -> str:
    return quoteattr(_allowed(value))
