"""From text to a tree of nodes, each of which knows where it came from."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import lark

from duomask.errors import DuomaskError, Position, suggest

MAX_NESTING = 400
MAX_DIGITS = 4200  # enough for the widest word in binary


@dataclass(frozen=True, eq=False, slots=True)
class Tree:
    """`kind` is a rule of grammar.lark. `parts` are nodes, strings, and None for what was left out."""

    kind: str
    parts: tuple[Any, ...]
    position: Position

    @property
    def whole(self) -> tuple[Any, ...]:
        """For `match`."""
        return self.kind, *self.parts

    def walk(self) -> Iterator["Tree"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += [part for part in reversed(node.parts) if isinstance(part, Tree)]


class _JoinLines(lark.lark.PostLex):
    """A line break inside () or [] is only white space."""

    always_accept = ("_NEWLINE",)

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        depth = 0
        for token in stream:
            depth += (token.type in ("LPAR", "LSQB")) - (token.type in ("RPAR", "RSQB"))
            if depth == 0 or token.type != "_NEWLINE":
                yield token


@cache
def _parser() -> lark.Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", postlex=_JoinLines(), propagate_positions=True)


def keywords() -> set[str]:
    return {terminal.pattern.value for terminal in _parser().terminals if terminal.pattern.value.isalpha()}


def parse(text: str, file: str) -> Tree:
    text = io.StringIO(text, newline=None).read()  # any kind of line end
    lines = text.split("\n")

    def at(line: int, column: int) -> Position:
        return Position(file, line, column, lines[line - 1])

    def convert(tree: Any, outer: Position, depth: int) -> Any:
        if not isinstance(tree, lark.Tree):
            if tree is not None and len(tree) > MAX_DIGITS:
                raise DuomaskError("this word is too long", outer, f"the limit is {MAX_DIGITS} characters")
            return tree and str(tree)
        anchor: Any = tree.children[1] if tree.data in ("binary", "update") else tree.meta
        position = at(anchor.line, anchor.column) if hasattr(anchor, "line") else outer
        if depth > MAX_NESTING:
            raise DuomaskError(f"this is nested more than {MAX_NESTING} deep", position, "name some of its parts")
        return Tree(str(tree.data), tuple(convert(child, position, depth + 1) for child in tree.children), position)

    try:
        root: Tree = convert(_parser().parse(text), at(1, 1), 0)
    except lark.UnexpectedCharacters as error:
        hint = "comments start with '#', and only they may hold other than ASCII"
        raise DuomaskError(f"unexpected character {error.char!r}", at(error.line, error.column), hint) from None
    except lark.UnexpectedToken as error:
        raise _unexpected(error, at(max(error.line, 1), max(error.column, 1))) from None
    return root


def _unexpected(error: lark.UnexpectedToken, position: Position) -> DuomaskError:
    spoken = {"$END": "end of file", "_NEWLINE": "end of line", "NAME": "a name", "NUMBER": "a number"}
    spoken |= {"STRING": "a string", "UPDATE": "an operator", "_UNDER": "'under'", "_MASKS": "'masks'"}
    literal = {terminal.name: terminal.pattern.value for terminal in _parser().terminals}
    accepted = error.accepts or error.expected
    expected = sorted(spoken.get(name) or f"'{literal[name]}'" for name in accepted)
    if len(expected) > 8:
        closers = [word for word in expected if word in ("')'", "']'", "'}'", "'{'", "end of line")]
        expected = ["a value" if "a number" in expected else "an operator", *closers]
    found = spoken[error.token.type] if error.token.type in ("$END", "_NEWLINE") else f"'{error.token}'"
    keywords = [literal[name] for name in accepted if literal.get(name, "").isalpha()]
    hint = suggest(error.token, keywords, "expected " + " or ".join(expected))
    return DuomaskError(f"unexpected {found}", position, hint)
