"""Communities. Each node gets the number of a node that stands for its community."""

import random

import numpy as np

from tweetlake.arrays import Ints, Mask, Numbers
from tweetlake.errors import check_choice
from tweetlake.graph.model import Graph
from tweetlake.graph.pagerank import for_spans
from tweetlake.kernels import kernel

METHODS = ("lpa", "leiden")
# Labels can swing for ever between the two sides of a bipartite part.
_LPA_ITERATIONS = 20
_LEIDEN_ITERATIONS = 2


def communities(graph: Graph, method: str, iterations: int | None, seed: int) -> Ints:
    check_choice("method", method, METHODS)
    by_id = np.argsort(graph.nodes.id_ranks(np.arange(graph.nodes.size)))
    labels = np.empty(len(by_id), np.int32)
    labels[by_id] = np.arange(len(by_id))
    if method == "lpa":
        labels = _propagated(graph, labels, _LPA_ITERATIONS if iterations is None else iterations)
    else:
        labels = _leiden(graph, labels, _LEIDEN_ITERATIONS if iterations is None else iterations, seed)
    return by_id[labels]


def _propagated(graph: Graph, labels: Numbers, iterations: int) -> Numbers:
    """Graphalytics' CDLP."""
    starts, neighbours = (
        _both_ways(graph.starts, graph.sources, graph.out_degrees) if graph.directed else (graph.starts, graph.sources)
    )
    is_stale = np.ones(len(labels), bool)
    for _ in range(iterations):
        following = labels.copy()
        for_spans(starts, _relabel, starts, neighbours, is_stale, labels, following)
        if not len(changed := np.flatnonzero(following != labels)):
            break
        labels, is_stale = following, _beside(starts, neighbours, changed)
    return labels


@kernel
def _both_ways(incoming: Ints, sources: Numbers, out_degrees: Ints) -> tuple[Ints, Numbers]:
    starts = incoming.copy()
    starts[1:] += np.cumsum(out_degrees)
    neighbours, ends = np.empty(starts[-1], np.int32), starts[1:].copy()
    for node in range(len(out_degrees)):
        for edge in range(incoming[node], incoming[node + 1]):
            neighbours[starts[node] + edge - incoming[node]] = sources[edge]
            ends[sources[edge]] -= 1
            neighbours[ends[sources[edge]]] = node
    return starts, neighbours


@kernel
def _relabel(
    first: int, stop: int, starts: Ints, neighbours: Numbers, is_stale: Mask, labels: Numbers, following: Numbers
) -> None:
    counts, met = np.zeros(len(labels), np.int32), np.empty(1024, np.uint32)
    for node in range(first, stop):
        around = neighbours[starts[node] : starts[node + 1]]
        if not is_stale[node] or not len(around):
            continue
        if len(around) > len(met):
            met = np.empty(len(around), np.uint32)
        # The commonest label, and the smallest of those, has the largest `count << 32 | ~label`.
        best, run = 0, 0
        for place in range(len(around)):
            met[place] = labels[np.uint32(around[place])]
        # Once labels have spread, most neighbours have the node's own. Counting those apart spares a chain of stores.
        for label in met[: len(around)]:
            run += label == labels[node]
        if run * 2 > len(around):
            continue
        for label in met[: len(around)]:
            counts[label] += 1
            best = max(best, np.int64(counts[label]) << 32 | (0x7FFFFFFF - label))
        for label in met[: len(around)]:
            counts[label] = 0
        following[node] = 0x7FFFFFFF - (best & 0xFFFFFFFF)


@kernel
def _beside(starts: Ints, neighbours: Numbers, changed: Ints) -> Mask:
    """The nodes that have a changed neighbour, or all if that is most of them."""
    is_many = len(changed) * 8 > len(starts)
    is_stale = np.full(len(starts) - 1, is_many)
    for node in changed[: 0 if is_many else len(changed)]:
        for neighbour in neighbours[starts[node] : starts[node + 1]]:
            is_stale[neighbour] = True
    return is_stale


def _leiden(graph: Graph, labels: Numbers, iterations: int, seed: int) -> Numbers:
    """By modularity, with directions left out. A community takes the label of its first member."""
    import igraph

    edges = graph.edges()
    # In the order of ids, so that the order of a file's lines does not matter.
    ends = np.sort(np.column_stack([labels[edges.sources], labels[edges.targets]]).astype(np.int64), axis=1)
    pairs, places = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)
    simple = igraph.Graph(len(labels))
    simple.add_edges(np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF]))
    igraph.set_random_number_generator(random.Random(seed))
    try:
        found = simple.community_leiden(
            "modularity", np.bincount(places, edges.weights).tolist(), n_iterations=iterations
        )
    finally:
        igraph.set_random_number_generator(random)
    _, firsts, members = np.unique(found.membership, return_index=True, return_inverse=True)
    return firsts[members][labels]
