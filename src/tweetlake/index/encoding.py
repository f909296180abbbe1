"""From values to sorted keys and their codes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.definitions import KeyKind
from tweetlake.index.keys import Keys
from tweetlake.runtime.arrays import INT64_MAX, Ints, Mask, Numbers, offsets_of, run_starts, to_arrow, to_ints, to_mask
from tweetlake.text.fold import fold


def encode(values: pa.Array, kind: KeyKind) -> tuple[Keys, Ints]:
    """The distinct keys among the values, and each value's code. That of a null is -1."""
    if not pa.types.is_dictionary(values.type):
        values = values.dictionary_encode()
    distinct = values.dictionary
    if kind in ("number", "time"):
        numbers, codes = _sort_numbers(distinct.to_numpy() if distinct.type == pa.float64() else to_ints(distinct))
        keys = Keys.of(numbers)
    elif kind == "id":
        keys, codes = _encode_ids(distinct)
    else:
        texts, codes = _sort_texts(fold_all(distinct) if kind == "folded" else distinct)
        keys = Keys.of(texts=texts)
    return keys, np.append(codes, -1)[to_ints(values.indices)]


def unite(key_sets: Sequence[Keys]) -> tuple[Keys, list[Ints]]:
    """The union of the sets of keys, and for each set the new code of each of its keys."""
    if len(key_sets) == 1:
        return key_sets[0], [np.arange(len(key_sets[0]))]
    numbers, number_codes = _sort_numbers(np.concatenate([keys.numbers for keys in key_sets]))
    number_cuts = offsets_of(np.array([len(keys.numbers) for keys in key_sets]))[1:-1]
    if len(number_codes) == sum(map(len, key_sets)):
        return Keys.of(numbers), np.split(number_codes, number_cuts)
    chunks = [keys.texts for keys in key_sets]
    if len({chunk.type for chunk in chunks}) > 1 or sum(chunk.get_total_buffer_size() for chunk in chunks) >= 2**31:
        chunks = [chunk.cast(pa.large_string()) for chunk in chunks]
    texts, text_codes = _sort_texts(pa.chunked_array(chunks))
    text_cuts = offsets_of(np.array([len(keys.texts) for keys in key_sets]))[1:-1]
    pairs = zip(np.split(number_codes, number_cuts), np.split(text_codes + len(numbers), text_cuts), strict=True)
    return Keys.of(numbers, texts), [np.concatenate(pair) for pair in pairs]


def fold_all(texts: pa.Array) -> pa.Array:
    lowered = pc.ascii_lower(texts)
    others = pc.invert(pc.string_is_ascii(texts))
    if not others.true_count:
        return lowered
    return pc.replace_with_mask(lowered, others, pa.array(map(fold, texts.filter(others).to_pylist()), texts.type))


def id_numbers(ids: pa.Array, other: int) -> Ints:
    """The ids that are numbers, with `other` for the rest."""
    return to_ints(pc.if_else(_are_numbers(ids), ids, None), other)


def _are_numbers(ids: pa.Array) -> Mask:
    lengths = to_ints(pc.binary_length(ids))
    is_number: Mask = (
        to_mask(pc.ascii_is_decimal(ids))
        & ((lengths == 1) | ~to_mask(pc.starts_with(ids, "0")))
        & ((lengths < 19) | ((lengths == 19) & to_mask(pc.less_equal(ids, str(INT64_MAX)))))
    )
    return is_number


def _encode_ids(ids: pa.Array) -> tuple[Keys, Ints]:
    if (is_number := _are_numbers(ids)).all():
        numbers, codes = _sort_numbers(to_ints(ids))
        return Keys.of(numbers), codes
    codes = np.empty(len(ids), np.int64)
    numbers, codes[is_number] = _sort_numbers(to_ints(ids.filter(is_number)))
    texts, text_codes = _sort_texts(ids.filter(~is_number))
    codes[~is_number] = text_codes + len(numbers)
    return Keys.of(numbers, texts), codes


def _sort_numbers(numbers: Numbers) -> tuple[Numbers, Ints]:
    order = np.argsort(numbers)
    ascending = numbers[order]
    is_new = run_starts(ascending)
    codes = np.empty(len(numbers), np.int64)
    codes[order] = np.cumsum(is_new) - 1
    return ascending[is_new], codes


def _sort_texts(texts: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    encoded = texts.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        # The chunks of an encoded array share one dictionary.
        distinct = encoded.chunks[-1].dictionary if encoded.num_chunks else pa.array([], texts.type)
        indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    else:
        distinct, indices = encoded.dictionary, encoded.indices
    order = to_ints(pc.array_sort_indices(distinct))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return distinct.take(to_arrow(order)), ranks[to_ints(indices)]
