"""Zcmp's pushes, pops and double moves. Each runs as a row of ordinary instructions, in the order of Hazard3's RTL."""

from collections.abc import Iterable
from dataclasses import replace

from duomask.machine.isa import Form, Instruction, Opcode, Role
from duomask.machine.isa.decoding import Decoder
from duomask.machine.isa.riscv import rows

ZCMP = Decoder()
_RA, _SP, _A0, _A1 = 1, 2, 10, 11
_COUNTED = (_RA, 8, 9, *range(18, 31))  # by the step counter: ra, s0 to s11, and three that no list has
_CLEARING, _RETURNING, _ADJUSTING = 13, 14, 15  # the counter jumps to these


def _of_steps(syntax: str, steps: Iterable[tuple[int, Instruction]], form: Form = Form.NOP) -> Instruction:
    counted = tuple(replace(step, counted=(_COUNTED[counter],)) for counter, step in steps)
    return Instruction(Opcode(syntax, form), src=(_RA,) * (form is Form.RETURN), steps=counted)


@ZCMP.rule("101 11 kk 0 nnnn ss 10")
def _push_or_pop(k: int, n: int, s: int) -> Instruction | None:
    if n < 4:
        return None
    name, count = ("push", "pop", "popretz", "popret")[k], 13 if n == 15 else n - 3
    frame = 16 * ((count + 3) // 4 + s)
    top, change, transfer = (0, -frame, rows.store) if name == "push" else (frame, frame, rows.load)
    steps = [
        (at, replace(transfer("lw" if k else "sw", _COUNTED[at], _SP, top - 4 * (count - at)), role=Role.SPILL))
        for at in range(count)
    ]
    steps += [(_CLEARING, rows.immediate("add", _A0, 0, 0))] * name.endswith("z")
    steps += [(_RETURNING, rows.jump(0, 0, _RA))] * ("ret" in name)
    steps += [(_ADJUSTING, rows.immediate("add", _SP, _SP, change))]
    listed = "ra" + ", s0" * (count > 1) + f"-s{count - 2}" * (count > 2)
    return _of_steps(f"cm.{name} {{{{{listed}}}}}, {change}", steps, Form.RETURN if "ret" in name else Form.NOP)


@ZCMP.rule("101 011 aaa f 1 bbb 10")
def _move_arguments(a: int, f: int, b: int) -> Instruction | None:
    if a == b and not f:
        return None
    pairs = zip((_COUNTED[1 + a], _COUNTED[1 + b]), (_A0, _A1), strict=True)
    moves = [rows.of_registers("mv", *(pair[::-1] if f else pair)) for pair in pairs]
    return _of_steps(f"cm.{'mva01s' if f else 'mvsa01'} s{a}, s{b}", enumerate(moves))
