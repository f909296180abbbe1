"""What each worker of the server is told."""

from pathlib import Path
from typing import NamedTuple

from tweetlake.store.folder import Folder
from tweetlake.web.background import Demand


class Settings(NamedTuple):
    lake: Folder
    # Where the prepared shards are kept.
    shards: Path
    demand: Demand
    team: str
    token: str | None
    show_deleted: bool
    time_limit: float
