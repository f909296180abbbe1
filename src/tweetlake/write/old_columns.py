"""Taking over what lakes of formats 1 and 2 kept in their segments' enriched columns and their table of labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.model.post import ENRICH_STEPS, ENRICHED, STEPS_DONE
from tweetlake.runtime.arrays import to_arrow, to_ints, to_mask, whole, with_column
from tweetlake.store.annotations import BUILT_IN, COLLECTION, SETTINGS, TEXT_HASH, Annotation
from tweetlake.store.manifest import Manifest
from tweetlake.store.segments import row_groups
from tweetlake.store.tables import SideTable
from tweetlake.write.annotating import in_step, step_settings, worked_out
from tweetlake.write.given_values import keyed_by_post
from tweetlake.write.transaction import Transaction

_GIVEN = ("labels", "events")
_LABELS = SideTable("labels", pa.schema([("id", pa.string()), *map(ENRICHED.field, _GIVEN)]))


def take_over_columns(transaction: Transaction) -> None:
    """Copies them into annotations, as of step 0. It reads no index, and must come before any segment is rewritten.

    Labels are keyed by id, so `rekey_annotations` must follow for the posts that get another key.
    """
    folder, manifest = transaction.folder, transaction.manifest
    annotations = [BUILT_IN[name] for name in manifest.enriched if name in BUILT_IN]
    for annotation in annotations:
        annotation.add(manifest, [], 0)
    for segment in manifest.segments if annotations else ():
        groups = list(row_groups(folder, segment))
        if groups[0].footer and STEPS_DONE in groups[0].footer.schema.to_arrow_schema().names:
            posts = pa.concat_tables(
                group.read(["sequence", "text", "lat", "lon", *ENRICHED.names]) for group in groups
            )
            for annotation in annotations:
                annotation.add(manifest, annotation.write(folder, in_step(_done(manifest, annotation, posts), 0)), 0)
    if "label" in manifest.enriched:
        _take_over_labels(transaction)
    manifest.tables.pop(_LABELS.name, None)
    manifest.enriched = []


def _done(manifest: Manifest, annotation: Annotation, posts: pa.Table) -> pa.Table:
    rows = worked_out(annotation, posts, {name: posts[name] for name in annotation.columns.names}, 0)
    if annotation.name not in ENRICH_STEPS:
        return rows.filter(rows[annotation.columns.names[0]].is_valid())
    # A post lists each step that it has been through, and then the step's variant if it had options.
    lists = pc.binary_join(whole(posts[STEPS_DONE]), "\n").fill_null("").dictionary_encode()
    variants = [
        max((name for name in listed.splitlines() if name.split()[0] == annotation.name), default=None)
        for listed in lists.dictionary.to_pylist()
    ]
    settings = np.array([step_settings(manifest, variant) if variant else -1 for variant in variants])
    settings = settings[to_ints(lists.indices)]
    return with_column(rows, SETTINGS, to_arrow(settings)).filter(settings >= 0)


def _take_over_labels(transaction: Transaction) -> None:
    folder, manifest = transaction.folder, transaction.manifest
    given = _LABELS.read(folder, _LABELS.files(manifest))
    ids, is_held = whole(given["id"]), np.zeros(len(given), bool)
    for segment in manifest.segments:
        held = pa.concat_tables(group.read(["id"]) for group in row_groups(folder, segment))
        is_held |= to_mask(pc.is_in(ids, whole(held["id"])))
    given = given.append_column(COLLECTION, pa.nulls(len(ids))).append_column(TEXT_HASH, pa.nulls(len(ids)))
    rows = in_step(keyed_by_post(given, ids), 0)
    for name in _GIVEN:
        has_value = to_mask(rows[name].is_valid())
        for table, wanted in ((BUILT_IN[name], is_held), (BUILT_IN[name].waiting, ~is_held)):
            table.add(manifest, table.write(folder, rows.filter(wanted & has_value)), 0)
