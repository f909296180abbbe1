"""The steps that need only a text and its language, as a worker runs them."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.enrich.languages import detected, readable_name
from tweetlake.model.post import ADDED_BY
from tweetlake.ranking.word_lists import StopWords

TEXT_STEPS = ("clean", "entities", "language")


class TextSettings(NamedTuple):
    stop: StopWords
    banned: list[str]
    remove_banned: bool
    model: str | None
    model_languages: list[str]


class TextSteps:
    def __init__(self, settings: TextSettings) -> None:
        self._settings = settings

    def __call__(self, posts: pa.Table, steps: list[str]) -> pa.Table:
        """Runs the steps on `posts`, which has `text` and `lang`. A null `lang` is detected."""
        texts, by_language = posts["text"].to_pylist(), defaultdict(list)
        for place, language in enumerate(posts["lang"].to_pylist()):
            by_language[language or detected(texts[place])].append(place)
        tables = [
            self._in_language([texts[place] for place in places], language, steps)
            for language, places in by_language.items()
        ]
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(list(by_language.values()))))

    def warm_up(self, steps: list[str]) -> None:
        self._in_language(["Hello"], "en", steps)

    def _in_language(self, texts: list[str], language: str, steps: list[str]) -> pa.Table:
        from tweetlake.enrich.tokens import tokenize

        columns: dict[str, Any] = {"language": [readable_name(language)] * len(texts)} if "language" in steps else {}
        tokens = tokenize(texts) if steps != ["language"] else None
        if "clean" in steps:
            columns |= self._cleaner(texts, tokens, language)
        if "entities" in steps:
            known = self._tagger.languages
            found = (
                self._tagger(texts if self._settings.model else tokens)
                if known is None or language in known
                else [[None] * len(texts)] * 3
            )
            columns |= zip(ADDED_BY["entities"], found, strict=True)
        schema = pa.schema(column for step in steps for column in ADDED_BY[step].items())
        return pa.table({name: columns[name] for name in schema.names}, schema=schema)

    @cached_property
    def _cleaner(self) -> Any:
        from tweetlake.enrich.clean import Cleaner

        return Cleaner(*self._settings[:3])

    @cached_property
    def _tagger(self) -> Any:
        from tweetlake.enrich.hub_tagger import HubTagger
        from tweetlake.enrich.tagger import Tagger

        return HubTagger(self._settings.model, self._settings.model_languages) if self._settings.model else Tagger()
