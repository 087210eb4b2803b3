"""Names, expressions and types."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from duomask.errors import DuomaskError, blame, suggest
from duomask.lang import operators, tables
from duomask.lang.builtins import BUILTINS, FLAGS, Cast, require_gadget
from duomask.lang.modules import Constant, FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.lang.runtime import Runtime
from duomask.lang.values import (
    Arithmetic,
    Scalar,
    Stored,
    as_arithmetic_width,
    as_int,
    as_length,
    as_width,
    describe,
    elements,
    is_array,
    is_word,
)
from duomask.machine.options import Options

_T = TypeVar("_T")
_ARITHMETIC = "arith"


def is_arithmetic(kind: Tree) -> bool:
    """Whether the words of a type are `arith32`, `arithN` or the like."""
    if kind.kind == "array_type":
        return is_arithmetic(kind.parts[0])
    return kind.kind == "named_type" and re.fullmatch(_ARITHMETIC + r"[0-9A-Z]\w*", kind.parts[0]) is not None


@dataclass
class Scope:
    module: Module
    variables: dict[str, Any] = field(default_factory=dict)
    built_in: set[str] = field(default_factory=set)  # the names that have been read as such
    writing_calls: int = 0  # so far: those with an `out` or an `inout`


class Expressions:
    """Each kind of node is evaluated by the method of its name, with a leading underscore. `Evaluator` has calls."""

    def __init__(self, runtime: Runtime, options: Options, defines: Mapping[Constant, int]) -> None:
        self.runtime = runtime
        self._defines = defines
        self._constants: dict[Constant, Any] = {}
        self._predefined: dict[str, Any] = BUILTINS | {name: int(flag(options)) for name, flag in FLAGS.items()}

    def evaluate(self, node: Tree, scope: Scope, then: Callable[[Any], Any] = lambda result: result) -> Any:
        """What `then` makes of the result is blamed on the node too."""

        def step() -> Any:
            self.runtime.spend()
            return then(getattr(self, "_" + node.kind)(scope, *node.parts))

        return self.blaming(node, step)

    def blaming(self, node: Tree, action: Callable[[], _T]) -> _T:
        """The operations and the errors of `action` come from `node`, unless it finds a closer one."""
        code = self.runtime.code
        outer, code.origin = code.origin, blame(node.position, code.origin)
        try:
            return action()
        except DuomaskError as error:
            error.position = error.position or node.position
            raise
        finally:
            code.origin = outer

    def value(self, node: Tree, scope: Scope) -> Any:
        """Like `evaluate`, but never a view of memory."""
        value = self.evaluate(node, scope, self.runtime.fetch)
        if value is None:
            raise DuomaskError("this gives no value", node.position, "the function needs a 'return'")
        return value

    def integer(self, node: Tree, scope: Scope, what: str) -> int:
        return int(self.evaluate(node, scope, lambda value: as_int(value, what)))

    def items(self, node: Tree, scope: Scope) -> Any:
        return self.evaluate(node, scope) if node.kind == "span" else elements(self.evaluate(node, scope))

    # Names

    def _find(self, scope: Scope, name: str) -> Any:
        if name in scope.variables:
            return scope.variables[name]
        if name in scope.module.members:
            return self.resolve(scope.module.members[name])
        scope.built_in.update(self._predefined.keys() & {name})
        return self._predefined.get(name)

    @staticmethod
    def _is_free(scope: Scope, name: str) -> bool:
        """Built-in functions do not count, so that a new one changes no program."""
        return name not in scope.variables and name not in scope.module.members and name not in FLAGS

    def resolve(self, member: Module | FunctionDef | Constant) -> Any:
        if not isinstance(member, Constant):
            return member
        if member not in self._constants:
            self._constants[member] = None
            scope = Scope(member.module)
            value = self._defines[member] if member in self._defines else self.value(member.expression, scope)
            self._constants[member] = self.conform(member.kind, value, scope)
            self.runtime.require_constant(self._constants[member])
        if self._constants[member] is None:
            raise DuomaskError("this constant depends on itself", hint="break the cycle")
        return self._constants[member]

    def _name(self, scope: Scope, name: str) -> Any:
        value = self._find(scope, name)
        if value is None and (width := self._width_named(scope, name)) is not None:
            return Cast(width)
        if value is None:
            known = [*scope.variables, *scope.module.members, *self._predefined]
            raise DuomaskError(f"'{name}' is not defined", hint=suggest(name, known, "assign it before this line"))
        return value

    def _member(self, scope: Scope, owner: Tree, name: str) -> Any:
        module = self.evaluate(owner, scope)
        if not isinstance(module, Module):
            raise DuomaskError(f"{describe(module)} has no members", hint="only imported modules do")
        return self.resolve(module.member(name))

    # Expressions

    def _number(self, scope: Scope, digits: str) -> int:
        digits = digits.replace("_", "")
        return int(digits, 10 if digits.isdigit() else 0)

    def _text(self, scope: Scope, quoted: str) -> str:
        return quoted[1:-1]

    def _array(self, scope: Scope, *items: Tree) -> list[Any]:
        return self.runtime.nested([self.value(item, scope) for item in items])

    def _repeat(self, scope: Scope, item: Tree, length: Tree) -> list[Any]:
        return self.runtime.nested([self.value(item, scope)] * as_length(self.evaluate(length, scope)))

    def _comprehension(self, scope: Scope, item: Tree, name: str, over: Tree) -> list[Any]:
        result, items = [], self.items(over, scope)
        hidden = {name: scope.variables[name]} if name in scope.variables else {}
        for element in items:
            scope.variables[name] = self.runtime.fetch(element)
            result.append(self.value(item, scope))
        scope.variables.pop(name, None)
        scope.variables |= hidden
        return self.runtime.nested(result)

    def _span(self, scope: Scope, low: Tree, high: Tree) -> range:
        start, stop = self.integer(low, scope, "a bound"), self.integer(high, scope, "a bound")
        as_length(max(stop - start, 0))
        return range(start, stop)

    def condition(self, node: Tree, scope: Scope) -> Scalar | int:
        """A u1, unless it is an int."""

        def truth(value: Any) -> Scalar | int:
            return int(bool(value)) if isinstance(value, int) else operators.truth(self.runtime, value)

        condition: Scalar | int = self.evaluate(node, scope, truth)
        return condition

    def _regardless(self, node: Tree, scope: Scope, evaluate: Callable[[Tree, Scope], _T]) -> _T:
        """What a word decides on is computed either way, so it may not do what only one way should."""
        before = self.runtime.reveals, scope.writing_calls
        value = evaluate(node, scope)
        if (self.runtime.reveals, scope.writing_calls) != before:
            message = "this runs whatever the condition is, so it cannot reveal, or change an argument"
            raise DuomaskError(message, node.position, "do that in a statement of its own")
        return value

    def _conditional(self, scope: Scope, then: Tree, test: Tree, otherwise: Tree) -> Any:
        if isinstance(condition := self.condition(test, scope), int):
            return self.evaluate(then if condition else otherwise, scope)
        sides = [self._regardless(side, scope, self.value) for side in (then, otherwise)]
        return operators.spread(self.runtime, partial(operators.choose, self.runtime, condition), *sides)

    def _either(self, scope: Scope, first: Tree, second: Tree) -> Any:
        return self._connected(scope, first, "|", second)

    def _both(self, scope: Scope, first: Tree, second: Tree) -> Any:
        return self._connected(scope, first, "&", second)

    def _connected(self, scope: Scope, first: Tree, symbol: str, second: Tree) -> Any:
        if isinstance(left := self.condition(first, scope), int):
            return left if left == (symbol == "|") else self.condition(second, scope)
        return operators.binary(self.runtime, symbol, left, self._regardless(second, scope, self.condition))

    def _denial(self, scope: Scope, test: Tree) -> Any:
        return operators.binary(self.runtime, "^", self.condition(test, scope), 1)

    def _binary(self, scope: Scope, left: Tree, symbol: str, right: Tree) -> Any:
        return operators.binary(self.runtime, symbol, self.value(left, scope), self.value(right, scope))

    def _unary(self, scope: Scope, symbol: str, operand: Tree) -> Any:
        return operators.unary(self.runtime, symbol, self.value(operand, scope))

    def _share(self, scope: Scope, owner: Tree, index: str) -> Any:
        require_gadget(self.runtime, "a share")
        value = self.value(owner, scope)
        if isinstance(value, Arithmetic) and index in ("0", "1"):
            return value.shares[int(index)]
        word = self.runtime.word(value)
        if not word.secret or index not in ("0", "1"):
            raise DuomaskError(f"{describe(word)} has no share {index}", hint="a secret has shares .0 and .1")
        return self.runtime.share(word, int(index))

    def _index(self, scope: Scope, owner: Tree, selector: Tree) -> Any:
        return self.select(self.evaluate(owner, scope), selector, scope)

    def select(self, owner: Any, selector: Tree, scope: Scope) -> Any:
        """An element or a slice of an array, or bits of a word."""
        if is_word(owner):
            return operators.field(self.runtime, self.runtime.word(owner), *self.extent(selector, scope))
        start, length = self.extent(selector, scope)
        if selector.kind == "span":
            return self.window(owner, start, length)
        if isinstance(start, Scalar) and start.secret and isinstance(owner, list):
            return tables.look_up(self.runtime, owner, start)
        window = self.window(owner, start, 1)
        return window.first() if isinstance(window, Stored) else window[0]

    def extent(self, selector: Tree, scope: Scope) -> tuple[Any, int]:
        """The start and the length."""
        if selector.kind != "span":
            return self.value(selector, scope), 1
        low, high = (self.value(bound, scope) for bound in selector.parts)
        if isinstance(low, int) and isinstance(high, int):
            return low, high - low
        length = self.runtime.distance(self.runtime.word(low, 32), self.runtime.word(high, 32))
        if length is None:
            raise DuomaskError("the length of this slice is not fixed", hint="write it as a[k .. k + 4]")
        return low, length

    def window(self, array: Any, start: Any, length: int) -> Any:
        if not is_array(array):
            raise DuomaskError(f"cannot index {describe(array)}", hint="convert it to a word, as in u32(...)")
        if not isinstance(start, int) and 0 <= length <= len(array):
            if isinstance(start, Scalar) and start.secret:
                hint = "it would show in power or timing; choose with 'a if c else b', or index a 'const'"
                raise DuomaskError("an index cannot be secret, except to read one entry of a constant", hint=hint)
            index = operators.run_time_index(self.runtime, start, "an index")
            memory = array if isinstance(array, Stored) else self.runtime.table(array)
            uniform = min(len(memory), memory.limbs_of // 32) if memory.limbs_of else len(memory)
            return self.runtime.advance(memory, index, uniform - length + 1).prefix(length)
        if not (0 <= length <= len(array) and 0 <= start <= len(array) - length):
            hint = "indices start at 0; ranges leave out their end"
            raise DuomaskError(f"this is outside {describe(array)}", hint=hint)
        return array.moved(start).prefix(length) if isinstance(array, Stored) else array[start : start + length]

    # Types

    def _width_named(self, scope: Scope, name: str) -> int | None:
        """32 for `u32`, and the value of N for `uN`."""
        if not name.startswith("u"):
            return None
        width = int(name[1:]) if name[1:].isdigit() else self._find(scope, name[1:])
        return as_width(width) if isinstance(width, int) else None

    def chosen(self, kind: Tree, scope: Scope) -> Tree:
        """The side of `T if c else U` that applies."""
        while kind.kind == "chosen_type":
            kind = kind.parts[0 if self.integer(kind.parts[1], scope, "the condition of a type") else 2]
        return kind

    def shape(self, kind: Tree, scope: Scope) -> tuple[int, tuple[int, ...]]:
        """The width and lengths of a type that is to live in memory."""
        if kind.kind == "array_type":
            width, lengths = self.shape(kind.parts[0], scope)
            length = self.integer(kind.parts[1], scope, "a length")
            if length < 1:
                raise DuomaskError("an array in memory cannot be empty", kind.position, "give it a length of 1 or more")
            return width, (length, *lengths)
        known = self.blaming(kind, lambda: self._width_of(kind, scope)) if kind.kind != "tuple_type" else None
        if known is None:
            raise DuomaskError("this type has no fixed size", kind.position, "use one such as u32 or [u32; 4]")
        return known, ()

    def _width_of(self, kind: Tree, scope: Scope) -> int | None:
        name = kind.parts[0]
        if kind.kind == "sized_type" and name == "u":
            return as_width(self.evaluate(kind.parts[1], scope))
        if kind.kind == "named_type" and (name == "int" or (name.startswith("u") and not name[1:].islower())):
            return self._width_named(scope, name)
        if is_arithmetic(kind):
            width = self._width_named(scope, "u" + name.removeprefix(_ARITHMETIC))
            return width and as_arithmetic_width(width)
        raise DuomaskError(f"there is no type '{name}'", hint="types are int, u32, uN, u(2 * N), arith32 and [u32; 4]")

    def conform(self, kind: Tree | None, value: Any, scope: Scope) -> Any:
        """Check `value` against a type, bind the names that the type leaves open, and turn ints into words."""
        if kind is None:
            return value
        kind = self.chosen(kind, scope)
        if kind.kind == "tuple_type":
            self.require_length(value, len(kind.parts))
            conformed = [self.conform(part, x, scope) for part, x in zip(kind.parts, elements(value), strict=True)]
            return value if isinstance(value, Stored) else conformed
        if kind.kind == "array_type":
            inner, length = kind.parts
            if length.kind == "name" and self._is_free(scope, length.parts[0]) and is_array(value):
                scope.variables[length.parts[0]] = len(value)
            self.require_length(value, self.integer(length, scope, "a length"))
            items = value.ends() if isinstance(value, Stored) else value
            conformed = [self.conform(inner, item, scope) for item in items]
            return value if isinstance(value, Stored) else conformed
        if kind.parts[0] == "int":
            return as_int(value, "this value")
        width = self.blaming(kind, lambda: self._width_of(kind, scope))
        arithmetic = is_arithmetic(kind)
        fits = isinstance(value, Stored) and not value.axes and width in (None, value.width)
        if not (fits and value.arithmetic == arithmetic):
            value = self.runtime.arithmetic_word(value, width) if arithmetic else self.runtime.word(value, width)
        if width is None:
            scope.variables[kind.parts[0].removeprefix(_ARITHMETIC if arithmetic else "u")] = value.width
        return value

    @staticmethod
    def require_length(value: Any, length: int) -> None:
        if not is_array(value) or len(value) != length:
            raise DuomaskError(f"expected {length} values, found {describe(value)}", hint="make the lengths agree")
