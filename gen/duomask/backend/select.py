"""Instruction selection: each operation becomes an instruction that still lacks registers."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from duomask.backend.dialects import Dialect
from duomask.ir import DEPOSIT, FRAME, INDEX, RECALL, Op, Value, constant
from duomask.ir.builder import identity
from duomask.machine.algebra import COMMUTATIVE, INTEGERS, SHIFTS, signed
from duomask.machine.isa import Form, Instruction, Role

_INVERTED = {"and": "andn", "or": "orn", "xor": "xnor"}


@dataclass(eq=False, slots=True)
class BlockTask:
    instruction: Instruction
    args: tuple[Value, ...]
    results: tuple[Value, ...]
    after: tuple["BlockTask", ...] = ()
    blind: bool = False  # a store over the caller's data
    on_stack: bool = False  # its base is the stack pointer, which is none of its `args`

    @property
    def form(self) -> Form:
        return self.instruction.opcode.form

    def sources(self, args: tuple[Value, ...]) -> tuple[Value | None, ...]:
        """The words that it reads, with its operands in this order. None is the stack pointer."""
        return (None, *args) if self.on_stack else args

    @property
    def orders(self) -> tuple[tuple[Value, ...], ...]:
        """The ways to write the operands."""
        instruction = self.instruction
        if len(self.args) == 2 and instruction.opcode.operation in COMMUTATIVE and not instruction.shift:
            return self.args, self.args[::-1]
        return (self.args,)


class Selector:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._isa = dialect, dialect.isa
        has_own_form = self._isa.find("shl", Form.SHIFT_BY_REGISTER)
        self._shift_form = Form.SHIFT_BY_REGISTER if has_own_form else Form.TWO_REGISTER
        self._constants: dict[Hashable, Value] = {}
        self._foldable: dict[Value, Op] = {}
        self._far_bases: dict[tuple[Value, int], Value] = {}
        self._tasks: list[BlockTask] = []

    def intern(self, value: Value) -> Value:
        """One value for each constant, so that a register that holds it can be used again."""
        if value.constant is None:
            return value
        return self._constants.setdefault(identity(value), replace(value, control=True))

    def select(self, ops: list[Op], leaving: set[Value]) -> list[BlockTask]:
        """A shift or NOT is folded into its users if all of them can take it."""
        ops = _spread_signs([op for op in ops if op.kind != RECALL])  # the allocator loads those where it needs them
        if self._isa.shifts_operands:
            ops = _postpone_rotations(ops)
        if self._dialect.has_two_addresses:
            ops = [new for op in ops for new in _without_subtraction(op)]
        self._foldable = {op.results[0]: op for op in ops if _is_foldable(op) and op.results[0] not in leaving}
        for task in self._select_all(ops, leaving):
            self._foldable.pop(task.results[0] if task.results else Value(), None)
        return self._select_all(ops, leaving)

    def _select_all(self, ops: list[Op], leaving: set[Value]) -> list[BlockTask]:
        self._tasks, self._far_bases = [], {}
        last: dict[Op, BlockTask] = {}
        for op in ops:
            start = len(self._tasks)
            self._select(op)
            for task in self._tasks[start:]:
                task.instruction.origin = op.origin
            last[op] = self._tasks[-1]
            last[op].after = tuple(last[earlier] for earlier in op.after if earlier in last)
            last[op].instruction.reveals, last[op].blind = op.reveals, op.blind
        needed, kept = set(leaving), []
        for task in reversed(self._tasks):
            if not task.results or not needed.isdisjoint(task.results):
                needed.update(task.args)
                kept.append(task)
        return kept[::-1]

    def _add(self, instruction: Instruction, args: tuple[Value, ...], results: tuple[Value, ...] = ()) -> None:
        in_memory = instruction.opcode.form in (Form.LOAD, Form.STORE)
        instruction.role = Role.MEMORY if in_memory else Role.CONTROL if results[0].control else Role.LOGIC
        on_stack = in_memory and len(args) + len(results) < 2
        self._tasks.append(BlockTask(instruction, tuple(map(self.intern, args)), results, on_stack=on_stack))

    def _compute(self, kind: str, *args: Value) -> Value:
        result = Value(control=all(arg.control for arg in args))
        self._select(Op(kind, args, (result,)))
        return result

    def _select(self, op: Op) -> None:
        if op.kind in ("load", "load_byte", "store"):
            self._access(op)
        elif op.kind == INDEX:  # the AND changes nothing, but shows the verifier that the sum stays in its table
            self._select(Op("add", (op.args[0], self._compute("and", op.args[1], constant(op.offset))), op.results))
        elif op.kind == DEPOSIT:
            self._add(
                Instruction(self._isa["word", Form.STORE], imm=4 * (self._dialect.first_slot + op.offset)), op.args
            )
        elif masked := self._isa.find(op.kind, Form.MASKED):
            imm = op.args[2].literal if len(op.args) == 3 else None
            self._add(Instruction(masked, imm=imm), op.args if imm is None else op.args[:2], op.results)
        elif op.kind == "not":
            value, shift = self._unshifted(op.args[0])
            self._add(Instruction(self._isa["not", Form.MOVE], shift=shift), (value,), op.results)
        elif op.kind == "ror" and not self._isa.find("ror", self._shift_form):
            word, amount = op.args
            known = amount.literal
            back = self._compute("sub", constant(32), amount) if known is None else constant(32 - known)
            self._select(Op("or", (self._compute("shr", word, amount), self._compute("shl", word, back)), op.results))
        else:
            self._binary(op)

    def _access(self, op: Op) -> None:
        form = Form.STORE if op.kind == "store" else Form.LOAD
        opcode = self._isa["byte" if op.kind == "load_byte" or op.by_bytes else "word", form]
        base, offset = self.intern(op.args[0]), op.offset
        if base.symbol == FRAME:  # relative to the stack pointer, once the frame's layout is known
            offset += signed(base.constant or 0)
            self._add(Instruction(opcode, imm=offset, label=FRAME), op.args[1:], op.results)
            return
        near = offset if self._isa.fits(opcode, offset) else self._dialect.near_part(opcode, offset)
        if not self._dialect.shows_no_data(self._dialect.summed(Instruction(opcode, (0,), (0,), near))):
            near = 0
        if far := offset - near:
            if (base, far) not in self._far_bases:
                self._far_bases[base, far] = self._compute("add", base, constant(far))
            base = self._far_bases[base, far]
        self._add(Instruction(opcode, imm=near), (base, *op.args[1:]), op.results)

    def _binary(self, op: Op) -> None:
        first, second = op.args
        is_allowed = op.kind in SHIFTS or op.results[0].control or not self._dialect.has_two_addresses
        instruction = None if second.literal is None else self._dialect.with_constant(op.kind, second.literal)
        if instruction and is_allowed:
            self._add(instruction, (first,), op.results)
        elif op.kind in SHIFTS:
            self._add(Instruction(self._isa[op.kind, self._shift_form]), op.args, op.results)
        elif op.kind == "mul":  # it cannot shift an operand
            self._add(Instruction(self._isa["mul", Form.TWO_REGISTER]), op.args, op.results)
        else:
            orders = [(first, second), (second, first)] if op.kind in COMMUTATIVE else [(first, second)]
            choices = [self._folded(op.kind, *order) for order in orders]
            instruction, args = min(choices, key=lambda choice: sum(arg in self._foldable for arg in choice[1]))
            self._add(instruction, args, op.results)

    def _folded(self, kind: str, first: Value, second: Value) -> tuple[Instruction, tuple[Value, Value]]:
        opcode = self._isa[kind, Form.TWO_REGISTER]
        inner = self._foldable.get(second)
        if inner and inner.kind == "not" and (inverted := self._isa.find(_INVERTED.get(kind, "-"), Form.TWO_REGISTER)):
            opcode, second = inverted, inner.args[0]
        second, shift = self._unshifted(second)
        return Instruction(opcode, shift=shift), (first, second)

    def _unshifted(self, value: Value) -> tuple[Value, tuple[str, int] | None]:
        inner = self._foldable.get(value)
        if inner and inner.kind in SHIFTS and self._isa.shifts_operands:
            return inner.args[0], (inner.kind, inner.args[1].literal or 0)
        return value, None


def _is_foldable(op: Op) -> bool:
    return op.kind == "not" or (op.kind in SHIFTS and op.args[1].literal is not None)


def _spread_signs(ops: list[Op]) -> list[Op]:
    """-(x >> 31) is one arithmetic shift."""
    signs = {op.results[0]: op.args for op in ops if op.kind == "shr" and op.args[1].literal == 31}
    return [
        replace(op, kind="sar", args=signs[op.args[1]])
        if op.kind == "sub" and op.args[0].literal == 0 and op.args[1] in signs
        else op
        for op in ops
    ]


def _without_subtraction(op: Op) -> list[Op]:
    """Of data, where only an addition can leave the flags alone: x - y is x + ~y + 1."""
    if op.kind != "sub" or op.results[0].control:
        return [op]
    x, y = op.args
    if y.literal is not None:
        return [replace(op, kind="add", args=(x, constant(-y.literal)))]
    inverse, less = Value(control=y.control), Value()
    first = Op("not", (y,), (inverse,), op.origin)
    if x.literal is not None:
        return [first, replace(op, kind="add", args=(inverse, constant(x.literal + 1)))]
    last = Op("add", (less, constant(1)), op.results, op.origin)
    return [first, replace(op, kind="add", args=(x, inverse), results=(less,)), last]


def _postpone_rotations(ops: list[Op]) -> list[Op]:
    """Only one operand can be rotated for free. Where both are, leave the result rotated, for its own users to undo."""
    rotated: dict[Value, tuple[Value, int]] = {}
    result: list[Op] = []

    def rotate(op: Op, value: Value, amount: int, into: Value) -> Value:
        if amount % 32 == 0:
            return value
        rotated[into] = value, amount % 32
        result.append(Op("ror", (value, constant(amount % 32)), (into,), op.origin))
        return into

    for op in ops:
        inner = [rotated.get(arg) for arg in op.args]
        number = op.args[1].literal if len(op.args) == 2 else None
        if op.kind == "ror" and number and (not inner[0] or (inner[0][1] + number) % 32):
            value, amount = inner[0] or (op.args[0], 0)
            rotate(op, value, amount + number, op.results[0])
        elif op.kind in _INVERTED and not op.reveals and inner[0] and (inner[1] or number is not None):
            (value, amount), unrotated = inner[0], Value(control=op.results[0].control)
            if inner[1]:
                other = rotate(op, inner[1][0], inner[1][1] - amount, Value(control=op.args[1].control))
            else:
                other = constant(INTEGERS.ror(number or 0, -amount))
            result.append(Op(op.kind, (value, other), (unrotated,), op.origin))
            rotate(op, unrotated, amount, op.results[0])
        else:
            result.append(op)
    return result
