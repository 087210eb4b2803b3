"""Resolves every name of a program and checks its statements, before anything is unrolled.

A name stands for a variable of its function, else for a member of its module, else for something built in. Which
branches run is not known here, so each name is traced to all the statements that may have set it.
"""

from collections import ChainMap
from collections.abc import Container, Iterator
from enum import Enum, auto
from typing import NamedTuple

from duomask.errors import DuomaskError, Position, suggest
from duomask.lang.builtins import BUILTINS, FLAGS
from duomask.lang.modules import Constant, FunctionDef, Module
from duomask.lang.parser import Tree

_WRAP = "to continue an expression on a new line, put it in ()"


class _Kind(Enum):
    OUTSIDE = auto()  # not a variable
    ASSIGNED = auto()
    BUFFER = auto()
    LEFT_OVER = auto()  # the variable of a `for` that has ended
    HIDDEN = auto()  # a loop has used the name for something else, so that `for` and `loop` would differ


class _Source(NamedTuple):
    kind: _Kind
    position: Position | None = None


_Sources = frozenset[_Source]
_OUTSIDE = frozenset({_Source(_Kind.OUTSIDE)})


def resolve(module: Module, done: set[Module]) -> None:
    """Check a module and those that it imports, unless they are `done`."""
    if module in done:
        return
    for member in module.members.values():
        if isinstance(member, FunctionDef):
            _Resolver(module).function(member)
        elif isinstance(member, Constant):
            _Resolver(module).constant(member)
        else:
            resolve(member, done)
    done.add(module)


def roots(target: Tree) -> Iterator[Tree]:
    """The names of the variables that an assignment to `target` changes."""
    if target.kind == "name":
        yield target
    elif target.kind in ("index", "array"):
        for part in target.parts if target.kind == "array" else target.parts[:1]:
            yield from roots(part)


def names_set_in(body: Tree) -> Iterator[str]:
    for node in body.walk():
        if node.kind in ("assign", "update"):
            yield from (root.parts[0] for root in roots(node.parts[0]))
        elif node.kind in ("for_each", "loop", "buffer", "comprehension"):
            yield node.parts[node.kind in ("buffer", "comprehension")]


def _has(sources: _Sources, *kinds: _Kind) -> bool:
    return any(source.kind in kinds for source in sources)


