"""A load on Spark.

An executor loads one source into a private scratch lake, with the ordinary `Load`, and hands its files over under
names that no commit has yet. The driver finds duplicates from the id indexes alone, has the segments with any
rewritten, and commits. The files of a task that ran twice are never named.
"""

import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import LoadWarning, UsageError
from tweetlake.formats.read_options import ReadOptions
from tweetlake.index.catalog import index_files
from tweetlake.index.lookup import Lookup
from tweetlake.index.reading import IndexFile
from tweetlake.ingest.captures import of_rows
from tweetlake.ingest.deduplication import EQUAL, LESSER, Decisions, Deduplicator
from tweetlake.ingest.ledger import Bookmarks, agreed, counted, latest_bookmarks
from tweetlake.ingest.load import Load, LoadStatus
from tweetlake.ingest.report import RESULT
from tweetlake.model.steps import Step, taking
from tweetlake.runtime.arrays import to_ints, to_mask, whole
from tweetlake.runtime.spark import Spark
from tweetlake.sources.files import LiveSource, Source
from tweetlake.store.folder import Folder
from tweetlake.store.head import read_head
from tweetlake.store.manifest import Manifest, Segment, check_collection_name, listed_files
from tweetlake.store.tables import LEDGER, MARKS, NOTICES, OUTCOMES, REJECTS, WITHDRAWALS
from tweetlake.write.folding import fold
from tweetlake.write.merging import merge_small_segments
from tweetlake.write.rewriting import Edit, Merger, rewrite_on_spark
from tweetlake.write.transaction import Transaction, open_transaction

# Each source gets this many numbers for `sequence`, so that no task needs to know another's size.
_SEQUENCES = 1 << 33
# Other writers wait for a round, and a kill costs one.
_TASKS_FOR_EACH_CORE = 8


class _Task(NamedTuple):
    folder: Folder
    collection: str
    source_number: int
    source: Source
    options: ReadOptions
    bookmarks: Bookmarks
    # What the scratch lake starts from: the load number, `sequence`, the withdrawals and the user indexes.
    start: Manifest


class _Staged(NamedTuple):
    manifest: Manifest
    ledger: list[dict[str, Any]]
    row: dict[str, Any]
    warnings: list[str]

    @property
    def has_news(self) -> bool:
        """Whether the task read anything new. A skipped source has no ledger row, and a refused one no bookmark."""
        return bool(self.ledger and self.ledger[-1]["bookmark"])


def load_on_spark(
    spark: Spark,
    folder: Folder,
    collection: str,
    sources: Sequence[Source | LiveSource],
    options: ReadOptions,
    report: Callable[[LoadStatus], None],
) -> pa.Table:
    check_collection_name(collection)
    if not all(isinstance(source, Source) and source.size is not None for source in sources):
        raise UsageError("Spark loads files and objects. Load a database or a pipe with the local engine.")
    files = [
        replace(source, path=source.path.absolute()) if source.path else source
        for source in sources
        if isinstance(source, Source)
    ]
    rows: list[dict[str, Any]] = []
    number: int | None = None
    step = max(spark.cores, 2) * _TASKS_FOR_EACH_CORE
    for first in range(0, len(files), step):
        with open_transaction(folder) as transaction:
            manifest, transaction.run_merge = transaction.manifest, spark.run if not folder.store.is_remote else None
            has_number = number == manifest.last_step
            number = manifest.last_step if has_number else manifest.last_step + 1
            bookmarks = latest_bookmarks(transaction.snapshot, [collection])
            tasks: list[tuple[_Task]] = []
            for source_number, source in enumerate(files[first : first + step], first):
                # Setting the scratch lake up is a step too, and its load then takes `number`.
                start = Manifest(number - 2, manifest.next_sequence + len(tasks) * _SEQUENCES, indexes=manifest.indexes)
                start.tables[WITHDRAWALS.name] = WITHDRAWALS.files(manifest)
                tasks.append((_Task(folder, collection, source_number, source, options, bookmarks, start),))
            staged = spark.map(_stage, tasks)
            if is_kept := has_number or any(result.has_news for result in staged):
                number = transaction.number() if has_number else transaction.next_step()
                manifest.next_sequence += len(tasks) * _SEQUENCES
                _take_in(spark, transaction, collection, number, staged)
                transaction.commit(more=True)
                if merge_small_segments(transaction, [collection], False, spark):
                    transaction.commit(more=True)
            else:
                number = None
        rows += [result.row | ({"load": None} if result.ledger and not is_kept else {}) for result in staged]
        for message in (message for result in staged for message in result.warnings):
            warnings.warn(message, LoadWarning, stacklevel=4)
        sizes = [source.size or 0 for source in files]
        report(LoadStatus(sum(sizes[: first + step]), sum(sizes), sum(row["records"] for row in rows)))
    return pa.Table.from_pylist(rows, RESULT)


