"""PageRank, as LDBC Graphalytics defines it, with weights where a graph has them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from tweetlake.errors import UsageError
from tweetlake.graph.model import Graph
from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import Ints, Numbers, largest
from tweetlake.runtime.kernels import kernel

# The ranks have converged when the sum of their changes is less than this.
TOLERANCE = 1e-10
MAX_ITERATIONS = 10_000
# Not the number of cores, so that sums come out the same on every machine.
_SPANS = 16
_SMALL_GRAPH_EDGES = 200_000


def check_damping(damping: float, iterations: int | None) -> None:
    if not 0 <= damping <= 1 or (damping == 1 and iterations is None):
        raise UsageError(f"The damping is a share from 0 to below 1, and {damping} is not.")


def pagerank(graph: Graph, damping: float, iterations: int | None) -> Numbers:
    check_damping(damping, iterations)
    if not (size := graph.nodes.size):
        return np.empty(0)
    weights = np.empty(0) if graph.weights is None else graph.weights
    outflow = np.bincount(graph.sources, weights, size) if len(weights) else graph.out_degrees
    per_weight = np.divide(1, outflow, out=np.zeros(size), where=outflow > 0)
    ranks = np.full(size, 1 / size)
    shares, next_shares, dangling = ranks * per_weight, np.empty(size), float((outflow == 0).mean())
    # An undirected graph has real eigenvalues, so Chebyshev's method reaches the same ranks in a third of the steps.
    is_accelerated = iterations is None and not graph.directed
    earlier, stride = ranks.copy() if is_accelerated else ranks, 1.0
    for done in range(MAX_ITERATIONS if iterations is None else iterations):
        if is_accelerated and done:
            stride = 1 / (1 - damping**2 * (stride / 4 if done > 1 else 0.5))
        arguments = graph.starts, graph.sources, weights, per_weight, shares, next_shares, ranks, earlier, damping
        base = (1 - damping + damping * dangling) / size
        moved, dangling = np.sum(for_spans(graph.starts, _SPANS, _step, *arguments, base, stride), axis=0)
        shares, next_shares, ranks, earlier = next_shares, shares, earlier, ranks
        if iterations is None and moved < TOLERANCE:
            break
    return ranks


def leaders(ranks: Numbers, limit: int | None) -> Ints:
    """The places of the highest ranks, and of all that tie with the last of them."""
    return largest(_rounded(ranks), len(ranks) if limit is None else limit)


def in_rank_order(ranks: Numbers, id_ranks: Callable[[Ints], Ints], limit: int | None) -> Ints:
    best = leaders(ranks, limit)
    best = best[np.argsort(id_ranks(best))]
    return best[np.argsort(-_rounded(ranks[best]), kind="stable")][:limit]


def _rounded(ranks: Numbers) -> Ints:
    """Rounds ranks for comparing. Sums in another order differ in their last bits, which must not decide a tie."""
    return ranks.view(np.int64) + 2048 >> 12


def for_spans(starts: Ints, spans: int, work: Callable[..., object], *arguments: object) -> list[Any]:
    """Runs `work(first, stop, *arguments)` on spans of nodes with about as many edges each, on all cores."""
    if starts[-1] < _SMALL_GRAPH_EDGES:
        return [work(0, len(starts) - 1, *arguments)]
    cuts = [0, *starts.searchsorted(np.linspace(0, starts[-1], spans + 1)[1:-1]).tolist(), len(starts) - 1]
    return list(in_threads(lambda span: work(*span, *arguments), pairwise(cuts)))


@kernel
def _step(
    first: int,
    stop: int,
    starts: Ints,
    sources: Numbers,
    weights: Numbers,
    per_weight: Numbers,
    shares: Numbers,
    next_shares: Numbers,
    ranks: Numbers,
    earlier: Numbers,
    damping: float,
    base: float,
    stride: float,
) -> tuple[float, float]:
    """Writes the next ranks over the `earlier` ones.

    Returns how far a plain step moves these nodes' ranks, and the rank of those without outgoing edges.
    """
    moved = dangling = 0.0
    fetched, fetched_start, fetched_stop = np.empty(1024), 0, 0
    for node in range(first, stop):
        inflow, edge = 0.0, starts[node]
        while edge < starts[node + 1]:
            if edge >= fetched_stop:
                # A loop without branches lets the processor wait for many of these reads at once.
                fetched_start, fetched_stop = edge, min(edge + len(fetched), starts[stop])
                block = sources[fetched_start:fetched_stop]
                for place in range(len(block)):
                    fetched[place] = shares[np.uint32(block[place])]
                if len(weights):
                    fetched[: len(block)] *= weights[fetched_start:fetched_stop]
            end = min(starts[node + 1], fetched_stop)
            for share in fetched[edge - fetched_start : end - fetched_start]:
                inflow += share
            edge = end
        rank = base + damping * inflow
        moved += abs(rank - ranks[node])
        rank += (stride - 1) * (rank - earlier[node])
        dangling += rank * (per_weight[node] == 0)
        earlier[node], next_shares[node] = rank, rank * per_weight[node]
    return moved, dangling
