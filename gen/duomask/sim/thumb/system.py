"""What critical sections use: the interrupt masks, the barriers, and moves to and from special registers.

The call runs privileged, in thread mode, and no interrupt ever comes.
"""

from dataclasses import replace

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import THUMB2
from duomask.sim.decoding import Decoded, Table, decoded
from duomask.sim.findings import Flaw
from duomask.sim.tape import Word
from duomask.sim.thumb.state import NAMES, State, is_special

SYSTEM = Table()
_SPECIAL = {0: "apsr", 5: "ipsr", 16: "primask", 17: "basepri", 18: "basepri_max", 19: "faultmask", 20: "control"}
_READ, _WRITE, _CHANGE, _SYNCHRONIZE = (
    THUMB2[operation, Form.SYSTEM].cycles for operation in ("read_mask", "restore_mask", "hold", "synchronize")
)


def barrier(name: str) -> Decoded:
    return decoded(name, Form.SYSTEM, (), (), lambda cpu: None, cycles=_SYNCHRONIZE if name == "isb" else 1)


def change_state(disables: int, interrupts: int, faults: int) -> Decoded:
    def run(cpu: State) -> None:
        if interrupts:
            cpu.primask = disables
        if faults:
            cpu.faultmask = disables

    text = f"cpsi{'ed'[disables]} {'i' * interrupts}{'f' * faults}"
    return replace(decoded(text, Form.SYSTEM, (), (), run, cycles=_CHANGE), unconditional=True)


@SYSTEM.rule("11110011 11101111 1000 dddd ssssssss")
def _read(d: int, s: int) -> Decoded | None:
    name = _SPECIAL.get(s)
    if name is None or is_special(d):
        return None

    def run(cpu: State) -> None:
        masks = {"primask": cpu.primask, "basepri": cpu.basepri, "basepri_max": cpu.basepri, "faultmask": cpu.faultmask}
        cpu.write(d, _packed_flags(cpu) if name == "apsr" else masks.get(name, 0))

    return decoded(f"mrs {NAMES[d]}, {name}", Form.SYSTEM, (d,), (), run, cycles=_READ)


@SYSTEM.rule("11110011 1000 nnnn 10001000 ssssssss")
def _write(n: int, s: int) -> Decoded | None:
    name = _SPECIAL.get(s)
    if name in (None, "ipsr", "control") or is_special(n):
        return None

    def run(cpu: State) -> None:
        if name == "apsr":
            nzcv = (cpu.on.field(cpu.registers[n], at, 1) for at in (31, 30, 29, 28))
            cpu.replace_flags((*nzcv, cpu.flags[4]))
            return
        value = cpu.pin(cpu.registers[n], Flaw.PATH) & 0xFF
        if name == "primask":
            cpu.primask = value & 1
        elif name == "faultmask":
            cpu.faultmask = value & 1
        elif name == "basepri" or 0 < value < (cpu.basepri or 0x100):  # basepri_max only masks more
            cpu.basepri = value

    text = f"msr {'apsr_nzcvq' if name == 'apsr' else name}, {NAMES[n]}"
    return decoded(text, Form.SYSTEM, (), (n,), run, cycles=_WRITE)


def _packed_flags(cpu: State) -> Word:
    """No supported instruction sets Q, so it reads as zero."""
    on, (n, z, c, v, ge) = cpu.on, cpu.flags
    ge_bits = on.join([on.field(ge, 8 * byte, 1) for byte in range(4)], 1)
    return on.or_(on.shl(on.join([v, c, z, n], 1), 28), on.shl(ge_bits, 16))
