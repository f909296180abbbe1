"""Finding communities. Each node is labelled with the number of one member of its community."""

import random

import numpy as np

from tweetlake.graph.model import Graph
from tweetlake.graph.pagerank import for_spans
from tweetlake.runtime.arrays import Ints, Numbers
from tweetlake.runtime.kernels import kernel
from tweetlake.runtime.workers import available_cores

# Labels can swing for ever between the two sides of a bipartite subgraph. Graphalytics stops at ten too.
_LPA_ITERATIONS = 10
_LEIDEN_ITERATIONS = 2


def communities(graph: Graph, method: str, iterations: int | None, seed: int) -> Ints:
    by_id = graph.by_id
    labels = np.empty(len(by_id), np.int32)
    labels[by_id] = np.arange(len(by_id))
    if method == "lpa":
        labels = _propagated(graph, labels, _LPA_ITERATIONS if iterations is None else iterations)
    else:
        labels = _leiden(graph, labels, _LEIDEN_ITERATIONS if iterations is None else iterations, seed)
    return by_id[labels]


def _propagated(graph: Graph, labels: Numbers, iterations: int) -> Numbers:
    """Finds communities by label propagation, as Graphalytics' CDLP defines it."""
    starts, neighbours = graph.neighbours
    slack = np.full(len(labels), -1, np.int32)
    for _ in range(iterations):
        following = labels.copy()
        for_spans(starts, 2 * available_cores(), _relabel, starts, neighbours, slack, labels, following)
        if not len(changed := np.flatnonzero(following != labels)):
            break
        labels = following
        _use_slack(starts, neighbours, changed, slack)
    return labels


@kernel
def _relabel(
    first: int, stop: int, starts: Ints, neighbours: Numbers, slack: Numbers, labels: Numbers, following: Numbers
) -> None:
    """Gives each node of a span the commonest label among its neighbours, in `following`.

    A node's slack is how many of its neighbours can change without changing its label.
    """
    counts, met = np.zeros(len(labels), np.uint32), np.empty(1024, np.uint32)
    for node in range(first, stop):
        start, degree = np.uint64(starts[node]), starts[node + 1] - starts[node]
        if slack[node] >= 0 or not degree:
            continue
        if degree > len(met):
            met = np.empty(degree, np.uint32)
        # Once labels have spread, most neighbours share the node's label, and only the others need counting.
        current, others = labels[node], np.uint64(0)
        for edge in range(start, start + np.uint64(degree)):
            label = labels[np.uint32(neighbours[edge])]
            met[others] = label
            others += np.uint64(label != current)
        alike = degree - np.int64(others)
        # The commonest label, and the smallest of those, has the largest `count << 32 | ~label`.
        best, rival = 0, degree - alike
        if rival >= alike:
            # Each node counts on from above all earlier counts, so that none has to be cleared.
            floor = starts[node] - starts[first]
            for place in range(others):
                label = met[place]
                count = max(np.int64(counts[label]), floor) + 1
                counts[label] = count
                best = max(best, count - floor << 32 | (0x7FFFFFFF - label))
            rival = best >> 32
        if best > (alike << 32 | (0x7FFFFFFF - current)):
            following[node], slack[node] = 0x7FFFFFFF - (best & 0xFFFFFFFF), 0
        else:
            slack[node] = max(alike - rival - 1, 0) // 2


@kernel
def _use_slack(starts: Ints, neighbours: Numbers, changed: Ints, slack: Numbers) -> None:
    # When many have changed, looking at every node again is quicker than finding their neighbours.
    if (starts[changed + 1] - starts[changed]).sum() * 4 > starts[-1]:
        slack[:] = -1
        return
    for node in changed:
        for neighbour in neighbours[starts[node] : starts[node + 1]]:
            slack[np.uint32(neighbour)] -= 1


def _leiden(graph: Graph, labels: Numbers, iterations: int, seed: int) -> Numbers:
    """Finds communities by Leiden's method, on undirected modularity. Each takes its first member's label."""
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
