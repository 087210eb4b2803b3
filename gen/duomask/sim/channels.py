"""Turns what each instruction handled into the samples of a leakage level."""

from array import array

from duomask.machine import leakage
from duomask.machine.isa import Form
from duomask.machine.leakage import Level, Pipeline, Tap, Touch
from duomask.sim.decoding import Decoded
from duomask.sim.machine import Machine
from duomask.sim.tape import Word

CHANNELS = (
    *(leakage.VALUE, "partial product", leakage.REGISTER, "flags", leakage.OVERWRITE, "branch shadow"),
    *("operand A", "operand B", "operand C", "operand D", "result", "odd result"),
    *("load bus", "store bus", "memory bus"),
)
_VALUE, _PRODUCT, _REGISTER, _FLAGS, _OVERWRITE, _SHADOW = range(6)
_NUMBERS = {name: number for number, name in enumerate(CHANNELS)}
_NOT_SPECULATED = frozenset({Form.LOAD, Form.STORE, Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN, Form.SYSTEM})


class Observer:
    """Runs a machine's instructions and samples them.

    A latch that the core's table says may be written is written, unless the decoder knows better.
    """

    def __init__(self, machine: Machine, pipeline: Pipeline, level: Level) -> None:
        self._machine = machine
        self._pipeline = pipeline
        self._level = level
        # Usually one word each. After a taken branch, the contents both without and with its shadow.
        self._latches: dict[str, tuple[Word, ...]] = dict.fromkeys(CHANNELS[_SHADOW + 1 :], (0,))
        self._shadows: dict[int, list[Decoded]] = {}
        self._step = -1
        self.sites = array("i")  # step, channel and sample, wherever a sample occurs

    def step(self, now: Decoded, size: int) -> None:
        machine = self._machine
        self._step += 1
        before, flags, following = machine.registers[:], machine.flags, machine.pc + size
        ran = machine.step(now, size)
        for word in machine.results + machine.values:
            self._sample(_VALUE, word, 0)
        for word in machine.on.products:
            self._sample(_PRODUCT, word, 0)
        if self._level >= Level.REGISTER:
            for old, new in machine.replaced:
                self._sample(_REGISTER, old, new)
            if machine.flags is not flags:
                self._sample_flags(flags, machine.flags)
        if self._level >= Level.PIPELINE:
            self._pass(now, before, ran)
            for old, new in machine.moved:
                self._sample(_OVERWRITE, old, new)
            if machine.taken:
                self._cast_shadow(following)

    def _sample(self, channel: int, a: Word, b: Word) -> None:
        number = self._machine.on.sample(a, b)
        if number is not None:
            self.sites.extend((self._step, channel, number))

    def _sample_flags(self, old: tuple[Word, ...], new: tuple[Word, ...]) -> None:
        if not all(isinstance(flag, int) for flag in old + new):
            on = self._machine.on
            changes = [on.xor(a, b) for a, b in zip(old, new, strict=True) if a is not b]
            self._sample(_FLAGS, on.join(changes, 1), 0)

    def _pass(self, now: Decoded, before: list[Word], ran: bool, channel: int | None = None) -> None:
        """An instruction that did not run still sends its operands."""
        for touch in now.touches or self._pipeline.touches(now.instruction.opcode):
            latch = touch.latch
            if ran or (latch in self._pipeline.early and touch.tap is not Tap.MEMORY):
                for word in self._tapped(touch, now, before):
                    if touch.mirrored:
                        word = self._machine.on.mirror(word)
                    for old in self._latches[latch]:
                        self._sample(channel or _NUMBERS[latch], old, word)
                    self._latches[latch] = (word,)

    def _tapped(self, touch: Touch, now: Decoded, before: list[Word]) -> list[Word]:
        tap = touch.tap
        if tap is Tap.SOURCE:
            return [before[now.instruction.src[touch.which]]]
        if tap is Tap.RESULT:
            return self._machine.results[touch.which : touch.which + 1]
        if tap is Tap.MEMORY:
            return [new for _, new in self._machine.moved]
        return [before[now.instruction.dst[0]] if tap is Tap.OLD_RESULT else 0]

    def _cast_shadow(self, start: int) -> None:
        machine = self._machine
        registers, latches = machine.registers[:], dict(self._latches)
        for now in self._shadow(start):
            before = machine.registers[:]
            computes = self._pipeline.shadow_executes and now.instruction.opcode.form not in _NOT_SPECULATED
            if computes:
                machine.speculate(now)
                for word in machine.results:
                    self._sample(_SHADOW, word, 0)
            self._pass(now, before, computes, _SHADOW)
        machine.registers[:] = registers
        for latch, with_shadow in self._latches.items():
            if with_shadow is not latches[latch]:
                self._latches[latch] = (latches[latch][0], *with_shadow)

    def _shadow(self, start: int) -> list[Decoded]:
        if start not in self._shadows:
            address, found = start, []
            for _ in range(self._pipeline.shadow):
                now, size = self._machine.fetch(address)
                found += [now] if now else []
                address += size
            self._shadows[start] = found
        return self._shadows[start]
