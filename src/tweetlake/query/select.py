"""From a query to the rows that it selects, with marks applied and each post counted once."""

from collections.abc import Iterator
from datetime import tzinfo
from functools import partial

from tweetlake.errors import QueryError, UsageError
from tweetlake.query import values
from tweetlake.query.matchers import AllOf, AnyOf, HasKey, Listed, Matcher, Without
from tweetlake.query.plan import IS_DELETED, Planner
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

    `every_copy` keeps a post once for each collection that holds it, and `with_deleted` keeps deleted posts.
    """
    check_load_number(snapshot, as_of)
    current: list[Matcher] = [Without(Listed(lambda file: snapshot.hidden(file, "replaced", as_of)))]
    if as_of is not None:
        current.append(Without(HasKey("load", values.between(as_of + 1, None))))
    everything = Selected.every_row(snapshot, as_of)
    has_repeats = any(len(file["repeated"].keys) for file in snapshot.files)
    about_posts = set(_asking_for_membership(query)) if has_repeats else set()

    def sharing(matcher: Matcher) -> Matcher:
        from tweetlake.query.repeats import copies_of_members

        copies = copies_of_members(everything.narrowed(_REPEATED), AllOf((matcher, *current)))
        return AnyOf([matcher, Listed(copies.__getitem__)])

    deleted = Listed(lambda file: snapshot.hidden(file, "deleted", None if snapshot.conceals_deleted else as_of))
    planner = Planner(
        snapshot.manifest.collections,
        zone,
        deleted,
        lambda term, matcher: sharing(matcher) if term in about_posts else matcher,
        snapshot.indexes,
    )
    planner.restrictions = {
        "is:withheld": partial(_withheld, snapshot, as_of),
        "is:private": partial(_private, snapshot),
    }
    matcher: Matcher = planner.plan(query) if with_deleted else AllOf([planner.plan(query), Without(deleted)])
    if asking_for_deleted := _through_is_deleted(query, negated=False):
        if snapshot.conceals_deleted:
            raise QueryError("Deleted posts are not shown here. A server shows them only with --show-deleted.")
        matcher = AnyOf([matcher, planner.plan(asking_for_deleted)])
    if snapshot.conceals_deleted:
        matcher = AllOf([matcher, Without(_private(snapshot))])
    selected = everything.narrowed(AllOf([matcher, *current]))
    return _each_post_once(selected, query, planner, current) if has_repeats and not every_copy else selected


def _withheld(snapshot: Snapshot, as_of: int | None) -> Matcher:
    from tweetlake.query.notices import withheld

    return withheld(snapshot, as_of)


def _private(snapshot: Snapshot) -> Matcher:
    from tweetlake.query.notices import private

    return private(snapshot)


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


def check_load_number(snapshot: Snapshot, as_of: int | None) -> None:
    last = snapshot.manifest.last_step
    if as_of is not None and not 0 <= as_of <= last:
        raise UsageError(f"There is no load {as_of}: the latest is {last}. `tweetlake loads` lists them.")


def _through_is_deleted(node: Node, negated: bool) -> Node | None:
    """The query narrowed to the ways of matching it that need `is:deleted`, or None if there are none."""
    if isinstance(node, Term):
        return node if node.text.lower() == IS_DELETED and not negated else None
    if isinstance(node, Not):
        return _through_is_deleted(node.operand, not negated)
    ways = tuple(way for operand in node.operands if (way := _through_is_deleted(operand, negated)))
    if not ways:
        return None
    needs_all = (node.joiner == AND) != negated
    return Group(AND, (Not(node) if negated else node, Group(OR, ways))) if needs_all else Group(OR, ways)


def _each_post_once(selected: Selected, query: Node, planner: Planner, current: list[Matcher]) -> Selected:
    """Keeps only each post's best copy, among the collections and loads that the query asks about."""
    from tweetlake.query.repeats import lesser_copies

    snapshot = selected.snapshot
    about_origin = [
        operand for operand in conjuncts(query) if any(term.operator in ORIGIN for term in terms_of(operand))
    ]
    first = about_origin[0] if about_origin else None
    if isinstance(first, Term) and first.operator == "collection" and first.value in snapshot.manifest.collections:
        return selected
    origin = Group(AND, tuple(about_origin))
    scope = AllOf([planner.plan(origin), *current])
    key = f"{selected.as_of} {show(origin)}"
    if any(term.operator not in ORIGIN for term in terms_of(origin)):
        # As in `(collection:a #x) OR (collection:b #y)`: only the copies that match compete.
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
