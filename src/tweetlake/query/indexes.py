"""The indexes that questions may name."""

import copy
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tweetlake.errors import QueryError, UsageError, check_choice
from tweetlake.index.definitions import (
    ALIASES,
    AS_WRITTEN,
    BUILT_IN,
    ENRICHED_INDEXES,
    ON_DEMAND,
    PUBLIC,
    Definition,
    IndexSet,
    of_user_column,
)
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import ADDED_BY

if TYPE_CHECKING:
    from tweetlake.index.annotations import Annotations
    from tweetlake.index.sidecars import Changing
    from tweetlake.query.concealed import Marked

_COMMANDS = {"themes": "themes --save", "labels": "label FILE", "events": "label FILE", "classify": "classify"}


class Indexes:
    """The built-in indexes, which every index file holds."""

    names: list[str] = PUBLIC

    def named(self, name: str) -> Definition:
        check_choice("field", name, self.names)
        return BUILT_IN[name]

    def is_as_written(self, name: str) -> bool:
        """Whether an index's keys are counted as they are written, but searched whatever their case."""
        return False


class LakeIndexes(Indexes):
    """All of a lake's indexes. Those in sidecars are opened, or built, when they are first named."""

    def __init__(self, snapshot: "Marked", files: Mapping[str, IndexFile]) -> None:
        # The snapshot holds this, and must unmap its files as soon as it is dropped.
        self._snapshot = weakref.ref(snapshot)
        self._manifest = manifest = snapshot.manifest
        self._folder, self._user_indexes, self._files = snapshot.folder, manifest.indexes, files
        self._as_of: int | None = None
        self._of_annotations = ENRICHED_INDEXES | {
            name: of_user_column(name, kind) for name, kind in manifest.user_columns().items()
        }
        self.names = [*PUBLIC, *ON_DEMAND, *self._of_annotations, *ALIASES, "final_domain", *manifest.indexes]

    def at(self, as_of: int | None) -> "LakeIndexes":
        """The same, with those of annotations as that step left them."""
        pinned = copy.copy(self)
        pinned._as_of = as_of
        return pinned

    def annotations(self) -> "Annotations":
        from tweetlake.index.annotations import Annotations

        return Annotations(self._folder, self._manifest, self._as_of)

    def named(self, name: str) -> Definition:
        name = ALIASES.get(name, name)
        if name == "final_domain":
            from tweetlake.index.final_domains import FINAL_DOMAIN, attach_final_domains

            if not self._manifest.tables.get("links"):
                raise QueryError(
                    "`final_domain` needs resolved links, and this lake has none. "
                    "Run `tweetlake links resolve`, or use `domain`."
                )
            attach_final_domains(self._folder, self._manifest, list(self._files.values()))
            return FINAL_DOMAIN
        if step := self._missing_step(name):
            command = _COMMANDS.get(step, f"enrich --steps {step}")
            raise UsageError(f"No post has a {name} yet. First run: tweetlake {command}")
        if name in self._user_indexes:
            return self.of_user(name).definitions[0]
        if name in self._of_annotations:
            from tweetlake.index.annotation_indexes import attach_annotation

            return attach_annotation(self.annotations(), self._of_annotations[name], self._files)
        if name in ON_DEMAND:
            return next(index for index in self.attach(ON_DEMAND[name]).definitions if index.name == name)
        return super().named(name)

    def is_as_written(self, name: str) -> bool:
        return ALIASES.get(name, name) in AS_WRITTEN or self._manifest.user_columns().get(name) == "text"

    def of_user(self, name: str) -> IndexSet:
        """Attaches the indexes of a user index: its key, order and fields."""
        from tweetlake.index.sets import user_set
        from tweetlake.index.sidecars import open_sidecar
        from tweetlake.index.user_index import UserIndex

        index_set = user_set(UserIndex.stored(self._user_indexes[name]))
        if (changing := self.changing_for(index_set)) is None:
            return self.attach(index_set)
        pinned = index_set.in_state(changing.state(index_set.columns))
        for group, file in self._files.items():
            if pinned.name not in file.attached:
                file.attach(pinned, open_sidecar(self._folder, group, file, index_set, changing=changing))
        return pinned

    def changing_for(self, index_set: IndexSet) -> "Changing | None":
        from tweetlake.index.sets import has_states

        if not index_set.reads_concealable:
            return self.annotations() if has_states(index_set) else None
        from tweetlake.query.concealed import concealed_in
        from tweetlake.query.concealed_records import ConcealedRecords

        snapshot = self._snapshot()
        assert snapshot
        return ConcealedRecords(self.annotations(), concealed_in(snapshot, self._as_of))

    def ready(self) -> list[str]:
        """The names of the indexes that can be used now, without first running a command such as `enrich`."""
        links = ["final_domain"] if self._manifest.tables.get("links") else []
        annotated = (name for name in self._of_annotations if not self._missing_step(name))
        return sorted({*PUBLIC, *ON_DEMAND, *annotated, *links, *self._user_indexes})

    def _missing_step(self, name: str) -> str | None:
        column = ENRICHED_INDEXES[name].columns[0] if name in ENRICHED_INDEXES else None
        step = next((step for step, columns in ADDED_BY.items() if column in columns), None)
        return None if step in self._manifest.annotations else step

    def attach(self, index_set: IndexSet, only: IndexFile | None = None) -> IndexSet:
        for group, file in self._files.items():
            if index_set.name not in file.attached and only in (None, file):
                from tweetlake.index.sidecars import open_sidecar

                file.attach(index_set, open_sidecar(self._folder, group, file, index_set))
        return index_set
