"""A second opinion on a .S file that does not use the verifier: it is assembled, run under Unicorn, and simulated."""

import random
import re

import running
import unicorn
from unicorn import arm_const, riscv_const

from duomask.sim import Random, Scratch, Secret, trace, tvla

MAX_EXECUTED = 20_000
_APART = 0x1000  # bytes from one buffer to the next


class Objection(Exception):
    pass


def objections(source, target, signature):
    """What is wrong with the function, or nothing. Its parameters are secret 32-bit words or arrays of them."""
    try:
        image = running.link([source], target)
    except AssertionError as error:
        return f"the assembler objects: {error}"
    return objections_to_image(image, target, signature, hides=bool(re.search(r"interrupts: \d", source.read_text())))


def objections_to_image(image, target, signature, hides):
    try:
        (values, residue, seen), (again, other_residue, other_seen) = (
            _run(image, target, signature, seed) for seed in (0, 1)
        )
        _run(image, target, signature, 0, enabled=False)
    except (Objection, unicorn.UcError) as objection:
        return str(objection)
    if values != again:
        return "a result depends on masks"
    if seen != other_seen and hides:
        return "an interrupt may see a share"
    arguments = [Secret(p.name, 32, p.words // 2) if p.is_read else Scratch(p.size) for p in signature.parameters]
    call = trace(image, signature.name, [*arguments, Random(signature.random_words)])
    varied = [parameter.name for parameter in signature.parameters if parameter.is_read]
    while varied and not (report := tvla(call, traces=2000, sweep=2, vary=varied)).passed:
        # The simulator does not start on an input that is never read, and a mutant may well drop one.
        unread = [name for name in varied if any(f"never reads '{name}'" in found.message for found in report.findings)]
        if not unread:
            return f"the simulator finds a leak: {[*report.leaks, *report.findings][:1]}"
        varied.remove(unread[0])
    return "" if residue == other_residue else "a share remains"


class InterruptMask:
    """PRIMASK, or all of mstatus."""

    def __init__(self, machine, enabled):
        self._cpu, self._thumb = machine.cpu, machine.thumb
        self._register = arm_const.UC_ARM_REG_PRIMASK if machine.thumb else riscv_const.UC_RISCV_REG_MSTATUS
        self._cpu.reg_write(self._register, int(not enabled) if machine.thumb else 8 * enabled)

    def read(self):
        return self._cpu.reg_read(self._register)

    def is_enabled(self):
        return not self.read() if self._thumb else bool(self.read() & 8)


def _run(image, target, signature, seed, enabled=True):
    """The outputs, unmasked; what is left in registers and on the stack; and the registers that interrupts can see.

    Only the masks depend on the seed.
    """
    machine, secrets, masks = running.Emulator(image, target), random.Random(0), random.Random(seed + 1)
    machine.hardware = running.Integers(seed)
    sizes = [*(parameter.size for parameter in signature.parameters), 4 * signature.random_words]
    buffers = [range(running.RAM + _APART * n, running.RAM + _APART * n + size) for n, size in enumerate(sizes)]
    outputs = [buffer for buffer, p in zip(buffers, signature.parameters, strict=False) if p.is_written]
    for buffer in buffers:
        for address in buffer[::8]:
            mask = masks.getrandbits(32)
            first = masks.getrandbits(32) if buffer is buffers[-1] else secrets.getrandbits(32) ^ mask
            machine.cpu.mem_write(address, (first | mask << 32).to_bytes(8, "little"))
    budget = iter(range(MAX_EXECUTED))
    interrupts, seen = InterruptMask(machine, enabled), []
    before = interrupts.read()

    def registers():
        return [machine.read(register) for register in range(len(machine.registers))]

    def count(*_):
        if interrupts.is_enabled():
            if not enabled:
                raise Objection("it enables interrupts")
            seen.append(registers())
        if next(budget, None) is None:
            raise Objection("it does not return")

    def check_access(cpu, access, address, size, *_):
        is_read = access == unicorn.UC_MEM_READ
        # Unicorn moves the stack pointer after the stores of a push.
        frame = range(machine.read(machine.sp) - 56 * (machine.thumb and not is_read), running.STACK_TOP)
        allowed = [frame, *buffers, range(running.CODE, running.RAM)] if is_read else [frame, *outputs]
        if address % size or not any(address in region for region in allowed):
            raise Objection(f"an access at {address:#x} is misaligned, or outside what it may use")

    machine.cpu.hook_add(unicorn.UC_HOOK_CODE, count)
    machine.cpu.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, check_access)
    try:
        machine.run(signature.name, *(buffer.start for buffer in buffers))
    except AssertionError:
        raise Objection("a register or the stack pointer is not restored") from None
    if interrupts.read() != before:
        raise Objection("the interrupt mask is not restored")
    pairs = [int.from_bytes(machine.cpu.mem_read(at, 8), "little") for buffer in outputs for at in buffer[::8]]
    stack = machine.cpu.mem_read(running.STACK_TOP - running.STACK_SIZE, running.STACK_SIZE)
    return [(pair ^ pair >> 32) & 0xFFFF_FFFF for pair in pairs], (registers(), stack), seen
