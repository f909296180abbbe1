"""A query together with the rows that it selected."""

from datetime import tzinfo
from typing import NamedTuple

from tweetlake.query.selected import Selected
from tweetlake.query.syntax import Node


class Asked(NamedTuple):
    selected: Selected
    query: Node
    zone: tzinfo
