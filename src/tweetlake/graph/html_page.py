"""A graph as one HTML file that needs nothing else."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from typing import Any, BinaryIO

from tweetlake.graph.picture import Picture
from tweetlake.graph.style import colours, labels, radii

_STYLE = """
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif }
body { margin: 0; height: 100vh; display: grid; grid-template: auto minmax(0, 1fr) auto / minmax(0, 1fr) }
header, footer { padding: .5rem 1rem; display: flex; flex-wrap: wrap; gap: .3rem 1rem; align-items: center }
h1 { font-size: 1.1rem; margin: 0 auto 0 0 }
p { margin: 0; flex-basis: 100%; min-height: 1.4em }
main > div { height: 100%; position: relative; overflow: hidden; cursor: grab; background: Canvas; color: CanvasText }
i { display: inline-block; width: .8em; height: .8em; border-radius: 50%; margin-right: .3em }
"""
_SCRIPTS = ("libraries/cytoscape.js", "draw_network.js")
_START = """
const graph = JSON.parse(document.getElementById("graph").textContent);
const status = document.getElementById("status");
const network = drawNetwork(document.querySelector("main > div"), graph, (node) => {
  status.textContent = node < 0 ? "" : `${graph.label[node]} (${graph.id[node]}): place ${node + 1}, ` +
    `rank ${graph.rank[node].toPrecision(3)}, ${graph.in_degree[node]} in, ${graph.out_degree[node]} out`;
});
document.querySelector("input").addEventListener("input", ({ target }) => {
  const count = network.search(target.value);
  if (count !== null) status.textContent = `${count} nodes match.`;
});
document.querySelector("button").addEventListener("click", network.fit);
"""


def network_data(picture: Picture) -> dict[str, Any]:
    """The graph as the data that the script's `drawNetwork` takes."""
    fills, legend = colours(picture)
    columns = picture.nodes.drop_columns(["name"]).to_pydict() | picture.edges.to_pydict()
    return {
        **columns,
        "label": labels(picture),
        "colour": fills,
        "radius": radii(picture).round(3).tolist(),
        "legend": legend,
        "about": picture.about,
    }


def write_json(picture: Picture, file: BinaryIO) -> None:
    file.write(json.dumps({"title": picture.title, **network_data(picture)}, separators=(",", ":")).encode())


def write_html(picture: Picture, file: BinaryIO) -> None:
    graph = network_data(picture)
    library, drawing = ((files("tweetlake") / "web/static" / name).read_text("utf-8") for name in _SCRIPTS)
    script = f"{{{library}}}\n{drawing}{_START}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    legend = "".join(
        f'<span><i style="background:{colour}"></i><bdi>{escape(text)}</bdi></span>'
        for colour, text in graph["legend"].items()
    )
    # No text from a post can end the script element.
    data = json.dumps(graph, separators=(",", ":")).replace("<", "\\u003c")
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>{escape(picture.title)}</title><style>{_STYLE}</style>
<header><h1>{escape(picture.title)}</h1><input type="search" aria-label="Find a node" placeholder="Find a node">
<button>Show all</button><p id="status" role="status" dir="auto"></p></header>
<main><div tabindex="0" role="img"
  aria-label="The graph. Drag or use the arrow keys to pan, and scroll or use + and - to zoom."></div></main>
<footer>{legend}<p>{escape(picture.about)}</p></footer>
<script type="application/json" id="graph">{data}</script><script type="module">{script}</script></html>
"""
    file.write(page.encode())
