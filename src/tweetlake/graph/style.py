"""How a graph's nodes look, in every format: label, colour and size."""

import re
from collections import Counter

import numpy as np

from tweetlake.graph.picture import Picture
from tweetlake.runtime.arrays import Numbers

_KINDS = {"user": "#d62728", "post": "#2ca02c", "url": "#1f77b4", "hashtag": "#e69f00"}
# Okabe and Ito's colours first, which stay apart for colour-blind readers.
_PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#882255",
    "#999933",
    "#332288",
    "#8c564b",
    "#117733",
    "#ee3377",
    "#44aa99",
    "#9467bd",
    "#663300",
    "#86b817",
)
_OTHER = "#b4b4b4"


def labels(picture: Picture) -> list[str]:
    return [
        name or node
        for name, node in zip(picture.nodes["name"].to_pylist(), picture.nodes["id"].to_pylist(), strict=True)
    ]


def short(label: str, length: int = 26) -> str:
    label = re.sub(r"^https?://(www\.)?", "", label)
    return label if len(label) <= length else f"{label[: length - 1]}…"


def colours(picture: Picture) -> tuple[list[str], dict[str, str]]:
    """Each node's colour, and the legend: what each colour means."""
    if "kind" in picture.nodes.column_names:
        sizes = Counter(kinds := picture.nodes["kind"].to_pylist())
        legend = {
            colour: f"{'URL' if kind == 'url' else kind}s ({sizes[kind]:,})"
            for kind, colour in _KINDS.items()
            if sizes[kind]
        }
        return [_KINDS[kind] for kind in kinds], legend
    sizes = Counter(communities := picture.nodes["community"].to_pylist())
    # The colours go to the communities that hold most rank.
    held: dict[str, float] = dict.fromkeys(sizes, 0.0)
    for community, rank in zip(communities, picture.nodes["rank"].to_pylist(), strict=True):
        held[community] += rank
    largest = dict(zip(sorted(held, key=lambda community: -held[community]), _PALETTE, strict=False))
    # A community goes by the name of its node of highest rank.
    leaders = dict(zip(communities[::-1], labels(picture)[::-1], strict=True))
    legend = {
        colour: f"{short(leaders[community], 20)} ({sizes[community]:,})" for community, colour in largest.items()
    }
    if len(sizes) > len(largest):
        legend[_OTHER] = (
            f"{len(sizes) - len(largest):,} more ({sum(sizes[other] for other in sizes.keys() - largest):,})"
        )
    return [largest.get(community, _OTHER) for community in communities], legend


def radii(picture: Picture) -> Numbers:
    """Each node's radius, in the layout's units. Above a least size, a node's area follows its rank."""
    ranks = picture.nodes["rank"].to_numpy()
    shares = np.sqrt(ranks / ranks.max()) if len(ranks) and ranks.max() > 0 else np.zeros(len(ranks))
    least = 0.22 if len(ranks) > 100 else 0.05
    sized: Numbers = np.maximum(least, shares * (0.1 + np.sqrt(len(ranks)) / 36))
    return sized
