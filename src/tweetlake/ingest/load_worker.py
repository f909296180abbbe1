"""What a worker does in a load: decode a block, wait for the decisions on its ids, and write the posts that stay."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.errors import IndexerError
from tweetlake.formats.batch import Batch, Findings
from tweetlake.formats.read_options import ReadOptions
from tweetlake.index.catalog import index_path
from tweetlake.index.definitions import IndexSet
from tweetlake.index.row_values import COMPUTED_VALUES, with_row_values
from tweetlake.index.sidecars import index_segments
from tweetlake.ingest.captures import of_decoded
from tweetlake.ingest.deduplication import EQUAL, Decisions
from tweetlake.ingest.matching import Match
from tweetlake.model.post import SCHEMA
from tweetlake.runtime.arrays import Ints, Mask, to_arrow, to_ints, with_column, with_fields
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Segment
from tweetlake.write.group_writer import GroupWriter

if TYPE_CHECKING:
    from tweetlake.write.erasure import Erasure


class Decoded(NamedTuple):
    findings: list[Findings]
    captures: pa.Table
    size: int


class Placement(NamedTuple):
    """The driver's decisions on a block's posts: where they go, and which of them stay."""

    collection: str
    load: int
    first_sequence: int
    decisions: Decisions
    # For each piece: its source, the number of its first line, and how many posts it has.
    pieces: list[tuple[str, int, int]]
    # All the ids, if the driver had to complete any.
    ids: pa.Array | None


class LoadWorker:
    def __init__(self, folder: Folder, options: ReadOptions, match: str | None, compile_after: int = 0) -> None:
        """The compiled extractor takes over once `compile_after` bytes have been decoded without it."""
        self._compile_after = compile_after
        self._erasure: Erasure | None = None
        self._folder, self._options = folder, options
        self._match = Match(match) if match else None
        self._waiting: deque[pa.Table] = deque()
        self._group = GroupWriter(folder)

    def obey(self, erasure: "Erasure") -> None:
        self._erasure = erasure

    def decode(self, decoders: list[tuple[Callable[..., int], tuple[Any, ...]]], pieces: Iterable[bytes]) -> Decoded:
        batch, findings = Batch(self._options, is_compiled=self._compile_after <= 0), []
        for (decode, arguments), data in zip(decoders, pieces, strict=True):
            findings.append(batch.end_piece(decode(data, batch, *arguments)))
            self._compile_after -= len(data)
        posts = batch.table()
        if self._match and len(posts):
            posts = posts.filter(matches := self._match(posts))
            for found, kept in zip(
                findings, np.split(matches, np.cumsum([found.posts for found in findings])), strict=False
            ):
                places = np.cumsum(kept) - 1
                found.posts, found.made_up = int(kept.sum()), [int(places[n]) for n in found.made_up if kept[n]]
        posts = with_row_values(posts)
        if len(posts):
            self._waiting.append(posts)
        return Decoded(findings, of_decoded(posts), posts.get_total_buffer_size())

    def erase(self, ids: pa.Array | None) -> tuple[Mask, Ints, pa.Table]:
        """Applies withdrawals to the oldest block. Gives the posts that stay out, their lines, and all captures."""
        assert self._erasure
        posts = self._waiting[0] if ids is None else with_column(self._waiting[0], "id", ids)
        gone = self._erasure.erases(posts)
        posts, changed, _ = self._erasure.cleaned(posts)
        if changed.any():
            posts = with_row_values(posts.drop_columns(COMPUTED_VALUES))
        self._waiting[0] = posts
        return gone, to_ints(posts["line"])[gone], of_decoded(posts)

    def write(self, placement: Placement) -> None:
        """Writes the oldest block that has posts and is not written yet."""
        posts = self._waiting.popleft()
        if (placement.decisions.outcomes == EQUAL).all():
            return
        sources, first_lines, sizes = zip(*placement.pieces, strict=True)
        columns = dict(zip(posts.column_names, posts.columns, strict=True)) | {
            "source": pa.array(sources).take(to_arrow(np.repeat(np.arange(len(sizes)), sizes))),
            "line": to_arrow(to_ints(posts["line"]) + np.repeat(first_lines, sizes)),
            "collection": pa.repeat(placement.collection, len(posts)),
            "load": to_arrow(np.full(len(posts), placement.load)),
            "sequence": to_arrow(np.arange(len(posts)) + placement.first_sequence),
        }
        if placement.ids is not None:
            columns["id"] = placement.ids
        fields = [*SCHEMA, *map(posts.schema.field, COMPUTED_VALUES)]
        self._group.write(
            placement.decisions.applied_to(with_fields(pa.table(columns), fields, len(posts)), placement.load)
        )

    def finish(self, user_indexes: Iterable[IndexSet]) -> list[Segment]:
        segments = self._group.finish()
        if not segments:
            return []
        sizes = {segment.name: segment.posts for segment in segments}
        for index_set in user_indexes:
            # The commit tries again, and tells the user.
            with suppress(IndexerError):
                path = index_path(self._folder, f"{segments[0].name}.{index_set.name}")
                index_segments(self._folder, index_set, sizes, path)
        return segments
