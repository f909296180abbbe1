"""How like its page a post is: the cosine of their TF-IDF vectors, with each word's IDF from the selection's pages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.links.uses import Uses
from tweetlake.runtime.arrays import LOW_HALF, Ints, Numbers, tally, to_ints, whole
from tweetlake.store.link_tables import PAGES
from tweetlake.text.words import words


def likeness(uses: Uses) -> Numbers:
    """The likeness of post and page for each use of a URL, or NaN where the page has no text."""
    result = np.full(len(uses.codes), np.nan)
    if not PAGES.files(uses.snapshot.manifest):
        return result
    texts = whole(uses.known(PAGES, "text")["text"])
    has_text = to_ints(pc.binary_length(texts), 0) > 0
    if not len(paired := np.flatnonzero(has_text[uses.codes])):
        return result
    pages, posts = words(texts), words(uses.read(paired, "text"))
    vocabulary = pa.concat_arrays([pages.values.dictionary, posts.values.dictionary]).dictionary_encode()
    page_map, post_map = np.split(to_ints(vocabulary.indices), [len(pages.values.dictionary)])
    in_pages, in_posts = _counted(pages, page_map), _counted(posts, post_map)
    holders = np.bincount(in_pages[0] & LOW_HALF, minlength=len(vocabulary.dictionary))
    idf = np.log((1 + has_text.sum()) / (1 + holders)) + 1
    page_weights, post_weights = _unit_weights(*in_pages, idf), _unit_weights(*in_posts, idf)
    owners = in_posts[0] >> 32
    wanted = uses.codes[paired][owners] << 32 | in_posts[0] & LOW_HALF
    places = in_pages[0].searchsorted(wanted)
    products = np.where(
        np.append(in_pages[0], -1)[places] == wanted, np.append(page_weights, 0)[places] * post_weights, 0
    )
    result[paired] = np.bincount(owners, products, len(paired)).clip(0, 1)
    return result


def mean_likeness(uses: Uses) -> pa.Array:
    """Each URL's likeness, averaged over its posts."""
    means = np.bincount(uses.codes, likeness(uses), len(uses.urls)) / uses.posts
    return pa.array(means.round(6), mask=np.isnan(means))


def _counted(lists: pa.Array, code_map: Ints) -> tuple[Ints, Ints]:
    """Ascending `text << 32 | word`, and how often each occurs."""
    owners = np.repeat(np.arange(len(lists)), np.diff(to_ints(lists.offsets)))
    return tally(owners << 32 | code_map[to_ints(lists.values.indices)], 1 << 62)


def _unit_weights(pairs: Ints, counts: Ints, idf: Numbers) -> Numbers:
    weights = counts * idf[pairs & LOW_HALF]
    scaled: Numbers = weights / np.sqrt(np.bincount(pairs >> 32, weights**2))[pairs >> 32]
    return scaled
