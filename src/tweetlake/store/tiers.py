"""When to merge files: ten of a size become one of the next size, so each row is rewritten only a few times."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
FAN_IN = 10


def due_merges(files: Iterable[T], size_of: Callable[[T], float], full: float, eager: bool = False) -> list[list[T]]:
    """Groups of files to merge, none larger than `full`. `eager` merges whatever fits together."""
    tiers: dict[int, list[T]] = defaultdict(list)
    for file in files:
        if size_of(file) <= full / 2 or eager:
            tiers[0 if eager else _tier(size_of(file), full)].append(file)
    merges: list[list[T]] = []
    for tier in tiers.values():
        run: list[T] = []
        size = 0.0
        for file in tier:
            if size + size_of(file) > full:
                merges.append(run)
                run, size = [], 0
            run.append(file)
            size += size_of(file)
        if eager or len(run) >= FAN_IN or size > full * 0.85:
            merges.append(run)
    return [run for run in merges if len(run) > 1]


def _tier(size: float, full: float) -> int:
    tier = 0
    while size * FAN_IN ** (tier + 1) <= full and tier < 4:
        tier += 1
    return tier
