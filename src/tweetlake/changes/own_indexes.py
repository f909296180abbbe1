"""Adding and dropping an index of the user's own."""

from tweetlake.changes.change import changing
from tweetlake.engines.spark import Spark
from tweetlake.errors import UsageError, check_choice
from tweetlake.index.beside import open_beside, remove_files
from tweetlake.index.own import OwnIndex
from tweetlake.query.snapshot import Snapshot
from tweetlake.store.manifest import Manifest


def add_index(snapshot: Snapshot, index: OwnIndex, spark: Spark | None) -> None:
    """Builds first and takes a turn only then, so that loads go on meanwhile. The commit covers what they added."""
    _check_free(snapshot.manifest, index)
    index_set = index.index_set()
    try:
        for group, file in snapshot.opened.items():
            open_beside(snapshot.folder, group, file, index_set, spark)
        with changing(snapshot.folder, snapshot) as change:
            _check_free(change.manifest, index)
            change.manifest.indexes[index.name] = index._asdict()
            change.commit()
    except UsageError:
        remove_files(snapshot.folder, index_set)
        raise


def drop_index(snapshot: Snapshot, name: str) -> None:
    with changing(snapshot.folder, snapshot) as change:
        check_choice("index of your own", name, change.manifest.indexes)
        index = OwnIndex.stored(change.manifest.indexes.pop(name))
        change.commit()
        remove_files(change.folder, index.index_set())


def _check_free(manifest: Manifest, index: OwnIndex) -> None:
    if manifest.indexes.get(index.name, index._asdict()) != index._asdict():
        raise UsageError(f"There is already another index '{index.name}'. Drop it first, or choose another name.")
