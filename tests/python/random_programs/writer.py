"""Draws statements, functions and whole programs."""

import itertools
from dataclasses import replace

from . import model
from .expressions import arithmetic, same, shifted, shifting
from .indices import Scope, on_ints
from .logic import Logic
from .model import Function, Program, Statement, Type, Variable, formula, indexed, listed, literal, named

_MAX_TURNS = 24


class _Writer(Logic):
    def __init__(self, seed, size):
        super().__init__(seed, size)
        self.size = size
        self._left = 2 * size  # statements, beyond the first of each block
        self._functions_left = self.random.randint(0, 1 + size // 3)
        self._functions = []
        self._numbers = itertools.count()
        self._may_stop_early = self.chance(0.2)
        self.path_depends_on_inputs = False

    def _name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    # Statements. Each form gives a list of them, or None where it does not fit.

    def block(self, scope, count):
        forms = [self._assign, self._update, self._loop] * 3 + [self._declare, self._for, self._perform] * 2
        forms += [
            self._buffer,
            self._assign_several,
            *[self._choose] * 3,
            self._cursor,
            self._for_each,
            self._overwrite,
        ]
        forms += [self._name_an_index, self._retype]
        statements = []
        for _ in range(max(1, min(count, self._left))):
            self._left -= 1
            while not (drawn := self.random.choice(forms)(scope)):
                pass
            statements += drawn
        return statements

    def _target(self, scope):
        variable = self.random.choice([v for v in scope.variables if v.writable])
        kind = self.part_type(variable)
        return self.part(scope, variable, kind), kind

    def _declare(self, scope):
        variable = Variable(self._name("v"), self.type(array=0.3))
        statement = model.declare(variable.name, self.expression(scope, variable.type))
        scope.variables.append(variable)
        return [statement]

    def _retype(self, scope):
        """Outside loops, a name may take a value of another type."""
        own = [v for v in scope.variables if v.name.startswith("v")]
        if scope.nested or not own:
            return None
        old, kind = self.random.choice(own), self.type(array=0.3)
        statement = model.declare(old.name, self.expression(scope, kind))
        scope.variables[scope.variables.index(old)] = replace(old, type=kind)
        return [statement]

    def _name_an_index(self, scope):
        if not scope.counters:
            return None
        name, is_int = self._name("d"), self.chance(0.3)
        index = self.index(scope, 6, is_int, simple=True)
        counted = scope.counting(name, is_int, lambda turn: [index.value(turn)])
        scope.counters, scope.turns = counted.counters, counted.turns
        return [model.declare(name, index), *self._update(scope)]

    def _cursor(self, scope):
        name, is_int, start = self._name("c"), self.chance(0.5), self.random.randrange(4)
        scope.cursors[name] = is_int
        return [model.declare(name, literal(start, None if is_int else f"u32({start})")), *self._update(scope)]

    def _buffer(self, scope):
        variable = Variable(self._name("b"), self.type(array=0.9), in_memory=True)
        return [model.buffer(variable.name, variable.type), *self._fill(scope, variable)]

    def _fill(self, scope, variable):
        """Writes all of a variable, and only then lets others read it."""
        if variable.type.lengths and variable.in_memory and self.chance(0.5):
            statement = self._sweep(scope, variable, stops=False)
        else:
            statement = model.assign([named(variable.name)], self.expression(scope, variable.type, 1))
        scope.variables.append(variable)
        return [statement]

    def _sweep(self, scope, variable, stops):
        """A loop that assigns each element, forwards or backwards."""
        name, start, length = self.counter_name(scope), self.random.randrange(3), variable.type.lengths[0]
        over = literal(list(range(start, start + length)), f"{start}..{start + length}")
        inner = self._rolled(scope, name, over, stops)
        forwards = on_ints(named(name), "-", literal(start)) if start else named(name)
        index = self.random.choice([forwards, on_ints(literal(start + length - 1), "-", named(name))])
        body = [model.assign([indexed(named(variable.name), index)], self.expression(inner, variable.type.element, 1))]
        return model.repeat("loop", name, over, body, self._goes_on(inner) if stops else None)

    def _overwrite(self, scope):
        """Makes earlier stores dead, unless it stops early."""
        arrays = [v for v in scope.variables if v.writable and v.in_memory and v.type.lengths]
        if not arrays or not self._may_nest(scope):
            return None
        return [self._sweep(scope, self.random.choice(arrays), self._may_stop_early)]

    def _assign(self, scope):
        target, kind = self._target(scope)
        if not kind.lengths and kind.kind != "arith" and self.chance(0.15):
            target, kind = self.bits_of(scope, target, kind)
        return [model.assign([target], self.expression(scope, kind))]

    def _update(self, scope):
        target, kind = self._target(scope)
        if kind.kind != "arith" and self.chance(0.1):
            symbol = self.random.choice(["<<", ">>"])
            return [model.update(target, symbol, shifting(symbol, kind), self.amount(scope, kind))]
        symbol, source = self.right_side(scope, kind, 1)
        return [model.update(target, symbol, arithmetic(symbol, kind), source)]

    def _assign_several(self, scope):
        targets, kinds = zip(*(self._target(scope) for _ in range(self.random.randint(2, 3))), strict=True)
        if len(set(kinds)) > 1:
            return [model.assign(targets, listed([self.expression(scope, kind, 1) for kind in kinds], "{}"))]
        if self.chance(0.5):
            return [model.assign(targets, listed([*targets[1:], targets[0]], "{}"))]
        return [model.assign(targets, self.expression(scope, kinds[0].array(len(kinds)), 1))]

    def _perform(self, scope):
        call = self.call(scope, None)
        return call and [model.perform(call)]

    def _choose(self, scope):
        if self._left <= 0 or not scope.counters:
            return None
        static = self.chance(0.3) and any(scope.counters.values())
        condition = self.condition(scope, static)
        cursors = {name: is_int for name, is_int in scope.cursors.items() if static or not is_int}

        def branch(taken):
            turns = [turn for turn in scope.turns if condition.value(turn) == taken]
            return self.block(scope.inner(turns=turns or scope.turns, cursors=dict(cursors)), 1)

        return [model.choose(condition, branch(True), branch(False) if self.chance(0.5) else [])]

    def _span(self, scope, starts, longest):
        """It may be empty or reversed, and may depend on an unrolled counter."""
        start = self.random.choice(starts)
        length = self.random.choice([-1, 0, 1, 1, *range(2, longest + 1)] + [*range(2, longest + 1)] * 4)
        low, high = literal(start), literal(start + length)
        if any(scope.counters.values()) and self.chance(0.3):
            low = on_ints(low, "+", self.index(scope, 3, static=True, simple=True))
        return formula("{}..{}", lambda a, b: list(range(a, b)), low, high)

    def _rolled(self, scope, name, over, stops):
        """A cursor that advanced before an early stop would make later indices depend on the inputs."""
        cursors = {cursor: False for cursor, is_int in scope.cursors.items() if not (is_int or stops)}
        variables = [*scope.variables, Variable(name, Type(32, "public"), writable=False)]
        return scope.counting(name, False, over.value).inner(cursors=cursors, variables=variables)

    def _may_nest(self, scope):
        return self._left > 0 and len(scope.counters) < 4 and 3 * len(scope.turns) <= _MAX_TURNS

    def _loop(self, scope):
        if not self._may_nest(scope):
            return None
        name = self.counter_name(scope)
        over = self._span(scope, [0, 0, 0, 1, 1, 2, 2, 3, 5, 255, 4094, 1 << 20], 4)
        stops = self._may_stop_early and self.chance(0.6)
        inner = self._rolled(scope, name, over, stops)
        body = self.block(inner, self.random.randint(1, 3))
        return [model.repeat("loop", name, over, body, self._goes_on(inner) if stops else None)]

    def _goes_on(self, scope):
        if self.chance(0.5):
            return formula("u32({})", same, self.index(scope, 3, simple=True))
        self.path_depends_on_inputs = True
        return self.expression(scope, Type(self.random.choice([1, 2, 32]), "public"), 1)

    def _for(self, scope):
        if not self._may_nest(scope) or scope.copies > 3:
            return None
        name, over = self.counter_name(scope), self._span(scope, [-2, 0, 0, 0, 1, 2, 5], 3)
        if self.chance(0.25):
            over = literal(self.random.choice([[3, 2, 1], [0, 2, 4], [4, 1], [1, 1]]))
        lengths = [len(values) for values in scope.values(over)]
        inner = scope.counting(name, True, over.value).inner(copies=scope.copies * max(1, *lengths))
        body = self.block(inner, self.random.randint(1, 2))
        if all(lengths):
            scope.variables[:] = inner.variables
        return [model.repeat("for", name, over, body)]

    def _for_each(self, scope):
        arrays = [variable for variable in scope.variables if variable.type.lengths]
        if self._left <= 0 or scope.copies > 1 or not arrays:
            return None
        array = self.random.choice(arrays)
        item = Variable(self._name("e"), array.type.element, writable=False)
        inner = scope.inner(variables=[*scope.variables, item], copies=array.type.lengths[0])
        return [model.repeat("for", item.name, named(array.name), self.block(inner, 1))]

    # Functions

    def call(self, scope, result):
        """Of a function drawn earlier, or of a new one that fits the variables at hand."""
        for function in self._functions:
            if function.result == result and self.chance(0.7) and (arguments := self._arguments(scope, function)):
                return function.call(arguments)
        if self._functions_left <= 0 or scope.depth > 1 or not any(v.writable for v in scope.variables):
            return None
        self._functions_left -= 1
        function = self._function(scope, result)
        arguments = self._arguments(scope, function)
        return arguments and function.call(arguments)

    def _arguments(self, scope, function):
        arguments, copied_out = [], []
        writes = any(parameter.is_written for parameter in function.parameters)
        for parameter in function.parameters:
            kind = parameter.type
            holders = [
                variable
                for variable in self.holders(scope.variables, kind)
                if variable.in_memory >= parameter.in_memory and variable not in copied_out
                if variable.writable >= parameter.is_written
            ]
            if parameter.name in function.bounds:
                bound, is_int = function.bounds[parameter.name]
                arguments.append(self.index(scope, bound, is_int, simple=True))
            elif kind.kind == "public" and kind.lengths and not parameter.is_written and self.chance(0.5):
                arguments.append(self.constants(kind))
            elif not (parameter.is_written or parameter.in_memory):
                value = self.expression(scope, kind, self.random.randrange(2))
                # The manual does not say whether memory that is passed as a tuple is copied.
                is_tuple = parameter.annotation.startswith(": (")
                arguments.append(formula("({} ++ [])", list, value) if is_tuple and writes else value)
            elif holders:
                variable = self.random.choice(holders)
                copied_out += [variable] * (not variable.in_memory or "out" in parameter.qualifiers)
                arguments.append(self.part(scope, variable, kind))
            else:
                return None
        return arguments

    def _annotation(self, kind):
        generic = f"{'arith' if kind.kind == 'arith' else 'u'}{self._name('N')}"
        if not kind.lengths:
            return self.random.choice(["", f": {generic}", f": {kind}", f": {kind}"])
        return self.random.choice(["", f": [{kind.element}; {self._name('len')}]", f": {kind}", f": {kind}"])

    def _tuple(self, kind):
        return f"({', '.join([str(kind.element)] * kind.lengths[0])})"

    def _parameter(self, outer, is_written):
        variable = self.random.choice([v for v in outer.variables if v.writable or not is_written])
        kind = variable.type if self.chance(0.6) else self.part_type(variable)
        qualifiers = ("public",) * (kind.kind == "public" and self.chance(0.5))
        qualifiers += (self.random.choice(["inout", "inout", "out"]),) * is_written
        if not is_written and kind.lengths[:1] in ((2,), (3,)) and self.chance(0.4):
            return Variable(self._name("p"), kind, False, False, qualifiers, f": {self._tuple(kind)}")
        in_memory = variable.in_memory and bool(kind.lengths) and self.chance(0.8)
        writable = is_written or not kind.lengths
        return Variable(self._name("p"), kind, in_memory, writable, qualifiers, self._annotation(kind))

    def _function(self, outer, result):
        keyword = self.random.choice(["fn", "outline fn"])
        written = [result is None or self.chance(0.3), *(self.chance(0.2) for _ in range(self.random.randrange(3)))]
        self.random.shuffle(written)
        parameters = [self._parameter(outer, is_written) for is_written in written]
        function = Function(keyword, self._name("g"), list(parameters), [], result)
        scope = Scope(copies=outer.copies if keyword == "fn" else 1, depth=outer.depth + 1)
        if self.chance(0.5):
            bound, is_int = self.random.randint(2, 4), self.chance(0.4)
            function.bounds["at"] = bound, is_int
            function.parameters.append(Variable("at", Type(32, "public"), annotation=": int" if is_int else ": u32"))
            scope = scope.counting("at", is_int, lambda turn: range(bound))
        self._open(function, scope, parameters)
        if result and scope.counters.get("at") and self.chance(0.5):
            function.body.append(model.choose(self.condition(scope), [model.give(self.expression(scope, result))], []))
        function.body += self.block(scope, self.random.randint(1, 2))
        if result:
            is_tuple = result.lengths[:1] in ((2,), (3,)) and self.chance(0.5)
            function.annotation = self.random.choice(["", f" -> {self._tuple(result) if is_tuple else result}"])
            function.body.append(model.give(self.expression(scope, result)))
        self.declarations[function.name] = function
        self._functions.append(function)
        return function

    def _open(self, function, scope, parameters):
        """Gives the body its parameters, and something to assign to."""
        scope.variables += [p for p in parameters if "out" not in p.qualifiers]
        for parameter in (p for p in parameters if "out" in p.qualifiers):
            function.body += self._fill(scope, parameter)
        if not any(variable.writable for variable in scope.variables):
            function.body += self._declare(scope)

    def gadget(self, kind):
        """Of two secrets and a shift amount. Only its first step is not linear, so it is safe on fresh operands."""
        word, shift = kind.but(kind="public"), self.random.choice(["<<", ">>", "rol", "ror"])
        a, b, n, t = map(named, "abnt")
        product = "shares((a.0 & b.0) ^ (a.0 | ~b.1), (a.1 & b.0) ^ (a.1 | ~b.1))"
        number, draw = self.number(kind), self.random.choice(["random", "spare"])
        first = self.random.choice(
            [
                formula("{} ^ {}", arithmetic("^", kind), a, b),
                formula("shares({0}.0 ^ {1}.1, {0}.1 ^ {1}.0)", arithmetic("^", kind), a, b),
                replace(formula("{} & {}", arithmetic("&", kind), a, b), text=product),
            ]
        )
        steps = [
            shifted(shift, kind, t, n),
            formula("~{}", lambda x: x ^ kind.ones, t),
            formula(f"{{}} ^ {number}", lambda x: x ^ number, t),
            formula(f"shares({{0}}.1 & {number}, {{0}}.0 & {number})", lambda x: x & number, t),
        ]
        body = [model.declare("t", first)]
        if kind.width <= 32 and self.chance(0.4):
            body.append(Statement(f"m = {word}({draw}()); t = shares(t.0 ^ m, t.1 ^ m)", lambda names: None))
        steps = [model.assign([t], step) for step in self.random.sample(steps, self.random.randint(1, 2))]
        body += [model.repeat("for", "i", literal([0, 1], "0..2"), steps)] if self.chance(0.2) else steps
        annotation = self.random.choice([": uN", f": {word}"])
        parameters = [*(Variable(name, kind, annotation=annotation) for name in "ab"), Variable("n", word)]
        function = Function("gadget", self._name("g"), parameters, [*body, model.give(t)], kind)
        self.declarations[function.name] = function
        return function

    def arithmetic_gadget(self, kind):
        a = named("a")
        result = self.random.choice(
            [
                formula("arith_shares(-{0}.0, -{0}.1)", lambda x: -x & kind.ones, a),
                formula("arith_shares({0}.0 + 1, {0}.1)", lambda x: x + 1 & kind.ones, a),
            ]
        )
        parameter = Variable("a", kind, annotation=self._annotation(kind))
        function = Function("gadget", self._name("g"), [parameter], [model.give(result)], kind)
        self.declarations[function.name] = function
        return function

    # Programs

    def _exported(self, kind, direction):
        qualifiers = ["public"] if kind.kind == "public" else ["split"] * self.chance(0.2)
        if qualifiers and direction != "inout" and self.chance(0.3):
            qualifiers.append("unaligned")
        if kind.kind != "public" and direction != "out" and self.chance(0.3):
            qualifiers.insert(0, "independent")
        qualifiers += [direction] * bool(direction)
        in_memory, writable = bool(direction or kind.lengths), bool(direction or not kind.lengths)
        # Ends in a letter, since the pointers of a `split` parameter add a digit.
        return Variable(self._name("a") + "x", kind, in_memory, writable, tuple(qualifiers), f": {kind}")

    def main(self, name):
        first = self.type(array=0.9)
        parameters = [self._exported(first, self.random.choice(["inout", "inout", "out"]))]
        for direction in ["", *self.random.choices(["", "", "inout", "out"], k=self.random.randrange(3))]:
            parameters.append(self._exported(first if self.chance(0.4) else self.type(), direction))
        function, scope = Function("export fn", name, list(parameters), []), Scope()
        self._open(function, scope, parameters)
        function.body += self.block(scope, self.random.randint((self.size + 1) // 2, self.size))
        # What is never written out would be dropped untested.
        for variable in [v for v in scope.variables if v.writable and not v.is_written][-2:]:
            if variable.type.kind != "public" and not function.result and self.chance(0.5):
                function.result, function.annotation, last = variable.type, f" -> {variable.type}", variable
            else:
                function.parameters.append(self._exported(variable.type, "out"))
                function.body.append(model.assign([named(function.parameters[-1].name)], named(variable.name)))
        function.body += [model.give(named(last.name))] if function.result else []
        self.random.shuffle(function.parameters)
        return function


def random_program(seed, size=3):
    """`size` is about the number of statements in the exported function, which is called `fSEED`."""
    writers = (_Writer(f"{seed} {attempt}", size) for attempt in itertools.count())
    programs = (Program(seed, w.declarations, w.main(f"f{seed}"), w.path_depends_on_inputs) for w in writers)
    return next(filter(Program.has_meaning, programs))
