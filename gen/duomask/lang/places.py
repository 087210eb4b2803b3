"""The targets of assignments. Each is located once, and can then be read and written."""

from dataclasses import dataclass, replace
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang import operators
from duomask.lang.expressions import Expressions, Scope
from duomask.lang.parser import Tree
from duomask.lang.values import Stored, elements, is_word


@dataclass(frozen=True)
class Part:
    """A variable, or a part of the ordinary array that it holds."""

    name: str
    path: tuple[int | slice, ...] = ()


@dataclass(frozen=True)
class Field:
    """Bits of a word."""

    word: "Assignable"
    start: Any
    length: int


Assignable = Stored | Part | Field | list["Assignable"]


def is_reference(value: Any) -> bool:
    """Whether assigning to a variable that holds this stores into memory."""
    return isinstance(value, Stored) and value.writable


class Places(Expressions):
    def locate(self, target: Tree, scope: Scope) -> Assignable:
        if target.kind == "array":
            return [self.locate(part, scope) for part in target.parts]
        if target.kind == "name" and not is_reference(scope.variables.get(target.parts[0])):
            return Part(target.parts[0])
        if target.kind == "index" and target.parts[0].kind != "array":
            owner = self.locate(target.parts[0], scope)
            return self.blaming(target, lambda: self._within(owner, target.parts[1], scope))
        place: Stored = self.evaluate(target, scope)
        if not is_reference(place):
            raise DuomaskError("cannot assign to this", target.position, "use a variable or a part of an array")
        return place

    def _within(self, owner: Assignable, selector: Tree, scope: Scope) -> Assignable:
        if isinstance(owner, Field) or is_word(self.read(owner, scope)):
            return Field(owner, *self.extent(selector, scope))
        if not isinstance(owner, Part):
            place: Stored = self.select(owner, selector, scope)
            return place
        bounds = [self.value(bound, scope) for bound in (selector.parts if selector.kind == "span" else [selector])]
        if not all(isinstance(bound, int) for bound in bounds):
            hint = "declare the array as a 'buffer'"
            raise DuomaskError("only memory takes a run-time index", selector.position, hint)
        start, stop = bounds[0], bounds[-1] + (selector.kind != "span")
        self.window(self.read(owner, scope), start, stop - start)
        return replace(owner, path=(*owner.path, slice(start, stop) if selector.kind == "span" else start))

    def read(self, place: Assignable, scope: Scope) -> Any:
        """What it holds. Memory stays a view."""
        if isinstance(place, list):
            return [self.runtime.fetch(self.read(part, scope)) for part in place]
        if isinstance(place, Stored):
            return place
        if isinstance(place, Field):
            word = self.runtime.word(self.read(place.word, scope))
            return operators.field(self.runtime, word, place.start, place.length)
        if place.name not in scope.variables:
            self._name(scope, place.name)
            raise DuomaskError(f"cannot change '{place.name}'", hint="copy it into a variable of another name")
        value = scope.variables[place.name]
        for step in place.path:
            value = self._step(value, step)
        return value

    def _step(self, array: Any, step: int | slice) -> Any:
        if isinstance(step, slice):
            return self.window(array, step.start, step.stop - step.start)
        return elements(self.window(array, step, 1))[0]

    def put(self, place: Assignable, value: Any, scope: Scope) -> None:
        if isinstance(place, list):
            self.require_length(value, len(place))
            for part, element in zip(place, value, strict=True):
                self.put(part, element, scope)
        elif isinstance(place, Stored):
            self.runtime.write(place, value)
        elif isinstance(place, Field):
            word = self.runtime.word(self.read(place.word, scope))
            self.put(place.word, operators.with_field(self.runtime, word, place.start, place.length, value), scope)
        else:
            scope.variables[place.name] = self._with_part(scope.variables.get(place.name), place.path, value)

    def _with_part(self, old: Any, path: tuple[int | slice, ...], value: Any) -> Any:
        """A copy of `old` with one part replaced."""
        if not path:
            return value
        array, step = self.runtime.fetch(old), path[0]
        part = self._with_part(self._step(array, step), path[1:], value)
        if isinstance(step, int):
            part, step = [part], slice(step, step + 1)
        self.require_length(part, step.stop - step.start)
        return self.runtime.copied([*array[: step.start], *self.runtime.nested(part), *array[step.stop :]])
