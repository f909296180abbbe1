"""A seeded Fruchterman-Reingold layout, with Barnes-Hut repulsion. An edge's natural length is 1."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from tweetlake.graph.model import Edges
from tweetlake.query.fetch import in_threads
from tweetlake.runtime.arrays import Ints, Numbers, offsets_of, run_starts
from tweetlake.runtime.kernels import kernel, loose_kernel

# The nodes of a leaf share one walk through the tree.
_LEAF = 32
# A cell counts as one body if it is no wider than this times its distance.
_THETA = 1.5
# Edges between communities pull less, which lets a dense graph fall into its communities.
_BETWEEN_COMMUNITIES = 0.08
_GRAVITY = 1.0
_REPULSION_JOBS = 6
_VECTOR = 32


def layout(edges: Edges, communities: Ints, seed: int) -> Numbers:
    """Computes a position for each node. `communities` has each node's community."""
    size = len(communities)
    if size < 2:
        return np.zeros((size, 2))
    random = np.random.default_rng(seed)
    sources, targets = edges.sources, edges.targets
    weights = np.log1p(edges.weights)
    strengths = np.bincount(sources, weights, size) + np.bincount(targets, weights, size)
    # Without this, well-connected nodes would pull each other into a dot.
    pulls = 1.5 * weights / np.minimum(strengths[sources], strengths[targets]) ** 1.15
    _, groups, sizes = np.unique(communities, return_inverse=True, return_counts=True)
    pulls[groups[sources] != groups[targets]] *= _BETWEEN_COMMUNITIES

    # Communities start apart, the largest in the middle.
    order = np.argsort(-sizes, kind="stable")
    radii, angles = np.empty(len(sizes)), np.empty(len(sizes))
    radii[order], angles[order] = np.sqrt(np.cumsum(sizes[order]) - sizes[order]), np.arange(len(sizes)) * 2.39996
    centres = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    positions = centres[groups] + random.normal(size=(size, 2)) * np.sqrt(sizes[groups])[:, None] / 3
    steps = 500 if size <= 10_000 else 250 if size <= 200_000 else 80
    positions = positions.astype(np.float32)
    springs = _springs(sources, targets, pulls)
    for temperature in np.geomspace(np.sqrt(size) / 8, 0.03, steps):
        _move(positions, *_forces(positions, springs), temperature)
    positions = positions.astype(np.float64)
    # A few stray nodes must not decide the picture's scale.
    distances = np.hypot(*(positions := positions - positions.mean(axis=0)).T) + 1e-9
    beyond = np.maximum(distances - np.quantile(distances, 0.985), 0) if size > 200 else np.zeros(size)
    centred: Numbers = positions * (1 - 0.8 * beyond / distances)[:, None]
    return centred


