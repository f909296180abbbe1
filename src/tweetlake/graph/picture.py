"""A graph as files and pictures show it: perhaps cut down, with ranks, communities and positions."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.graph.layout import layout
from tweetlake.graph.model import Edges, Graph
from tweetlake.runtime.arrays import Ints, Numbers, to_arrow

_SPOKES = 20


class Picture(NamedTuple):
    # `id, name, rank, in_degree, out_degree, community, x, y`, and in a social graph `kind`. The highest rank comes
    # first.
    nodes: pa.Table
    # `source, target, weight`, by row of `nodes`.
    edges: pa.Table
    directed: bool
    relation: str
    title: str
    # The query, load number and settings, and what was cut.
    about: str


def picture(
    graph: Graph, ranks: Numbers, communities: Ints, most: int | None, seed: int, relation: str, title: str, about: str
) -> Picture:
    nodes, every = graph.nodes, graph.edges()
    by_rank = graph.by_id[np.argsort(-ranks[graph.by_id], kind="stable")]
    shown = np.sort(by_rank if most is None or most >= nodes.size else _most_important(every, by_rank, most))
    edges = every.among(shown)
    size = f"{nodes.size:,} nodes and {len(every.sources):,} edges"
    if len(shown) < nodes.size:
        size = f"Cut to the {len(shown):,} most important of {size}"
    positions = layout(edges, communities[shown], seed).round(3)
    order = shown.searchsorted(by_rank[np.isin(by_rank, shown)])
    rows, listed = np.argsort(order), shown[order]
    columns = {
        "id": nodes.ids(listed).cast(pa.string()),
        "name": nodes.names(listed).cast(pa.string()),
        "rank": ranks[listed],
        "in_degree": graph.in_degrees[listed],
        "out_degree": graph.out_degrees[listed],
        "community": nodes.ids(communities[listed]).cast(pa.string()),
        "x": positions[order, 0],
        "y": positions[order, 1],
    } | ({"kind": nodes.kinds_of(listed)} if nodes.kinds else {})
    ends = {"source": rows[edges.sources], "target": rows[edges.targets], "weight": to_arrow(edges.weights)}
    return Picture(pa.table(columns), pa.table(ends), graph.directed, relation, title, f"{size}. {about}")


def _most_important(edges: Edges, by_rank: Ints, most: int) -> Ints:
    """Picks the nodes to show: those of highest rank, and then those with most ties to them.

    Rank alone would show the much-retweeted and none of their retweeters, and so hardly an edge.
    """
    size = len(by_rank)
    leaders = by_rank[: max(1, most // 5)]
    is_leader = np.zeros(size, bool)
    is_leader[leaders] = True
    ties = np.bincount(edges.sources, is_leader[edges.targets], size) + np.bincount(
        edges.targets, is_leader[edges.sources], size
    )
    others = by_rank[len(leaders) :]
    # Beyond a few ties rank decides, or the densest cluster would crowd out all the others.
    merits = ties.clip(max=2)
    # A hub whose spokes are tied to nobody else would stand alone, so some of them come first.
    spokes = np.flatnonzero(np.isin(edges.targets, by_rank[: most // 100]))
    spokes = spokes[np.argsort(edges.targets[spokes], kind="stable")]
    places = np.arange(len(spokes)) - edges.targets[spokes].searchsorted(edges.targets[spokes])
    merits[edges.sources[spokes[places < _SPOKES]]] = 3
    return np.concatenate([leaders, others[np.argsort(-merits[others], kind="stable")[: most - len(leaders)]]])
