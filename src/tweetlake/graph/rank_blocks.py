"""PageRank on a graph that is cut into blocks of nodes, which work apart and send one another arrays.

A node belongs to the block that its id hashes to, with its outgoing edges. Ids travel only while the blocks are set
up. After that a block sends each other block one sum for each of the nodes there that it points to.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.graph.pagerank import leaders
from tweetlake.runtime.arrays import LOW_HALF, Ints, Numbers, offsets_of, to_arrow, to_ints, unique, whole
from tweetlake.runtime.kernels import hashes_of

DRIVER = -1
# The number of the block that a message is for, and its content.
Message = tuple[int, Any]


class Edges(NamedTuple):
    """Edges on their way to their source's block. Without `weight`, a repeated edge counts once."""

    table: pa.Table


class Names(NamedTuple):
    table: pa.Table


class Links(NamedTuple):
    """A block's edges. `targets` index the nodes that it asked the blocks for, and `cuts` divide those by block."""

    ids: pa.Array
    sources: Ints
    targets: Ints
    weights: Numbers | None
    cuts: Ints


class Wanted(NamedTuple):
    """The nodes of one block that another points to, and how often."""

    sender: int
    ids: pa.Array
    edges: Ints


class Block(NamedTuple):
    number: int
    # `node, name, in_degree, out_degree`
    nodes: pa.Table
    links: Links
    outflow: Numbers
    # For each sender, the nodes that its sums are for.
    receivers: dict[int, Ints]


class Flow(NamedTuple):
    sender: int
    sums: Numbers
    dangling: float
    # Only a block's message to itself carries its ranks.
    ranks: Numbers | None


def scatter_edges(edges: pa.Table, blocks: int, directed: bool) -> Iterator[Message]:
    if not directed:
        back = edges.filter(pc.field("source") != pc.field("target"))
        back = back.rename_columns({"source": "target", "target": "source"}).select(edges.column_names)
        edges = pa.concat_tables([edges, back])
    return ((block, Edges(rows)) for block, rows in _by_block(edges, "source", blocks))


def scatter_names(nodes: pa.Table, blocks: int) -> Iterator[Message]:
    return ((block, Names(rows)) for block, rows in _by_block(nodes, "node", blocks))


def link(number: int, messages: list[Any], blocks: int, keeps_loops: bool) -> Iterator[Message]:
    yield from ((number, message) for message in messages if isinstance(message, Names))
    none = pa.table(dict.fromkeys(("source", "target"), pa.array([], pa.string())))
    edges = pa.concat_tables([message.table for message in messages if isinstance(message, Edges)] or [none])
    source, target = (whole(edges[end]).dictionary_encode() for end in ("source", "target"))
    order, cuts = _block_order(target.dictionary, blocks)
    ids = target.dictionary.take(to_arrow(order))
    sources, targets = to_ints(source.indices), np.argsort(order)[to_ints(target.indices)]
    weights = edges["weight"].to_numpy().astype(np.float64) if "weight" in edges.column_names else None
    if weights is None:
        pairs = unique(targets << 32 | sources)
        sources, targets = pairs & LOW_HALF, pairs >> 32
    is_loop = to_ints(pc.index_in(ids, source.dictionary))[targets] == sources
    if not keeps_loops:
        sources, targets, weights = sources[~is_loop], targets[~is_loop], None if weights is None else weights[~is_loop]
    yield DRIVER, (0, len(sources), int(is_loop.sum()) if keeps_loops else 0)
    yield number, Links(source.dictionary, sources, targets, weights, cuts)
    counts = np.bincount(targets, minlength=len(ids))
    for block in np.flatnonzero(np.diff(cuts)).tolist():
        asked = np.arange(cuts[block], cuts[block + 1])
        yield block, Wanted(number, ids.take(to_arrow(asked)), counts[asked])


