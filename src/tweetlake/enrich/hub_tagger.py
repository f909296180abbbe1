"""Names from a Hugging Face token-classification model."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tweetlake.enrich.tagger import NAME_COLUMNS, Names, add_name
from tweetlake.errors import UsageError
from tweetlake.text.languages import language_of

# What models call people, organizations and locations.
_KINDS = ("per|pers|person", "org|organi[sz]ation|corporation|group", "loc|location|gpe")
_HANDLE_OR_LINK = re.compile(r"@\w+|https?://\S+")


class HubTagger:
    def __init__(self, model: str, languages: Sequence[str]) -> None:
        from transformers import logging, pipeline

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self._pipeline = pipeline(
                "token-classification", model, aggregation_strategy="first", trust_remote_code=False
            )
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).splitlines()[0]
            raise UsageError(
                f"The model '{model}' cannot be loaded ({cause}). Name a token-classification model, or its folder."
            ) from error
        labels = {re.sub("^[BIESLU]-", "", label) for label in self._pipeline.model.config.id2label.values()}
        self._kinds = {
            label: kind for label in labels for kind, names in enumerate(_KINDS) if re.fullmatch(names, label.lower())
        }
        if not self._kinds:
            raise UsageError(f"The model '{model}' has no label for people, organizations or locations.")
        known = set(map(language_of, languages or _languages_on_card(model)))
        # None means all languages.
        self.languages = None if not known or known & {"all", "multilingual"} else frozenset(known)

    def __call__(self, texts: list[str]) -> Names:
        names: Names = [[[] for _ in texts] for _ in NAME_COLUMNS]
        # Texts of like length share a batch, which then needs little padding.
        order = sorted((place for place, text in enumerate(texts) if text.strip()), key=lambda place: len(texts[place]))
        for place, found in zip(
            order, self._pipeline([texts[place] for place in order], batch_size=16) if order else (), strict=True
        ):
            taken = [match.span() for match in _HANDLE_OR_LINK.finditer(texts[place])]
            for name in found:
                start, end = name["start"], name["end"]
                if name["entity_group"] in self._kinds and not any(start < high and low < end for low, high in taken):
                    add_name(names[self._kinds[name["entity_group"]]][place], texts[place][start:end])
        return names


def _languages_on_card(model: str) -> list[str]:
    from huggingface_hub import ModelCard

    with suppress(OSError, ValueError):
        language = ModelCard.load(Path(model, "README.md") if Path(model).is_dir() else model).data.language
        return [language] if isinstance(language, str) else list(map(str, language or ()))
    return []
