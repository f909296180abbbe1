"""From a query to the rows that it selects, with marks applied and each post counted once."""

import warnings
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial

from tweetlake.errors import QueryError, RevisedWarning, UsageError
from tweetlake.model.notices import CONCEALING, REPLACED
from tweetlake.query import values
from tweetlake.query.matchers import AllOf, AnyOf, HasKey, Listed, Matcher, Without
from tweetlake.query.plan import Planner
from tweetlake.query.prepared import Prepared
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import AND, OR, Group, Node, Not, Term, conjuncts, show, terms_of

# These operators ask where a copy of a post came from. The others ask what it says.
_COLLECTIONS = {"collection", "category"}
ORIGIN = {*_COLLECTIONS, "load", "load_source"}
_REPEATED = HasKey("repeated", values.exactly(1))
_MAX_KNOWN_REPEATS = 16


def select(
    snapshot: Snapshot,
    query: Node,
    zone: tzinfo,
    as_of: int | None,
    every_copy: bool = False,
    with_deleted: bool = False,
) -> Selected:
    """The rows that a query selects.

    `every_copy` keeps a post once for each collection that holds it. `with_deleted` keeps deleted, private and hidden
    posts, which are otherwise selected only by the parts of a query that ask for them.
    """
    return prepare(snapshot, query, zone, as_of, every_copy, with_deleted).selected


def prepare(
    snapshot: Snapshot,
    query: Node,
    zone: tzinfo,
    as_of: int | None,
    every_copy: bool = False,
    with_deleted: bool = False,
) -> Prepared:
    """As `select`, but it only checks the query and looks up its keys."""
    check_step_number(snapshot, as_of)
    loaded = [] if as_of is None else [Without(HasKey("load", values.between(as_of + 1, None)))]
    current: list[Matcher] = [Without(Listed(lambda file: snapshot.marked(file, REPLACED, as_of))), *loaded]
    everything = Selected.every_row(snapshot, as_of)
    has_repeats = any(len(file["repeated"].keys) for file in snapshot.files)
    about_posts = set(_asking_for_membership(query)) if has_repeats else set()

    def widen(term: Term, matcher: Matcher) -> Matcher:
        """Makes a term about posts hold for all of their captures."""
        if term in about_posts:
            from tweetlake.query.repeats import copies_of_members

            copies = copies_of_members(everything.narrowed(_REPEATED), AllOf((matcher, *current)))
            return AnyOf([matcher, Listed(copies.__getitem__)])
        if term.operator == "id" and any(len(file["post_key"].keys) for file in snapshot.files):
            from tweetlake.query.repeats import all_copies

            found = dict(
                zip(snapshot.files, all_copies(everything.narrowed(AllOf([matcher, *loaded]))).rows, strict=True)
            )
            return Listed(lambda file: found[file].listed)
        return matcher

    def marked(kind: str) -> Matcher:
        until = None if snapshot.conceals_deleted and kind in CONCEALING else as_of
        return Listed(lambda file: snapshot.marked(file, kind, until))

    planner = Planner(snapshot.manifest.collections, zone, marked, widen, snapshot.indexes.at(as_of))
    conditions, revealed = [planner.plan(query), *current], set(CONCEALING if with_deleted else ())
    for kind in () if with_deleted else CONCEALING:
        if not (asking := _through(f"is:{kind}", query, negated=False)):
            conditions.append(Without(marked(kind)))
        elif snapshot.conceals_deleted:
            raise QueryError(
                f"{kind.capitalize()} posts are not shown here. A server shows them only with --show-deleted."
            )
        else:
            conditions.append(AnyOf([Without(marked(kind)), planner.plan(asking)]))
            revealed.add(kind)
    everything = everything._replace(revealed=frozenset(revealed))
    if every_copy or not has_repeats:
        return Prepared(everything, AllOf(conditions))
    once = partial(_each_post_once, query=query, planner=planner, current=current)
    return Prepared(everything, AllOf(conditions), once, needs_every_match=_matches_compete(query))