def number_nodes(number: int, messages: list[Any], blocks: int) -> Iterator[Message]:
    """Numbers a block's nodes. The driver learns how many vertices, edges and loops there are."""
    if number == DRIVER:
        yield DRIVER, tuple(np.sum(messages, axis=0).tolist())
        return
    nothing = np.empty(0, np.int64)
    no_links = Links(pa.array([], pa.string()), nothing, nothing, None, np.zeros(blocks + 1, np.int64))
    links = next((message for message in messages if isinstance(message, Links)), no_links)
    wanted = [message for message in messages if isinstance(message, Wanted)]
    named = [message.table for message in messages if isinstance(message, Names)]
    ids = pa.concat_arrays(
        [links.ids, *(request.ids for request in wanted), *(whole(table["node"]) for table in named)]
    ).unique()
    # Sorted, so that a block that is made again after a lost executor numbers its nodes as before.
    order = pc.sort_indices(ids)
    ids, sources = ids.take(order), np.argsort(to_ints(order))[links.sources]
    receivers = {request.sender: to_ints(pc.index_in(request.ids, ids)) for request in wanted}
    in_degrees = np.zeros(len(ids), np.int64)
    for request in wanted:
        in_degrees[receivers[request.sender]] += request.edges
    names = pa.nulls(len(ids), pa.string())
    if named:
        listed = pa.concat_tables(named)
        names = listed["name"].take(pc.index_in(ids, whole(listed["node"])))
    degrees = {"in_degree": in_degrees, "out_degree": np.bincount(sources, minlength=len(ids))}
    links = links._replace(ids=None, sources=sources.astype(np.int32), targets=links.targets.astype(np.int32))
    outflow = np.bincount(sources, links.weights, len(ids))
    yield DRIVER, (len(ids), 0, 0)
    yield number, Block(number, pa.table({"node": ids, "name": names} | degrees), links, outflow, receivers)


def advance(block: Block, flows: list[Flow], size: int, damping: float) -> Iterator[Message]:
    """Runs one iteration, or without flows sets the starting ranks. The driver learns how far the ranks moved."""
    ranks = np.full(len(block.nodes), 1 / size)
    if flows:
        inflow = np.zeros(len(ranks))
        for flow in (flows := sorted(flows, key=lambda flow: flow.sender)):
            if len(flow.sums):
                inflow[block.receivers[flow.sender]] += flow.sums
        ranks = (1 - damping + damping * sum(flow.dangling for flow in flows)) / size + damping * inflow
        yield DRIVER, float(np.abs(ranks - _previous_ranks(flows)).sum())
    _, sources, targets, weights, cuts = block.links
    shares = np.divide(ranks, block.outflow, out=np.zeros(len(ranks)), where=block.outflow > 0)[sources]
    sums = np.bincount(targets, shares if weights is None else shares * weights, cuts[-1])
    dangling = float(ranks[block.outflow == 0].sum())
    for other, other_sums in enumerate(np.split(sums, cuts[1:-1])):
        yield other, Flow(block.number, other_sums, dangling, ranks if other == block.number else None)


def best_nodes(block: Block, flows: list[Flow], limit: int | None) -> Iterator[Message]:
    """Sends the driver a block's best nodes: by rank, or without flows by their followers."""
    ranks = _previous_ranks(flows) if flows else block.nodes["in_degree"].to_numpy().astype(np.float64)
    yield DRIVER, block.nodes.add_column(2, "rank", to_arrow(ranks)).take(to_arrow(leaders(ranks, limit)))


def _previous_ranks(flows: list[Flow]) -> Numbers:
    return next(flow.ranks for flow in flows if flow.ranks is not None)


def _block_order(ids: pa.Array, blocks: int) -> tuple[Ints, Ints]:
    """Returns the order of ids by block and then by id, whatever order they came in, and where each block starts."""
    by_id = to_ints(pc.sort_indices(ids))
    homes = hashes_of(ids)[by_id] % blocks
    return by_id[np.argsort(homes, kind="stable")], offsets_of(np.bincount(homes, minlength=blocks))


def _by_block(table: pa.Table, column: str, blocks: int) -> Iterator[tuple[int, pa.Table]]:
    homes = (hashes_of(whole(table[column])) % blocks).astype(np.min_scalar_type(blocks))
    cuts = offsets_of(np.bincount(homes, minlength=blocks))
    for block, rows in enumerate(np.split(np.argsort(homes, kind="stable"), cuts[1:-1])):
        if len(rows):
            yield block, table.take(to_arrow(rows))
