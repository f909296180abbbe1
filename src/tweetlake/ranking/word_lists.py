"""A lake's stop words, banned words and popular hashtags: the user's lists, else those that come with tweetlake."""

import codecs
import tomllib
import zlib
from functools import cache, cached_property, lru_cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.runtime.arrays import Ints, Mask, to_ints
from tweetlake.store.folder import Folder
from tweetlake.store.manifest import Manifest, TableFile
from tweetlake.store.tables import SideTable
from tweetlake.text.languages import language_of
from tweetlake.text.masking import Masker

WORD_LISTS = {
    kind: SideTable(f"{kind}-words", pa.schema({"word": pa.string()})) for kind in ("stop", "banned", "popular")
}
# Posts in every language borrow English, so its stop words always count.
_ALWAYS = "en"


class StopWords:
    """Stop words by language. A list applies only to posts in it, since `war` and `die` are topics in English."""

    def __init__(self, by_language: dict[str, list[str]]) -> None:
        self.by_language = by_language
        self.digest = f"{zlib.crc32(repr(by_language).encode()):08x}"

    def of(self, language: str | None) -> frozenset[str]:
        return frozenset([*self.by_language[_ALWAYS], *self.by_language.get(language or "", ())])

    def among(self, vocabulary: pa.Array, codes: Ints, langs: pa.Array, posts: Ints, widely: bool = False) -> Mask:
        """Which uses of words are stop words. A use has a code in `vocabulary`, and the place of its post's `lang`.

        With `widely`, a post that is not known to be English gets every list.
        """
        bits = {language: 1 << bit for bit, language in enumerate(self.by_language)}
        word_bits = np.zeros(len(vocabulary), np.uint16)
        for language, words in self.by_language.items():
            word_bits[pc.is_in(vocabulary, pa.array(words, pa.string())).to_numpy(zero_copy_only=False)] |= bits[
                language
            ]
        encoded = langs.fill_null("").dictionary_encode()
        lang_bits = [bits.get(language_of(lang), 0) for lang in encoded.dictionary.to_pylist()]
        if widely:
            lang_bits = [bit if bit == bits[_ALWAYS] else sum(bits.values()) for bit in lang_bits]
        post_bits = (np.array(lang_bits, np.uint16) | bits[_ALWAYS])[to_ints(encoded.indices)]
        stopped: Mask = (word_bits[codes] & post_bits[posts]) > 0
        return stopped


class WordLists:
    def __init__(self, folder: Folder, custom: tuple[tuple[TableFile, ...] | None, ...]) -> None:
        self._folder, self._custom = folder, dict(zip(WORD_LISTS, custom, strict=True))

    def words(self, kind: str) -> list[str]:
        if (files := self._custom[kind]) is not None:
            words: list[str] = WORD_LISTS[kind].read(self._folder, files)["word"].to_pylist()
            return words
        if kind == "stop":
            return sorted({word for words in _shipped_stop_words().values() for word in words})
        return codecs.decode(_shipped("banned.rot13.txt"), "rot13").split() if kind == "banned" else []

    @cached_property
    def stop(self) -> StopWords:
        return StopWords(_shipped_stop_words() if self._custom["stop"] is None else {_ALWAYS: self.words("stop")})

    @cached_property
    def mask(self) -> Masker:
        return Masker(self.words("banned"))


def word_lists(folder: Folder, manifest: Manifest) -> WordLists:
    custom = (manifest.tables.get(table.name) for table in WORD_LISTS.values())
    return _remembered(folder, tuple(None if listed is None else tuple(listed) for listed in custom))


_remembered = lru_cache(maxsize=8)(WordLists)


def _shipped(name: str) -> str:
    return files("tweetlake.text").joinpath("lists", name).read_text("utf-8")


@cache
def _shipped_stop_words() -> dict[str, list[str]]:
    return {language: words.split() for language, words in tomllib.loads(_shipped("stop.toml")).items()}