def _asking_for_membership(node: Node, negated: bool = False) -> Iterator[Term]:
    """The terms that ask whether a collection holds a post, rather than choose whose copy to look at.

    They are the negated ones, and in `collection:a collection:b` all but the first, since no one copy is in both.
    """
    if isinstance(node, Not):
        yield from _asking_for_membership(node.operand, not negated)
    elif isinstance(node, Group):
        operands = conjuncts(node) if node.joiner == AND else list(node.operands)
        naming = [
            terms
            for operand in operands
            if (terms := [term for term in terms_of(operand) if term.operator in _COLLECTIONS])
            and not isinstance(operand, Not)
        ]
        yield from (term for terms in (naming[1:] if node.joiner == AND else ()) for term in terms)
        for operand in operands:
            yield from _asking_for_membership(operand, negated)
    elif negated and node.operator in _COLLECTIONS:
        yield node


def check_step_number(snapshot: Snapshot, as_of: int | None) -> None:
    if as_of is None:
        return
    manifest = snapshot.manifest
    if not 0 <= as_of <= manifest.last_step:
        raise UsageError(
            f"There is no step {as_of}: the latest is {manifest.last_step}. `tweetlake history` lists them."
        )


def check_citable(snapshot: Snapshot, as_of: int | None) -> None:
    """For a step that a user names: refuses one that may still grow, and warns if an erasure has changed it."""
    check_step_number(snapshot, as_of)
    if as_of is None:
        return
    if as_of > (finished := snapshot.manifest.finished_step):
        raise UsageError(
            f"Step {as_of} is still running, or was interrupted, so it cannot be cited yet. "
            f"The latest that can is {finished}."
        )
    if steps := [str(step) for step, first in snapshot.manifest.revisions if first <= as_of < step]:
        warnings.warn(
            f"Posts that the lake held at step {as_of} have since been erased or reread, in step "
            f"{', '.join(steps[-10:])}, so this answer may have changed.",
            RevisedWarning,
            stacklevel=4,
        )


def _through(flag: str, node: Node, negated: bool) -> Node | None:
    """The query narrowed to the ways of matching it that need a flag such as `is:deleted`, or None if none do."""
    if isinstance(node, Term):
        return node if node.text.lower() == flag and not negated else None
    if isinstance(node, Not):
        return _through(flag, node.operand, not negated)
    ways = tuple(way for operand in node.operands if (way := _through(flag, operand, negated)))
    if not ways:
        return None
    needs_all = (node.joiner == AND) != negated
    return Group(AND, (Not(node) if negated else node, Group(OR, ways))) if needs_all else Group(OR, ways)


def _about_origin(query: Node) -> list[Node]:
    return [operand for operand in conjuncts(query) if any(term.operator in ORIGIN for term in terms_of(operand))]


def _matches_compete(query: Node) -> bool:
    """Whether only the copies that match compete, as in `(collection:a #x) OR (collection:b #y)`."""
    return any(term.operator not in ORIGIN for operand in _about_origin(query) for term in terms_of(operand))


def _each_post_once(selected: Selected, query: Node, planner: Planner, current: list[Matcher]) -> Selected:
    """Keeps only each post's best copy, among the collections and loads that the query asks about."""
    from tweetlake.query.repeats import lesser_copies

    snapshot = selected.snapshot
    about_origin = _about_origin(query)
    first = about_origin[0] if about_origin else None
    if isinstance(first, Term) and first.operator == "collection" and first.value in snapshot.manifest.collections:
        return selected
    origin = Group(AND, tuple(about_origin))
    scope = AllOf([planner.plan(origin), *current])
    key = f"{selected.as_of} {show(origin)}"
    if _matches_compete(query):
        matched = dict(zip(snapshot.files, selected.rows, strict=True))
        lesser = lesser_copies(selected.narrowed(_REPEATED), lambda file, rows: matched[file].intersect(rows.listed))
    elif key in snapshot.known_repeats:
        lesser = snapshot.known_repeats[key]
    elif selected.size < sum(_REPEATED.step(file).cost for file in snapshot.files):
        lesser = lesser_copies(selected, lambda file, rows: scope.step(file).narrow(rows))
    else:
        everything = Selected.every_row(snapshot, selected.as_of)
        lesser = lesser_copies(everything.narrowed(_REPEATED), lambda file, rows: scope.step(file).narrow(rows))
        if len(snapshot.known_repeats) >= _MAX_KNOWN_REPEATS:
            snapshot.known_repeats.clear()
        snapshot.known_repeats[key] = lesser
    by_file = dict(zip(snapshot.files, lesser, strict=True))
    return selected.narrowed(Without(Listed(by_file.__getitem__)))
