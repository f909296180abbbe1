"""What a format tells the compiled writer of lines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

# How text is written: as JSON, or as CSV with or without a ' before a formula.
JSON, SAFE_CSV, EXACT_CSV = range(3)


class Layout(NamedTuple):
    style: int
    # What comes before each column, and after the last.
    between: Sequence[bytes]
    null: bytes
    # Writes the cells of a column whose type the loop does not know.
    cells: Callable[[pa.Array], pa.Array]
