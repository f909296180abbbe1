"""From marks, which name captures by `sequence`, to the rows of index files.

For a large file of marks that is slow, so the result is kept in a derived file for each index file.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tweetlake.index.catalog import is_writable, marked_rows_path
from tweetlake.index.container import Container, ContainerWriter
from tweetlake.index.reading import IndexFile
from tweetlake.runtime.arrays import Ints, Mask, Numbers, distinct, is_among, run_starts, to_ints, to_mask
from tweetlake.store.files import completing
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import TableFile

# Fewer marks are resolved in a few milliseconds.
_LEAST_KEPT = 5000


class Marks(NamedTuple):
    """The marks of one kind in one file, sorted by row, by reason and then from first to last."""

    rows: Ints
    reasons: Ints
    # The step that brought a notice without a time, or 0. Such notices come after the others, in the order of loading.
    untimed_causes: Ints
    orders: Ints
    loads: Ints
    sets: Mask
    # Each mark's place in the table of marks.
    places: Ints

    @classmethod
    def united(cls, parts: "Sequence[Marks]") -> "Marks":
        """The marks of all parts, each of which is sorted."""
        if len(parts) == 1:
            return parts[0]
        marks = cls(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(marks.rows, kind="stable")
        # Few rows have several marks, and only those need the slow sort.
        starts = run_starts(marks.rows[order])
        tied = order[is_tied := ~(starts & np.roll(starts, -1))]
        order[is_tied] = tied[marks.taken(tied).order()]
        return marks.taken(order)

    def order(self) -> Ints:
        return np.lexsort((self.orders, self.untimed_causes, self.reasons, self.rows))

    def taken(self, chosen: Numbers) -> "Marks":
        return Marks._make(values[chosen] for values in self)

    def rows_as_of(self, as_of: int | None) -> Ints:
        holding = slice(None) if as_of is None else self.loads <= as_of
        rows, reasons, sets = self.rows[holding], self.reasons[holding], self.sets[holding]
        is_last = np.roll(run_starts(rows) | run_starts(reasons), -1)
        return distinct(rows[is_last & sets])


def resolve_marks(
    folder: Folder, tables: Sequence[TableFile], files: Sequence[IndexFile]
) -> dict[tuple[IndexFile, str], Marks]:
    """The marks of the live rows, by file and kind."""
    parts: dict[tuple[IndexFile, str], list[Marks]] = defaultdict(list)
    start = 0
    for table in tables:
        for file, by_kind in _marks_in(folder, table, files).items():
            for kind, marks in by_kind.items():
                live = marks.taken(~is_among(marks.rows, file.dead_rows)) if len(file.dead_rows) else marks
                if len(live.rows):
                    parts[file, kind].append(live._replace(places=live.places + start))
        start += table.rows
    return {key: Marks.united(listed) for key, listed in parts.items()}


def _marks_in(folder: Folder, table: TableFile, files: Sequence[IndexFile]) -> dict[IndexFile, dict[str, Marks]]:
    """The marks of dead rows too, since which rows are dead depends on the commit."""
    if table.rows < _LEAST_KEPT:
        return _looked_up(folder, table, files)
    paths = {file: marked_rows_path(folder, table, file) for file in files}
    kept = {file: marks for file in files if (marks := _read(paths[file], file)) is not None}
    if not (lacking := [file for file in files if file not in kept]):
        return kept
    found = _looked_up(folder, table, lacking)
    with suppress(OSError):
        for file in lacking if is_writable(folder) else ():
            _write(paths[file], file, found[file])
    return kept | found


def _looked_up(folder: Folder, table: TableFile, files: Sequence[IndexFile]) -> dict[IndexFile, dict[str, Marks]]:
    import pyarrow.compute as pc

    from tweetlake.index.lookup import Lookup
    from tweetlake.store.tables import MARKS, UNTIMED

    found: dict[IndexFile, dict[str, Marks]] = {file: {} for file in files}
    # The files that later loads add usually have no marks, which one column shows.
    sequences = to_ints(MARKS.read(folder, [table], ["sequence"])["sequence"])
    low, high = sequences.min(), sequences.max()
    if not (files := [file for file in files if file.sequence_range[0] <= high and file.sequence_range[1] >= low]):
        return found
    stored, lookup = MARKS.read(folder, [table]), Lookup([file.covering(file.segments) for file in files])
    places, rows = lookup.find("id", stored["id"])
    is_named = lookup.values("sequence", rows) == sequences[places]
    places, rows = places[is_named], rows[is_named]
    reasons, loads, causes, orders = (to_ints(stored[name])[places] for name in ("reason", "load", "cause", "order"))
    untimed_causes = np.where(orders >= UNTIMED, causes, 0)
    every = Marks(rows, reasons, untimed_causes, orders, loads, to_mask(stored["sets"])[places], places)
    every = every.taken(every.order())
    for kind in pc.unique(stored["kind"]).to_pylist():
        of_kind = np.flatnonzero(to_mask(pc.equal(stored["kind"], kind))[every.places])
        for file, within, listed in Lookup(files).by_file(every.rows[of_kind]):
            found[file][kind] = every.taken(of_kind[within])._replace(rows=listed)
    return found


def _read(path: Path, file: IndexFile) -> dict[str, Marks] | None:
    with suppress(OSError, ValueError):
        # A changed bit could show a deleted post, so the whole file is checked.
        if (kept := Container(path)).is_intact() and kept.directory["numbering"] == file.numbering:
            kinds = kept.directory["kinds"]
            # Copies, since each map holds a file open.
            return {kind: Marks(*(kept.plain(f"{kind} {name}").copy() for name in Marks._fields)) for kind in kinds}
    return None


def _write(path: Path, file: IndexFile, by_kind: dict[str, Marks]) -> None:
    path.parent.mkdir(exist_ok=True)
    with completing(path) as partial, partial.open("wb") as target:
        writer = ContainerWriter(target)
        writer.note("numbering", file.numbering)
        writer.note("kinds", list(by_kind))
        for kind, marks in by_kind.items():
            for name, values in marks._asdict().items():
                writer.plain(f"{kind} {name}", values)
        writer.finish()
