"""What each worker of the server is told."""

from pathlib import Path
from typing import NamedTuple


class Settings(NamedTuple):
    lake: Path
    # Where the prepared shards are kept.
    shards: Path
    team: str
    token: str | None
    show_deleted: bool
    time_limit: float
