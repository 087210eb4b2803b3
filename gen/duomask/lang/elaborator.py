"""Unrolls a program into the IR. Operators on secrets become the gadgets of std/operators.duo."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from duomask import ir
from duomask.errors import DuomaskError, Position, blame, suggest
from duomask.ir import Amendment, Circuit, Op, Routine, Value
from duomask.ir.builder import Builder, OpenLoop, identity
from duomask.lang import affine, wide
from duomask.lang.affine import Affine
from duomask.lang.evaluator import Evaluator, overridden
from duomask.lang.modules import Constant, FunctionDef, Loader, Module
from duomask.lang.names import check_name
from duomask.lang.resolver import resolve
from duomask.lang.runtime import Body, Runtime, Turn
from duomask.lang.values import Arithmetic, Scalar, Stored, holds_secret, lay_out, leaves, rebuild
from duomask.machine.algebra import OPERATIONS, signed
from duomask.machine.isa.ise import MaskedOpcode
from duomask.machine.options import Options
from duomask.machine.signature import Parameter, Signature, limb_widths

_LIMB_BY_LIMB = ("xor", "bit_and", "bit_or", "invert", "mask_fresh", "remask")
_SHARE_BY_SHARE = ("xor", "bit_and", "invert", "shl", "shr", "ror", "rol", "resize")
_IN_THE_LIBRARY = ("mask_fresh", "field_product", "field_square", "field_linear", "field_matrix")
_MAX_UNROLLED = 4  # elements that are copied in a row
_OTHER_LABELS = ("table", "reveal")  # `duo_NAME.0` is no routine, for these
_RENAMED = {"ror": "rotate_right", "rol": "rotate_left"}  # so that they do not hide the built-in functions


@dataclass(frozen=True)
class Wires(Scalar):
    limbs: tuple[Value, ...]
    sum: Affine | None = None

    def as_sum(self) -> Affine:
        number = self.limbs[0].literal
        return self.sum or (Affine(0, ((self.limbs[0], 1),)) if number is None else Affine(signed(number)))


def _words(values: Any) -> list[Wires]:
    return [leaf for leaf in leaves(values) if isinstance(leaf, Wires)]


def _limbs(values: Any) -> list[Value]:
    return [limb for word in _words(values) for limb in word.limbs]


def _rewire(template: Any, limbs: Collection[Value]) -> Any:
    """`template`, with the limbs of its words replaced in order."""
    supply = iter(limbs)
    return rebuild(template, [Wires(w.width, w.secret, tuple(next(supply) for _ in w.limbs)) for w in _words(template)])


def _sharings(value: Any) -> list[Arithmetic]:
    if isinstance(value, list):
        return [sharing for element in value for sharing in _sharings(element)]
    return [value] if isinstance(value, Arithmetic) else []


def _replaced(value: Any, sharings: Mapping[Arithmetic, Arithmetic]) -> Any:
    if isinstance(value, list):
        return [_replaced(element, sharings) for element in value]
    return sharings.get(value, value) if isinstance(value, Arithmetic) else value


def _ranges(values: Any) -> list[int]:
    """For each limb, all the bits that its type allows."""
    return [(1 << bits) - 1 for word in _words(values) for bits in limb_widths(word.width)]


def _shape(value: Any, with_literals: bool) -> Hashable:
    """What two calls must agree in to share their code."""
    if isinstance(value, list):
        return tuple(_shape(element, with_literals) for element in value)
    if isinstance(value, Arithmetic):
        return Arithmetic, _shape(list(value.shares), with_literals)
    if isinstance(value, Wires):
        return Scalar(value.width, value.secret), with_literals and tuple(limb.literal for limb in value.limbs)
    if isinstance(value, Stored):
        return _behind_pointers(value, iter(range(2)))
    return value  # type: ignore[no-any-return]


def _pointed_at(memory: Stored) -> list[tuple[Value, int]]:
    """One place for each base."""
    return list(memory.places[:1] if identity(memory.places[0][0]) == identity(memory.places[-1][0]) else memory.places)


def _behind_pointers(memory: Stored, pointers: Iterator[Any]) -> Stored:
    starts = {identity(base): (next(pointers), offset) for base, offset in _pointed_at(memory)}
    places = [(starts[identity(base)][0], offset - starts[identity(base)][1]) for base, offset in memory.places]
    return replace(memory, places=tuple(places))


class Elaborator(Runtime):
    def __init__(self, loader: Loader, module: Module, options: Options, defines: Mapping[str, int]) -> None:
        super().__init__()
        self.program = ir.Program([], {}, {})
        self._evaluator = Evaluator(self, options, overridden(module, defines))
        self._operators = loader.standard("operators")
        self._loader = loader
        self._adder = loader.standard(loader.adder)
        self._on_ise = options.has_masked_instructions
        self._builder = Builder()
        self._counters: dict[Value, tuple[OpenLoop, int]] = {}  # with their first values
        self._compiled: dict[Hashable, tuple[Any, Any]] = {}
        self._promises: dict[Circuit, list[Op]] = {}  # the bounds of a gadget's shift amounts, and what computes those

    @property
    def _code(self) -> Builder:
        self._builder.origin = self.origin
        return self._builder

    @contextmanager
    def _apart(self, in_gadget: bool, origin: Position | None) -> Iterator[Builder]:
        outer = self._builder, self.in_gadget, self.origin
        self._builder, self.in_gadget, self.origin = Builder(), in_gadget, origin
        try:
            yield self._builder
        finally:
            self._builder, self.in_gadget, self.origin = outer

    def export(self, function: FunctionDef, amendment: Amendment) -> None:
        signature = self._evaluator.signature(function)
        check_name(function.name, function.position)
        for pointer in signature.pointers:
            check_name(pointer, function.position, is_function=False)
        with self._apart(False, function.position):
            pointers = {name: Value() for name in signature.pointers[:-1]}
            memories = []
            for p in signature.parameters:
                memory = lay_out(p, [pointers[name] for name in p.pointers])
                memory = replace(memory, exposed=True, independent="independent" in p.qualifiers)
                unaligned = "unaligned" in p.qualifiers
                memories.append(replace(memory, writable=p.is_written, volatile=p.is_written, unaligned=unaligned))
            working = [
                self._stage(p, memory) if p.name in amendment.staged else memory
                for p, memory in zip(signature.parameters, memories, strict=True)
            ]
            self._evaluator.run_export(function, working)
            for p, memory, copy in zip(signature.parameters, memories, working, strict=True):
                if p.is_written and p.name in amendment.staged:
                    self._copy(memory, copy)
                elif p.name in amendment.rewritten:  # like any other result, they then get clean shares
                    self._copy(memory, memory, amendment.rewritten[p.name])
            routine = self._finish(function.name, list(pointers.values()), [])
        routine.signature, routine.position = signature, function.position

    def _stage(self, parameter: Parameter, memory: Stored) -> Stored:
        """A buffer that stands in for a parameter."""
        buffer = self.buffer(replace(parameter, qualifiers=parameter.qualifiers - {"unaligned"}))
        if parameter.is_read:
            self._copy(buffer, memory)
        return replace(buffer, writable=parameter.is_written)

    def _copy(self, target: Stored, source: Stored, elements: Collection[int] | None = None) -> None:
        """Copy these elements, or all. Long runs of them take a loop."""
        target, source = target.flattened(), source.flattened()
        count = len(target)
        chosen = range(count) if elements is None else set(elements)

        def turn(index: Any, carried: list[Scalar]) -> Turn:
            self.write(self.advance(target, index, count).first(), self.advance(source, index, count).first())
            return [], None

        for run in (list(run) for wanted, run in groupby(range(count), chosen.__contains__) if wanted):
            if len(run) > _MAX_UNROLLED:
                self.loop(range(run[0], run[-1] + 1), [], turn)
            else:
                for index in run:
                    turn(self.constant(32, index), [])

    def export_constant(self, name: str, constant: Constant) -> None:
        value = self._evaluator.resolve(constant)
        if not isinstance(value, int) or not 0 <= value < 1 << 32:
            raise DuomaskError(
                "an exported constant must be an int of 32 bits", constant.expression.position, "drop 'export'"
            )
        check_name(name, constant.expression.position)
        self.program.constants[name] = value

    def _finish(self, name: str, parameters: list[Value], results: list[Value]) -> Routine:
        body = self._builder.body
        ir.remove_unused(body, results)
        if not self._on_ise:
            self._fuse(body, results)
            ir.remove_unused(body, results)
        self.program.routines.append(Routine(name, parameters, body, results, self._builder.buffer_bytes))
        return self.program.routines[-1]

    def _fuse(self, body: list[ir.Statement], results: list[Value]) -> None:
        """`c ^ (a & b)` is one gadget, as cheap as the AND alone."""
        uses = Counter([*results, *(value for statement in ir.statements(body) for value in ir.reads(statement))])
        for block in ir.blocks(body):
            products: dict[Value, Op] = {}
            for op in block.ops:
                gadget = op.circuit.gadget if op.circuit and all(arg.secret for arg in op.args) else None
                if gadget is self._operators.members["bit_and"] and uses[op.results[0]] == 1:
                    products[op.results[0]] = op
                elif gadget is self._operators.members["xor"] and not products.keys().isdisjoint(op.args):
                    addend, product = op.args if op.args[1] in products else op.args[::-1]
                    args = (addend, *products[product].args)
                    with self._apart(False, op.origin) as scratch:
                        self._library(
                            "and_xor", *(Wires(op.results[0].possible.bit_length(), True, (a,)) for a in args)
                        )
                    op.args, op.circuit = args, scratch.block.ops[-1].circuit

    def _library(self, name: str, *arguments: Any) -> Wires:
        function = self._operators.members[name]
        assert isinstance(function, FunctionDef)
        result: Wires = self._evaluator.invoke(function, list(arguments))[0]
        return result

    # Words

    def constant(self, width: int, number: int) -> Scalar:
        return Wires(width, False, tuple(wide.literal(width, number)))

    def number(self, word: Wires) -> int | None:
        parts = [limb.literal for limb in word.limbs if limb.literal is not None]
        return sum(part << 32 * index for index, part in enumerate(parts)) if len(parts) == len(word.limbs) else None

    def operate(self, name: str, *operands: Any) -> Scalar:
        first = operands[0]
        self.spend_on(first.width)
        if name in ("shl", "shr", "ror", "rol") and isinstance(operands[1], Wires):
            self._require_below(operands[1], first.width)
        secret = any(word.secret for word in _words(list(operands)))
        if not secret and name not in _IN_THE_LIBRARY:
            return self._on_plain_words(name, *operands)
        if self.in_gadget and name in _SHARE_BY_SHARE:
            return self._on_shares(name, *operands)
        if name in _LIMB_BY_LIMB and first.width > 32:
            return self.from_limbs([self.operate(name, *row) for row in zip(*map(self.limbs, operands), strict=True)])
        if name in ("add", "sub"):
            function = "called_sum" if "SLOW_TO_PROVE" in self._adder.members else "sum"
            return self._library(function, *operands, int(name == "sub"), self._adder)
        return self._library(_RENAMED.get(name, name), *operands)

    def arithmetic(self, name: str, *operands: Any) -> Any:
        if name != "reveal":
            function = self._loader.standard("arithmetic").members[name]
            assert isinstance(function, FunctionDef)
            return self._evaluator.invoke(function, list(operands))[0]
        (operand,) = operands
        # At the top of the word, so that no borrow shows how the shares compare.
        code, unused = self._code, 32 - operand.width
        shares = tuple(code.compute("shl", share.limbs[0], unused) for share in operand.shares)
        op = code.append(Op("mask.a.unmask" if self._on_ise else "sub", shares, (code.fresh(),), reveals=True))
        return Wires(operand.width, False, (code.compute("shr", op.results[0], unused),))

    def _on_plain_words(self, name: str, a: Wires, b: Wires | int = 0) -> Wires:
        limbs = wide.operate(self._code, name, a.width, a.limbs, b if isinstance(b, int) else b.limbs)
        total = affine.combine(name, a.as_sum(), b if isinstance(b, int) else b.as_sum()) if a.width == 32 else None
        return Wires(b if name == "resize" and isinstance(b, int) else a.width, False, tuple(limbs), total)

    def _on_shares(self, name: str, *operands: Any) -> Scalar:
        results = []
        for index in (0, 1):
            row = [self.share(x, index) if isinstance(x, Wires) and x.secret else x for x in operands]
            if index and name in ("xor", "invert") and sum(x.secret for x in operands) == 1:
                results.append(next(share for share, x in zip(row, operands, strict=True) if x.secret))
            else:
                results.append(self._on_plain_words(name, *row))
        return self.shares(*results)

    def limbs(self, word: Wires) -> list[Scalar]:
        return [
            Wires(bits, word.secret, (limb,)) for limb, bits in zip(word.limbs, limb_widths(word.width), strict=True)
        ]

    def from_limbs(self, limbs: list[Any]) -> Scalar:
        return Wires(sum(limb.width for limb in limbs), limbs[0].secret, tuple(_limbs(limbs)))

    def reveal(self, word: Wires) -> Scalar:
        code, kind = self._code, "mask.b.unmask" if self._on_ise else "xor"
        ops = [code.append(Op(kind, code.split(x), (code.fresh(x.possible),), reveals=True)) for x in word.limbs]
        return Wires(word.width, False, tuple(op.results[0] for op in ops))

    def share(self, word: Wires, index: int) -> Wires:
        return Wires(word.width, False, tuple(self._code.halves(limb)[index] for limb in word.limbs))

    def shares(self, first: Wires, second: Wires) -> Scalar:
        return Wires(first.width, True, tuple(map(self._code.shares, first.limbs, second.limbs)))

    def draw(self, kind: str) -> Scalar:
        return Wires(32, False, self._code.append(Op(kind, (), (self._code.fresh(),))).results)

    def instruction(self, opcode: MaskedOpcode, operands: list[Any]) -> Scalar:
        if not self._on_ise:
            raise DuomaskError(f"{opcode.name} needs target rv32i-ise", hint="guard it with 'if TARGET_ISE'")
        code = self._code
        args: list[Value] = []
        for x in operands:
            args += [ir.constant(x)] if isinstance(x, int) else code.halves(x.limbs[0]) if x.secret else x.limbs
        if opcode.operands[0] == "R":
            return Wires(32, False, code.append(Op(opcode.name, tuple(args), (code.fresh(),), reveals=True)).results)
        results = code.append(Op(opcode.name, tuple(args), (code.fresh(), code.fresh()))).results
        return Wires(32, True, (code.shares(*results),))

    # Memory

    def allocate(self, size: int) -> tuple[Any, int]:
        code = self._code
        code.buffer_top += size
        if code.buffer_top > ir.MAX_REGION_BYTES:
            message = f"the buffers of one function take more than {ir.MAX_REGION_BYTES} bytes"
            raise DuomaskError(message, hint="work on the data in parts")
        code.buffer_bytes = max(code.buffer_bytes, code.buffer_top)
        return Value(constant=0, symbol=ir.FRAME), code.buffer_top - size

    def constants(self, words: tuple[int, ...]) -> Any:
        tables = self.program.tables
        if 4 * len(words) > ir.MAX_REGION_BYTES:
            raise DuomaskError(f"this table takes more than {ir.MAX_REGION_BYTES} bytes", hint="split it")
        name = next((name for name, table in tables.items() if table == words), f"duo_table.{len(tables)}")
        tables[name] = words
        return Value(constant=0, symbol=name)

    def _require_below(self, word: Wires, bound: int) -> None:
        self._code.reuse(Op("below", (word.limbs[0], ir.constant(max(bound, 0)))))

    def require_zero(self, word: Wires) -> None:
        self._code.reuse(Op("zero", word.limbs))

    def advance(self, memory: Stored, index: Wires, bound: int) -> Stored:
        if self.in_gadget:
            raise DuomaskError("a gadget cannot index at run time", hint="look the value up in a function and pass it")
        self._require_below(index, bound)
        code, total, stride = self._code, index.as_sum(), memory.axes[0][1]
        counted = [(*self._counters[value], factor) for value, factor in total.terms if value in self._counters]
        first_index = signed(total.offset + sum(start * factor for _, start, factor in counted))
        steps = [(loop, factor) for loop, _, factor in counted]
        steps.sort(key=lambda step: step[0].depth)
        if len(steps) < len(total.terms) or any(memory.places[0][0].depth >= loop.depth for loop, _ in steps):
            (distance,) = wide.operate(code, "times", 32, index.limbs, stride)
            return replace(
                memory,
                places=tuple((code.compute("add", base, distance), at) for base, at in memory.places),
                limbs_of=0,
            )
        places = []
        for base, offset in memory.places:
            for loop, factor in steps:
                base = code.induction(loop, base, factor * stride)
            places.append((base, offset + first_index * stride))
        return replace(memory, places=tuple(places), limbs_of=0)

    def distance(self, low: Wires, high: Wires) -> int | None:
        difference = high.as_sum().plus(low.as_sum(), -1)
        return None if difference.terms else difference.offset

    def load(self, memory: Stored) -> Scalar:
        code = self._code

        def limb(base: Value, offset: int, bits: int) -> Value:
            if not memory.unaligned:
                return code.compute("and", code.load("load", base, offset, memory.volatile), (1 << bits) - 1)
            word = ir.constant(0)
            for low in range(0, bits, 8):
                byte = code.load("load_byte", base, offset + low // 8, memory.volatile)
                word = code.compute("xor", word, code.compute("shl", byte, low))
            return code.compute("and", word, (1 << bits) - 1)

        limbs = []
        for index, bits in enumerate(limb_widths(memory.width)):
            parts = [limb(base, offset + 4 * index, bits) for base, offset in memory.places]
            limbs.append(code.shares(*parts) if memory.secret else parts[0])
        return Wires(memory.width, memory.secret, tuple(limbs))

    def store(self, memory: Stored, word: Wires) -> None:
        code = self._code
        for index, limb in enumerate(word.limbs):
            for (base, offset), part in zip(memory.places, code.split(limb) if word.secret else (limb,), strict=True):
                code.store(base, offset + 4 * index, part)

    # Loops and calls

    def loop(self, span: range, initial: list[Any], body: Body) -> list[Scalar]:
        if len(span) == 1:
            return body(self.constant(32, span.start), initial)[0]
        code = self._code
        loop = code.open_loop(len(span))
        carried = [code.carry(loop, limb, bits) for limb, bits in zip(_limbs(initial), _ranges(initial), strict=True)]
        counter = code.induction(loop, ir.constant(span.start), 1)
        self._counters[counter] = loop, span.start
        tops = _rewire(initial, [variable.top for variable in carried])
        bottoms, condition = body(Wires(32, False, (counter,)), tops)
        loop.loop.condition = condition and condition.limbs[0]
        for variable, bottom in zip(carried, _limbs(bottoms), strict=True):
            variable.bottom = bottom
        self._code.close_loop(loop)
        finals: list[Scalar] = _rewire(initial, [v.initial if v.bottom is v.top else v.final for v in carried])
        return finals

    def call(self, function: FunctionDef, arguments: list[Any], run: Callable[[list[Any]], Any]) -> Any:
        if self.in_gadget or function.flavour not in ("gadget", "outline"):
            top = self._builder.buffer_top
            result = run(arguments)
            self._builder.buffer_top = top
            return result
        is_gadget = function.flavour == "gadget"
        key = (function, _shape(arguments, with_literals=is_gadget))
        if key not in self._compiled:
            self._compiled[key] = (self._gadget if is_gadget else self._outline)(function, arguments, run)
        return (self._apply if is_gadget else self._call)(arguments, *self._compiled[key])

    def _gadget(
        self, function: FunctionDef, arguments: list[Any], run: Callable[[list[Any]], Any]
    ) -> tuple[Circuit, Any]:
        """To `masking`, arithmetic shares are plain words. So it is given circuits that refresh them first."""
        circuit, outcome = self._circuit(function, arguments, run)

        def refreshing(count: int, values: list[Any]) -> Any:
            fresh = {old: self.arithmetic("remask", old) for old in _sharings(values)[:count]}
            return self._evaluator.invoke(function, _replaced(values, fresh))

        sharings = len(_sharings(arguments))
        for count in sorted({1, sharings}) if sharings else ():
            circuit.fallbacks.append(self._circuit(function, arguments, partial(refreshing, count))[0])
        return circuit, outcome

    def _circuit(
        self, function: FunctionDef, arguments: list[Any], run: Callable[[list[Any]], Any]
    ) -> tuple[Circuit, Any]:
        with self._apart(True, None) as code:
            inputs, limbs = [], []
            for limb, bits in zip(_limbs(arguments), _ranges(arguments), strict=True):
                parts = [code.fresh(bits) for _ in range(1 + limb.secret)]
                inputs += parts
                limbs.append(code.shares(*parts) if limb.secret else parts[0] if limb.literal is None else limb)
            outcome = run(_rewire(arguments, limbs))
            if not holds_secret(outcome[0], each=all):
                hint = "combine two shares with shares(u, v)"
                raise DuomaskError(f"gadget '{function.name}' must return only secrets", function.position, hint)
            outputs = [share for limb in _limbs(outcome) for share in (code.halves(limb) if limb.secret else (limb,))]
            checks = ir.Block(code.block.ops)
            code.block.ops = [op for op in code.block.ops if op.kind not in ir.PROMISES]
            ir.remove_unused(code.body, outputs)
            ir.remove_unused([checks], [])
        circuit = Circuit(function.name, function, inputs, code.block.ops, outputs)
        self._promises[circuit] = checks.ops
        return circuit, outcome

    def _repeat_promises(self, circuit: Circuit, arguments: list[Value]) -> None:
        """Outside the gadget, where the numbers that it is called with can be checked."""
        code, words = self._code, [limb for limb in arguments for _ in range(1 + limb.secret)]
        outside = {inner: word for inner, word in zip(circuit.inputs, words, strict=True) if not word.secret}
        for op in self._promises[circuit]:
            code.origin = blame(op.origin, self.origin)
            args = tuple(outside.get(arg, arg) for arg in op.args)
            is_plain = op.kind in OPERATIONS or op.kind in ir.PROMISES
            if not (is_plain and all(arg in outside or arg.constant is not None for arg in op.args)):
                hint = "use loop counters and constant tables, so that every call takes the same path"
                raise DuomaskError("a shift amount cannot depend on a share or a mask", code.origin, hint)
            if op.results:
                outside[op.results[0]] = code.compute(op.kind, *args)
            else:
                code.reuse(Op(op.kind, args))

    def _apply(self, arguments: list[Any], circuit: Circuit, outcome: Any) -> Any:
        self._repeat_promises(circuit, _limbs(arguments))
        code = self._code
        results = tuple(code.fresh(limb.possible, limb.secret) for limb in _limbs(outcome))
        op = Op("gadget", tuple(_limbs(arguments)), results, circuit=circuit)
        random = any(inner.kind == "random" or inner.kind.endswith("mask") for inner in circuit.ops)
        return _rewire(outcome, (code.append(op) if random else code.reuse(op)).results)

    def _outline(
        self, function: FunctionDef, arguments: list[Any], run: Callable[[list[Any]], Any]
    ) -> tuple[Routine, Any]:
        with self._apart(False, None) as code:
            limbs = [code.fresh(bits, x.secret) for x, bits in zip(_limbs(arguments), _ranges(arguments), strict=True)]
            pointers = [code.fresh() for x in arguments if isinstance(x, Stored) for _ in _pointed_at(x)]
            supply = iter(pointers)
            outcome = run(
                [_behind_pointers(x, supply) if isinstance(x, Stored) else x for x in _rewire(arguments, limbs)]
            )
            name = f"duo_{function.name}{'_fn' * (function.name in _OTHER_LABELS)}.{len(self.program.routines)}"
            return self._finish(name, limbs + pointers, _limbs(outcome)), outcome

    def _call(self, arguments: list[Any], routine: Routine, outcome: Any) -> Any:
        code = self._code
        pointers = [code.compute("add", *place) for x in arguments if isinstance(x, Stored) for place in _pointed_at(x)]
        results = [code.fresh(limb.possible, limb.secret) for limb in routine.results]
        code.add_statement(ir.Invocation(routine, _limbs(arguments) + pointers, results))
        return _rewire(outcome, results)


def check_exports(
    loader: Loader, module: Module, options: Options, defines: Mapping[str, int], names: Iterable[str]
) -> list[Signature]:
    """Check the names and types of these functions, so that they can be interpreted."""
    resolve(module, loader.resolved)
    elaborator = Elaborator(loader, module, options, defines)
    exported = {key: f for key, f in module.members.items() if isinstance(f, FunctionDef) and f.flavour == "export"}
    for name in names:
        if name not in exported:
            raise DuomaskError(f"there is no exported function '{name}'", hint=suggest(name, exported))
        elaborator.export(exported[name], Amendment())
    return [routine.signature for routine in elaborator.program.routines if routine.signature]


def elaborate(
    loader: Loader, module: Module, options: Options, defines: Mapping[str, int], amendments: Mapping[str, Amendment]
) -> ir.Program:
    resolve(module, loader.resolved)
    elaborator = Elaborator(loader, module, options, defines)
    for name, member in module.members.items():
        if isinstance(member, FunctionDef) and member.flavour == "export":
            elaborator.export(member, amendments.get(name, Amendment()))
        elif isinstance(member, Constant) and member.exported:
            elaborator.export_constant(name, member)
    return elaborator.program
