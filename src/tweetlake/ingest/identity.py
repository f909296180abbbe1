"""Which post a capture is of. This has the rules; `deduplication` finds the captures that they need."""

from collections import defaultdict

from tweetlake.ingest.captures import Capture


class KnownPosts:
    """Some captures, with all the other captures of their posts."""

    def __init__(self) -> None:
        self.by_key: dict[str, list[Capture]] = defaultdict(list)
        self.by_id: dict[str, list[Capture]] = defaultdict(list)
        # By second and text. A row whose id comes from those finds its like by id, so only the others are its twins.
        self._made_up: dict[tuple[int, int], list[Capture]] = defaultdict(list)
        self._with_other_ids: dict[tuple[int, int], list[Capture]] = defaultdict(list)

    def add(self, capture: Capture) -> None:
        self.by_key[capture.key].append(capture)
        self.by_id[capture.id].append(capture)
        wording = capture.second, capture.text_hash
        if capture.is_made_up:
            self._made_up[wording].append(capture)
        if not capture.has_id_from_wording:
            self._with_other_ids[wording].append(capture)

    def key_for(self, capture: Capture) -> str:
        """The key of the known post that this is a capture of, or else the key that its record gives."""
        return self._by_id(capture) or (capture.key if capture.key in self.by_key else self._by_wording(capture))

    def _by_id(self, capture: Capture) -> str | None:
        """A platform's id is the same post everywhere. A table's own is only if the text agrees too."""
        namesakes = self.by_id.get(capture.id, ())
        for other in namesakes:
            if not (capture.local_id or other.local_id):
                return other.key
        return next((other.key for other in namesakes if other.text_hash == capture.text_hash), None)

    def _by_wording(self, capture: Capture) -> str:
        """A row without an id is the post with its author, second and text, whichever of the two came first."""
        wording = capture.second, capture.text_hash
        if capture.is_made_up:
            twins = sorted(self._with_other_ids.get(wording, ()), key=lambda other: other.sequence)
            keys = list(dict.fromkeys(other.key for other in twins if capture.is_twin_of(other)))
            # Its id ends with how many equal rows came before it in its source.
            earlier = capture.id.rpartition("-")[2]
            return keys[int(earlier)] if earlier.isdecimal() and int(earlier) < len(keys) else capture.key
        is_later_version = capture.other_key and not capture.local_id
        for other in () if is_later_version else self._made_up.get(wording, ()):
            # Two posts with real ids stay two, even if their author sent the same text twice in a second.
            if capture.is_twin_of(other) and all(known.is_made_up for known in self.by_key[other.key]):
                return other.key
        return capture.key
