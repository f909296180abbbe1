"""Reading each member of an archive as a separate file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tweetlake.errors import SourceError
from tweetlake.formats.batch import Batch
from tweetlake.formats.chunks import Chunks
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import OtherKindError, Stream, TooLargeError


class Member(NamedTuple):
    name: str
    open: Callable[[], Chunks]
    sibling: Callable[[str], bytes | None] = lambda name: None
    # Whether being cut short is normal for this member, as for a stream whose collector hung up.
    may_break_off: Callable[[], bool] = lambda: False


def split_members(archive: Stream, members: Iterable[Member]) -> Iterator[Piece]:
    """Splits each member into pieces. A damaged one does not stop the rest, and a load can resume after any."""
    problems: list[str] = []
    for number, member in enumerate(members, 1):
        name = member.name.encode(errors="backslashreplace").decode()
        if number <= archive.position or any(
            component[:1] == "." and component not in (".", "..") for component in name.split("/")
        ):
            continue
        inner = replace(
            archive,
            name=name,
            chunks=member.open(),
            sibling=member.sibling,
            position=0,
            path=None,
            depth=archive.depth + 1,
        )
        note = None
        try:
            for piece in archive.split_inner(inner):
                if piece.position is None and member.may_break_off():
                    piece = replace(piece, decode=_decode_as_whole, arguments=(piece.decode, *piece.arguments))
                yield replace(piece, position=None, member=f"{name}/{piece.member}" if piece.member else name)
        except TooLargeError:
            raise
        except OtherKindError as error:
            note = f"such as {name}, which {error}"
        except SourceError as error:
            if not member.may_break_off():
                problems.append(f"has a member, {name}, that {error}")
        yield Piece(_end_member, b"", None if problems else number, (note,))
    if problems:
        raise SourceError(problems[0] + (f"; {len(problems) - 1:,} more have a problem" if problems[1:] else ""))


def _decode_as_whole(data: bytes, batch: Batch, decode: Callable[..., int], *arguments: object) -> int:
    lines = decode(data, batch, *arguments)
    batch.findings.cut_short = False
    return lines


def _end_member(data: bytes, batch: Batch, note: str | None) -> int:
    if note:
        batch.note("has members that were passed over", note)
    return 0
