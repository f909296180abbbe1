"""A seeded Fruchterman-Reingold layout, with Barnes-Hut repulsion. An edge's natural length is 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tweetlake.arrays import Ints, Numbers
from tweetlake.graph.model import Edges
from tweetlake.kernels import kernel
from tweetlake.query.fetch import in_threads

# The nodes of a leaf share one walk through the tree, and their forces are worked out side by side.
_LEAF = 32
# A cell counts as one body if it is no wider than this times its distance.
_THETA = 0.9
# Edges between communities pull less, which lets a dense graph fall into its parts.
_BETWEEN_COMMUNITIES = 0.08
_GRAVITY = 1.0


def layout(edges: Edges, communities: Ints, seed: int) -> Numbers:
    """A position for each node, of which there are as many as `communities`."""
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
    for temperature in np.geomspace(np.sqrt(size) / 8, 0.03, steps):
        forces = _forces(positions, sources, targets, pulls)
        lengths = np.hypot(forces[:, 0], forces[:, 1]) + 1e-12
        positions += forces * (np.minimum(lengths / 2, temperature) / lengths)[:, None]
    # A few stray nodes must not decide the picture's scale.
    distances = np.hypot(*(positions := positions - positions.mean(axis=0)).T) + 1e-9
    beyond = np.maximum(distances - np.quantile(distances, 0.985), 0) * (size > 200)
    centred: Numbers = positions * (1 - 0.8 * beyond / distances)[:, None]
    return centred


def _forces(positions: Numbers, sources: Ints, targets: Ints, pulls: Numbers) -> Numbers:
    packed = np.sort(_morton_codes(positions) << 31 | np.arange(len(positions)))
    order = packed & 0x7FFFFFFF
    x, y = (np.ascontiguousarray(positions[order, axis], np.float32) for axis in (0, 1))
    cells, bodies = _tree(packed >> 31, x, y)
    pushes = np.empty((len(order), 2))
    leaves = np.flatnonzero(cells[:, 1] - cells[:, 0] <= _LEAF)
    jobs: list[Callable[[], Any]] = [partial(_attraction, positions, sources, targets, pulls)]
    jobs += [partial(_repel, part, cells, bodies, x, y, order, pushes) for part in np.array_split(leaves, 6)]
    attraction, *_ = (in_threads if len(order) > 5000 else map)(lambda job: job(), jobs)
    forces: Numbers = attraction + pushes - _GRAVITY * positions
    return forces


@kernel
def _attraction(positions: Numbers, sources: Ints, targets: Ints, pulls: Numbers) -> Numbers:
    forces = np.zeros_like(positions)
    for edge in range(len(sources)):
        source, target = np.uint64(sources[edge]), np.uint64(targets[edge])
        across, up = positions[target, 0] - positions[source, 0], positions[target, 1] - positions[source, 1]
        pull = np.sqrt(across * across + up * up) * pulls[edge]
        forces[source, 0] += across * pull
        forces[source, 1] += up * pull
        forces[target, 0] -= across * pull
        forces[target, 1] -= up * pull
    return forces


@kernel
def _morton_codes(positions: Numbers) -> Ints:
    """Nodes that are close get codes that start alike."""
    low, codes = positions.min(), np.zeros(len(positions), np.int64)
    scale = 0xFFFF / (positions.max() - low + 1e-9)
    for node in range(len(positions)):
        for axis in range(2):
            bits = int((positions[node, axis] - low) * scale)
            for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
                bits = (bits | bits << shift) & mask
            codes[node] |= bits << axis
    return codes


@kernel
def _tree(codes: Ints, x: Numbers, y: Numbers) -> tuple[Ints, Numbers]:
    """For each cell, parents first: its span of nodes and the cell after its last descendant; its centre and radius."""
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
        cells[cell, 2] = cell + 1 if stop - start <= _LEAF else cells[cells[cell + 1, 2], 2]
        across, up = x[start:stop].mean(), y[start:stop].mean()
        reach = 0.0
        for node in range(start, stop):
            reach = max(reach, (x[node] - across) ** 2 + (y[node] - up) ** 2)
        bodies[cell, 0], bodies[cell, 1], bodies[cell, 2] = (across, up, np.sqrt(reach))
    return cells[:count], bodies


@kernel
def _repel(leaves: Ints, cells: Ints, bodies: Numbers, x: Numbers, y: Numbers, order: Ints, pushes: Numbers) -> None:
    own_x, own_y = np.zeros(_LEAF, np.float32), np.zeros(_LEAF, np.float32)
    push_x, push_y = np.empty(_LEAF, np.float32), np.empty(_LEAF, np.float32)
    for leaf in leaves:
        first, size = cells[leaf, 0], cells[leaf, 1] - cells[leaf, 0]
        for node in range(size):
            own_x[node], own_y[node], push_x[node], push_y[node] = x[first + node], y[first + node], 0, 0
        cell = 0
        while cell < len(cells):
            start, stop = cells[cell, 0], cells[cell, 1]
            distance = np.sqrt((bodies[cell, 0] - bodies[leaf, 0]) ** 2 + (bodies[cell, 1] - bodies[leaf, 1]) ** 2)
            is_far = 2 * bodies[cell, 2] < _THETA * (distance - bodies[leaf, 2])
            if not is_far and stop - start > _LEAF:
                cell += 1
                continue
            mass = np.float32(stop - start if is_far else 1)
            for body in range(start, start + 1 if is_far else stop):
                from_x, from_y = (bodies[cell, 0], bodies[cell, 1]) if is_far else (x[body], y[body])
                for node in range(len(own_x)):
                    across, up = own_x[node] - from_x, own_y[node] - from_y
                    push = mass / (across * across + up * up + np.float32(0.01))
                    push_x[node] += across * push
                    push_y[node] += up * push
            cell = cells[cell, 2]
        for node in range(size):
            pushes[order[first + node], 0], pushes[order[first + node], 1] = push_x[node], push_y[node]
