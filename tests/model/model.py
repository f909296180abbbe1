"""What a lake should answer at each step, from plain lists of what has happened. It shares no code with tweetlake."""

from collections import Counter
from typing import NamedTuple

_CONCEALING = {
    "deleted": [("delete", None), ("user_delete", "user_undelete")],
    "private": [("user_protect", "user_unprotect")],
    "hidden": [("hide", "unhide")],
}


class Held(NamedTuple):
    step: int
    collection: str | None
    # A capture, a notice or a pair of a post's key and a value.
    item: object


class Model:
    def __init__(self):
        self.step = 0
        self.captures, self.notices, self.values = [], [], []
        self.loads = {}
        self.withdrawn = set()
        # The captures whose location a scrub has emptied. Not even `undo` brings it back.
        self.scrubbed = []

    def load(self, collection, captures, notices):
        self.step += 1
        self.loads[self.step] = collection
        counts = Counter(notices=len(notices))
        for capture in captures:
            held = [
                other.item for other in self.captures if (other.collection, other.item.key) == (collection, capture.key)
            ]
            if self.is_withdrawn(capture):
                counts["rejected"] += 1
            elif any(other.record == capture.record for other in held):
                counts["duplicates"] += 1
            else:
                is_greater = all(capture.rank > other.rank for other in held)
                counts.update(["added"] if not held else ["replaced"] if is_greater else ["duplicates", "kept"])
                self.captures.append(Held(self.step, collection, capture))
        self.notices += [Held(self.step, collection, notice) for notice in notices]
        scrubs = {held.item.subject for held in self.notices if held.item.kind == "scrub_geo"}
        self.scrubbed += [held for held in self.captures if held.item.author_id in scrubs]
        return counts

    def undo(self, collection):
        self.step += 1
        del self.loads[load := max(step for step, name in self.loads.items() if name == collection)]
        self.notices = [held for held in self.notices if held.step != load]
        self._erase(lambda held: held.step == load)

    def drop(self, collection):
        self.step += 1
        self.loads = {step: name for step, name in self.loads.items() if name != collection}
        self._erase(lambda held: held.collection == collection)

    def rename(self, old, new):
        self.step += 1
        self.loads = {step: new if name == old else name for step, name in self.loads.items()}
        for items in (self.captures, self.scrubbed):
            items[:] = [held._replace(collection=new) if held.collection == old else held for held in items]

    def withdraw(self, key):
        self.step += 1
        self.withdrawn.add(key)
        self._erase(lambda held: self.is_withdrawn(held.item))

    def is_withdrawn(self, capture):
        return capture.key in self.withdrawn or bool(capture.original and capture.original.id in self.withdrawn)

    def kinds_of(self, key, author_id, step):
        """The reasons that notices give to leave a post out."""
        notices = [held.item for held in self.notices if held.step <= step]
        kinds = set()
        for kind, pairs in _CONCEALING.items():
            for sets, clears in pairs:
                subject = author_id if sets.startswith("user") else key
                said = [
                    notice.kind for notice in notices if notice.subject == subject and notice.kind in (sets, clears)
                ]
                kinds |= {kind} if said[-1:] == [sets] else set()
        return kinds

    def concealed(self, capture, step):
        kinds = self.kinds_of(capture.key, capture.author_id, step) | ({"private"} if capture.is_private else set())
        return kinds | (
            self.kinds_of(capture.original.id, capture.original.author_id, step) if capture.original else set()
        )

    def standing(self, step, collection=None):
        """The capture that stands for each post, also for those that are left out."""
        best = {}
        for held in self.captures:
            is_in_scope = held.step <= step and collection in (None, held.collection)
            if is_in_scope and (held.item.key not in best or held.item.rank > best[held.item.key].item.rank):
                best[held.item.key] = held
        return list(best.values())

    def shown(self, step, collection=None, asking=frozenset()):
        return [held for held in self.standing(step, collection) if self.concealed(held.item, step) <= asking]

    def value_of(self, column, key, step):
        given = [held.item[2] for held in self.values if held.step <= step and held.item[:2] == (column, key)]
        return given[-1] if given else None

    def _erase(self, is_gone):
        self.captures = [held for held in self.captures if not is_gone(held)]
        left = {held.item.key for held in self.captures}
        self.values = [held for held in self.values if held.item[1] in left]
