"""Where posts were made: their points, counted in the cells of a grid."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.analysis.keyed import keyed_rows
from tweetlake.index.reading import IndexFile
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import NO_INTS, Numbers
from tweetlake.store.folder import Folder

_SIDES = {"west": ("lon", "min"), "south": ("lat", "min"), "east": ("lon", "max"), "north": ("lat", "max")}


def grid(selected: Selected, cell: float, limit: int | None) -> pa.Table:
    """Counts posts in grid cells. A cell's sides are its outermost points, so `bbox:` selects just its posts."""
    points = [_points(selected.snapshot.folder, file, rows) for file, rows in selected.by_file()]
    lat, lon = np.concatenate([np.empty((2, 0)), *points], axis=1)
    table = pa.table({"lat": lat, "lon": lon, "row": np.floor(lat / cell), "column": np.floor(lon / cell)})
    cells = table.group_by(["row", "column"], use_threads=False).aggregate(
        [("lat", "mean"), ("lon", "mean"), ([], "count_all"), *_SIDES.values()]
    )
    columns = {name: pc.round(cells[f"{name}_mean"], 6) for name in ("lat", "lon")} | {"count": cells["count_all"]}
    columns |= {side: cells["_".join(aggregate)] for side, aggregate in _SIDES.items()}
    return pa.table(columns).sort_by([("count", "descending"), ("lat", "ascending"), ("lon", "ascending")])[:limit]


def _points(folder: Folder, file: IndexFile, rows: Rows) -> Numbers:
    located = rows.intersect(np.sort(file["lat"].entries(range(len(file["lat"].keys)))))
    points = np.full((2, located.size), np.nan)
    for values, name in zip(points, ("lat", "lon"), strict=True):
        for keyed, codes in keyed_rows(folder, file, name, located) if located.size else [(NO_INTS, NO_INTS)]:
            values[located.listed.searchsorted(keyed)] = file[name].keys.numbers[codes]
    return points[:, ~np.isnan(points).any(axis=0)]
