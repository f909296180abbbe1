"""The indexes that questions may name."""

from collections.abc import Mapping

from tweetlake.errors import QueryError, UsageError, check_choice
from tweetlake.index.definitions import ALIASES, BUILT_IN, ENRICHED_INDEXES, ON_DEMAND, PUBLIC, Definition, IndexSet
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import ADDED_BY
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest

_COMMANDS = {"themes": "themes --save", "label": "label FILE", "classify": "classify"}


class Indexes:
    """The built-in indexes, which every index file holds."""

    names: list[str] = PUBLIC

    def named(self, name: str) -> Definition:
        check_choice("field", name, self.names)
        return BUILT_IN[name]


class LakeIndexes(Indexes):
    """All of a lake's indexes. Those in sidecars are opened, or built, when they are first named."""

    def __init__(self, folder: Folder, manifest: Manifest, files: Mapping[str, IndexFile]) -> None:
        self._folder, self._user_indexes, self._files = folder, manifest.indexes, files
        self._manifest = manifest
        self.names = [*PUBLIC, *ON_DEMAND, *ALIASES, "final_domain", *manifest.indexes]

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
            from tweetlake.index.sets import user_set
            from tweetlake.index.user_index import UserIndex

            return self.attach(user_set(UserIndex.stored(self._user_indexes[name]))).definitions[0]
        if name in ON_DEMAND:
            return next(index for index in self.attach(ON_DEMAND[name]).definitions if index.name == name)
        return super().named(name)

    def ready(self) -> list[str]:
        """The names of the indexes that can be used now, without first running a command such as `enrich`."""
        links = ["final_domain"] if self._manifest.tables.get("links") else []
        return sorted(
            {*PUBLIC, *(name for name in ON_DEMAND if not self._missing_step(name)), *links, *self._user_indexes}
        )

    def _missing_step(self, name: str) -> str | None:
        column = ENRICHED_INDEXES[name].columns[0] if name in ENRICHED_INDEXES else None
        step = next((step for step, columns in ADDED_BY.items() if column in columns), None)
        return None if step in self._manifest.enriched else step

    def attach(self, index_set: IndexSet, only: IndexFile | None = None) -> IndexSet:
        for group, file in self._files.items():
            if index_set.name not in file.attached and only in (None, file):
                from tweetlake.index.sidecars import open_sidecar

                file.attach(index_set, open_sidecar(self._folder, group, file, index_set))
        return index_set
