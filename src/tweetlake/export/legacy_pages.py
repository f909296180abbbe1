"""Linked pages under the names that Virginia Tech's archive uses in HBase and Solr."""

import io

import pyarrow as pa
import pyarrow.compute as pc
from warcio.archiveiterator import ArchiveIterator

from tweetlake.export.legacy import collection_labels
from tweetlake.index.key_functions import hosts_of
from tweetlake.links.charsets import as_declared
from tweetlake.query.snapshot import Snapshot
from tweetlake.ranking.word_lists import word_lists
from tweetlake.runtime.arrays import whole
from tweetlake.runtime.streams import in_slices

# The names in HBase's family `webpage`, each with its name in Solr.
_SOLR = {
    "collection-name": "collection_name_s",
    "language": "language_s",
    "title": "title_s",
    "author": "author_s",
    "created-time": "created_time_dt",
    "clean-text-profanity": "text_t",
    "sub-urls": "sub_urls_s",
    "domain-location": "location_s",
    "organization-name": "organization_s",
    "webpage_importance": "w_importance_f",
}


def pages_in_legacy_form(name: str, pages: pa.Table, all_uses: int, snapshot: Snapshot) -> pa.RecordBatchReader:
    mask, labels = word_lists(snapshot.folder, snapshot.manifest).mask, collection_labels(snapshot)

    def html_of(warc: str, offset: int, length: int) -> str:
        with snapshot.folder.store.open_input(snapshot.folder.warc(warc)) as file:
            file.seek(offset)
            record = next(ArchiveIterator(io.BytesIO(file.read(length))))
        content: bytes = record.content_stream().read(10 << 20)
        return as_declared(content, record.http_headers.get("Content-Type", "")) or content.decode(errors="replace")

    def convert(page: pa.RecordBatch) -> pa.RecordBatch:
        domains = whole(hosts_of(page["page_url"]))
        family = {
            "collection-id": pa.array(
                [labels[collection] for collection in page["collection"].to_pylist()], pa.string()
            ),
            "collection-name": page["collection"],
            "tweet-ids": page["post_ids"],
            **{column: page[column] for column in ("language", "title", "author")},
            "created-time": page["published_at"].cast(pa.timestamp("us", "UTC")),
            "clean-text": page["text"],
            "clean-text-profanity": mask.column(page["text"]),
            "sub-urls": page["links"],
            "domain-name": domains,
            # Only a country-code top-level domain says where a site is.
            "domain-location": pc.struct_field(pc.extract_regex(domains, r"\.(?P<country>[a-z]{2})$"), "country"),
            "organization-name": page["site"],
            "webpage_importance": pc.divide(page["posts"].cast(pa.float64()), float(max(all_uses, 1))),
        }
        kind = pa.repeat("webpage", len(page))
        if name == "solr":
            return pa.RecordBatch.from_pydict(
                {
                    "id": page["url"],
                    **{_SOLR[hbase_name]: family[hbase_name] for hbase_name in _SOLR},
                    "doc_type_s": kind,
                }
            )
        family["html"] = pa.array(
            map(html_of, *page.select(["warc", "warc_offset", "warc_length"]).to_pydict().values()), pa.string()
        )
        columns = {f"webpage:{hbase_name}": column for hbase_name, column in family.items()}
        return pa.RecordBatch.from_pydict({"HBASE_ROW_KEY": page["url"], **columns, "doc-type:doc-type": kind})

    schema = convert(pa.RecordBatch.from_pylist([], pages.schema)).schema
    return pa.RecordBatchReader.from_batches(schema, map(convert, in_slices(pages.to_reader(), 64)))
