"""Adding and dropping a user index."""

from tweetlake.errors import UsageError, check_choice
from tweetlake.index.sets import user_set
from tweetlake.index.sidecars import open_sidecar, remove_files
from tweetlake.index.user_index import UserIndex
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.spark import Spark
from tweetlake.store.manifest import Manifest
from tweetlake.write.transaction import open_transaction


def add_index(snapshot: Snapshot, index: UserIndex, spark: Spark | None) -> None:
    """Builds a user index, and commits its definition.

    It takes the write lock only after building, so that loads go on meanwhile. The commit indexes what they added.
    """
    _check_free(snapshot.manifest, index)
    index_set = user_set(index)
    changing = snapshot.indexes.changing_for(index_set)
    try:
        for group, file in snapshot.opened.items():
            open_sidecar(snapshot.folder, group, file, index_set, spark, changing)
        with open_transaction(snapshot.folder, snapshot) as transaction:
            _check_free(transaction.manifest, index)
            transaction.manifest.indexes[index.name] = index._asdict()
            transaction.commit()
    except UsageError:
        remove_files(snapshot.folder, index_set)
        raise


def drop_index(snapshot: Snapshot, name: str) -> None:
    with open_transaction(snapshot.folder, snapshot) as transaction:
        check_choice("index of your own", name, transaction.manifest.indexes)
        index = UserIndex.stored(transaction.manifest.indexes.pop(name))
        transaction.commit()
        remove_files(transaction.folder, user_set(index))


def _check_free(manifest: Manifest, index: UserIndex) -> None:
    if manifest.indexes.get(index.name, index._asdict()) != index._asdict():
        raise UsageError(f"There is already another index '{index.name}'. Drop it first, or choose another name.")