def _stage(task: _Task) -> _Staged:
    with (
        TemporaryDirectory(prefix="tweetlake-") as name,
        warnings.catch_warnings(record=True) as warned,
        taking(Step("load")),
    ):
        warnings.simplefilter("always", LoadWarning)
        with open_transaction(scratch := Folder(Path(name))) as transaction:
            for path in listed_files(task.folder, task.start):
                task.folder.store.download(path, scratch.tables / path.name)
            transaction.manifest = task.start
            transaction.commit()
        load = Load(
            scratch, {task.collection: [task.source]}, task.options, lambda status: None, None, task.source_number
        )
        (row,) = load.run(workers=1, bookmarks=task.bookmarks).to_pylist()
        manifest = read_head(scratch).manifest
        ledger = LEDGER.read(scratch, LEDGER.files(manifest)).sort_by("entry").to_pylist()
        manifest.tables = {table.name: table.files(manifest) for table in (REJECTS, NOTICES)}
        # In a store, each machine builds the user indexes for itself.
        indexes = index_files(scratch, manifest.groups, with_sidecars=not task.folder.store.is_remote)
        for path in [*listed_files(scratch, manifest), *indexes]:
            (target := task.folder.root / path.relative_to(scratch.root)).parent.mkdir(parents=True, exist_ok=True)
            task.folder.store.publish(Path(shutil.move(path, target)))
    return _Staged(
        manifest, ledger, row, [str(warning.message) for warning in warned if warning.category is LoadWarning]
    )


def _take_in(spark: Spark, transaction: Transaction, collection: str, number: int, staged: list[_Staged]) -> None:
    folder, manifest = transaction.folder, transaction.manifest
    about = manifest.collections.setdefault(collection, {})
    about |= agreed([result.manifest.collections[collection] for result in staged if result.has_news]) | about
    (deduplicator := Deduplicator(transaction.live_files())).start_collection(collection, number)
    rewrites: list[tuple[Merger, Edit]] = []
    for result in (result for result in staged if result.ledger):
        outcomes = np.zeros(4, np.int64)
        for segment, captures in _added_segments(transaction, result.manifest):
            sequences = to_ints(captures["sequence"])
            decisions = deduplicator.decide(
                captures.drop_columns(["load", "sequence", "collection", "is_replaced"]), sequences
            )
            outcomes += np.bincount(decisions.outcomes, minlength=4)
            is_as_staged = (
                np.array_equal(decisions.outcomes >= LESSER, to_mask(captures["is_replaced"]))
                and decisions.post_keys.equals(whole(captures["other_key"]))
                and not (decisions.repeated | (decisions.outcomes == EQUAL)).any()
            )
            if not is_as_staged:
                rewrites.append(([segment], partial(_deduplicated, decisions, number)))
        # The scratch lake knew only of the captures in this source, and has left out the equal ones among those.
        entry = result.ledger[-1] | {name: sum(row[name] for row in result.ledger) for name in (*OUTCOMES, "kept")}
        for row in (entry, result.row):
            added, greater, lesser, equal = outcomes.tolist()
            row |= counted(added, greater, lesser, equal + row["duplicates"] - row["kept"])
        transaction.count(entry["added"])
        LEDGER.append(folder, manifest, pa.Table.from_pylist([entry], LEDGER.schema))
        for name, table_files in result.manifest.tables.items():
            if table_files:
                manifest.tables.setdefault(name, []).extend(table_files)
    MARKS.append(folder, manifest, deduplicator.marks())
    rewrite_on_spark(spark, transaction, rewrites)
    notice_files = [file for result in staged for file in NOTICES.files(result.manifest)]
    fold(transaction, transaction.new_files(), NOTICES.read(folder, notice_files, ["kind", "id", "load"]))


def _added_segments(transaction: Transaction, staged: Manifest) -> Iterator[tuple[Segment, pa.Table]]:
    """Adds a scratch lake's segments to the transaction, and gives each one's captures in the order of the source."""
    file_of: dict[str, IndexFile] = {}
    for group in staged.groups:
        file = transaction.add(*(staged.segments[name] for name in group.segments), group=group.name)
        file_of |= dict.fromkeys(group.segments, file)
    for segment in sorted(staged.segments.values(), key=lambda segment: segment.first_sequence):
        file = file_of[segment.name]
        yield segment, of_rows(Lookup([file]), file.rows_by_segment()[segment.name])


def _deduplicated(decisions: Decisions, load: int, segment: Segment, start: int, posts: pa.Table) -> pa.Table:
    return decisions.slice(start, len(posts)).applied_to(posts, load)
