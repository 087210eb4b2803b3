"""The statements that take their course at run time: `loop`, and `if` on its counters."""

from collections.abc import Iterable
from typing import Any

from duomask.errors import DuomaskError
from duomask.lang.expressions import Scope
from duomask.lang.modules import FunctionDef, Module
from duomask.lang.parser import Tree
from duomask.lang.places import Places, is_reference
from duomask.lang.resolver import names_set_in, roots
from duomask.lang.values import Arithmetic, Scalar, describe, elements, is_array, rebuild, scalars
from duomask.lang.wiring import Turn


class Control(Places):
    def _outside_gadget(self, what: str) -> None:
        if self.runtime.in_gadget:
            raise DuomaskError(f"a gadget cannot have {what}", hint="put it in a function that calls the gadget")

    def _loop(self, scope: Scope, name: str, over: Tree, body: Tree, condition: Tree | None) -> None:
        self._outside_gadget("a 'loop'")
        span = self.evaluate(over, scope)
        if not 0 <= span.start < 1 << 31:
            raise DuomaskError("a 'loop' starts between 0 and 2^31", over.position, "count from 0 and subtract")
        before = self._variables(scope, [x for x in self._changed_in(scope, body, condition) if x != name])
        template = list(before.values())

        def iterate(counter: Scalar, words: list[Scalar]) -> Turn:
            inner = Scope(scope.module, scope.variables | {name: counter})
            inner.variables.update(zip(before, rebuild(template, words), strict=True))
            self.evaluate(body, inner)
            going_on = self.evaluate(condition, inner, self._public_word) if condition else None
            self._refuse_renaming(scope, inner)
            changes = (self._carry("this loop", key, old, inner.variables[key]) for key, old in before.items())
            return [word for words in changes for word in words], going_on

        if span:
            finals = self.runtime.loop(span, scalars(template), iterate)
            scope.variables.update(zip(before, rebuild(template, finals), strict=True))

    def _variables(self, scope: Scope, names: Iterable[str]) -> dict[str, Any]:
        """The values of those that exist, and are no memory."""
        found = ((name, scope.variables[name]) for name in names if name in scope.variables)
        return {name: self.runtime.fetch(value) for name, value in found if not is_reference(value)}

    def _branch(self, scope: Scope, test: Tree, condition: Scalar, then: Tree, otherwise: Tree | None) -> None:
        """Each side is run or skipped by itself. A new variable lasts if both set it."""
        if condition.secret:
            raise DuomaskError("a branch on a secret would show it", test.position, "choose with 'a if c else b'")
        if self.runtime.in_gadget:
            raise DuomaskError("a gadget cannot branch at run time", test.position, "choose with 'a if c else b'")
        self.blaming(test, lambda: self.runtime.require_fixed(condition))
        changed = self._changed_in(scope, then, otherwise)
        first = self._side(scope, condition, then, self._variables(scope, changed), changed)
        second = self._variables(scope, changed)
        if otherwise:
            second = self._side(scope, self.runtime.operate("invert", condition), otherwise, first, changed)
        nodes = [node for side in filter(None, (then, otherwise)) for node in side.walk()]
        ending = first.keys() ^ second.keys() | {node.parts[1] for node in nodes if node.kind == "buffer"}
        ending |= {node.parts[0] for node in nodes if node.kind == "for_each"} - scope.variables.keys()
        for name in sorted(ending):
            if self._find(scope, name) is not None:
                raise DuomaskError(f"this 'if' hides '{name}' only on some turns", test.position, "use another name")
        scope.variables.update((name, (second if otherwise else first)[name]) for name in first if name in second)

    def _side(
        self, scope: Scope, guard: Scalar, body: Tree, before: dict[str, Any], changed: list[str]
    ) -> dict[str, Any]:
        """What it may have changed. A variable that `scope` lacks is left out, unless this side sets it."""
        inner = Scope(scope.module, scope.variables | {x: before[x] for x in before if x in scope.variables})
        after: dict[str, Any] = {}

        def run() -> list[tuple[Scalar | None, Scalar]]:
            if self.evaluate(body, inner):
                hint = "assign the result in each branch, and return it afterwards"
                raise DuomaskError("cannot return from an 'if' on a word", body.position, hint)
            after.update(self._variables(inner, changed))
            pairs: list[tuple[Scalar | None, Scalar]] = []
            for name, new in after.items():
                old = before.get(name, new)
                words = zip(scalars(old), self._carry("this 'if'", name, old, new), strict=True)
                pairs += [(first if name in before else None, last) for first, last in words]
            return pairs

        finals = self.runtime.branch(guard, run)
        return dict(zip(after, rebuild(list(after.values()), finals), strict=True))

    def _public_word(self, value: Any) -> Scalar:
        word = self.runtime.word(value)
        if word.secret or word.width > 32:
            hint = "use a counter; or reveal(...) it, which needs --allow-leaks"
            raise DuomaskError("'while' takes a public word of at most 32 bits", hint=hint)
        return word

    def _refuse_renaming(self, outer: Scope, inner: Scope) -> None:
        """Under `for`, later turns would call the new function; under `loop`, the variable ends with each turn."""
        for name, value in inner.variables.items():
            is_code = callable(value) or isinstance(value, FunctionDef | Module)
            if is_code and name not in outer.variables and (name in outer.module.members or name in inner.built_in):
                raise DuomaskError(f"this loop gives '{name}' another meaning", hint="use another name")

    def _changed_in(self, scope: Scope, *parts: Tree | None) -> list[str]:
        """Every variable that these may change."""
        nodes = list(filter(None, parts))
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

    def _carry(self, what: str, name: str, old: Any, new: Any) -> list[Scalar]:
        """The words of a loop variable at the bottom of the body, checked against those at the top."""
        if isinstance(old, list) and is_array(new) and len(new) == len(old):
            return [word for pair in zip(old, elements(new), strict=True) for word in self._carry(what, name, *pair)]
        if isinstance(old, Arithmetic) and isinstance(new, Arithmetic) and old.width == new.width:
            return list(new.shares)
        if isinstance(old, Scalar) and isinstance(new, Scalar) and (old.width, old.secret) == (new.width, new.secret):
            return [new]
        if not isinstance(old, Scalar) and old == new:
            return []
        hint = "give it its final type beforehand, with u32(...) or mask(...), or use another name"
        raise DuomaskError(f"{what} changes '{name}' from {describe(old)} to {describe(new)}", hint=hint)
