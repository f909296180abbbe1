"""Which posts lack which steps of `enrich`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tweetlake.enrich.spam import Repeats
from tweetlake.enrich.text_steps import TextSettings
from tweetlake.index.annotations import indexed_posts
from tweetlake.query.rows import Rows, merged
from tweetlake.query.selected import Selected
from tweetlake.runtime.arrays import to_ints
from tweetlake.store.annotations import BUILT_IN, SETTINGS
from tweetlake.store.manifest import Manifest
from tweetlake.write.annotating import step_settings


class Settings(NamedTuple):
    """The hash that a run writes for a step, and those with which a post counts as done. None stands for any."""

    written: int
    done: list[int] | None


def settings_for(step: str, manifest: Manifest, given: TextSettings) -> Settings:
    """A run without options does not take back what a model, or `--remove-banned`, has done."""
    plain, without_banned = (step_settings(manifest, variant) for variant in (step, "clean without banned"))
    if step == "clean":
        return (
            Settings(without_banned, [without_banned])
            if given.remove_banned
            else Settings(plain, [plain, without_banned])
        )
    if step != "entities":
        return Settings(plain, [plain])
    if not given.model:
        return Settings(plain, None)
    languages = f" in {','.join(sorted(given.model_languages))}" if given.model_languages else ""
    with_model = step_settings(manifest, f"entities by {given.model}{languages}")
    return Settings(with_model, [with_model])


class Plan:
    """It is made once for a run, since the run's commits move no post."""

    def __init__(self, selected: Selected, steps: Mapping[str, Settings], again: bool) -> None:
        self.selected = selected
        self.lacking = {step: selected if again else _lacking(selected, step, steps[step]) for step in steps}
        self.to_do = _united(list(self.lacking.values()))
        self.repeated: Selected | None = None

    def follow(self, repeats: Repeats | None) -> None:
        """Adds the posts whose spam flag no longer holds."""
        if not repeats:
            return
        snapshot = self.selected.snapshot
        self.repeated = self.selected.narrowed(repeats.matcher(snapshot))
        if self.lacking["spam"].size < self.selected.size:
            outdated = self.selected.narrowed(repeats.outdated(snapshot))
            self.lacking["spam"], self.to_do = (_united([due, outdated]) for due in (self.lacking["spam"], self.to_do))

    def holds_for(self, latest: Selected) -> bool:
        """Whether no other writer has replaced a segment since."""
        return self.selected.snapshot.manifest.segments.keys() <= latest.snapshot.manifest.segments.keys()


def _lacking(selected: Selected, step: str, settings: Settings) -> Selected:
    annotation, annotations, lacking = BUILT_IN[step], selected.snapshot.indexes.annotations(), []
    if not annotation.files(selected.snapshot.manifest):
        return selected
    for file, rows in zip(selected.snapshot.files, selected.rows, strict=True):
        posts = indexed_posts(file, listed := rows.array(), [annotation])
        is_done, found = annotations.of_posts(annotation, posts, [SETTINGS])
        if settings.done is not None:
            is_done[is_done.copy()] = np.isin(to_ints(found[SETTINGS]), settings.done)
        lacking.append(rows.only(listed[~is_done]))
    return selected._replace(rows=lacking)


def _united(parts: list[Selected]) -> Selected:
    def union(sets: tuple[Rows, ...]) -> Rows:
        distinct = list({id(rows): rows for rows in sets}.values())
        return sets[0] if len(distinct) == 1 else sets[0].only(merged([rows.array() for rows in distinct]))

    return parts[0]._replace(rows=[union(sets) for sets in zip(*(part.rows for part in parts), strict=True)])