def _springs(sources: Ints, targets: Ints, pulls: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Merges the edges into one spring for each pair of nodes, listed under the smaller node.

    Returns where each node's springs start, and each spring's other node and pull.
    """
    pairs = np.minimum(sources, targets) << 32 | np.maximum(sources, targets)
    order = np.argsort(pairs)
    firsts = np.flatnonzero(run_starts(pairs := pairs[order]))
    pairs, sums = pairs[firsts], np.add.reduceat(pulls[order], firsts) if len(firsts) else pulls
    return offsets_of(np.bincount(pairs >> 32)), pairs.astype(np.uint32), sums.astype(np.float32)


def _forces(positions: Numbers, springs: tuple[Numbers, Numbers, Numbers]) -> tuple[Numbers, Numbers]:
    """The pull and the push on each node."""
    run = in_threads if len(positions) > 5000 else map
    pushes, prepared = np.empty_like(positions), Future[Any]()

    def plant() -> None:
        packed = np.sort(_morton_codes(positions))
        prepared.set_result(_tree(packed >> 31, packed & 0x7FFFFFFF, positions))

    jobs: list[Callable[[], Any]] = [partial(_attraction, positions, *springs), plant]
    jobs += [
        partial(lambda share: _repel(share, _REPULSION_JOBS, pushes, *prepared.result()), share)
        for share in range(_REPULSION_JOBS)
    ]
    pulls, *_ = run(lambda job: job(), jobs)
    return pulls, pushes


@kernel
def _move(positions: Numbers, pulls: Numbers, pushes: Numbers, temperature: float) -> None:
    for node in range(len(positions)):
        across = pulls[node, 0] + pushes[node, 0] - _GRAVITY * positions[node, 0]
        up = pulls[node, 1] + pushes[node, 1] - _GRAVITY * positions[node, 1]
        share = min(0.5, temperature / (np.sqrt(across * across + up * up) + 1e-12))
        positions[node, 0] += across * share
        positions[node, 1] += up * share


@kernel
def _attraction(positions: Numbers, starts: Ints, others: Numbers, pulls: Numbers) -> Numbers:
    forces = np.zeros_like(positions)
    for node in range(len(starts) - 1):
        x, y, total_across, total_up = positions[node, 0], positions[node, 1], np.float32(0), np.float32(0)
        for spring in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            other = others[spring]
            across, up = positions[other, 0] - x, positions[other, 1] - y
            pull = np.sqrt(across * across + up * up) * pulls[spring]
            total_across += across * pull
            total_up += up * pull
            forces[other, 0] -= across * pull
            forces[other, 1] -= up * pull
        forces[node, 0] += total_across
        forces[node, 1] += total_up
    return forces


@kernel
def _morton_codes(positions: Numbers) -> Ints:
    """Each node's Morton code, as `code << 31

    node`. Nodes that are close get codes that start alike.
    """
    low, high, codes = 0.0, 0.0, np.arange(len(positions))
    for value in positions.ravel():
        low, high = min(low, value), max(high, value)
    scale = 0xFFFF / (high - low + 1e-9)
    for node in range(len(positions)):
        for axis in range(2):
            bits = int((positions[node, axis] - low) * scale)
            for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
                bits = (bits | bits << shift) & mask
            codes[node] |= bits << axis + 31
    return codes


@kernel
def _tree(codes: Ints, order: Ints, positions: Numbers) -> tuple[Ints, Numbers, Numbers, Numbers, Ints]:
    """Builds the Barnes-Hut tree.

    For each cell, parents first, it has the span of nodes, the cell after the last descendant, the centre and the
    radius.
    """
    x, y = positions[:, 0][order], positions[:, 1][order]
    cells = np.empty((2 * len(codes), 3), np.int64)
    waiting, count = [(0, len(codes))], 0
    while len(waiting):
        start, stop = waiting.pop()
        cells[count, 0], cells[count, 1] = start, stop
        count += 1
        if stop - start > _LEAF:
            middle = (start + stop) // 2
            if codes[start] != codes[stop - 1]:
                bit = int(np.log2(codes[start] ^ codes[stop - 1]))
                middle = start + np.searchsorted(codes[start:stop], codes[stop - 1] >> bit << bit)
            waiting.append((middle, stop))
            waiting.append((start, middle))
    bodies = np.empty((count, 3), np.float32)
    for cell in range(count - 1, -1, -1):
        start, stop = cells[cell, 0], cells[cell, 1]
        reach = 0.0
        if stop - start <= _LEAF:
            cells[cell, 2], across, up = cell + 1, x[start:stop].mean(), y[start:stop].mean()
            for node in range(start, stop):
                reach = max(reach, (x[node] - across) ** 2 + (y[node] - up) ** 2)
        else:
            second = cells[cell + 1, 2]
            share = (cells[second, 0] - start) / (stop - start)
            cells[cell, 2] = cells[second, 2]
            across = bodies[cell + 1, 0] * share + bodies[second, 0] * (1 - share)
            up = bodies[cell + 1, 1] * share + bodies[second, 1] * (1 - share)
            for child in (cell + 1, second):
                gap = np.sqrt((bodies[child, 0] - across) ** 2 + (bodies[child, 1] - up) ** 2)
                reach = max(reach, (gap + bodies[child, 2]) ** 2)
        bodies[cell, 0], bodies[cell, 1], bodies[cell, 2] = (across, up, np.sqrt(reach))
    return cells[:count], bodies, x, y, order


@kernel
def _repel(
    share: int, shares: int, pushes: Numbers, cells: Ints, bodies: Numbers, x: Numbers, y: Numbers, order: Ints
) -> None:
    pushing = np.empty((3, len(x) + _VECTOR), np.float32)
    for leaf in range(len(cells) * share // shares, len(cells) * (share + 1) // shares):
        if cells[leaf, 1] - cells[leaf, 0] > _LEAF:
            continue
        cell = count = 0
        while cell < len(cells):
            start, stop = cells[cell, 0], cells[cell, 1]
            squared = (bodies[cell, 0] - bodies[leaf, 0]) ** 2 + (bodies[cell, 1] - bodies[leaf, 1]) ** 2
            if squared > (2 / _THETA * bodies[cell, 2] + bodies[leaf, 2]) ** 2:
                pushing[0, count], pushing[1, count], pushing[2, count] = bodies[cell, 0], bodies[cell, 1], stop - start
                count += 1
            elif stop - start > _LEAF:
                cell += 1
                continue
            else:
                for node in range(start, stop):
                    pushing[0, count], pushing[1, count], pushing[2, count] = x[node], y[node], 1
                    count += 1
            cell = cells[cell, 2]
        # Bodies without mass fill the last vector, since a loop's odd end is done one at a time.
        while count % _VECTOR:
            pushing[0, count], pushing[1, count], pushing[2, count] = 0, 0, 0
            count += 1
        _push(cells[leaf, 0], cells[leaf, 1], x, y, order, pushing, count, pushes)


@loose_kernel
def _push(
    first: int, stop: int, x: Numbers, y: Numbers, order: Ints, pushing: Numbers, count: int, pushes: Numbers
) -> None:
    for node in range(first, stop):
        node_x, node_y, total_across, total_up = x[node], y[node], np.float32(0), np.float32(0)
        for body in range(np.uint64(count)):
            across, up = node_x - pushing[0, body], node_y - pushing[1, body]
            push = pushing[2, body] / (across * across + up * up + np.float32(0.01))
            total_across += across * push
            total_up += up * push
        pushes[order[node], 0], pushes[order[node], 1] = total_across, total_up
