"""Puts a trace on a tape, and notes where each sample occurs."""

from array import array
from functools import cache, partial

from duomask.machine.call import CallProcessor
from duomask.machine.computations import LOOK_UP, REVEAL
from duomask.machine.cores.timing import Clock
from duomask.machine.leakage import FLAGS, OVERWRITE, PRODUCT, REGISTER, SHADOW, VALUE
from duomask.machine.processor import is_public
from duomask.machine.symbols import RANDOM
from duomask.machine.trace import Content, Datum, Flaw, Samples, Step, Stretch
from duomask.sim.findings import Check, Finding
from duomask.sim.rejection import is_loop_test
from duomask.sim.tape import Tape, Taped

_IS_A_SHARE = "its result is marked as revealed, but depends on the masks, so it is a share"
_LEAVES_TABLE = "a table index that depends on the data leaves its section"


class Recorder:
    def __init__(self, processor: CallProcessor, tape: Tape, stuck_masks: bool = False) -> None:
        self.channels = (VALUE, PRODUCT, REGISTER, FLAGS, OVERWRITE, SHADOW, *processor.pipeline.channels)
        self.sites = array("i")  # step, channel and sample, wherever a sample occurs
        self.checks: dict[Check, int] = {}  # each with its number
        self.revealing: set[int] = set()  # the steps that made a word public
        self._processor, self._tape, self._stuck_masks = processor, tape, stuck_masks
        self._numbers = {name: number for number, name in enumerate(self.channels)}
        self._clock = Clock(processor.firmware.core.costs, processor.executed)
        self._is_loop_test = cache(partial(is_loop_test, processor.firmware))
        self._taped: dict[Datum, Taped] = {}
        self._masks: dict[int, Taped] = {}  # of each limb of the inputs

    def read(self, stretch: Stretch) -> None:
        for step in stretch.steps:
            self._taped.update(zip(step.results, self._results(step), strict=True))
        for samples in stretch.samples:
            self._sample(samples)
        for samples in stretch.shadow:
            self._sample(samples, SHADOW)
        for datum, address, flaw, message in stretch.guards:
            by_chance = datum.taint == RANDOM
            guard = self._tape.guard(self.taped(datum), datum.value, self._check(flaw, address, message, by_chance))
            if by_chance and self._is_loop_test(address):
                self._tape.loop_tests.append(guard)

    def taped(self, word: Content) -> Taped:
        if isinstance(word, int):
            return word
        assert isinstance(word, Datum)
        if word not in self._taped:
            self._taped[word] = self._input(word)
        return self._taped[word]

    def _input(self, datum: Datum) -> Taped:
        tape, origin = self._tape, datum.place and self._processor.caller.origins.get(datum.place)
        if not origin:
            return tape.draw()
        if origin.share is None:
            return tape.input(origin.limb)
        if origin.lender not in self._masks:
            self._masks[origin.lender] = 0 if self._stuck_masks else tape.draw()
        share: Taped = tape.xor(self._masks[origin.lender], 0 if origin.share else tape.input(origin.limb))
        return share

    def _results(self, step: Step) -> tuple[Taped, ...]:
        tape, operands = self._tape, list(map(self.taped, step.operands))
        if step.computation is REVEAL:
            self.revealing.add(step.number)
            return (tape.reveal(operands[0], self._check(Flaw.REVEAL, step.address, _IS_A_SHARE)),)
        if step.computation is LOOK_UP:
            address, region = operands
            assert isinstance(region, int)
            return (tape.look_up(address, region, self._check(Flaw.ADDRESS, step.address, _LEAVES_TABLE)),)
        if step.computation.draws:
            tape.cycle = self._clock(step.number)
        results = step.computation.run(tape, *operands)
        while tape.products:
            self._note(step.number, PRODUCT, tape.sample(tape.products.pop(), 0))
        return results

    def _sample(self, samples: Samples, instead: str = "") -> None:
        step, transitions = samples
        for channel, old, new, mirrored in transitions:
            if channel in self._numbers and not (is_public(old) and is_public(new)):
                arriving = self._tape.mirrored(self.taped(new)) if mirrored else self.taped(new)
                self._note(step, instead or channel, self._tape.sample(self.taped(old), arriving))

    def _note(self, step: int, channel: str, sample: int | None) -> None:
        if sample is not None:
            self.sites.extend((step, self._numbers[channel], sample))

    def _check(self, flaw: Flaw, address: int, message: str, by_chance: bool = False) -> int:
        check = Check(Finding(flaw, address, self._processor.text(address), message), by_chance)
        return self.checks.setdefault(check, len(self.checks))
