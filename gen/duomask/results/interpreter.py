"""The definition of the language: a plain reading of the syntax tree.

It runs a program whose names and types have been checked, so the only errors left are those of run time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import getitem
from typing import Any

from duomask.errors import DuomaskError, blame
from duomask.lang.builtins import FLAGS
from duomask.lang.modules import Constant, FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.machine.options import Options
from duomask.machine.signature import Parameter, Signature
from duomask.results.primitives import (
    Box,
    Number,
    Primitives,
    Sharing,
    Unsigned,
    View,
    as_word,
    below,
    each,
    known,
    leaves,
    memory,
    read,
)

MAX_STEPS = 100_000_000  # expressions evaluated in one call
_MEMORY = Box, View


@dataclass
class _Frame:
    module: Module
    variables: dict[str, Any]


@dataclass
class _Part:
    """A variable, or a part of the ordinary array that it holds. The other targets of an assignment are memory."""

    name: str
    path: tuple[int | slice, ...] = ()


@dataclass
class _Field:
    """Bits of a word."""

    word: Any  # a target itself
    start: int
    length: int


class _Return(Exception):
    """Its argument is the result."""


def _is_memory(value: Any) -> bool:
    return isinstance(value, Box) or (isinstance(value, View) and value.writable)


def _is_number(word: Unsigned) -> bool:
    """Public, and the same in all trials."""
    return word.sharing is Sharing.PUBLIC and isinstance(word.value, int)


def _read_only(value: Any) -> Any:
    if isinstance(value, View) and value.writable:
        value = View(value)
        value.writable = False
    return read(value) if isinstance(value, Box) else value


def _table_width(table: Any) -> int:
    return next((entry.width for entry in leaves(table) if isinstance(entry, Unsigned)), 32)


def _replaced(old: Any, path: Sequence[int | slice], new: Any) -> Any:
    if not path:
        return new
    copy = list(read(old))
    copy[path[0]] = _replaced(copy[path[0]], path[1:], new)
    return copy


def _sharing(parameter: Parameter) -> Sharing:
    return Sharing.ARITHMETIC if parameter.arithmetic else Sharing.BOOLEAN if parameter.secret else Sharing.PUBLIC


class Interpreter:
    """`defines` overrides constants of `module`."""

    def __init__(self, module: Module, options: Options, defines: Mapping[str, int]) -> None:
        self._module, self._defines = module, {module.members[name]: value for name, value in defines.items()}
        self._primitives = Primitives()
        self._predefined = self._primitives.functions | {name: int(flag(options)) for name, flag in FLAGS.items()}
        self._constants: dict[Constant, Any] = {}
        self._table_widths: dict[int, int] = {}  # by the id of a constant, so that a long one is searched once
        self._steps = 0

    def run(self, signature: Signature, inputs: Mapping[str, Sequence[Number]]) -> dict[str, list[Number]]:
        """From the elements of each parameter that an exported function reads, to those of each that it writes."""
        function, self._steps = self._module.members[signature.name], 0
        assert isinstance(function, FunctionDef)
        places = {p: memory(p.width, _sharing(p), p.lengths) for p in signature.parameters}
        for p in (p for p in places if p.is_read):
            for cell, number in zip(leaves(places[p]), inputs[p.name], strict=True):
                cell.store(self._primitives.masked(p.width, number, cell.sharing))
        arguments = [place if p.is_written else _read_only(place) for p, place in places.items()]
        result, frame = self._invoke(function, arguments[bool(function.returns) :])
        if function.returns:
            self._store(arguments[0], result, frame)
        written = {p.name: leaves(place) for p, place in places.items() if p.is_written}
        for name in (name for name, cells in written.items() if not all(all(cell.limbs) for cell in cells)):
            message = f"'{function.name}' does not write all of '{name}'"
            raise DuomaskError(message, function.position, "write the rest, or make it 'inout'")
        return {name: [read(cell).value for cell in cells] for name, cells in written.items()}

    # Names and types

    def _find(self, name: str, frame: _Frame) -> Any:
        if name in frame.variables:
            return frame.variables[name]
        return self._member(frame.module, name) if name in frame.module.members else self._predefined.get(name)

    def _member(self, module: Module, name: str) -> Any:
        member = module.members[name]
        if not isinstance(member, Constant):
            return member
        if member not in self._constants:
            frame = _Frame(module, {})
            value = self._defines[member] if member in self._defines else self._value(member.expression, frame)
            self._constants[member] = self._typed(value, member.kind, frame)
            self._table_widths[id(self._constants[member])] = _table_width(self._constants[member])
        return self._constants[member]

    def _width(self, name: str, frame: _Frame) -> int | None:
        """Of `u32`, `arithN` and the like, from what follows the `u` or `arith`."""
        width = int(name) if name.isdigit() else self._find(name, frame)
        return width if isinstance(width, int) else None

    def _chosen(self, kind: Tree, frame: _Frame) -> Tree:
        while kind.kind == "chosen_type":
            kind = kind.parts[0 if self._value(kind.parts[1], frame) else 2]
        return kind

    def _typed(self, value: Any, kind: Tree | None, frame: _Frame) -> Any:
        """Binds the names that a type leaves open, and turns ints into the words that it asks for."""
        match self._chosen(kind, frame).whole if kind else ():
            case "named_type", name if name != "int":
                name = name.removeprefix("arith" if name.startswith("arith") else "u")
                if self._width(name, frame) is None:
                    frame.variables[name] = value.width
                return as_word(value, self._width(name, frame) or 0) if isinstance(value, int) else value
            case "sized_type", _, width:
                return as_word(value, self._value(width, frame)) if isinstance(value, int) else value
            case "array_type", inner, length:
                if length.kind == "name" and not isinstance(self._find(length.parts[0], frame), int):
                    frame.variables[length.parts[0]] = len(value)
                alike = value[:1] if isinstance(value, View) else value  # memory only binds names
                elements = [self._typed(element, inner, frame) for element in alike]
            case "tuple_type", *kinds:
                elements = [self._typed(element, inner, frame) for element, inner in zip(value, kinds, strict=True)]
            case _:
                return value
        return value if isinstance(value, View) else elements

    def _buffer(self, kind: Tree, public: bool, frame: _Frame) -> Box | View:
        kind, lengths = self._chosen(kind, frame), []
        while kind.kind == "array_type":
            kind, length = kind.parts
            lengths.append(self._value(length, frame))
        width = self._typed(0, kind, frame).width
        secret = Sharing.ARITHMETIC if kind.parts[0].startswith("arith") else Sharing.BOOLEAN
        return memory(width, Sharing.PUBLIC if public else secret, lengths)

    # Expressions, from left to right

    def _evaluate(self, node: Tree, frame: _Frame) -> Any:
        """Memory stays memory."""
        return self._value(node, frame, reading=False)

    def _value(self, node: Tree, frame: _Frame, reading: bool = True) -> Any:
        self._steps += 1
        try:
            if self._steps > MAX_STEPS:
                raise DuomaskError(f"one call takes more than {MAX_STEPS} steps", hint="export a part of it")
            is_variable = node.kind == "name" and node.parts[0] in frame.variables  # as most expressions are
            value = frame.variables[node.parts[0]] if is_variable else self._expression(node, frame)
            return read(value) if reading and isinstance(value, _MEMORY) else value
        except DuomaskError as error:
            error.position = blame(error.position, node.position)
            raise

    def _expression(self, node: Tree, frame: _Frame) -> Any:
        value, parts = self._value, node.parts
        match node.kind:
            case "name":
                found = self._find(parts[0], frame)
                return self._primitives.functions["u"](self._width(parts[0][1:], frame)) if found is None else found
            case "binary":
                return self._binary(parts[1], value(parts[0], frame), value(parts[2], frame))
            case "number":
                digits = parts[0].replace("_", "")
                return int(digits, 10 if digits.isdigit() else 0)
            case "share":
                return value(parts[0], frame).share(int(parts[1]))
            case "call":
                return self._call(self._evaluate(parts[0], frame), parts[1:], frame)
            case "index":
                return self._select(self._evaluate(parts[0], frame), parts[1], frame)
            case "unary" if parts[0] == "~":
                return each(self._primitives.invert, value(parts[1], frame))
            case "unary":
                return self._binary("-", 0, value(parts[1], frame))
            case "member":
                return self._member(value(parts[0], frame), parts[1])
            case "array":
                return [value(part, frame) for part in parts]
            case "repeat":
                return [value(parts[0], frame)] * value(parts[1], frame)
            case "comprehension":
                return self._comprehension(frame, *parts)
            case "span":
                return range(value(parts[0], frame), value(parts[1], frame))
            case "conditional":
                if isinstance(condition := self._truth(parts[1], frame), int):
                    return self._evaluate(parts[0] if condition else parts[2], frame)
                return each(partial(self._primitives.choose, condition), value(parts[0], frame), value(parts[2], frame))
            case "either" | "both":
                if isinstance(first := self._truth(parts[0], frame), int) and first == (node.kind == "either"):
                    return first
                return self._binary("|" if node.kind == "either" else "&", first, self._truth(parts[1], frame))
            case "denial":
                return self._binary("==", value(parts[0], frame), 0)
            case _:
                return parts[0][1:-1]  # a string

    def _truth(self, node: Tree, frame: _Frame) -> Any:
        return self._binary("!=", self._value(node, frame), 0)

    def _binary(self, symbol: str, left: Any, right: Any) -> Any:
        if not (isinstance(left, list) or isinstance(right, list)):
            return self._primitives.operate(symbol, left, right)
        return left + right if symbol == "++" else each(partial(self._primitives.operate, symbol), left, right)

    def _comprehension(self, frame: _Frame, item: Tree, name: str, over: Tree) -> list[Any]:
        elements, variables = self._evaluate(over, frame), frame.variables
        hidden = {name: variables[name]} if name in variables else {}
        result = [self._value(item, frame) for variables[name] in map(read, elements)]
        variables.pop(name, None)
        variables |= hidden
        return result

    def _select(self, owner: Any, selector: Tree, frame: _Frame) -> Any:
        if not isinstance(owner, list):
            word = read(owner)
            return self._bits(word, *self._extent(self._bounds(selector, frame), word.width))
        bounds = self._bounds(selector, frame)
        is_word, is_memory = isinstance(bounds[0], Unsigned), isinstance(owner, View)
        if is_word and len(bounds) == 1 and not is_memory and not _is_number(bounds[0]):
            return each(partial(self._primitives.look_up, bounds[0]), *self._words(owner, owner))
        start, length = self._extent(bounds, len(owner))
        part = owner[start : start + length]
        part = View(part) if is_memory else self._words(part, owner) if is_word else part
        return part if selector.kind == "span" else part[0]

    def _bounds(self, selector: Tree, frame: _Frame) -> list[Any]:
        return [self._value(bound, frame) for bound in (selector.parts if selector.kind == "span" else [selector])]

    @staticmethod
    def _extent(bounds: list[Any], size: int) -> tuple[int, int]:
        """The start and the length."""
        numbers = [known(bound.value) if isinstance(bound, Unsigned) else bound for bound in bounds]
        length = (numbers[1] - numbers[0]) % (1 << 32) if len(bounds) > 1 else 1
        return below(bounds[0], size - length + 1) if isinstance(bounds[0], Unsigned) else bounds[0], length

    def _words(self, part: list[Any], table: list[Any]) -> Any:
        """At an index that is a word, a table holds words."""
        if not any(isinstance(entry, int) for entry in leaves(part)):
            return part
        width = self._table_widths.get(id(table)) or _table_width(table)
        return each(lambda entry: as_word(entry, width), part)

    def _bits(self, word: Unsigned, start: int, length: int) -> Unsigned:
        return self._primitives.cast(length, self._binary(">>", word, start))

    # Calls

    def _call(self, function: Any, arguments: Sequence[Tree], frame: _Frame) -> Any:
        """Memory is passed by reference. An ordinary `out` or `inout` argument is copied in, and back at the end."""
        if not isinstance(function, FunctionDef):
            return function(*[self._value(argument, frame, reading=len(arguments) > 1) for argument in arguments])
        values, copied = [], []
        for formal, argument in zip(function.formals, arguments, strict=True):
            if not formal.is_written:
                values.append(_read_only(self._evaluate(argument, frame)))
            elif _is_memory(place := self._locate(argument, frame)):
                values.append(place)
            else:
                values.append(self._load(place, frame))
                copied.append((place, formal.name))
        result, callee = self._invoke(function, values)
        for place, name in copied:
            self._store(place, callee.variables[name], frame)
        return result

    def _invoke(self, function: FunctionDef, values: list[Any]) -> tuple[Any, _Frame]:
        frame = _Frame(function.module, {})
        typed = [self._typed(value, formal.kind, frame) for formal, value in zip(function.formals, values, strict=True)]
        frame.variables.update(zip((formal.name for formal in function.formals), typed, strict=True))
        try:
            self._execute(function.body, frame)
        except _Return as returned:
            return self._typed(returned.args[0], function.returns, frame), frame
        return None, frame

    # Assignment

    def _locate(self, target: Tree, frame: _Frame) -> Any:
        """Memory, a `_Part`, a `_Field`, or a list of such."""
        if target.kind == "array":
            return [self._locate(part, frame) for part in target.parts]
        if target.kind == "name" and not _is_memory(frame.variables.get(target.parts[0])):
            return _Part(target.parts[0])
        if target.kind != "index":
            return self._evaluate(target, frame)
        owner = self._locate(target.parts[0], frame)
        if not isinstance(held := self._held(owner, frame), list):
            return _Field(owner, *self._extent(self._bounds(target.parts[1], frame), held.width))
        if not isinstance(owner, _Part):
            return self._select(owner, target.parts[1], frame)
        step = self._value(target.parts[1], frame)
        return _Part(owner.name, (*owner.path, slice(step.start, step.stop) if isinstance(step, range) else step))

    def _held(self, place: Any, frame: _Frame) -> Any:
        """Memory stays memory."""
        if isinstance(place, _Field):
            return self._bits(self._load(place.word, frame), place.start, place.length)
        return reduce(getitem, place.path, frame.variables[place.name]) if isinstance(place, _Part) else place

    def _load(self, place: Any, frame: _Frame) -> Any:
        place = self._held(place, frame)
        return [self._load(part, frame) for part in place] if isinstance(place, list) else read(place)

    def _store(self, place: Any, value: Any, frame: _Frame) -> None:
        if isinstance(place, _Part):
            frame.variables[place.name] = _replaced(frame.variables.get(place.name), place.path, value)
        elif isinstance(place, Box):
            place.store(value)
        elif isinstance(place, _Field):
            word = self._load(place.word, frame)
            kept = self._binary("&", word, ~((1 << place.length) - 1 << place.start))
            new = self._binary("<<", self._primitives.cast(word.width, as_word(value, place.length)), place.start)
            self._store(place.word, self._binary("^", kept, new), frame)
        else:
            for part, element in zip(place, value, strict=True):
                self._store(part, element, frame)

    def _assign(self, target: Tree, value: Any, frame: _Frame) -> None:
        if target.kind == "array":
            for part, element in zip(target.parts, value, strict=True):
                self._assign(part, element, frame)
        else:
            self._store(self._locate(target, frame), value, frame)

    # Statements

    def _execute(self, node: Tree, frame: _Frame) -> None:
        match node.whole:
            case "block", *statements:
                for statement in statements:
                    self._execute(statement, frame)
            case "assign", target, source:
                self._assign(target, self._value(source, frame), frame)
            case "give", result:
                raise _Return(result and self._value(result, frame))
            case "update", target, symbol, source:
                place = self._locate(target, frame)
                updated = self._binary(symbol[:-1], self._load(place, frame), self._value(source, frame))
                self._store(place, updated, frame)
            case "choose", condition, then, otherwise:
                if branch := then if known(as_word(self._truth(condition, frame), 1).value) else otherwise:
                    self._execute(branch, frame)
            case "for_each", name, over, body:
                for element in self._evaluate(over, frame):
                    frame.variables[name] = read(element)
                    self._execute(body, frame)
            case "loop", name, over, body, condition:
                self._loop(frame, name, self._value(over, frame), body, condition)
            case "buffer", public, name, kind:
                frame.variables[name] = self._buffer(kind, bool(public), frame)
            case (("perform" | "check"), expression, *_):
                self._evaluate(expression, frame)

    def _loop(self, frame: _Frame, name: str, span: range, body: Tree, condition: Tree | None) -> None:
        """As `for`, but the counter is a u32, and new variables end with each turn."""
        for counter in span:
            turn = _Frame(frame.module, frame.variables | {name: as_word(counter, 32)})
            self._execute(body, turn)
            goes_on = condition is None or known(self._value(condition, turn).value)
            frame.variables.update((key, turn.variables[key]) for key in frame.variables)
            if not goes_on:
                break
