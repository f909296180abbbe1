"""The query language: text to a tree of terms. What a term means is left to `plan`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tweetlake.errors import QueryError

# Room for a list of 40,000 ids.
MAX_LENGTH = 1_000_000
MAX_NESTING = 64

_QUOTED = r'"(?:[^"\\]|\\.)*"|[“„][^“”]*[“”]'
_TOKEN = re.compile(
    rf"""(?P<symbol>[()-])
    | (?P<phrase>(?:{_QUOTED})\*?)
    | (?P<link>(?i:https?)://(?:[^\s()]|\([^\s()]*\))+)
    | (?P<operator>[A-Za-z][A-Za-z0-9_]*):
      (?P<value>/(?:[^/\\]|\\.)*/(?=[\s)]|$) | (?:{_QUOTED}|[^\s()"“„]|\([^\s()]*\))*)
    | (?P<word>[^\s()"“„]+)""",
    re.VERBOSE | re.DOTALL,
)
_SPACE = re.compile(r"\s*")
_VALUE = re.compile(rf"{_QUOTED}|[^,]+", re.DOTALL)
_SIGILS = {"#": "hashtag", "＃": "hashtag", "$": "cashtag", "@": "mention", "＠": "mention"}


class Term(NamedTuple):
    # None for words and phrases.
    operator: str | None
    value: str
    # As typed, and where.
    text: str
    position: int


class Not(NamedTuple):
    operand: "Node"


class Group(NamedTuple):
    joiner: str
    operands: tuple["Node", ...]


Node = Term | Not | Group
AND, OR = "AND", "OR"


def parse(query: str) -> Node:
    if len(query) > MAX_LENGTH:
        raise QueryError(f"The query is longer than the limit of {MAX_LENGTH:,} characters.")
    if match := re.search("[\ud800-\udfff]", query):
        raise QueryError("The query is not valid Unicode. Check the terminal's encoding.", match.start())
    parser = _Parser(query)
    if parser.token is None:
        return Group(AND, ())
    node = parser.alternatives(0)
    if parser.token is not None:
        raise QueryError("The query has a ')' without a '('. Remove it, or add the other.", parser.position)
    return node


def show(node: Node, outermost: bool = True) -> str:
    """The query as it was understood, with every group in parentheses."""
    if isinstance(node, Term):
        return node.text
    if isinstance(node, Not):
        return "-" + show(node.operand, False)
    text = f" {node.joiner} ".join(show(operand, False) for operand in node.operands)
    return text if outermost else f"({text})"


def both(first: str, second: str) -> str:
    """A query for the posts that match two queries. Each is parsed alone, so neither can reach into the other."""
    grouped = (
        f"({query})" if isinstance(node := parse(query), Group) and node.joiner == OR else query
        for query in (first, second)
    )
    return " ".join(grouped).strip()


def unquote(text: str) -> str:
    if text[:1] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return text[1:-1] if is_quoted(text) else text


def is_quoted(text: str) -> bool:
    return re.fullmatch(_QUOTED, text, re.DOTALL) is not None


def split_list(value: str) -> list[str]:
    """The items between commas. Quoted ones keep their quotes."""
    return _VALUE.findall(value)


class _Parser:
    def __init__(self, query: str) -> None:
        self._query = query
        self._end = 0
        self._advance()

    def alternatives(self, depth: int) -> Node:
        operands = [self._conjunction(depth)]
        while self.token == OR:
            self._advance()
            operands.append(self._conjunction(depth))
        return operands[0] if len(operands) == 1 else Group(OR, tuple(operands))

    def _conjunction(self, depth: int) -> Node:
        operands = [self._unit(depth)]
        while self.token not in (None, OR, ")"):
            if self.token == AND:
                self._advance()
            operands.append(self._unit(depth))
        return operands[0] if len(operands) == 1 else Group(AND, tuple(operands))

    def _unit(self, depth: int) -> Node:
        match, position = self._match, self.position
        if depth > MAX_NESTING:
            raise QueryError(f"The query is nested deeper than the limit of {MAX_NESTING} levels.", position)
        if match is None or self.token in (OR, AND, ")"):
            raise QueryError(f"The query lacks a term {f'before {self.token!r}' if match else 'at its end'}.", position)
        self._advance()
        if match[0] == "-":
            if self.position > position + 1:
                raise QueryError("A '-' stands alone. Put it right before the term to leave out.", position)
            return Not(self._unit(depth + 1))
        if match[0] != "(":
            return _term(match)
        node = self.alternatives(depth + 1)
        if self.token != ")":
            raise QueryError("The query has a '(' that is not closed. Add a ')'.", position)
        self._advance()
        return node

    def _advance(self) -> None:
        space = _SPACE.match(self._query, self._end)
        self.position = space.end() if space else self._end
        self._match = _TOKEN.match(self._query, self.position)
        self.token = self._match[0] if self._match else None
        if self._match:
            self._end = self._match.end()
        elif self.position < len(self._query):
            raise QueryError("The query has a quotation mark that is not closed. Add the other.", self.position)


def _term(match: re.Match[str]) -> Term:
    text, position = match[0], match.start()
    if match["operator"]:
        return Term(match["operator"].lower(), match["value"], text, position)
    if match["link"]:
        return Term("url", text, text, position)
    if match["phrase"]:
        wildcard = "*" if text.endswith("*") else ""
        return Term(None, unquote(text.removesuffix("*")) + wildcard, text, position)
    if text[0] in _SIGILS:
        return Term(_SIGILS[text[0]], text[1:], text, position)
    return Term(None, text, text, position)


def terms_of(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    else:
        for operand in [node.operand] if isinstance(node, Not) else node.operands:
            yield from terms_of(operand)


def sought_terms(node: Node, negated: bool = False) -> Iterator[Term]:
    """The words, phrases, tags and mentions that a matching post may have in its text."""
    if isinstance(node, Not):
        yield from sought_terms(node.operand, not negated)
    elif isinstance(node, Group):
        for operand in node.operands:
            yield from sought_terms(operand, negated)
    elif not negated and (node.operator is None or node.text[0] in "#＃$@＠"):
        yield node


def conjuncts(node: Node) -> list[Node]:
    if isinstance(node, Group) and node.joiner == AND:
        return [inner for operand in node.operands for inner in conjuncts(operand)]
    return [node]
