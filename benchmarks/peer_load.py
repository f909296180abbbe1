"""The peer's load, as one command: DuckDB writes de-duplicated Parquet, then tantivy indexes it."""

import json
import os
import sys
from pathlib import Path

import duckdb
import tantivy

_SHAPE = {
    **dict.fromkeys(("id_str", "created_at", "text", "lang", "source", "in_reply_to_status_id_str"), "VARCHAR"),
    **dict.fromkeys(("retweet_count", "favorite_count"), "BIGINT"),
    "user": {"id_str": "VARCHAR", "screen_name": "VARCHAR", "followers_count": "BIGINT"},
    "retweeted_status": {"id_str": "VARCHAR"},
    "entities": {
        "hashtags": [{"text": "VARCHAR"}],
        "user_mentions": [{"screen_name": "VARCHAR"}],
        "urls": [{"expanded_url": "VARCHAR"}],
    },
}


def write_parquet(sources: list[str], target: Path) -> None:
    connection = duckdb.connect(config={"preserve_insertion_order": False, "temp_directory": f"{target}.spill"})
    connection.execute(
        f"""COPY (
            SELECT t.id_str AS id, strptime(t.created_at, '%a %b %d %H:%M:%S +0000 %Y') AS created_at, t.text, t.lang,
                t.source, t.user.id_str AS author_id, t.user.screen_name AS author, t.user.followers_count AS followers,
                t.retweet_count, t.favorite_count, t.retweeted_status.id_str AS retweet_of_id,
                t.in_reply_to_status_id_str AS reply_to_id, [h.text FOR h IN t.entities.hashtags] AS hashtags,
                [m.screen_name FOR m IN t.entities.user_mentions] AS mentions,
                [u.expanded_url FOR u IN t.entities.urls] AS urls, raw
            FROM (SELECT json::VARCHAR AS raw, from_json(json, '{json.dumps(_SHAPE)}') AS t
                FROM read_ndjson_objects($1))
            QUALIFY row_number() OVER (PARTITION BY id) = 1
        ) TO '{target}' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 20480)""",
        [sources],
    )


def write_index(parquet: list[str], folder: Path, with_times: bool = False) -> None:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text")
    builder.add_text_field("tags", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("author", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    if with_times:
        builder.add_integer_field("time", fast=True)
    folder.mkdir()
    writer = tantivy.Index(builder.build(), str(folder)).writer(heap_size=500_000_000, num_threads=os.cpu_count())
    time = ", epoch(created_at)::BIGINT AS time" if with_times else ""
    documents = f"SELECT id, text, [lower(h) FOR h IN hashtags] AS tags, lower(author) AS author{time}"
    rows = duckdb.sql(f"SELECT to_json(d)::VARCHAR FROM ({documents} FROM read_parquet({parquet})) d")
    for batch in rows.to_arrow_reader(10_000):
        for document in batch.column(0).to_pylist():
            writer.add_json(document)
    writer.commit()
    writer.wait_merging_threads()


if __name__ == "__main__":
    output = Path(sys.argv[1])
    output.mkdir()
    write_parquet(sys.argv[2:], output / "posts.parquet")
    write_index([str(output / "posts.parquet")], output / "index")
