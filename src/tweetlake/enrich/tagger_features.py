"""What the tagger sees of a token and its neighbours.

Training and tagging both use this, so a change needs new weights.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.enrich.tokens import URL, Tokens
from tweetlake.runtime.arrays import Ints, Numbers, is_among, to_mask
from tweetlake.runtime.kernels import hashes_of, kernel

FEATURE_BITS = 22
# The columns of the lexicon's `facts`.
FACTS = ("proper", "place", "name", "common", "coarse", "fine", "plain", "plain_fine")
# A feature joins up to three attributes. `word-1` is the word before.
_TEMPLATES = """
    bias word word-1 word+1 word-2 word+2 suffix prefix ending shape shape-1 shape+1 pair pair-1 word&shape
    word-1&word word&word+1 word-1&shape word+1&shape word-2&word-1 shape-1&shape shape&shape+1 shape-1&shape&shape+1
    shape-2&shape-1&shape shape&shape+1&shape+2 casing&shape casing&shape&common casing&shape&proper
    casing&shape-1&shape casing&shape&shape+1 proper proper-1 proper+1 proper-1&proper proper&proper+1
    proper&shape&shape-1 place place&shape place&proper place-1 place+1 place&word-1 name name&shape name&proper
    name-1&shape name&shape+1 name-1&name name&name+1 name-1&common name&common+1 common common&shape
    common-1&common&shape common&word-1 coarse coarse&shape coarse-1 coarse+1 coarse-1&shape coarse+1&shape fine plain
    plain-1 plain+1 plain-2 plain+2 plain&shape plain_fine plain_fine-1 plain_fine+1 plain-1&proper plain+1&proper
    length&shape
"""
_ATTRIBUTES = ("bias", "word", "suffix", "prefix", "ending", "shape", "length", *FACTS, "pair", "casing")


def _parsed(template: str) -> list[tuple[int, int]]:
    terms = [(term[:-2], int(term[-2:])) if term[-1].isdigit() else (term, 0) for term in template.split("&")]
    terms += [("bias", 0)] * (3 - len(terms))
    return [(_ATTRIBUTES.index(name), offset) for name, offset in terms]


_TERMS = np.array([_parsed(template) for template in _TEMPLATES.split()])


def word_keys(words: pa.Array) -> Ints:
    """The keys under which the lexicon lists words. It stores no text."""
    return hashes_of(pc.utf8_lower(words)) >> 23


def pair_keys(first: Ints, second: Ints) -> Ints:
    return (first * 1_000_003 + second) & (1 << 40) - 1


def features(tokens: Tokens, lexicon: Mapping[str, Numbers]) -> tuple[Numbers, Ints]:
    """For each token: its hashed features, and its row of the lexicon's `vectors`.

    The last row is for unknown words.
    """
    words = tokens.vocabulary
    for pattern, stand_in in (
        (f"{URL}.*", "http"),
        ("^@.+", "@user"),
        (r"^\$[A-Za-z].*", "$tag"),
        ("[0-9]", "0"),
        ("’", "'"),
    ):
        words = pc.replace_substring_regex(words, pattern, stand_in)
    shapes = words
    for pattern, stand_in in (
        (r"\p{Lu}{2,}", "AA"),
        (r"\p{Lu}", "A"),
        (r"[\p{Ll}\p{Lo}\p{M}]+", "a"),
        ("0+", "0"),
        (r"[^\x00-\x7f]+", "~"),
    ):
        shapes = pc.replace_substring_regex(shapes, pattern, stand_in)
    lowered, keys = pc.utf8_lower(words), word_keys(words)
    rows = np.minimum(lexicon["keys"].searchsorted(keys), len(lexicon["keys"]) - 1)
    rows[lexicon["keys"][rows] != keys] = -1
    pieces = [hashes_of(pc.utf8_slice_codeunits(lowered, *span)) for span in ((-3,), (0, 3), (-2,))]
    lengths = pc.utf8_length(words).to_numpy().clip(max=9)
    by_word = np.column_stack([np.ones_like(keys), keys, *pieces, hashes_of(shapes), lengths, lexicon["facts"][rows]])

    codes, owners = tokens.codes, tokens.owners
    pairs = is_among(pair_keys(keys[codes], np.roll(keys[codes], -1)), lexicon["pairs"])
    pairs[tokens.starts[1:][tokens.starts[1:] > 0] - 1] = False
    # Capitals say little in a post that has none, or that is a headline or all in capitals.
    is_word = to_mask(pc.match_substring_regex(words, r"^\pL\pL")) & ~to_mask(pc.is_in(words, pa.array(["http", "RT"])))
    counts = [
        np.bincount(owners, (is_word & to_mask(pc.match_substring_regex(words, pattern)))[codes], len(tokens.starts))
        for pattern in ("", r"^\p{Lu}", r"^\p{Lu}\p{Lu}")
    ]
    casings = np.where(
        counts[2] > 0.6 * counts[0], 5, np.digitize(counts[1] / (counts[0] + 1e-9), [0.01, 0.25, 0.5, 0.7])
    )
    attributes = np.column_stack([by_word[codes], pairs, casings[owners]])
    return _hashed(attributes, tokens.starts, _TERMS), lexicon["vector_rows"][rows][codes]


@kernel
def _hashed(attributes: Ints, starts: Ints, terms: Ints) -> Numbers:
    hashed = np.empty((len(attributes), len(terms)), np.uint32)
    for text in range(len(starts) - 1):
        for token in range(starts[text], starts[text + 1]):
            for template in range(len(terms)):
                state = np.uint64(template + 1)
                for term in range(3):
                    other = token + terms[template, term, 1]
                    value = (
                        attributes[other, terms[template, term, 0]] if starts[text] <= other < starts[text + 1] else -1
                    )
                    state = (state * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
                hashed[token, template] = state >> np.uint64(64 - FEATURE_BITS)
    return hashed
