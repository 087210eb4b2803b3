"""Statements and calls."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang import operators
from duomask.lang.expressions import Expressions, Scope, is_arithmetic
from duomask.lang.machine import Turn
from duomask.lang.modules import Constant, Function, Module
from duomask.lang.parser import Node
from duomask.lang.values import (
    Arithmetic,
    Memory,
    Word,
    as_int,
    describe,
    elements,
    holds_secret,
    is_array,
    leaves,
    rebuild,
)
from duomask.signature import MAX_WORDS, Parameter, Signature

MAX_CALL_DEPTH = 64


@dataclass(frozen=True)
class Returned:
    value: Any


def overridden(module: Module, defines: Mapping[str, int]) -> dict[Constant, int]:
    constants = {name: member for name, member in module.members.items() if isinstance(member, Constant)}
    for name in sorted(defines.keys() - constants):
        hint = suggest(name, constants, f"declare it with 'const {name} = ...'")
        raise DuomaskError(f"there is no constant '{name}' to define", hint=hint)
    return {constants[name]: value for name, value in defines.items()}


def _root(target: Node) -> str:
    """The variable that an assignment to `target` changes."""
    while target.kind in ("index", "slice"):
        target = target.parts[0]
    return str(target.parts[0]) if target.kind == "name" else ""


def _is_reference(value: Any) -> bool:
    return isinstance(value, Memory) and value.writable


class Evaluator(Expressions):
    _depth = 0

    # Calls

    def call_in_place(self, function: Function, scope: Scope, arguments: tuple[Node, ...]) -> Any:
        if len(arguments) != len(function.formals):
            names = ", ".join(formal.name for formal in function.formals)
            raise DuomaskError(f"wrong number of arguments for '{function.name}'", hint=f"it takes ({names})")
        result, written = self.invoke(function, [self.evaluate(argument, scope) for argument in arguments])
        for argument, value in zip(arguments, written, strict=True):
            if value is not None:
                self._put(argument, value, scope)
        return result

    def invoke(self, function: Function, arguments: list[Any]) -> list[Any]:
        """The result, and for each parameter the value to copy back, if any."""
        caller, machine = self.machine.origin, self.machine
        scope = Scope(function.module)
        passed = []
        for formal, value in zip(function.formals, arguments, strict=True):
            try:
                value = self.conform(formal.kind, value, scope)
            except DuomaskError as error:
                error.message += f" (parameter '{formal.name}' of '{function.name}')"
                raise
            if "public" in formal.qualifiers and holds_secret(value):
                raise DuomaskError(
                    f"'{formal.name}' of '{function.name}' must be public", hint="reveal(...) it if you may"
                )
            if isinstance(value, Memory) and not (formal.is_written and value.writable):
                copied = function.flavour == "gadget" or formal.is_written
                copied |= not value.axes and (value.volatile or function.flavour == "outline")
                value = machine.fetch(value) if copied else replace(value, writable=False)
            passed.append(value)

        def run(values: list[Any]) -> list[Any]:
            scope.variables.update(zip((formal.name for formal in function.formals), values, strict=True))
            outcome = self.evaluate(function.body, scope)
            result = outcome and outcome.value
            if function.returns and result is None:
                raise DuomaskError(f"'{function.name}' ends without a result", function.position, "add a 'return'")
            try:
                result = self.conform(function.returns, result, scope)
            except DuomaskError as error:
                error.position = error.position or (function.returns or function.body).position
                raise
            finals = [scope.variables[formal.name] if formal.is_written else None for formal in function.formals]
            return [result, [None if _is_reference(value) else value for value in finals]]

        self._depth += 1
        try:
            if self._depth > MAX_CALL_DEPTH:
                raise DuomaskError(f"calls nest more than {MAX_CALL_DEPTH} deep", hint="end the recursion with an 'if'")
            result: list[Any] = machine.call(function, passed, run)
            return result
        except DuomaskError as error:
            if error.position and caller and caller != error.position:
                error.callers.append(caller)
            raise
        finally:
            self._depth -= 1

    def signature(self, function: Function) -> Signature:
        """The C interface of an exported function. A result comes first."""
        scope = Scope(function.module)
        declared = [(formal.name, formal.kind, formal.qualifiers) for formal in function.formals]
        if function.returns:
            declared.insert(0, ("result", function.returns, frozenset({"out"})))
        parameters = [self._parameter(name, kind, qualifiers, scope) for name, kind, qualifiers in declared if kind]
        signature = Signature(function.name, tuple(parameters))
        if len(set(signature.pointers)) < len(signature.pointers):
            message = f"the C parameters would be ({', '.join(signature.pointers)})"
            raise DuomaskError(message, function.position, "rename the one that appears twice")
        return signature

    def _parameter(self, name: str, kind: Node, qualifiers: frozenset[str], scope: Scope) -> Parameter:
        parameter = Parameter(name, *self.shape(kind, scope), qualifiers, is_arithmetic(kind))
        if parameter.arithmetic and not parameter.secret:
            raise DuomaskError("an arithmetic sharing cannot be public", kind.position, "use a type such as u32")
        if parameter.words > MAX_WORDS:
            raise DuomaskError(f"this takes more than {MAX_WORDS} words", kind.position, "work on it in parts")
        return parameter

    def run_export(self, function: Function, memories: list[Memory]) -> None:
        """Run an exported function on the memory of its `signature`'s parameters."""
        self.machine.origin = function.position
        result, _ = self.invoke(function, memories[bool(function.returns) :])
        try:
            if function.returns:
                self.machine.write(memories[0], result)
            elif result is not None:
                raise DuomaskError(f"'{function.name}' returns a value", hint="declare its type, as in '-> u32'")
        except DuomaskError as error:
            error.position = (function.returns or function).position
            raise

    # Statements. Each gives a `Returned` or None.

    def _block(self, scope: Scope, *statements: Node) -> Returned | None:
        return next(filter(None, (self.evaluate(statement, scope) for statement in statements)), None)

    def _give(self, scope: Scope, result: Node | None) -> Returned:
        if scope.in_loop:
            raise DuomaskError("cannot return from inside a 'loop'", hint="return after it")
        return Returned(result and self.value(result, scope))

    def _perform(self, scope: Scope, expression: Node) -> None:
        if expression.kind != "call":
            raise DuomaskError(
                "this statement does nothing", hint="to continue an expression on a new line, put it in ()"
            )
        self.evaluate(expression, scope)

    def _check(self, scope: Scope, condition: Node, message: str | None) -> None:
        if not self.integer(condition, scope, "a condition"):
            raise DuomaskError(message[1:-1] if message else "assertion failed")

    def _choose(self, scope: Scope, condition: Node, then: Node, otherwise: Node | None) -> Returned | None:
        branch = then if self.integer(condition, scope, "a condition") else otherwise
        return self.evaluate(branch, scope) if branch else None

    def _for_each(self, scope: Scope, name: str, over: Node, body: Node) -> Returned | None:
        for item in self.items(over, scope):
            scope.variables[name] = self.machine.fetch(item)
            if returned := self._block(scope, body):
                return returned
        return None

    def _buffer(self, scope: Scope, public: str | None, name: str, kind: Node) -> None:
        self._outside_gadget("a buffer")
        qualifiers = frozenset({"public"} if public else ())
        scope.variables[name] = self.machine.buffer(self._parameter(name, kind, qualifiers, scope))

    def _outside_gadget(self, what: str) -> None:
        if self.machine.in_gadget:
            raise DuomaskError(f"a gadget cannot have {what}", hint="put it in a function that calls the gadget")

    def _assign(self, scope: Scope, target: Node, source: Node) -> None:
        self._put(target, self.value(source, scope), scope)

    def _update(self, scope: Scope, target: Node, symbol: str, source: Node) -> None:
        value = operators.binary(self.machine, symbol[:-1], self.value(target, scope), self.value(source, scope))
        self._put(target, value, scope)

    def _put(self, target: Node, value: Any, scope: Scope) -> None:
        if target.kind == "array":
            self._require_length(value, len(target.parts))
            for part, element in zip(target.parts, value, strict=True):
                self._put(part, element, scope)
            return
        root = _root(target)
        if not root or _is_reference(scope.variables.get(root)):
            place = self.evaluate(target, scope)
            if not _is_reference(place):
                raise DuomaskError("cannot assign to this", target.position, "use a variable or a part of an array")
            self.machine.write(place, value)
        elif root in scope.module.members and root not in scope.variables and target.kind != "name":
            raise DuomaskError(f"cannot change '{root}'", target.position, "copy it into a variable first")
        elif target.kind == "name":
            scope.variables[root] = value
        else:
            self._put(target.parts[0], self._with_part(target, value, scope), scope)

    def _with_part(self, target: Node, value: Any, scope: Scope) -> list[Any]:
        """A copy of the array that `target` is a part of, with that part replaced."""
        owner, selector = target.parts
        array = self.machine.copied(elements(self.value(owner, scope)))
        bounds = [self.evaluate(bound, scope) for bound in (selector.parts if target.kind == "slice" else [selector])]
        if not all(isinstance(bound, int) for bound in bounds):
            raise DuomaskError(
                "only memory takes a run-time index", selector.position, "declare the array as a 'buffer'"
            )
        part = value if target.kind == "slice" else [value]
        start, stop = bounds[0], as_int(bounds[-1], "a bound") + (target.kind == "index")
        self._require_length(part, len(self._window(array, start, stop - start)))
        return [*array[:start], *self.machine.nested(part), *array[stop:]]

    def _loop(self, scope: Scope, name: str, over: Node, body: Node, condition: Node | None) -> None:
        self._outside_gadget("a 'loop'")
        span = self.evaluate(over, scope)
        if not 0 <= span.start < 1 << 31:
            raise DuomaskError("a 'loop' starts between 0 and 2^31", over.position, "count from 0 and subtract")
        before = {
            variable: self.machine.fetch(scope.variables[variable])
            for variable in self._changed_in(body, scope)
            if variable in scope.variables and variable != name and not _is_reference(scope.variables[variable])
        }
        template = list(before.values())

        def iterate(counter: Word, words: list[Word]) -> Turn:
            inner = Scope(scope.module, scope.variables | {name: counter}, in_loop=True)
            inner.variables.update(zip(before, rebuild(template, words), strict=True))
            self.evaluate(body, inner)
            bottoms = [word for key, old in before.items() for word in self._carry(key, old, inner.variables[key])]
            return bottoms, self.evaluate(condition, inner, self._public_word) if condition else None

        if span:
            initial = [leaf for leaf in leaves(template) if isinstance(leaf, Word)]
            scope.variables.update(
                zip(before, rebuild(template, self.machine.loop(span, initial, iterate)), strict=True)
            )

    def _public_word(self, value: Any) -> Word:
        word = self.machine.word(value)
        if word.secret or word.width > 32:
            raise DuomaskError(
                "'while' takes a public word of at most 32 bits", hint="reveal(...) it if it may be known"
            )
        return word

    def _changed_in(self, body: Node, scope: Scope) -> list[str]:
        targets: list[Node] = []
        for node in body.walk():
            if node.kind in ("assign", "update"):
                targets += node.parts[:1]
            elif node.kind == "call":
                targets += [argument for argument, written in self._written_by(node, scope) if written]
        roots = [
            _root(part) for target in targets for part in target.walk() if part is target or target.kind == "array"
        ]
        return list(dict.fromkeys(roots))

    def _written_by(self, call: Node, scope: Scope) -> list[tuple[Node, bool]]:
        callee, *arguments = call.parts
        try:
            function = self.evaluate(callee, scope) if callee.kind in ("name", "member") else None
        except DuomaskError:
            function = None  # it is defined in the loop, or the loop's body will report it
        if isinstance(function, Function):
            return [
                (argument, formal.is_written) for argument, formal in zip(arguments, function.formals, strict=False)
            ]
        return [(argument, function is None) for argument in arguments]

    def _carry(self, name: str, old: Any, new: Any) -> list[Word]:
        """The words of a loop variable at the bottom of the body, checked against those at the top."""
        if isinstance(old, list) and is_array(new) and len(new) == len(old):
            return [word for pair in zip(old, elements(new), strict=True) for word in self._carry(name, *pair)]
        if isinstance(old, Arithmetic) and isinstance(new, Arithmetic) and old.width == new.width:
            return list(new.shares)
        if isinstance(old, Word) and isinstance(new, Word) and (old.width, old.secret) == (new.width, new.secret):
            return [new]
        if not isinstance(old, Word) and old == new:
            return []
        hint = "give it its final type before the loop, with u32(...) or mask(...), or use another name"
        raise DuomaskError(f"this loop changes '{name}' from {describe(old)} to {describe(new)}", hint=hint)
