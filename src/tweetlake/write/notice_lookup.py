"""Finding the notices that name some posts or accounts, at a cost that does not follow how many the lake holds."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.catalog import open_notices
from tweetlake.index.encoding import encode
from tweetlake.index.keys import Keys
from tweetlake.index.lookup import Lookup
from tweetlake.index.row_values import hashes
from tweetlake.model.notices import ACCOUNT, DELETE, EFFECTS
from tweetlake.runtime.arrays import NO_TIME, Ints, Mask, to_mask, unique, whole
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest
from tweetlake.store.tables import FINAL, NOTICES, UNTIMED

# The kinds of notice that a later one can take back, or that do so.
_REVERSIBLE = [
    kind
    for kind, effect in EFFECTS.items()
    if kind != DELETE and any(other.mark == effect.mark and not other.sets for other in EFFECTS.values())
]


class Notices(NamedTuple):
    """Some notices, as columns."""

    subjects: pa.Array
    kinds: pa.Array
    marks: pa.Array
    sets: Mask
    reasons: Ints
    loads: Ints
    orders: Ints
    up_to: Ints
    # Whether this commit has to apply it to the posts that the lake held before.
    is_new: Mask


class NoticeLookup:
    def __init__(self, folder: Folder, manifest: Manifest, new_notices: pa.Table) -> None:
        """`new_notices` has the columns `kind`, `id` and `load` of those that the commit brings."""
        self._lookup = Lookup(
            [file for listed in NOTICES.files(manifest) if (file := open_notices(folder, listed)).rows]
        )
        new_notices = new_notices.filter(pc.field("kind").isin(list(EFFECTS)) & pc.field("id").is_valid())
        subjects = whole(new_notices["id"])
        is_account = pc.starts_with(subjects, ACCOUNT)
        self._new = {
            "id": subjects.filter(pc.invert(is_account)),
            "account": pc.utf8_slice_codeunits(subjects.filter(is_account), len(ACCOUNT)),
        }
        self._first_new_load = pc.min(new_notices["load"]).as_py() or 0

    def __bool__(self) -> bool:
        return bool(self._lookup.files)

    def naming(self, index: str, subjects: Iterable[Keys]) -> Notices:
        """The notices for these subjects and for those of the new notices. `index` is `id` or `account`."""
        lookup, new = self._lookup, self._new[index]
        has_any = any(len(file[index].keys) for file in lookup.files)
        wanted = [keys for keys in (encode(new, "id")[0], *subjects) if len(keys)] if has_any else []
        rows = unique(np.concatenate([np.empty(0, np.int64), *(lookup.with_keys(index, keys) for keys in wanted)]))
        names, kinds = lookup.texts(index, rows), lookup.texts("kind", rows)
        places = pc.index_in(kinds, pa.array(EFFECTS.keys(), pa.string()))
        marks = pa.array([effect.mark for effect in EFFECTS.values()]).take(places)
        sets = to_mask(pa.array([effect.sets for effect in EFFECTS.values()]).take(places))
        reasons = hashes(pc.binary_join_element_wise(index, names, marks, " ")) | 1
        # Most accounts that are said to be active were never deleted.
        useful = np.flatnonzero(sets | np.isin(reasons, reasons[sets]))
        reasons[~to_mask(pc.is_in(kinds, pa.array(_REVERSIBLE)))] = FINAL
        loads, times = lookup.numbers("load", rows), lookup.times(rows)
        orders = np.where(times == NO_TIME, UNTIMED + lookup.values("sequence", rows), times)
        # An older notice that takes a mark back had nothing to take back until now.
        is_new = to_mask(pc.is_in(names, new)) & ((loads >= self._first_new_load) | ~sets)
        columns: tuple[Any, ...] = (
            names,
            kinds,
            marks,
            sets,
            reasons,
            loads,
            orders,
            lookup.numbers("up_to", rows),
            is_new,
        )
        return Notices(*(column.take(useful) for column in columns))
