"""A query that has been planned, and finds its rows only when they are needed: all of them, or just the newest."""

from collections.abc import Callable

from tweetlake.query.matchers import Matcher, Step
from tweetlake.query.rows import Rows
from tweetlake.query.selected import Selected

# A window of rows is sized to hold this many times the matches that are wanted, since a step's cost overrates them.
_MARGIN = 32
# A window that finds too little is wasted, so it is at most this share of a file.
_MOST_SHARE = 1 / 8


class Prepared:
    def __init__(
        self,
        within: Selected,
        matcher: Matcher,
        each_post_once: Callable[[Selected], Selected] = lambda selected: selected,
        needs_every_match: bool = False,
    ) -> None:
        """`needs_every_match` says that `each_post_once` is wrong for a part of the matches."""
        self._within, self._each_post_once, self._needs_every_match = within, each_post_once, needs_every_match
        self._steps = [matcher.step(file) for file in within.snapshot.files]
        self._selected: Selected | None = None

    @property
    def selected(self) -> Selected:
        if self._selected is None:
            self._selected = self._matches_among(self._within.rows)
        return self._selected

    def with_newest(self, count: int) -> Selected:
        """Some of the selected rows, among them the `count` newest of each file."""
        if self._selected is not None or self._needs_every_match:
            return self.selected
        every = self._within.rows
        windows = [_window(rows, step, count) for rows, step in zip(every, self._steps, strict=True)]
        found = self._matches_among(windows)
        is_short = [window.start > 0 and rows.size < count for window, rows in zip(windows, found.rows, strict=True)]
        if not any(is_short):
            return found
        rest = [rows if short else rows.between(0, 0) for rows, short in zip(every, is_short, strict=True)]
        choices = zip(is_short, self._matches_among(rest).rows, found.rows, strict=True)
        return found._replace(rows=[all_rows if short else rows for short, all_rows, rows in choices])

    def _matches_among(self, candidates: list[Rows]) -> Selected:
        matches = [step.narrow(rows) if rows.size else rows for step, rows in zip(self._steps, candidates, strict=True)]
        return self._each_post_once(self._within._replace(rows=matches))


def _window(rows: Rows, step: Step, count: int) -> Rows:
    """The last of a file's rows, enough that they probably hold `count` matches."""
    expected = min(step.cost, rows.stop) if step.cost > 0 else rows.stop
    length = _MARGIN * count * rows.stop // max(expected, 1)
    return rows.between(rows.stop - length, rows.stop) if length <= rows.stop * _MOST_SHARE else rows
