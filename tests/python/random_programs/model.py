"""A program as a tree that prints itself as source, and evaluates itself on plain ints.

A value is an int or a list of values. A place has the same shape, with cells for ints. `names` maps names to places.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace


class Undefined(Exception):
    """The manual gives this program no meaning."""


@dataclass(frozen=True)
class Type:
    width: int
    kind: str  # public, secret or arith
    lengths: tuple = ()  # outermost first

    @property
    def word(self):
        return replace(self, lengths=())

    @property
    def element(self):
        return replace(self, lengths=self.lengths[1:])

    @property
    def ones(self):
        return (1 << self.width) - 1

    def array(self, length):
        return replace(self, lengths=(length, *self.lengths))

    def but(self, **changes):
        return replace(self, **changes)

    def filled(self, draw):
        return [self.element.filled(draw) for _ in range(self.lengths[0])] if self.lengths else draw()

    def __str__(self):
        if self.lengths:
            return f"[{self.element}; {self.lengths[0]}]"
        return f"{'arith' if self.kind == 'arith' else 'u'}{self.width}"


@dataclass
class Cell:
    value: int | None = None
    in_memory: bool = False
    writes: int = 0


def spread(function, *values):
    """Apply `function` to each element. A value that is no list serves all."""
    length = next((len(value) for value in values if isinstance(value, list)), None)
    if length is None:
        return function(*values)
    return [spread(function, *(v[n] if isinstance(v, list) else v for v in values)) for n in range(length)]


def flatten(value):
    return [leaf for item in value for leaf in flatten(item)] if isinstance(value, list) else [value]


def hold(value, in_memory=False):
    return spread(lambda number: Cell(number, in_memory), value)


def read(place):
    if any(cell.value is None for cell in flatten(place)):
        raise Undefined("a read of unwritten memory")
    return spread(lambda cell: cell.value, place)


def write(place, value):
    for cell, number in zip(flatten(place), flatten(value), strict=True):
        cell.value, cell.writes = number, cell.writes + 1


@dataclass(frozen=True)
class Expression:
    text: str
    value: Callable  # of `names`
    place: Callable | None = None  # likewise, for a variable or a part of one

    def __str__(self):
        return self.text


def literal(value, text=None):
    return Expression(text or str(value), lambda names: value)


def located(text, place):
    return Expression(text, lambda names: read(place(names)), place)


def named(name):
    return located(name, lambda names: names[name])


def formula(pattern, function, *operands):
    """The operands are evaluated left to right."""
    return Expression(pattern.format(*operands), lambda names: function(*(x.value(names) for x in operands)))


def elementwise(pattern, function, *operands):
    return formula(pattern, lambda *values: spread(function, *values), *operands)


def listed(items, pattern="[{}]"):
    return formula(pattern.format(", ".join(["{}"] * len(items))), lambda *values: list(values), *items)


def indexed(array, index):
    return located(f"{array}[{index}]", lambda names: array.place(names)[index.value(names)])


def sliced(array, start, length):
    end = int(start.text) + length if start.text.isdigit() else f"{start} + {length}"
    return located(f"{array}[{start} .. {end}]", lambda names: array.place(names)[start.value(names) :][:length])


def comprehension(item, name, over):
    return Expression(
        f"[{item} for {name} in {over}]", lambda names: [item.value(names | {name: hold(x)}) for x in over.value(names)]
    )


# Statements


class Returned(Exception):
    pass


@dataclass(eq=False)
class Statement:
    """In `pattern`, each `{}` is one of `blocks`. `run` takes `names`."""

    pattern: str
    run: Callable
    blocks: tuple = ()

    def __str__(self):
        return self.pattern.format(*map(braced, self.blocks))


def braced(block):
    return "{\n" + "".join(f"    {line}\n" for statement in block for line in str(statement).split("\n")) + "}"


def run_block(block, names):
    for statement in block:
        statement.run(names)


def declare(name, source):
    return Statement(f"{name} = {source}", lambda names: names.update({name: hold(source.value(names))}))


def buffer(name, kind):
    text = f"{'public ' * (kind.kind == 'public')}buffer {name}: {kind}"
    return Statement(text, lambda names: names.update({name: kind.filled(lambda: Cell(in_memory=True))}))


def assign(targets, source):
    def run(names):
        value = source.value(names)
        for target, part in zip(targets, value if len(targets) > 1 else [value], strict=True):
            write(target.place(names), part)

    return Statement(f"{', '.join(map(str, targets))} = {source}", run)


def update(target, symbol, function, source):
    """Left to right, as the operator itself is."""

    def run(names):
        place = target.place(names)
        write(place, spread(function, read(place), source.value(names)))

    return Statement(f"{target} {symbol}= {source}", run)


def perform(call):
    return Statement(call.text, call.value)


def give(result):
    def run(names):
        raise Returned(result.value(names))

    return Statement(f"return {result}", run)


def choose(condition, then, otherwise):
    return Statement(
        f"if {condition} {{}}" + " else {}" * bool(otherwise),
        lambda names: run_block(then if condition.value(names) else otherwise, names),
        (then, otherwise),
    )


def repeat(keyword, name, over, body, condition=None):
    """`for` and `loop` mean the same."""

    def run(names):
        place = over.place(names) if over.place else hold(over.value(names))
        watched = [cell for cell in flatten(place) if cell.in_memory]
        writes = [cell.writes for cell in watched]
        for item in read(place):
            names[name] = hold(item)
            run_block(body, names)
            if writes != [cell.writes for cell in watched]:
                raise Undefined("memory changes while a 'for' walks it")
            if condition and not condition.value(names):
                break

    return Statement(f"{keyword} {name} in {over} {{}}" + (f" while {condition}" if condition else ""), run, (body,))


# Functions


@dataclass(frozen=True)
class Variable:
    """Also a parameter. A parameter `in_memory` is only ever given memory, so it takes run-time indices."""

    name: str
    type: Type
    in_memory: bool = False
    writable: bool = True
    qualifiers: tuple = ()
    annotation: str = ""  # what follows its name in a list of parameters

    @property
    def is_written(self):
        return "out" in self.qualifiers or "inout" in self.qualifiers

    def __str__(self):
        return " ".join([*self.qualifiers, self.name + self.annotation])


@dataclass(eq=False)
class Function:
    keyword: str
    name: str
    parameters: list
    body: list
    result: Type | None = None
    annotation: str = ""
    bounds: dict = field(default_factory=dict)  # of the parameters that are indices

    def __str__(self):
        parameters = ", ".join(map(str, self.parameters))
        return f"{self.keyword} {self.name}({parameters}){self.annotation} {braced(self.body)}"

    def run(self, places):
        try:
            run_block(self.body, {p.name: place for p, place in zip(self.parameters, places, strict=True)})
        except Returned as returned:
            return returned.args[0]
        if self.result:
            raise Undefined("no result")
        return None

    def call(self, arguments):
        """Memory goes by reference, unless it is a word that is only read. The rest is copied in and out."""

        def value(names):
            places, copies = [], []
            for parameter, argument in zip(self.parameters, arguments, strict=True):
                place = argument.place(names) if argument.place else hold(argument.value(names))
                shared = flatten(place)[0].in_memory and (parameter.is_written or isinstance(place, list))
                unwritten = "out" in parameter.qualifiers and parameter.type.filled(Cell)
                places.append(place if shared else unwritten or hold(read(place)))
                if parameter.is_written and not shared:
                    copies.append((place, places[-1]))
            result = self.run(places)
            for place, copy in copies:
                write(place, read(copy))
            return result

        return Expression(f"{self.name}({', '.join(map(str, arguments))})", value)


@dataclass(eq=False)
class Program:
    seed: int
    declarations: dict  # by name: the text of imports and constants, and functions
    main: Function
    path_depends_on_inputs: bool  # or may; if so, it cannot be proved

    def __str__(self):
        """Without the declarations that nothing uses."""
        text = f"{self.main}\n"
        for name, declaration in reversed(self.declarations.items()):
            if any(name + follower in text for follower in "([.,) \n"):
                text = f"{declaration}\n{text}"
        return text

    @property
    def interface(self):
        """The parameters of the C function, but for `random`."""
        result = [Variable("result", self.main.result, qualifiers=("out",))] if self.main.result else []
        return result + self.main.parameters

    def has_meaning(self):
        try:
            self.outputs({p.name: p.type.filled(lambda: 1) for p in self.main.parameters})
        except (KeyError, Undefined):  # the first for a name that was never assigned
            return False
        return True

    def outputs(self, inputs):
        """Both map the names of parameters to values."""
        places = {
            p.name: hold(p.type.filled(lambda: None) if "out" in p.qualifiers else inputs[p.name], p.in_memory)
            for p in self.main.parameters
        }
        result = self.main.run(places.values())
        written = {p.name: read(places[p.name]) for p in self.main.parameters if p.is_written}
        return written | ({"result": result} if self.main.result else {})
