"""Target `c`: the masked program as C statements."""

from dataclasses import dataclass

from duomask import ir
from duomask.ir import Block, Loop, Op, Routine, RoutineCall, Value
from duomask.machine.algebra import signed
from duomask.machine.signature import Signature

_EXPRESSIONS = {
    "not": "~{0}",
    "xor": "{0} ^ {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "shl": "{0} << ({1} & 31u)",
    "shr": "{0} >> ({1} & 31u)",
    "sar": "(({0} ^ 0x80000000u) >> ({1} & 31u)) - (0x80000000u >> ({1} & 31u))",
    "ror": "{0} >> ({1} & 31u) | {0} << ((32u - {1}) & 31u)",
}


@dataclass
class CFunction:
    name: str
    signature: Signature | None
    parameters: list[str]  # names for an exported function, declarations for an outlined one
    buffer_words: int
    statements: list[str]


def c_name(symbol: str) -> str:
    return symbol.replace(".", "_")


def _plus(offset: int) -> str:
    """Offsets wrap at 32 bits, and addresses may not."""
    return f"{'-' if signed(offset) < 0 else '+'} {abs(signed(offset))}u"


class CWriter:
    """Addresses are `uintptr_t`, since a pointer that steps through an array ends up outside it."""

    def __init__(self) -> None:
        self.symbols: set[str] = set()  # those that the code names: C compilers warn of what is unused
        self._names: dict[Value, str] = {}
        self._addresses: set[Value] = set()
        self._lines: list[str] = []

    def write(self, program: ir.Program) -> list[CFunction]:
        """Callers first, which shows the callees' parameters that are addresses."""
        used = (routine for routine in reversed(program.routines) if routine.signature or routine.name in self.symbols)
        return list(map(self._routine, used))[::-1]

    def _routine(self, routine: Routine) -> CFunction:
        self._names, self._lines = {}, []
        self.symbols.discard(ir.FRAME)
        parameters = []
        if routine.signature:
            self._addresses.update(routine.parameters)
            parameters = [f"p{number}" for number in range(len(routine.parameters))]
            self._names.update(
                (v, f"(uintptr_t){name}") for v, name in zip(routine.parameters, parameters, strict=True)
            )
        else:
            parameters = ["volatile uint32_t *results", *map(self._declare, routine.parameters)]
            self._lines.append("(void)results;")
        self._lines += [f"(void){name};" for name in self._names.values()]
        self._body(routine.body, "")
        self._lines += [f"results[{n}] = {self._read(value)};" for n, value in enumerate(routine.results)]
        buffer_words = routine.buffer_bytes // 4 if ir.FRAME in self.symbols else 0
        return CFunction(c_name(routine.name), routine.signature, parameters, buffer_words, self._lines)

    def _is_address(self, value: Value) -> bool:
        return bool(value.symbol) or value in self._addresses

    def _declare(self, value: Value) -> str:
        self._names[value] = f"v{len(self._names)}"
        return f"{'uintptr_t' if self._is_address(value) else 'uint32_t'} {self._names[value]}"

    def _read(self, value: Value) -> str:
        if value.constant is None:
            return self._names[value]
        if not value.symbol:
            return f"UINT32_C({value.constant:#x})"
        self.symbols.add(value.symbol)
        return f"((uintptr_t){'frame' if value.symbol == ir.FRAME else c_name(value.symbol)} {_plus(value.constant)})"

    def _body(self, body: list[ir.Statement], indent: str) -> None:
        for statement in body:
            if isinstance(statement, Block):
                self._lines += [indent + self._operation(op) for op in statement.ops]
            elif isinstance(statement, Loop):
                self._loop(statement, indent)
            else:
                self._call(statement, indent)

    def _operation(self, op: Op) -> str:
        args = list(map(self._read, op.args))
        if op.kind in ("load", "load_byte", "store"):
            address = f"({args[0]} {_plus(op.offset)})"
            if op.by_bytes:
                return f"*(volatile uint8_t *){address} = (uint8_t){args[1]};"
            cell = f"DUO_{'BYTE' if op.kind == 'load_byte' else 'WORD'}{address}"
            return f"{cell} = {args[1]};" if op.kind == "store" else f"const {self._declare(op.results[0])} = {cell};"
        if any(map(self._is_address, op.args)):
            self._addresses.add(op.results[0])
            base, step = op.args if self._is_address(op.args[0]) else op.args[::-1]
            distance = f"(int32_t){self._read(step)}" if step.literal is None else str(signed(step.literal))
            return f"const {self._declare(op.results[0])} = {self._read(base)} + (uintptr_t){distance};"
        expression = _EXPRESSIONS[op.kind].format(*args)
        guarded = expression if op.results[0].control else f"duo_opaque({expression})"
        return f"const {self._declare(op.results[0])} = {guarded};"

    def _loop(self, loop: Loop, indent: str) -> None:
        inner, counter = indent + "    ", f"i{len(indent) // 4}"
        for carried in loop.carried:
            if self._is_address(carried.initial):
                self._addresses.update((carried.top, carried.final))
            self._lines.append(f"{indent}{self._declare(carried.final)} = {self._read(carried.initial)};")
        turns = f"for (uint32_t {counter} = 0; {counter} < {loop.count}u; {counter}++)"
        self._lines.append(f"{indent}{f'if ({self._read(loop.guard)})' if loop.guard else turns} {{")
        for carried in loop.carried:
            self._lines.append(f"{inner}const {self._declare(carried.top)} = {self._read(carried.final)};")
            self._lines.append(f"{inner}(void){self._read(carried.top)};")
        self._body(loop.body, inner)
        self._lines += [f"{inner}{self._read(c.final)} = {self._read(c.bottom)};" for c in loop.carried]
        if loop.condition:
            self._lines.append(f"{inner}if ({self._read(loop.condition)} == 0) break;")
        self._lines.append(indent + "}")

    def _call(self, call: RoutineCall, indent: str) -> None:
        self._addresses.update(
            p for p, arg in zip(call.routine.parameters, call.args, strict=True) if self._is_address(arg)
        )
        self.symbols.add(call.routine.name)
        results = f"r{len(self._lines)}"
        arguments = ", ".join([results, *map(self._read, call.args)])
        self._lines.append(f"{indent}volatile uint32_t {results}[{max(len(call.results), 1)}];")
        self._lines.append(f"{indent}{c_name(call.routine.name)}({arguments});")
        for n, value in enumerate(call.results):
            self._lines.append(f"{indent}const {self._declare(value)} = {results}[{n}];")
            self._lines.append(f"{indent}{results}[{n}] = 0;")
            self._lines.append(f"{indent}(void){self._read(value)};")
