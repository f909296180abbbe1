"""Excel workbooks. Each sheet that is a table of posts is read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import OtherKindError, Stream, damage_as_problem
from tweetlake.formats.tables.columns import match_columns
from tweetlake.formats.tables.layouts import OTHER
from tweetlake.formats.tables.pieces import Table, numbered, split_table, with_header


def split(stream: Stream, file: IO[bytes]) -> Iterator[Piece]:
    from python_calamine import CalamineError, CalamineWorkbook

    file.seek(0)
    refusals = []
    known_layout = None
    with damage_as_problem("workbook", CalamineError):
        workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            try:
                header, records = with_header(numbered(sheet.iter_rows() if sheet.height else []), stream.options)
                # TAGS workbooks also have sheets of summaries, which quote tweets.
                layout = match_columns(header).layout if not stream.options.columns else OTHER
                if known_layout and layout is OTHER:
                    raise OtherKindError(name)
                known_layout = known_layout or (layout is not OTHER)
                for piece in split_table(stream, Table(header, records)):
                    yield replace(piece, position=None, member=name if len(workbook.sheet_names) > 1 else None)
            except OtherKindError as error:
                refusals.append(error)
    if len(refusals) == len(workbook.sheet_names):
        raise max(refusals, key=lambda error: len(str(error)))
