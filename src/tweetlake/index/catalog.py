"""The index files of a lake: opening them, and rebuilding those that are missing."""

import os
from collections.abc import Callable
from pathlib import Path

from tweetlake.index.definitions import BUILT_IN, INDEXED_COLUMNS, Definition, KeyKind
from tweetlake.index.reading import IndexFile
from tweetlake.store.files import partial_name
from tweetlake.store.folder import Folder
from tweetlake.store.head import Head
from tweetlake.store.manifest import IndexGroup, Manifest, TableFile

# Raised whenever the layout or the built-in definitions change, so that older files are rebuilt and not misread.
INDEX_VERSION = 2
# A merge needs memory in step with this. Two billion posts make about 800 files.
GROUP_POSTS = 2_800_000


def index_path(folder: Folder, name: str) -> Path:
    return folder.indexes / f"{name}.v{INDEX_VERSION}.index"


def marked_rows_path(folder: Folder, marks: TableFile, file: IndexFile) -> Path:
    return folder.marked_rows / f"{marks.name}.{file.path.name.partition('.')[0]}.v1.index"


def index_files(folder: Folder, groups: list[IndexGroup], with_sidecars: bool) -> list[Path]:
    if with_sidecars:
        return [path for group in groups for path in folder.indexes.glob(f"{group.name}.*.index")]
    return [index_path(folder, group.name) for group in groups]


def open_existing(folder: Folder, name: str, segments: tuple[str, ...]) -> IndexFile | None:
    try:
        folder.store.cache_index(path := index_path(folder, name))
        file = IndexFile(path)
    except (OSError, ValueError):
        return None
    return file.covering(segments) if file.segments.keys() >= set(segments) else None


def forget_cached(folder: Folder, head: Head) -> None:
    """Removes cached index files that a remote lake no longer uses, since they may hold withdrawn posts."""
    in_use = {
        *(group.name for group in head.manifest.groups),
        *(file.name for files in head.manifest.tables.values() for file in files),
    }
    # A writer on this machine may have index files that no commit names yet.
    if not (folder.root / "writing").exists():
        for path in folder.indexes.glob("[!.]*.index"):
            if path.name.partition(".")[0] not in in_use:
                path.unlink(missing_ok=True)
    remove_unused_filters(folder, head.manifest)
    remove_unused_marked_rows(folder, head.manifest)
    folder.store.trim_cache()


def remove_unused_filters(folder: Folder, manifest: Manifest) -> None:
    in_use = {*manifest.segments, *(file.name for file in manifest.tables.get("withdrawals", ()))}
    for path in folder.filters.glob("[!.]*"):
        if path.name.partition(".")[0] not in in_use:
            path.unlink(missing_ok=True)


def remove_unused_marked_rows(folder: Folder, manifest: Manifest) -> None:
    in_use = {*(group.name for group in manifest.groups), *(file.name for file in manifest.tables.get("marks", ()))}
    for path in folder.marked_rows.glob("[!.]*"):
        if not in_use.issuperset(path.name.split(".")[:2]):
            path.unlink(missing_ok=True)


def open_group(folder: Folder, group: IndexGroup) -> IndexFile:
    existing = open_existing(folder, group.name, group.segments)
    return existing or _rebuild(folder, group.name, lambda path: _index_group(folder, group, path))


def open_notices(folder: Folder, file: TableFile) -> IndexFile:
    """An index of the posts and accounts that a file of notices names. It leaves out the kinds without an effect."""
    existing = open_existing(folder, file.name, (file.name,))
    return existing or _rebuild(folder, file.name, lambda path: _index_notices(folder, file, path))


def open_pages(folder: Folder, file: TableFile) -> IndexFile:
    """An index of the words in a file of pages, in which a page's URL is its id."""
    existing = open_existing(folder, file.name, (file.name,))
    return existing or _rebuild(folder, file.name, lambda path: _index_pages(folder, file, path))


