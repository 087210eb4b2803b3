"""Statements and calls."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang import operators
from duomask.lang.control import Control
from duomask.lang.expressions import Scope, is_arithmetic
from duomask.lang.modules import Constant, Formal, FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.lang.places import Assignable, is_reference
from duomask.lang.values import (
    Scalar,
    Stored,
    as_int,
    describe,
    holds_secret,
)
from duomask.machine.signature import MAX_WORDS, Parameter, Signature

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


class Evaluator(Control):
    _depth = 0

    # Calls

    def _call(self, scope: Scope, callee: Tree, *arguments: Tree) -> Any:
        function = self.evaluate(callee, scope)
        if isinstance(function, FunctionDef):
            return self._call_declared(function, scope, arguments)
        # One argument may be memory that is only described, as by `limbs` and `len`. Several are read in order.
        values = [(self.value if len(arguments) > 1 else self.evaluate)(argument, scope) for argument in arguments]
        if not callable(function):
            raise DuomaskError(f"cannot call {describe(function)}", hint="a variable may be hiding the function")
        try:
            inspect.signature(function).bind(self.runtime, *values)
        except TypeError:
            expected = list(inspect.signature(function).parameters)[1:]
            raise DuomaskError("wrong number of arguments", hint=f"it takes ({', '.join(expected)})") from None
        return function(self.runtime, *values)

    def _call_declared(self, function: FunctionDef, scope: Scope, arguments: tuple[Tree, ...]) -> Any:
        function.require_count(len(arguments))
        places: list[Assignable] = []
        values = []
        for formal, argument in zip(function.formals, arguments, strict=True):
            if formal.is_written:
                places.append(self.locate(argument, scope))
                values.append(self.blaming(argument, lambda: self.read(places[-1], scope)))
            else:
                values.append(self.evaluate(argument, scope, self._word_as_it_is_now))
        scope.writing_calls += bool(places)
        result, written = self.invoke(function, values)
        for place, value in zip(places, written, strict=True):
            if value is not None:
                self.put(place, value, scope)
        return result

    def _word_as_it_is_now(self, value: Any) -> Any:
        return self.runtime.fetch(value) if isinstance(value, Stored) and value.volatile and not value.axes else value

    def invoke(self, function: FunctionDef, arguments: list[Any]) -> list[Any]:
        """The result, and for each written parameter the value to copy back, if any."""
        caller, runtime = self.runtime.code.origin, self.runtime
        scope = Scope(function.module)
        passed = []
        for formal, value in zip(function.formals, arguments, strict=True):
            try:
                value = self.conform(formal.kind, value, scope)
            except DuomaskError as error:
                error.message += f" (parameter '{formal.name}' of '{function.name}')"
                raise
            if "public" in formal.qualifiers and holds_secret(value):
                message = f"'{formal.name}' of '{function.name}' must be public"
                raise DuomaskError(message, hint="reveal(...) it if you may")
            if isinstance(value, Stored) and not (formal.is_written and value.writable):
                copied = function.flavour == "gadget" or formal.is_written
                copied |= not value.axes and (value.volatile or function.flavour == "outline")
                value = runtime.fetch(value) if copied else replace(value, writable=False)
            elif (
                function.flavour == "outline"
                and not (formal.is_written or runtime.in_gadget)
                and runtime.is_table(value)
            ):
                value = runtime.table(value)
            passed.append(value)

        def run(values: list[Any]) -> list[Any]:
            scope.variables.update(zip((formal.name for formal in function.formals), values, strict=True))
            outcome = self.evaluate(function.body, scope)
            result = outcome and outcome.value
            if function.returns and result is None:
                raise DuomaskError(f"'{function.name}' ends without a result", function.position, "add a 'return'")
            if function.returns:
                result = self.blaming(function.returns, lambda: self.conform(function.returns, result, scope))
            finals = [scope.variables[formal.name] for formal in function.formals if formal.is_written]
            return [result, [None if is_reference(value) else value for value in finals]]

        self._depth += 1
        try:
            if self._depth > MAX_CALL_DEPTH:
                raise DuomaskError(f"calls nest more than {MAX_CALL_DEPTH} deep", hint="end the recursion with an 'if'")
            result: list[Any] = runtime.call(function, passed, run)
            return result
        except DuomaskError as error:
            if error.position and caller and caller != error.position:
                error.callers.append(caller)
            raise
        finally:
            self._depth -= 1

    def signature(self, function: FunctionDef) -> Signature:
        """The C interface of an exported function. A result comes first."""
        scope = Scope(function.module)
        parameters = [self._declared(formal, scope) for formal in function.formals]
        if function.returns:
            parameters.insert(0, self._parameter("result", function.returns, frozenset({"out"}), scope))
        signature = Signature(function.name, tuple(parameters))
        if len(set(signature.pointers)) < len(signature.pointers):
            message = f"the C parameters would be ({', '.join(signature.pointers)})"
            raise DuomaskError(message, function.position, "rename the one that appears twice")
        return signature

    def _declared(self, formal: Formal, scope: Scope) -> Parameter:
        assert formal.kind
        parameter = self._parameter(formal.name, formal.kind, formal.qualifiers, scope)
        if masks := formal.masks:
            count = self.blaming(masks, lambda: as_int(self.value(masks, scope), "a number of masks"))
            parameter = replace(parameter, masks=count)
            if flaw := parameter.flaw_of_masks():
                raise DuomaskError(flaw[0], masks.position, flaw[1])
        return parameter

    def _parameter(self, name: str, kind: Tree, qualifiers: frozenset[str], scope: Scope) -> Parameter:
        kind = self.chosen(kind, scope)
        parameter = Parameter(name, *self.shape(kind, scope), qualifiers, is_arithmetic(kind))
        if parameter.arithmetic and not parameter.secret:
            raise DuomaskError("an arithmetic sharing cannot be public", kind.position, "use a type such as u32")
        if parameter.words > MAX_WORDS:
            raise DuomaskError(f"this takes more than {MAX_WORDS} words", kind.position, "work on it in parts")
        return parameter

    def run_export(self, function: FunctionDef, memories: list[Stored]) -> None:
        """Run an exported function on the memory of its `signature`'s parameters."""
        self.runtime.code.origin = function.position
        result, _ = self.invoke(function, memories[bool(function.returns) :])
        try:
            if function.returns:
                self.runtime.write(memories[0], result)
            elif result is not None:
                raise DuomaskError(f"'{function.name}' returns a value", hint="declare its type, as in '-> u32'")
        except DuomaskError as error:
            error.position = (function.returns or function).position
            raise

    # Statements. Each gives a `Returned` or None.

    def _block(self, scope: Scope, *statements: Tree) -> Returned | None:
        return next(filter(None, (self.evaluate(statement, scope) for statement in statements)), None)

    def _give(self, scope: Scope, result: Tree | None) -> Returned:
        return Returned(result and self.value(result, scope))

    def _perform(self, scope: Scope, expression: Tree) -> None:
        self.evaluate(expression, scope)

    def _check(self, scope: Scope, condition: Tree, message: str | None) -> None:
        if not self.integer(condition, scope, "a condition"):
            raise DuomaskError(message[1:-1] if message else "assertion failed")

    def _choose(self, scope: Scope, test: Tree, then: Tree, otherwise: Tree | None) -> Returned | None:
        condition = self.condition(test, scope)
        if isinstance(condition, Scalar) and condition.number is None:
            self._branch(scope, test, condition, then, otherwise)
            return None
        branch = then if (condition if isinstance(condition, int) else condition.number) else otherwise
        return self.evaluate(branch, scope) if branch else None

    def _for_each(self, scope: Scope, name: str, over: Tree, body: Tree) -> Returned | None:
        for item in self.items(over, scope):
            scope.variables[name] = self.runtime.fetch(item)
            if returned := self._block(scope, body):
                return returned
        return None

    def _buffer(self, scope: Scope, public: str | None, name: str, kind: Tree) -> None:
        self._outside_gadget("a buffer")
        qualifiers = frozenset({"public"} if public else ())
        scope.variables[name] = self.runtime.buffer(self._parameter(name, kind, qualifiers, scope))

    def _assign(self, scope: Scope, target: Tree, source: Tree) -> None:
        self._unpack(target, self.value(source, scope), scope)

    def _unpack(self, target: Tree, value: Any, scope: Scope) -> None:
        if target.kind == "array":
            self.require_length(value, len(target.parts))
            for part, element in zip(target.parts, value, strict=True):
                self._unpack(part, element, scope)
        else:
            self.put(self.locate(target, scope), value, scope)

    def _update(self, scope: Scope, target: Tree, symbol: str, source: Tree) -> None:
        place = self.locate(target, scope)
        old = self.blaming(target, lambda: self.runtime.fetch(self.read(place, scope)))
        self.put(place, operators.binary(self.runtime, symbol[:-1], old, self.value(source, scope)), scope)
