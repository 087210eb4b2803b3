"""Refuses an index or a shift amount out of bounds, and memory left unwritten. The other passes rely on that."""

from duomask import ir
from duomask.errors import DuomaskError
from duomask.ir import Block, Op
from duomask.machine.trace import Place
from duomask.masking.walk import MemoryAccess, Walk


def check_bounds(program: ir.Program) -> None:
    for export in program.exports:
        walk = _BoundsWalk(program, export)
        walk.run()
        for output in (p for p in walk.signature.parameters if not p.is_read):
            if not all(walk.writer(cell.places[-1]) for cell in output.cells()):
                message = f"'{export.name}' does not write all of '{output.name}'"
                raise DuomaskError(message, export.position, "write the rest, or make it 'inout'")


class _BoundsWalk(Walk):
    def on_promise(self, op: Op) -> None:
        number = self.content(op.args[0])
        if not isinstance(number, int) and op.kind == "fixed":
            hint = "choose with 'a if c else b', so that every call takes the same path"
            raise DuomaskError("the condition of an 'if' cannot depend on an input", op.origin, hint)
        if not isinstance(number, int):
            hint = "use loop counters, or a constant table at an index that & or % keeps within it"
            raise DuomaskError("this index or shift amount cannot depend on an input", op.origin, hint)
        if op.kind == "zero" and number:
            raise DuomaskError("this index or shift amount does not fit in 32 bits", op.origin, "cut it with u32(...)")
        if op.kind == "below" and number >= (bound := op.args[1].literal or 0):
            message = f"this reaches {number}, but must stay below {bound}"
            raise DuomaskError(message, op.origin, "check the loop's bounds")

    def on_block(self, block: Block, accesses: list[MemoryAccess], stores: dict[Place, Op]) -> None:
        for op, (region, _), writer in accesses:
            is_given = region in self.tables or (region in self.parameters and self.parameters[region].is_read)
            if op.kind != "store" and not (writer or is_given):
                raise DuomaskError("this memory is read before it is written", op.origin, "assign it first")