def is_writable(folder: Folder) -> bool:
    if folder.store.is_remote:
        folder.indexes.mkdir(parents=True, exist_ok=True)
    return os.access(folder.indexes if folder.indexes.exists() else folder.root, os.W_OK)


def _rebuild(folder: Folder, name: str, write: Callable[[Path], None]) -> IndexFile:
    if is_writable(folder):
        write(index_path(folder, name))
        return IndexFile(index_path(folder, name))
    # A read-only lake still answers. The map keeps the file alive after its folder is gone.
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        write(Path(temporary, name))
        return IndexFile(Path(temporary, name))


def _index_group(folder: Folder, group: IndexGroup, path: Path) -> None:
    from tempfile import TemporaryDirectory

    from tweetlake.index.writing import merge
    from tweetlake.runtime.workers import available_cores, map_in_workers
    from tweetlake.store.segments import in_runs, posts_in

    runs = in_runs({name: posts_in(folder, name) for name in group.segments})
    if len(runs) == 1:
        _index_run(folder, runs[0], path)
        return
    path.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=partial_name(), dir=path.parent, ignore_cleanup_errors=True) as temporary:
        calls = [(folder, run, Path(temporary, str(number))) for number, run in enumerate(runs)]
        files = list(map_in_workers(_index_run, calls, available_cores()))
        merge(path, files, group.segments, BUILT_IN.values())


def _index_run(folder: Folder, segments: dict[str, int], path: Path) -> Path:
    import pyarrow as pa

    from tweetlake.index.row_values import ROW_VALUE_COLUMNS, ROW_VALUES, with_row_values
    from tweetlake.index.writing import build
    from tweetlake.store.segments import row_groups

    columns = list({*INDEXED_COLUMNS, *ROW_VALUE_COLUMNS})
    groups = (group.read(columns) for name in segments for group in row_groups(folder, name))
    posts = (with_row_values(group).select([*INDEXED_COLUMNS, *ROW_VALUES]) for group in groups)
    build(path, segments, pa.concat_tables(posts).combine_chunks(), BUILT_IN.values())
    return path


def _index_pages(folder: Folder, file: TableFile, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    from tweetlake.index.writing import build
    from tweetlake.store.link_tables import PAGES

    pages = PAGES.read(folder, [file], ["url", "checked_at", "title", "text"])
    text = pc.binary_join_element_wise(pages["title"], pages["text"], "\n", null_handling="replace")
    posts = pa.table({"id": pages["url"], "created_at": pages["checked_at"], "text": text})
    build(path, {file.name: len(posts)}, posts, [BUILT_IN["id"], BUILT_IN["word"]])


def _index_notices(folder: Folder, file: TableFile, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc

    from tweetlake.index.writing import build
    from tweetlake.model.notices import ACCOUNT, EFFECTS
    from tweetlake.runtime.arrays import to_ints
    from tweetlake.store.tables import NOTICES

    notices = NOTICES.read(folder, [file], ["kind", "id", "load", "part", "line", "at", "up_to"])
    notices = notices.filter(pc.field("kind").isin(list(EFFECTS)) & pc.field("id").is_valid())
    is_account = pc.starts_with(notices["id"], ACCOUNT)
    columns = {
        "id": pc.if_else(is_account, None, notices["id"]),
        "account": pc.if_else(is_account, pc.utf8_slice_codeunits(notices["id"], len(ACCOUNT)), None),
        "created_at": notices["at"],
        # The order within a load.
        "sequence": to_ints(notices["part"], 0) << 36 | to_ints(notices["line"], 0),
        **{name: notices[name] for name in ("kind", "load", "up_to")},
    }
    kinds: dict[str, KeyKind] = {"id": "id", "account": "id", "kind": "text", "load": "number", "up_to": "number"}
    definitions = [Definition(name, kind, (name,)) for name, kind in kinds.items()]
    build(path, {file.name: len(notices)}, pa.table(columns), definitions)
