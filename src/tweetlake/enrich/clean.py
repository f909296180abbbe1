"""The masked text, lemmas, and the two texts for modelling."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from simplemma import Lemmatizer
from simplemma.strategies import DefaultStrategy

from tweetlake.enrich.dictionaries import LANGUAGES, Dictionary
from tweetlake.enrich.tokens import URL, Tokens
from tweetlake.ranking.word_lists import StopWords
from tweetlake.runtime.arrays import Mask, offsets_of, to_arrow, to_mask
from tweetlake.text.masking import Masker
from tweetlake.text.topic_words import lowered

_TAG_OR_LINK = re.compile(r" ?(?:[#＃]\w+|(?i:https?://|www\.)\S+)")
_IS_WORD = r"^[@$]?[\pL\pN_]"
# simplemma's names for languages that Twitter names otherwise.
_DICTIONARIES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}


class Cleaner:
    def __init__(self, stop: StopWords, banned: list[str], remove_banned: bool) -> None:
        self._stop, self._mask, self._removes_banned = stop, Masker(banned), remove_banned
        self._lemmatizer = lru_cache(maxsize=4)(_lemmatizer)

    def __call__(self, texts: list[str], tokens: Tokens, language: str) -> dict[str, pa.Array]:
        """Computes the columns of the step `clean` for texts that are all in one language."""
        vocabulary, codes, lemma_of, stop = (
            tokens.vocabulary,
            tokens.codes,
            self._lemmatizer(language),
            self._stop.of(language),
        )
        is_word = to_mask(pc.match_substring_regex(vocabulary, _IS_WORD)) & ~to_mask(
            pc.match_substring_regex(vocabulary, URL)
        )
        written = [
            lowered(token) if wanted else "" for token, wanted in zip(vocabulary.to_pylist(), is_word, strict=True)
        ]
        bare = [word.lstrip("@") for word in written]
        lemmas = [
            lemma_of(word) if word[:1].isalpha() else unchanged for word, unchanged in zip(written, bare, strict=True)
        ]
        is_stop = np.array([word in stop or lemma in stop for word, lemma in zip(written, lemmas, strict=True)], bool)
        masked = list(map(self._mask, bare))
        is_banned = np.array([word != hidden for word, hidden in zip(bare, masked, strict=True)], bool)
        shown = [
            hidden if banned else self._mask(lemma)
            for hidden, banned, lemma in zip(masked, is_banned, lemmas, strict=True)
        ]

        # A hashtag is a name, so it is neither lemmatized nor a stop word.
        is_sign = to_mask(pc.is_in(vocabulary, pa.array(["#", "＃"])))[codes]
        follows_sign = np.append(False, is_sign[:-1] & (np.diff(tokens.owners) == 0)) if len(codes) else is_sign
        is_tag = follows_sign & is_word[codes]
        is_tag[is_tag.copy()] = [not tokens.pieces[place][0].isspace() for place in np.flatnonzero(is_tag).tolist()]

        def lists(usual: list[str], for_tags: list[str], kept: Mask) -> pa.Array:
            words = pa.array(usual + for_tags, pa.string()).take(to_arrow((codes + is_tag * len(usual))[kept]))
            return pa.ListArray.from_arrays(offsets_of(kept)[tokens.starts], words)

        for_models = is_word[codes] & np.where(is_tag, ~(is_banned[codes] & self._removes_banned), ~is_stop[codes])
        return {
            "text_masked": pa.array(map(self._masked, texts), pa.string()),
            "text_plain": pc.binary_join(lists(shown, masked, for_models), " "),
            "text_tagged": pc.binary_join(lists(shown, [f"#{word}" for word in masked], for_models), " "),
            "lemmas": lists(lemmas, bare, is_word[codes]),
        }

    def _masked(self, text: str) -> str:
        masked = self._mask(text)
        if masked == text or not self._removes_banned:
            return masked
        return self._mask(_TAG_OR_LINK.sub(lambda match: match[0] if self._mask(match[0]) == match[0] else "", text))


def _lemmatizer(language: str) -> Callable[[str], str]:
    """Returns a function from word to lemma. Without a dictionary for the language, words stay as they are."""
    if (code := _DICTIONARIES.get(language, language)) not in LANGUAGES:
        return str
    lemmatize = Lemmatizer(
        1 << 17, lemmatization_strategy=DefaultStrategy(dictionary_factory=Dictionary(code))
    ).lemmatize
    return lambda word: lemmatize(word, code).lower()
