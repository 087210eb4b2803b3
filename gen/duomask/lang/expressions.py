"""Names, expressions and types."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from duomask.errors import DuomaskError, blame, suggest
from duomask.lang import operators
from duomask.lang.builtins import BUILTINS, FLAGS, Cast, require_gadget
from duomask.lang.modules import Constant, FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.lang.runtime import Runtime
from duomask.lang.values import (
    Arithmetic,
    Stored,
    as_arithmetic_width,
    as_int,
    as_length,
    as_width,
    describe,
    elements,
    is_array,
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
        return self._predefined.get(name)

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

    def _conditional(self, scope: Scope, then: Tree, condition: Tree, otherwise: Tree) -> Any:
        return self.evaluate(then if self.integer(condition, scope, "a condition") else otherwise, scope)

    def _either(self, scope: Scope, *conditions: Tree) -> int:
        return int(any(self.integer(condition, scope, "a condition") for condition in conditions))

    def _both(self, scope: Scope, *conditions: Tree) -> int:
        return int(all(self.integer(condition, scope, "a condition") for condition in conditions))

    def _denial(self, scope: Scope, condition: Tree) -> int:
        return int(not self.integer(condition, scope, "a condition"))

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

    def select(self, array: Any, selector: Tree, scope: Scope) -> Any:
        """An element of `array`, or a slice of it."""
        if selector.kind != "span":
            window = self.window(array, self.value(selector, scope), 1)
            return window.first() if isinstance(window, Stored) else window[0]
        low, high = (self.value(bound, scope) for bound in selector.parts)
        if isinstance(low, int) and isinstance(high, int):
            return self.window(array, low, high - low)
        length = self.runtime.distance(self.runtime.word(low, 32), self.runtime.word(high, 32))
        if length is None:
            raise DuomaskError("the length of this slice is not fixed", hint="write it as a[k .. k + 4]")
        return self.window(array, low, length)

    def window(self, array: Any, start: Any, length: int) -> Any:
        if not is_array(array):
            raise DuomaskError(f"cannot index {describe(array)}", hint="use limbs(...) or shifts to take a word apart")
        if not isinstance(start, int) and 0 <= length <= len(array):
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
        if kind.kind == "tuple_type":
            self.require_length(value, len(kind.parts))
            conformed = [self.conform(part, x, scope) for part, x in zip(kind.parts, elements(value), strict=True)]
            return value if isinstance(value, Stored) else conformed
        if kind.kind == "array_type":
            inner, length = kind.parts
            if length.kind == "name" and self._find(scope, length.parts[0]) is None and is_array(value):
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
