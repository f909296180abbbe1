"""A graph's nodes and edges. Nodes are numbered from 0."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.runtime.arrays import LOW_HALF, Ints, Numbers, join, offsets_of, run_starts, to_arrow

Texts = Callable[[Ints], pa.Array]
# Pairs can grow with the square of the posts. Each takes about 32 bytes while they are counted.
MAX_PAIRS = 250_000_000


class Nodes(NamedTuple):
    size: int
    ids: Texts
    names: Texts
    # Numbers that sort as the given nodes' ids do.
    id_ranks: Callable[[Ints], Ints] = lambda nodes: nodes
    # In a graph of several kinds of node: how many there are of each, in order.
    kinds: dict[str, int] | None = None

    def kinds_of(self, nodes: Ints) -> pa.Array:
        assert self.kinds
        places = np.cumsum(list(self.kinds.values())).searchsorted(nodes, "right")
        return pa.array(list(self.kinds)).take(to_arrow(places))


class Edges(NamedTuple):
    """A graph's distinct edges, by source and then by target. An undirected edge runs from its smaller node."""

    nodes: Nodes
    sources: Ints
    targets: Ints
    weights: Ints
    directed: bool

    @classmethod
    def counted(cls, nodes: Nodes, sources: Ints, targets: Ints, directed: bool) -> "Edges":
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return cls.of_pairs(nodes, sources << 32 | targets, directed)

    @classmethod
    def of_pairs(cls, nodes: Nodes, pairs: Ints, directed: bool) -> "Edges":
        """Makes edges from pairs, each packed as `source << 32

        target`.
        """
        pairs.sort()
        starts = np.flatnonzero(run_starts(pairs))
        distinct = pairs[starts]
        return cls(nodes, distinct >> 32, distinct & LOW_HALF, np.diff(starts, append=len(pairs)), directed)

    def without_loops(self) -> "Edges":
        kept = self.sources != self.targets
        return self._replace(sources=self.sources[kept], targets=self.targets[kept], weights=self.weights[kept])

    def among(self, members: Ints) -> "Edges":
        """The edges between these ascending nodes, which are numbered afresh. `nodes` stays that of the whole."""
        numbers = np.full(self.nodes.size, -1)
        numbers[members] = np.arange(len(members))
        sources, targets = numbers[self.sources], numbers[self.targets]
        kept = (sources >= 0) & (targets >= 0)
        return self._replace(sources=sources[kept], targets=targets[kept], weights=self.weights[kept])


class Graph:
    """For each node, the sources of its incoming edges. An undirected edge runs both ways."""

    def __init__(self, nodes: Nodes, starts: Ints, sources: Numbers, weights: Numbers | None, directed: bool) -> None:
        self.nodes, self.starts, self.sources, self.weights, self.directed = nodes, starts, sources, weights, directed

    @classmethod
    def of(cls, edges: Edges) -> "Graph":
        """Makes a graph from edges, without the nodes that have none."""
        is_used = np.zeros(edges.nodes.size, bool)
        is_used[edges.sources] = is_used[edges.targets] = True
        if not is_used.all():
            edges = edges.among(used := np.flatnonzero(is_used))._replace(nodes=_only(edges.nodes, used))
        nodes, sources, targets, weights, directed = edges
        if not directed:
            back = sources != targets
            sources, targets, weights = (
                join([sources, targets[back]]),
                join([targets, sources[back]]),
                join([weights, weights[back]]),
            )
        order = np.sort(targets << 32 | np.arange(len(targets))) & LOW_HALF
        starts = offsets_of(np.bincount(targets, minlength=nodes.size))
        return cls(nodes, starts, sources[order].astype(np.int32), weights[order].astype(np.float64), directed)

    @cached_property
    def by_id(self) -> Ints:
        """The nodes in the order of their ids."""
        return np.argsort(self.nodes.id_ranks(np.arange(self.nodes.size)))

    @cached_property
    def in_degrees(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def out_degrees(self) -> Ints:
        from tweetlake.graph.loops import count_sources

        return count_sources(self.sources, self.nodes.size) if self.directed else self.in_degrees

    @cached_property
    def neighbours(self) -> tuple[Ints, Numbers]:
        """Each node's neighbours in both directions, in the form of `starts` and `sources`."""
        from tweetlake.graph.loops import both_ways

        return both_ways(self.starts, self.sources, self.out_degrees) if self.directed else (self.starts, self.sources)

    def edges(self) -> Edges:
        sources, targets = self.sources.astype(np.int64), np.repeat(np.arange(self.nodes.size), self.in_degrees)
        listed = np.arange(len(sources)) if self.directed else np.flatnonzero(sources <= targets)
        order = listed[np.sort(sources[listed] << 32 | np.arange(len(listed))) & LOW_HALF]
        weights = np.ones(len(order), np.int64) if self.weights is None else self.weights[order].astype(np.int64)
        return Edges(self.nodes, sources[order], targets[order], weights, self.directed)


def _only(nodes: Nodes, kept: Ints) -> Nodes:
    kinds = None
    if nodes.kinds:
        cuts = kept.searchsorted(offsets_of(np.array(list(nodes.kinds.values()))))
        kinds = dict(zip(nodes.kinds, np.diff(cuts).tolist(), strict=True))
    return Nodes(len(kept), lambda some: nodes.ids(kept[some]), lambda some: nodes.names(kept[some]), kinds=kinds)
