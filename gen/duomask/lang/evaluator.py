"""Statements and calls."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.lang import operators
from duomask.lang.expressions import Scope, is_arithmetic
from duomask.lang.modules import Constant, Formal, FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.lang.places import Assignable, Places, is_reference
from duomask.lang.resolver import names_set_in, roots
from duomask.lang.values import (
    Arithmetic,
    Scalar,
    Stored,
    as_int,
    describe,
    elements,
    holds_secret,
    is_array,
    rebuild,
    scalars,
)
from duomask.lang.wiring import Turn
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


class Evaluator(Places):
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

    def _choose(self, scope: Scope, condition: Tree, then: Tree, otherwise: Tree | None) -> Returned | None:
        branch = then if self.integer(condition, scope, "a condition") else otherwise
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

    def _outside_gadget(self, what: str) -> None:
        if self.runtime.in_gadget:
            raise DuomaskError(f"a gadget cannot have {what}", hint="put it in a function that calls the gadget")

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

    def _loop(self, scope: Scope, name: str, over: Tree, body: Tree, condition: Tree | None) -> None:
        self._outside_gadget("a 'loop'")
        span = self.evaluate(over, scope)
        if not 0 <= span.start < 1 << 31:
            raise DuomaskError("a 'loop' starts between 0 and 2^31", over.position, "count from 0 and subtract")
        before = {
            variable: self.runtime.fetch(scope.variables[variable])
            for variable in self._changed_in(scope, body, *filter(None, [condition]))
            if variable in scope.variables and variable != name and not is_reference(scope.variables[variable])
        }
        template = list(before.values())

        def iterate(counter: Scalar, words: list[Scalar]) -> Turn:
            inner = Scope(scope.module, scope.variables | {name: counter})
            inner.variables.update(zip(before, rebuild(template, words), strict=True))
            self.evaluate(body, inner)
            going_on = self.evaluate(condition, inner, self._public_word) if condition else None
            self._refuse_renaming(scope, inner)
            bottoms = [word for key, old in before.items() for word in self._carry(key, old, inner.variables[key])]
            return bottoms, going_on

        if span:
            finals = self.runtime.loop(span, scalars(template), iterate)
            scope.variables.update(zip(before, rebuild(template, finals), strict=True))

    def _public_word(self, value: Any) -> Scalar:
        word = self.runtime.word(value)
        if word.secret or word.width > 32:
            hint = "reveal(...) it if it may be known"
            raise DuomaskError("'while' takes a public word of at most 32 bits", hint=hint)
        return word

    def _refuse_renaming(self, outer: Scope, inner: Scope) -> None:
        """Under `for`, later turns would call the new function; under `loop`, the variable ends with each turn."""
        for name, value in inner.variables.items():
            is_code = callable(value) or isinstance(value, FunctionDef | Module)
            if is_code and name not in outer.variables and self._find(outer, name) is not None:
                raise DuomaskError(f"this loop gives '{name}' another meaning", hint="use another name")

    def _changed_in(self, scope: Scope, *nodes: Tree) -> list[str]:
        """Every variable that these may change."""
        unsettled = {name for node in nodes for name in names_set_in(node)}
        targets: list[Tree] = []
        for node in (inner for outer in nodes for inner in outer.walk()):
            if node.kind in ("assign", "update"):
                targets.append(node.parts[0])
            elif node.kind == "call":
                targets += self._written_by(scope, unsettled, *node.parts)
        return list(dict.fromkeys(root.parts[0] for target in targets for root in roots(target)))

    def _written_by(self, scope: Scope, unsettled: set[str], callee: Tree, *arguments: Tree) -> list[Tree]:
        names = {node.parts[0] for node in callee.walk() if node.kind == "name"}
        if names & unsettled or any(node.kind not in ("name", "member") for node in callee.walk()):
            return list(arguments)
        try:
            function = self.evaluate(callee, scope)
        except DuomaskError:
            return list(arguments)  # the loop's body will report it, if it gets there
        formals = function.formals if isinstance(function, FunctionDef) else ()
        return [argument for argument, formal in zip(arguments, formals, strict=False) if formal.is_written]

    def _carry(self, name: str, old: Any, new: Any) -> list[Scalar]:
        """The words of a loop variable at the bottom of the body, checked against those at the top."""
        if isinstance(old, list) and is_array(new) and len(new) == len(old):
            return [word for pair in zip(old, elements(new), strict=True) for word in self._carry(name, *pair)]
        if isinstance(old, Arithmetic) and isinstance(new, Arithmetic) and old.width == new.width:
            return list(new.shares)
        if isinstance(old, Scalar) and isinstance(new, Scalar) and (old.width, old.secret) == (new.width, new.secret):
            return [new]
        if not isinstance(old, Scalar) and old == new:
            return []
        hint = "give it its final type before the loop, with u32(...) or mask(...), or use another name"
        raise DuomaskError(f"this loop changes '{name}' from {describe(old)} to {describe(new)}", hint=hint)