class _Resolver:
    """For one function or constant."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._variables: ChainMap[str, _Sources] = ChainMap()
        self._outputs: set[str] = set()
        self._from_earlier_turns: set[str] = set()  # inside a `for`, a name may be set further down
        self._reads: list[tuple[str, Position, _Sources]] = []
        self._in_loop = False

    def constant(self, constant: Constant) -> None:
        self._expression(constant.expression)
        self._type(constant.kind)

    def function(self, function: FunctionDef) -> None:
        for formal in function.formals:
            self._type(formal.kind)
            if formal.masks:
                self._expression(formal.masks)
        for formal in function.formals:
            self._set(formal.name, _Kind.ASSIGNED, formal.position)
        self._outputs = {formal.name for formal in function.formals if formal.is_written}
        self._statement(function.body)
        self._from_earlier_turns = set(names_set_in(function.body))
        self._type(function.returns)

    # Names

    def _set(self, name: str, kind: _Kind, position: Position) -> None:
        self._variables[name] = frozenset({_Source(kind, position)})

    def _sources(self, name: str) -> _Sources:
        return self._variables.get(name, _OUTSIDE)

    def _is_constant(self, name: str) -> bool:
        members = self._module.members
        return isinstance(members[name], Constant) if name in members else name in FLAGS

    def _is_known(self, name: str, functions: Container[str] = BUILTINS) -> bool:
        places = (self._variables, self._from_earlier_turns, self._module.members, functions, FLAGS)
        return any(name in place for place in places)

    def _read(self, name: str, position: Position) -> None:
        if self._is_known(name):
            self._refuse_hidden(name, position, self._sources(name))
            self._reads.append((name, position, self._sources(name)))
        elif name[0] == "u" and self._is_known(name[1:]):
            self._read(name[1:], position)
        elif not (name[0] == "u" and name[1:].isdigit()):
            known = [*self._variables, *self._module.members, *BUILTINS, *FLAGS]
            hint = suggest(name, known, "assign it before this line, and outside any 'loop' that has ended")
            raise DuomaskError(f"'{name}' is not defined", position, hint)

    @staticmethod
    def _refuse_hidden(name: str, position: Position, sources: _Sources) -> None:
        lines = [source.position.line for source in sources if source.kind is _Kind.HIDDEN and source.position]
        if lines:
            message = f"'{name}' is used here, but line {min(lines)} hides it with another '{name}'"
            raise DuomaskError(message, position, "rename one of them")

    def _declare(self, name: str, kind: _Kind, position: Position) -> None:
        if name in self._outputs or (kind is not _Kind.BUFFER and _has(self._sources(name), _Kind.BUFFER)):
            what = "an output" if name in self._outputs else "a buffer"
            raise DuomaskError(f"this hides '{name}', which is {what}", position, "use another name")
        self._set(name, kind, position)

    def _require_variables(self, target: Tree) -> None:
        for root in roots(target):
            (name,) = root.parts
            if self._is_constant(name) and _has(self._sources(name), _Kind.OUTSIDE, _Kind.HIDDEN):
                message = f"cannot change '{name}', which is a constant"
                raise DuomaskError(message, root.position, "copy it into a variable of another name")

    # Expressions and types

    def _expression(self, node: Tree) -> Module | FunctionDef | Constant | None:
        """Returns the declaration that it names, if that is certain."""
        if node.kind == "name":
            (name,) = node.parts
            self._read(name, node.position)
            is_variable = name in self._variables or name in self._from_earlier_turns
            return None if is_variable else self._module.members.get(name)
        if node.kind == "comprehension":
            item, name, over = node.parts
            self._expression(over)
            self._variables = self._variables.new_child()
            self._set(name, _Kind.ASSIGNED, node.position)
            self._expression(item)
            self._variables = self._variables.parents
            return None
        named = [self._expression(part) for part in node.parts if isinstance(part, Tree)]
        if node.kind == "member" and isinstance(named[0], Module):
            return named[0].member(node.parts[1], node.position)
        if node.kind == "call" and isinstance(named[0], FunctionDef):
            named[0].require_count(len(node.parts) - 1, node.position)
            for formal, argument in zip(named[0].formals, node.parts[1:], strict=True):
                if formal.is_written:
                    self._require_variables(argument)
        return None

    def _type(self, kind: Tree | None) -> None:
        """A width or a length that names nothing yet is a new variable."""
        if kind is None:
            return
        if kind.kind == "named_type":
            name = kind.parts[0].removeprefix("arith" if kind.parts[0].startswith("arith") else "u")
            if name != kind.parts[0] and name not in self._variables and not self._is_constant(name):
                self._set(name, _Kind.ASSIGNED, kind.position)
        elif kind.kind == "tuple_type":
            for part in kind.parts:
                self._type(part)
        elif kind.kind == "chosen_type":
            self._expression(kind.parts[1])
            for part in kind.parts[::2]:
                self._type(part)
        else:
            inner, size = kind.parts
            if kind.kind == "array_type" and size.kind == "name" and not self._is_known(size.parts[0], ()):
                self._set(size.parts[0], _Kind.ASSIGNED, size.position)
            self._expression(size)
            self._type(inner if kind.kind == "array_type" else None)

    # Statements

    def _statement(self, node: Tree) -> bool:
        """Returns whether it always ends the function."""
        match node.whole:
            case "block", *statements:
                return self._block(statements)
            case "choose", condition, then, otherwise:
                self._expression(condition)
                return self._branches(then, otherwise)
            case (("for_each" | "loop"), name, over, *repeated):
                self._expression(over)
                self._turns(node, name, *repeated)
            case "buffer", _, name, kind:
                self._type(kind)
                self._declare(name, _Kind.BUFFER, node.position)
            case "assign", target, source:
                self._expression(source)
                self._assign(target)
            case "update", target, _, _:
                self._expression(node)
                self._assign(target)
            case "perform", expression if expression.kind != "call":
                raise DuomaskError("this statement does nothing", node.position, _WRAP)
            case "give", _ if self._in_loop:
                raise DuomaskError("cannot return from inside a 'loop'", node.position, "return after it")
            case _:
                self._expression(node)
        return node.kind == "give"

    def _block(self, statements: list[Tree]) -> bool:
        returned = False
        for statement in statements:
            if returned:
                hint = _WRAP if statement.kind == "perform" else "delete it, or move it before the 'return'"
                raise DuomaskError("this statement is never reached", statement.position, hint)
            returned = self._statement(statement)
        return returned

    def _assign(self, target: Tree) -> None:
        if target.kind == "array":
            for part in target.parts:
                self._assign(part)
            return
        self._require_variables(target)
        if target.kind != "name":
            self._expression(target)
        elif not _has(self._sources(target.parts[0]), _Kind.BUFFER):
            self._set(target.parts[0], _Kind.ASSIGNED, target.position)

    def _branches(self, *branches: Tree | None) -> bool:
        before, outcomes = self._variables, []
        for branch in branches:
            self._variables = before.new_child()
            if not (branch and self._statement(branch)):
                outcomes.append(self._variables)
        self._variables = before
        for name in {name for outcome in outcomes for name in outcome.maps[0]}:
            before[name] = frozenset().union(*[outcome.get(name, _OUTSIDE) for outcome in outcomes])
        return not outcomes

    def _turns(self, node: Tree, counter: str, body: Tree, condition: Tree | None = None) -> None:
        rolled, first_read = node.kind == "loop", len(self._reads)
        outer = self._variables, self._from_earlier_turns, self._in_loop
        self._variables = self._variables.new_child()
        self._in_loop |= rolled
        if not rolled:
            self._from_earlier_turns = self._from_earlier_turns.union(names_set_in(body))
        self._declare(counter, _Kind.ASSIGNED, node.position)
        self._statement(body)
        if condition:
            self._expression(condition)
        self._set(counter, _Kind.LEFT_OVER, node.position)
        changes = self._variables.maps[0]
        self._variables, self._from_earlier_turns, self._in_loop = outer

        lasting = {name: self._lasting(name, changes[name], rolled, name == counter) for name in changes}
        for name, position, sources in self._reads[first_read:]:
            if name != counter and sources & self._sources(name):  # the next turn reads what this one leaves
                self._refuse_hidden(name, position, lasting.get(name, _OUTSIDE))
        self._variables.update((name, sources) for name, sources in lasting.items() if sources)

    def _lasting(self, name: str, inside: _Sources, rolled: bool, is_counter: bool) -> _Sources:
        """What remains of a name that a loop has set."""
        outside = self._sources(name)
        if rolled and outside == _OUTSIDE:
            return frozenset()
        if rolled or (is_counter and (_has(outside, _Kind.ASSIGNED, _Kind.HIDDEN) or self._is_constant(name))):
            declared = {source for source in inside - outside if source.kind in (_Kind.BUFFER, _Kind.LEFT_OVER)}
            return inside - declared | {source._replace(kind=_Kind.HIDDEN) for source in declared}
        return inside
