"""A graph as a PNG or SVG picture."""

import textwrap
from typing import Any, BinaryIO

import numpy as np

from tweetlake.graph.picture import Picture
from tweetlake.graph.style import colours, labels, radii, short
from tweetlake.output.cells import harmless
from tweetlake.output.chart import drawing, save_figure
from tweetlake.runtime.arrays import Numbers

_LABELS = 30
# More would only make a grey sheet, and a slow SVG.
_MOST_EDGES = 40_000
_INCHES = 8.0
_LABEL_POINTS = 7.5


def draw_graph(picture: Picture, file: BinaryIO, kind: str) -> None:
    with drawing() as figure_of:
        from matplotlib.collections import EllipseCollection
        from matplotlib.lines import Line2D

        figure = figure_of(figsize=(_INCHES + 2, _INCHES + 1.1), dpi=200)
        axes = figure.add_axes((0, 0.65 / (_INCHES + 1.1), _INCHES / (_INCHES + 2), _INCHES / (_INCHES + 1.1)))
        axes.set_axis_off()
        points = np.column_stack([picture.nodes[name].to_numpy() for name in "xy"])
        (fills, legend), sizes = colours(picture), radii(picture)
        if len(points):
            points = points - (points.min(axis=0) + points.max(axis=0)) / 2
        reach = (np.abs(points).max(initial=0.5) + sizes.max(initial=0)) * (1.03 if len(points) > 100 else 1.25)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
        note = _draw_edges(axes, picture, points, fills)
        discs = {"offsets": points[::-1], "offset_transform": axes.transData, "facecolors": fills[::-1], "units": "xy"}
        axes.add_collection(
            EllipseCollection(
                2 * sizes[::-1], 2 * sizes[::-1], 0, edgecolors="white", linewidths=0.25, zorder=3, **discs
            )
        )
        _draw_labels(axes, picture, points, sizes, fills, 2 * reach / (_INCHES * 72))
        swatches = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in legend]
        heading = "Nodes" if "kind" in picture.nodes.column_names else "Communities"
        style = {"frameon": False, "fontsize": 8, "alignment": "left", "handletextpad": 0.1}
        # A space in front, since the legend leaves out a label that starts with `_`.
        figure.legend(
            swatches,
            [f" {harmless(text)}" for text in legend.values()],
            title=heading,
            title_fontsize=9,
            loc="center right",
            **style,
        )
        title, about = harmless(picture.title), harmless(f"{picture.about} Size shows rank. {note}")
        figure.text(0.02, 0.98, textwrap.shorten(title, 90, placeholder="…"), fontweight="bold", fontsize=13, va="top")
        figure.text(0.02, 0.015, textwrap.fill(about, 165, max_lines=4), fontsize=8, color="#555555", va="bottom")
        save_figure(figure, file, kind, f"{title}. {about}")


def _draw_edges(axes: Any, picture: Picture, points: Numbers, fills: list[str]) -> str:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array

    sources, targets, weights = (column.to_numpy() for column in picture.edges.columns)
    drawn = np.lexsort((np.random.default_rng(0).random(len(weights)), -weights))[:_MOST_EDGES]
    if not len(drawn):
        return ""
    sources, targets = sources[drawn], targets[drawn]
    shades = to_rgba_array(fills)[targets]
    is_within = (shades == to_rgba_array(fills)[sources]).all(axis=1)
    shades[~is_within, :3] = 0.5
    shades[:, 3] = np.clip(26 / np.sqrt(len(drawn)), 0.1, 0.7) * np.where(is_within, 1, 0.5)
    widths = (0.3 if len(drawn) > 1000 else 0.7) * (1 + np.log(weights[drawn]) / 2)
    axes.add_collection(
        LineCollection(
            list(np.stack([points[sources], points[targets]], axis=1)), colors=shades, linewidths=widths, zorder=1
        )
    )
    return (
        f"{len(drawn):,} of their {len(weights):,} edges are drawn, the heaviest first."
        if len(drawn) < len(weights)
        else ""
    )


def _draw_labels(axes: Any, picture: Picture, points: Numbers, sizes: Numbers, fills: list[str], point: float) -> None:
    """Labels the top node of each colour and then the top nodes overall, wherever there is room.

    `point` is the size of a typographic point in layout units.
    """
    from matplotlib.patches import Circle

    names, taken = labels(picture), np.empty((0, 4))
    for node in list(dict.fromkeys([*map(fills.index, dict.fromkeys(fills)), *range(len(names))]))[: 2 * _LABELS]:
        text = harmless(short(names[node]))
        half = np.array([len(text) * 0.31, 0.62]) * _LABEL_POINTS * point
        for side in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            centre = points[node] + np.array(side) * (half + sizes[node])
            is_inside = (np.abs(centre) + half < axes.get_xlim()[1]).all()
            if (
                is_inside
                and len(taken) < _LABELS
                and not (np.abs(taken[:, :2] - centre) < taken[:, 2:] + half).all(axis=1).any()
            ):
                taken = np.vstack([taken, [*centre, *half]])
                box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "boxstyle": "round,pad=0.12"}
                axes.text(*centre, text, fontsize=_LABEL_POINTS, ha="center", va="center", zorder=4, bbox=box)
                # A ring says which node is meant.
                axes.add_patch(Circle(points[node], sizes[node], fill=False, linewidth=0.6, zorder=5))
                break
