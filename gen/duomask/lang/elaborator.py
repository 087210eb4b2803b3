"""Writes the IR for calls of gadgets and routines. Operators on secrets become the gadgets of std/operators.duo."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from duomask import ir
from duomask.errors import DuomaskError, blame
from duomask.ir import Circuit, Op, Routine, Value
from duomask.ir.builder import Builder, identity
from duomask.lang.chains import Addition, save_carries
from duomask.lang.evaluator import Evaluator, overridden
from duomask.lang.modules import FunctionDef, Loader, Module
from duomask.lang.resolver import resolve
from duomask.lang.runtime import Evaluation, Runtime
from duomask.lang.values import (
    Arithmetic,
    Scalar,
    Stored,
    all_limbs,
    holds_secret,
    leaves,
    map_leaves,
    ranged_limbs,
    rewire,
)
from duomask.machine.algebra import OPERATIONS
from duomask.machine.options import Options

_LIMB_BY_LIMB = ("xor", "bit_and", "bit_or", "invert", "mask_fresh", "remask")
_SHARE_BY_SHARE = ("xor", "bit_and", "invert", "shl", "shr", "sar", "ror", "rol", "resize")
_IN_THE_LIBRARY = ("mask_fresh", "field_product", "field_square", "field_linear", "field_matrix")
_OTHER_LABELS = ("table", "reveal")  # `duo_NAME.0` is no routine, for these
_RENAMED = {"ror": "rotate_right", "rol": "rotate_left", "sar": "shift_signed"}  # so as not to hide the built-in ones


def _shape(value: Any, with_literals: bool) -> Hashable:
    """What two calls must agree in to share their code."""
    if isinstance(value, list):
        return tuple(_shape(element, with_literals) for element in value)
    if isinstance(value, Arithmetic):
        return Arithmetic, _shape(list(value.shares), with_literals)
    if isinstance(value, Scalar):
        return value.width, value.secret, with_literals and tuple(limb.literal for limb in value.limbs)
    if isinstance(value, Stored):
        return _behind_pointers(value, iter(range(2)))
    return value  # type: ignore[no-any-return]


def _pointed_at(memory: Stored) -> list[tuple[Value, int]]:
    """One place for each base."""
    return list(memory.places[:1] if identity(memory.places[0][0]) == identity(memory.places[-1][0]) else memory.places)


def _behind_pointers(memory: Stored, pointers: Iterator[Any]) -> Stored:
    starts = {identity(base): (next(pointers), offset) for base, offset in _pointed_at(memory)}
    places = [(starts[identity(base)][0], offset - starts[identity(base)][1]) for base, offset in memory.places]
    return replace(memory, places=tuple(places), most=None)


class Elaborator(Runtime):
    def __init__(self, loader: Loader, module: Module, options: Options, defines: Mapping[str, int]) -> None:
        super().__init__(options)
        resolve(module, loader.resolved)
        self.evaluator = Evaluator(self, options, overridden(module, defines))
        self._standard = cache(loader.standard)
        self._operators = self._standard("operators")
        self._adder = loader.standard(loader.adder)
        self._saves_carries = loader.adder == "radix"  # the others are asked for by name, or cost one instruction
        self._additions: defaultdict[Builder, list[Addition]] = defaultdict(list)
        self._revealing: set[Routine] = set()
        self._compiled: dict[Hashable, tuple[Any, Any]] = {}
        self._promises: dict[Circuit, list[Op]] = {}  # the bounds of a gadget's shift amounts, and what computes those

    def finish(self, name: str, parameters: list[Value], results: list[Value]) -> Routine:
        body = self.code.body
        ir.remove_unused(body, results)
        live = {op for block in ir.blocks(body) for op in block.ops}
        if additions := [addition for addition in self._additions.pop(self.code, []) if addition.ops[-1] in live]:
            save_carries(self, additions, results, self._adder)
            ir.remove_unused(body, results)
        if not self.has_masked_instructions:
            self._fuse(body, results)
            ir.remove_unused(body, results)
        self.program.routines.append(Routine(name, parameters, body, results, self.code.buffer_bytes))
        return self.program.routines[-1]

    def _fuse(self, body: list[ir.Statement], results: list[Value]) -> None:
        """`c ^ (a & b)` is one gadget, as cheap as the AND alone. An inverted factor is free as `b`."""
        uses = Counter([*results, *(value for statement in ir.statements(body) for value in ir.reads(statement))])
        for block in ir.blocks(body):
            products: dict[Value, Op] = {}
            inverses: set[Value] = set()
            for op in block.ops:
                gadget = op.circuit.gadget if op.circuit and all(arg.secret for arg in op.args) else None
                if gadget is self._operators.members["invert"]:
                    inverses.update(op.results)
                elif gadget is self._operators.members["bit_and"] and uses[op.results[0]] == 1:
                    products[op.results[0]] = op
                elif gadget is self._operators.members["xor"] and not products.keys().isdisjoint(op.args):
                    addend, product = op.args if op.args[1] in products else op.args[::-1]
                    args = (addend, *sorted(products[product].args, key=inverses.__contains__))
                    width = op.results[0].possible.bit_length()
                    with self.apart(False, op.origin) as scratch:
                        self.library("operators", "and_xor", *(Scalar(width, True, (arg,)) for arg in args))
                    op.args, op.circuit = args, scratch.block.ops[-1].circuit

    def library(self, module: str, name: str, *arguments: Any) -> Any:
        function = self._standard(module).members[name]
        assert isinstance(function, FunctionDef)
        return self.evaluator.invoke(function, list(arguments))[0]

    def operate(self, name: str, *operands: Any) -> Any:
        first = operands[0]
        self.spend_on(first.width)
        if name in ("shl", "shr", "sar", "ror", "rol") and isinstance(operands[1], Scalar):
            self.require_below(operands[1], first.width)
        secret = holds_secret(list(operands))
        if not secret and name not in _IN_THE_LIBRARY:
            return self._on_plain_words(name, *operands)
        if self.in_gadget and name in _SHARE_BY_SHARE:
            return self._on_shares(name, *operands)
        if name in _LIMB_BY_LIMB and first.width > 32:
            return self.from_limbs([self.operate(name, *row) for row in zip(*map(self.limbs, operands), strict=True)])
        if name in ("add", "sub"):
            return self._sum(first, operands[1], name == "sub")
        return self.library("operators", _RENAMED.get(name, name), *operands)

    def _sum(self, a: Scalar, b: Scalar, subtracts: bool) -> Scalar:
        block, function = self.code.block, "called_sum" if "SLOW_TO_PROVE" in self._adder.members else "sum"
        start = len(block.ops)
        total: Scalar = self.library("operators", function, a, b, int(subtracts), self._adder)
        if self._saves_carries and block.ops[start:]:
            self._additions[self.code].append(Addition((a, b), subtracts, total, block, block.ops[start:]))
        return total

    def call(self, function: FunctionDef, arguments: list[Any], run: Evaluation) -> Any:
        if self.in_gadget or function.flavour not in ("gadget", "outline"):
            top = self.code.buffer_top
            result = run(arguments)
            self.code.buffer_top = top
            return result
        is_gadget = function.flavour == "gadget"
        key = (function, _shape(arguments, with_literals=is_gadget))
        if key not in self._compiled:
            self._compiled[key] = (self._gadget if is_gadget else self._outline)(function, arguments, run)
        return (self._apply if is_gadget else self._call)(arguments, *self._compiled[key])

    def _gadget(self, function: FunctionDef, arguments: list[Any], run: Evaluation) -> tuple[Circuit, Any]:
        """To `masking`, arithmetic shares are plain words. So it is given circuits that refresh them first."""
        circuit, outcome = self._circuit(function, arguments, run)

        def refreshing(count: int, values: list[Any]) -> Any:
            sharings = [x for x in leaves(values) if isinstance(x, Arithmetic)]
            fresh = {old: self.arithmetic("remask", old) for old in sharings[:count]}
            return self.evaluator.invoke(function, map_leaves(lambda x: fresh.get(x, x), values))

        sharings = sum(isinstance(x, Arithmetic) for x in leaves(arguments))
        for count in sorted({1, sharings}) if sharings else ():
            circuit.fallbacks.append(self._circuit(function, arguments, partial(refreshing, count))[0])
        return circuit, outcome

    def _circuit(self, function: FunctionDef, arguments: list[Any], run: Evaluation) -> tuple[Circuit, Any]:
        with self.apart(True, None) as code:
            inputs, limbs = [], []
            for limb, bits in ranged_limbs(arguments):
                parts = [code.fresh(bits) for _ in range(1 + limb.secret)]
                inputs += parts
                limbs.append(code.shares(*parts) if limb.secret else parts[0] if limb.literal is None else limb)
            outcome = run(rewire(arguments, limbs))
            if not all(map(holds_secret, leaves(outcome[0]))):
                hint = "combine two shares with shares(u, v)"
                raise DuomaskError(f"gadget '{function.name}' must return only secrets", function.position, hint)
            outputs = [share for limb in all_limbs(outcome) for share in code.halves(limb)]
            checks = ir.Block(code.block.ops)
            code.block.ops = [op for op in code.block.ops if op.kind not in ir.PROMISES]
            ir.remove_unused(code.body, outputs)
            ir.remove_unused([checks], [])
        circuit = Circuit(function.name, function, inputs, code.block.ops, outputs)
        self._promises[circuit] = checks.ops
        return circuit, outcome

    def _repeat_promises(self, circuit: Circuit, arguments: list[Value]) -> None:
        """Outside the gadget, where the numbers that it is called with can be checked."""
        code, words = self.code, [limb for limb in arguments for _ in range(1 + limb.secret)]
        outside = {inner: word for inner, word in zip(circuit.inputs, words, strict=True) if not word.secret}
        caller = code.origin
        for op in self._promises[circuit]:
            code.origin = blame(op.origin, caller)
            args = tuple(outside.get(arg, arg) for arg in op.args)
            is_plain = op.kind in OPERATIONS or op.kind in ir.PROMISES
            if not (is_plain and all(arg in outside or arg.constant is not None for arg in op.args)):
                hint = "use loop counters and constant tables, so that every call takes the same path"
                raise DuomaskError("a shift amount cannot depend on a share or a mask", code.origin, hint)
            if op.results:
                outside[op.results[0]] = code.compute(op.kind, *args)
            else:
                code.reuse(Op(op.kind, args))
        code.origin = caller

    def _apply(self, arguments: list[Any], circuit: Circuit, outcome: Any) -> Any:
        self._repeat_promises(circuit, all_limbs(arguments))
        code = self.code
        results = tuple(code.fresh(limb.possible, limb.secret) for limb in all_limbs(outcome))
        op = Op("gadget", tuple(all_limbs(arguments)), results, circuit=circuit)
        random = any(inner.kind == "random" or inner.kind.endswith("mask") for inner in circuit.ops)
        return rewire(outcome, (code.append(op) if random else code.reuse(op)).results)

    def _outline(self, function: FunctionDef, arguments: list[Any], run: Evaluation) -> tuple[Routine, Any]:
        with self.apart(False, None) as code:
            limbs = [code.fresh(bits, x.secret) for x, bits in ranged_limbs(arguments)]
            pointers = [code.fresh() for x in arguments if isinstance(x, Stored) for _ in _pointed_at(x)]
            supply = iter(pointers)
            passed = [_behind_pointers(x, supply) if isinstance(x, Stored) else x for x in rewire(arguments, limbs)]
            reveals = self.reveals
            outcome = run(passed)
            name = f"duo_{function.name}{'_fn' * (function.name in _OTHER_LABELS)}.{len(self.program.routines)}"
            routine = self.finish(name, limbs + pointers, all_limbs(outcome))
        self._revealing.update([routine] * (self.reveals > reveals))
        return routine, outcome

    def _call(self, arguments: list[Any], routine: Routine, outcome: Any) -> Any:
        code = self.code
        self.reveals += routine in self._revealing
        pointers = [code.compute("add", *place) for x in arguments if isinstance(x, Stored) for place in _pointed_at(x)]
        results = [code.fresh(limb.possible, limb.secret) for limb in routine.results]
        code.add_statement(ir.RoutineCall(routine, all_limbs(arguments) + pointers, results))
        return rewire(outcome, results)
