"""Writes the IR for what needs no gadget: plain words, shares, memory and loops. Its callers have checked the types."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from duomask import ir
from duomask.errors import DuomaskError, Position
from duomask.ir import Op, Value
from duomask.ir.builder import Builder, OpenLoop
from duomask.lang import affine, wide
from duomask.lang.linear import linear
from duomask.lang.synthesis.maps import plan_map
from duomask.lang.values import Arithmetic, Scalar, Stored, all_limbs, ranged_limbs, rewire
from duomask.machine.algebra import ONES, signed
from duomask.machine.isa.ise import MaskedOpcode
from duomask.machine.options import Options
from duomask.machine.signature import limb_widths

Turn = tuple[list[Any], Any]  # a loop's words at the bottom of its body, and its `while` word if it has one
Body = Callable[[Scalar, list[Scalar]], Turn]


class Wiring:
    def __init__(self, options: Options) -> None:
        self.program = ir.Program([], {}, {})
        self.in_gadget = False
        self.reveals = 0  # how many have been written, or called
        self.has_masked_instructions, self.has_multiplier = options.has_masked_instructions, options.has_multiplier
        self.code = Builder()  # of the routine or gadget that is being written
        self._counters: dict[Value, tuple[OpenLoop, int]] = {}  # with their first values

    @contextmanager
    def apart(self, in_gadget: bool, origin: Position | None) -> Iterator[Builder]:
        """Meanwhile, operations go to a routine or a gadget of their own."""
        outer = self.code, self.in_gadget
        self.code, self.in_gadget = Builder(origin), in_gadget
        try:
            yield self.code
        finally:
            self.code, self.in_gadget = outer

    # Words

    def constant(self, width: int, number: int) -> Scalar:
        return Scalar(width, False, tuple(wide.literal(width, number)))

    def _on_plain_words(self, name: str, a: Scalar, b: Scalar | int = 0) -> Scalar:
        limbs = wide.operate(self.code, name, a.width, a.limbs, b if isinstance(b, int) else b.limbs)
        total = affine.combine(name, a.as_sum(), b if isinstance(b, int) else b.as_sum()) if a.width == 32 else None
        return Scalar(b if name == "resize" and isinstance(b, int) else a.width, False, tuple(limbs), total)

    def mapped(self, word: Scalar, columns: list[int], width: int) -> Scalar:
        return Scalar(width, False, tuple(linear(self.code, plan_map(tuple(columns), width), width, word.limbs)))

    def _on_shares(self, name: str, *operands: Any) -> Scalar:
        results = []
        for index in (0, 1):
            row = [self.share(x, index) if isinstance(x, Scalar) and x.secret else x for x in operands]
            if index and name in ("xor", "invert") and sum(x.secret for x in operands) == 1:
                results.append(next(share for share, x in zip(row, operands, strict=True) if x.secret))
            else:
                results.append(self._on_plain_words(name, *row))
        return self.shares(*results)

    def limbs(self, word: Scalar) -> list[Scalar]:
        return [
            Scalar(bits, word.secret, (limb,)) for limb, bits in zip(word.limbs, limb_widths(word.width), strict=True)
        ]

    def from_limbs(self, limbs: list[Any]) -> Scalar:
        return Scalar(sum(limb.width for limb in limbs), limbs[0].secret, tuple(all_limbs(limbs)))

    def reveal(self, word: Scalar) -> Scalar:
        self.reveals += 1
        code, kind = self.code, "mask.b.unmask" if self.has_masked_instructions else "xor"
        ops = [code.append(Op(kind, code.split(x), (code.fresh(x.possible),), reveals=True)) for x in word.limbs]
        return Scalar(word.width, False, tuple(op.results[0] for op in ops), most=word.most)

    def reveal_difference(self, sharing: Arithmetic) -> Scalar:
        """At the top of the word, so that no borrow shows how the shares compare."""
        self.reveals += 1
        code, unused = self.code, 32 - sharing.width
        shares = tuple(code.compute("shl", share.limbs[0], unused) for share in sharing.shares)
        kind = "mask.a.unmask" if self.has_masked_instructions else "sub"
        op = code.append(Op(kind, shares, (code.fresh(),), reveals=True))
        return Scalar(sharing.width, False, (code.compute("shr", op.results[0], unused),))

    def share(self, word: Scalar, index: int) -> Scalar:
        return Scalar(word.width, False, tuple(self.code.halves(limb)[index] for limb in word.limbs))

    def shares(self, first: Scalar, second: Scalar) -> Scalar:
        return Scalar(first.width, True, tuple(map(self.code.shares, first.limbs, second.limbs)))

    def steady(self, secrets: list[Value]) -> None:
        """In a block of its own, which `masking` fills."""
        self.code.start_block()
        self.code.append(Op(ir.STEADY, tuple(secrets)))
        self.code.start_block()

    def draw(self, kind: str) -> Scalar:
        """`random` or `spare`."""
        return Scalar(32, False, self.code.append(Op(kind, (), (self.code.fresh(),))).results)

    def instruction(self, opcode: MaskedOpcode, operands: list[Any]) -> Scalar:
        if not self.has_masked_instructions:
            raise DuomaskError(f"{opcode.name} needs target rv32i-ise", hint="guard it with 'if TARGET_ISE'")
        code = self.code
        args: list[Value] = []
        for x in operands:
            args += [ir.constant(x)] if isinstance(x, int) else code.halves(x.limbs[0])
        if opcode.operands[0] == "R":
            return Scalar(32, False, code.append(Op(opcode.name, tuple(args), (code.fresh(),), reveals=True)).results)
        results = code.append(Op(opcode.name, tuple(args), (code.fresh(), code.fresh()))).results
        return Scalar(32, True, (code.shares(*results),))

    # Memory

    def allocate(self, size: int) -> tuple[Value, int]:
        """The base and offset of `size` bytes that last until the current function returns."""
        code = self.code
        code.buffer_top += size
        if code.buffer_top > ir.MAX_REGION_BYTES:
            message = f"the buffers of one function take more than {ir.MAX_REGION_BYTES} bytes"
            raise DuomaskError(message, hint="work on the data in parts")
        code.buffer_bytes = max(code.buffer_bytes, code.buffer_top)
        return Value(constant=0, symbol=ir.FRAME), code.buffer_top - size

    def constants(self, words: tuple[int, ...]) -> Value:
        """The base of a read-only table."""
        tables = self.program.tables
        if 4 * len(words) > ir.MAX_REGION_BYTES:
            raise DuomaskError(f"this table takes more than {ir.MAX_REGION_BYTES} bytes", hint="split it")
        name = next((name for name, table in tables.items() if table == words), f"duo_table.{len(tables)}")
        tables[name] = words
        return Value(constant=0, symbol=name)

    def require_below(self, word: Scalar, bound: int) -> None:
        """It must be a number on every turn."""
        self.code.reuse(Op("below", (word.limbs[0], ir.constant(max(bound, 0)))))

    def require_fixed(self, condition: Scalar) -> None:
        self.code.reuse(Op("fixed", condition.limbs))

    def require_zero(self, word: Scalar) -> None:
        """For the upper limbs of an index or a shift amount."""
        self.code.reuse(Op("zero", word.limbs))

    def advance(self, memory: Stored, index: Scalar, bound: int) -> Stored:
        """`memory.moved(index)` for a run-time index, which must stay below `bound`."""
        if self.in_gadget:
            raise DuomaskError("a gadget cannot index at run time", hint="look the value up in a function and pass it")
        if index.highest >= bound:
            self.require_below(index, bound)
        code, total, stride = self.code, index.as_sum(), memory.axes[0][1]
        counted = [(*self._counters[value], factor) for value, factor in total.terms if value in self._counters]
        first_index = signed(total.offset + sum(start * factor for _, start, factor in counted))
        steps = sorted(((loop, factor) for loop, _, factor in counted), key=lambda step: step[0].depth)
        if len(steps) < len(total.terms) or any(memory.places[0][0].depth >= loop.depth for loop, _ in steps):
            (distance,) = wide.operate(code, "times", 32, index.limbs, stride)
            bits = (1 << (max(min(index.highest, bound - 1), 0) * stride).bit_length()) - 1 & -(stride & -stride)
            places = [(code.index(base, distance, bits), offset) for base, offset in memory.places]
            return replace(memory, places=tuple(places), limbs_of=0)
        places = []
        for base, offset in memory.places:
            for loop, factor in steps:
                base = code.induction(loop, base, factor * stride)
            places.append((base, offset + first_index * stride))
        return replace(memory, places=tuple(places), limbs_of=0)

    def distance(self, low: Scalar, high: Scalar) -> int | None:
        """`high - low`, if that is the same on every iteration."""
        difference = high.as_sum().plus(low.as_sum(), -1)
        return None if difference.terms else difference.offset

    def load(self, memory: Stored) -> Scalar:
        code = self.code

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
        return Scalar(memory.width, memory.secret, tuple(limbs), most=memory.most)

    def store(self, memory: Stored, word: Scalar) -> None:
        code = self.code
        for index, (limb, bits) in enumerate(zip(word.limbs, limb_widths(memory.width), strict=True)):
            for (base, offset), part in zip(memory.places, code.split(limb) if word.secret else (limb,), strict=True):
                code.store(base, offset + 4 * index, part, -(-bits // 8) if memory.unaligned else 0)

    # Loops

    def loop(self, span: range, initial: list[Any], body: Body) -> list[Scalar]:
        if len(span) == 1:
            return body(self.constant(32, span.start), initial)[0]
        code = self.code
        loop = code.open_loop(len(span))
        carried = [code.carry(loop, limb, bits) for limb, bits in ranged_limbs(initial)]
        counter = code.induction(loop, ir.constant(span.start), 1)
        self._counters[counter] = loop, span.start
        tops = rewire(initial, [variable.top for variable in carried])
        bottoms, condition = body(Scalar(32, False, (counter,), most=min(span.stop - 1, ONES)), tops)
        loop.loop.condition = condition and condition.limbs[0]
        for variable, bottom in zip(carried, all_limbs(bottoms), strict=True):
            variable.bottom = bottom
        code.close_loop(loop)
        finals: list[Scalar] = rewire(initial, [v.initial if v.bottom is v.top else v.final for v in carried])
        return finals

    def branch(self, guard: Scalar, body: Callable[[], list[tuple[Scalar | None, Scalar]]]) -> list[Scalar]:
        """`body` runs only where `guard` is 1. It gives words as they were before it, if they were, and after it."""
        code, finals = self.code, []
        loop = code.open_loop(1)
        loop.loop.guard = guard.limbs[0]
        for old, new in body():
            initials = old.limbs if old else [Value(new.secret, constant=0, possible=0) for _ in new.limbs]
            limbs = []
            for initial, (bottom, bits) in zip(initials, ranged_limbs(new), strict=True):
                if initial is not bottom:
                    (variable := code.carry(loop, initial, bits)).bottom = bottom
                limbs.append(bottom if initial is bottom else variable.final)
            finals.append(rewire(new, limbs))
        code.close_loop(loop)
        return finals
