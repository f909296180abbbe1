"""Sidecars, the files that hold an index set for each group: opening them, and building those that are missing."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tweetlake.index.catalog import index_path, is_writable
from tweetlake.index.definitions import IN_STATE, KEPT_STATES, IndexSet
from tweetlake.index.reading import IndexFile, Numbered
from tweetlake.store.files import partial_name
from tweetlake.store.folder import Folder

if TYPE_CHECKING:
    import pyarrow as pa

    from tweetlake.runtime.spark import Spark
    from tweetlake.store.segments import RowGroup

_DERIVED_POSTS, _DERIVED_BYTES = 30_000, 16 << 20


class Changing(Protocol):
    """Reads columns that can change while their segments stay, as annotations do."""

    def state(self, columns: Sequence[str], sequences: Sequence[int] = ...) -> str: ...
    def read(self, group: "RowGroup", columns: Sequence[str]) -> "pa.Table": ...


def open_sidecar(
    folder: Folder,
    group: str,
    main: IndexFile,
    index_set: IndexSet,
    spark: "Spark | None" = None,
    changing: Changing | None = None,
) -> Numbered:
    """A set that has states is read through `changing`, and has a sidecar for each state."""
    name = index_set.name
    if changing:
        index_set = index_set._replace(name=name + IN_STATE + changing.state(index_set.columns, main.sequence_range))
    path = index_path(folder, f"{group}.{index_set.name}")
    with suppress(OSError, ValueError):
        if (file := Numbered(path)).numbering == main.numbering and list(file.segments) == list(main.segments):
            return file
    from tempfile import TemporaryDirectory

    from tweetlake.index.writing import merge_sidecars
    from tweetlake.runtime.workers import map_in_workers, processes_for
    from tweetlake.store.segments import in_runs

    sources, missing = _indexed_before(folder, main, index_set)
    if writable := is_writable(folder):
        folder.indexes.mkdir(exist_ok=True)
    # A read-only lake still answers. The map keeps the file alive after its folder is gone.
    with TemporaryDirectory(prefix=partial_name(), dir=folder.indexes if writable else None) as temporary:
        runs = {Path(temporary, str(number)): run for number, run in enumerate(in_runs(missing))}
        if spark:
            contents = spark.map(_index_bytes, [(folder, index_set, run, changing) for run in runs.values()])
            for built, content in zip(runs, contents, strict=True):
                built.write_bytes(content)
        else:
            calls = [(folder, index_set, run, built, changing) for built, run in runs.items()]
            list(map_in_workers(index_segments, calls, processes_for(sum(missing.values()))))
        sources |= {Numbered(built): list(run) for built, run in runs.items()}
        merge_sidecars(path := path if writable else Path(temporary, path.name), main, sources, index_set.definitions)
        merged = Numbered(path)
    for source in sources:
        if (
            writable
            and source.path.parent == folder.indexes
            and not index_path(folder, source.path.name.partition(".")[0]).exists()
        ):
            source.path.unlink(missing_ok=True)
    if writable and changing:
        remove_old_states(folder, group, name)
    return merged


def _index_bytes(folder: Folder, index_set: IndexSet, segments: dict[str, int], changing: Changing | None) -> bytes:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as temporary:
        return index_segments(folder, index_set, segments, Path(temporary, "run"), changing).read_bytes()


def holds_any(path: Path, segments: Collection[str]) -> bool:
    with suppress(OSError, ValueError):
        return any(name in segments for name in Numbered(path).segments)
    return False


def index_segments(
    folder: Folder, index_set: IndexSet, segments: dict[str, int], path: Path, changing: Changing | None = None
) -> Path:
    import pyarrow as pa

    from tweetlake.index.writing import build_sidecar
    from tweetlake.runtime.arrays import gathered
    from tweetlake.store.segments import RowGroup, row_groups

    read = changing.read if changing else RowGroup.read
    groups = (read(group, index_set.columns) for name in segments for group in row_groups(folder, name))
    batches = gathered(groups, _DERIVED_POSTS, _DERIVED_BYTES)
    # One batch may have whole numbers where another has fractions.
    posts = pa.concat_tables(map(index_set.derive or pa.table, batches), promote_options="permissive")
    build_sidecar(path, segments, posts, index_set.definitions)
    return path


def remove_files(folder: Folder, index_set: IndexSet) -> None:
    for path in _files_of(folder, f"{index_set.name}*"):
        path.unlink(missing_ok=True)


def remove_old_states(folder: Folder, group: str, name: str) -> None:
    """Keeps the latest few of a group's sidecars for a set that has states, and none of a former group."""
    with suppress(FileNotFoundError):
        paths = sorted(_files_of(folder, f"{name}{IN_STATE}*"), key=lambda path: path.stat().st_mtime_ns)
        outdated = [path for path in paths if path.name.startswith(f"{group}.")][:-KEPT_STATES]
        for path in paths:
            if path in outdated or not index_path(folder, path.name.partition(".")[0]).exists():
                path.unlink()


def remove_all_states(folder: Folder) -> None:
    for path in _files_of(folder, f"*{IN_STATE}*"):
        path.unlink(missing_ok=True)


def size_of(folder: Folder, index_set: IndexSet) -> int:
    return sum(path.stat().st_size for path in _files_of(folder, f"{index_set.name}*"))


def _files_of(folder: Folder, name: str) -> list[Path]:
    return list(folder.indexes.glob(index_path(folder, f"*.{name}").name))


def _indexed_before(
    folder: Folder, main: IndexFile, index_set: IndexSet
) -> tuple[dict[Numbered, list[str]], dict[str, int]]:
    """The sidecars that already cover some of a group's segments, as after a merge, and the segments left over."""
    sources, missing = {}, dict(main.live_segments)
    for path in _files_of(folder, index_set.name):
        with suppress(OSError, ValueError):
            file = Numbered(path)
            if held := [name for name in file.segments if missing.pop(name, None)]:
                sources[file] = held
    return sources, missing
