"""A graph as NetworkX and igraph have it."""

from typing import Any

import numpy as np

from tweetlake.errors import require
from tweetlake.graph.model import Graph, Nodes


def to_networkx(graph: Graph) -> Any:
    require("frames", "networkx")
    import networkx as nx

    columns, edges = _node_columns(graph.nodes), graph.edges()
    ids = columns.pop("id")
    result = nx.DiGraph() if graph.directed else nx.Graph()
    result.add_nodes_from(
        (node, dict(zip(columns, values, strict=True))) for node, *values in zip(ids, *columns.values(), strict=True)
    )
    sources, targets = (map(ids.__getitem__, ends.tolist()) for ends in (edges.sources, edges.targets))
    result.add_weighted_edges_from(zip(sources, targets, edges.weights.tolist(), strict=True))
    return result


def to_igraph(graph: Graph) -> Any:
    import igraph

    columns, edges = _node_columns(graph.nodes), graph.edges()
    # igraph finds a vertex by its `name`, and draws its `label`.
    columns["label"], columns["name"] = columns["name"], columns.pop("id")
    return igraph.Graph(
        graph.nodes.size,
        np.column_stack([edges.sources, edges.targets]),
        graph.directed,
        vertex_attrs=columns,
        edge_attrs={"weight": edges.weights.tolist()},
    )


def _node_columns(nodes: Nodes) -> dict[str, list[Any]]:
    every = np.arange(nodes.size)
    columns = {"id": nodes.ids(every), "name": nodes.names(every)} | (
        {"kind": nodes.kinds_of(every)} if nodes.kinds else {}
    )
    return {name: values.to_pylist() for name, values in columns.items()}
