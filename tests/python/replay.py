"""Holds proofs against runs: a witness against its two inputs under many masks, and a verdict against a t-test."""

from functools import cached_property

import numpy as np

from duomask import verify_firmware
from duomask.machine import operations
from duomask.machine.algebra import Integers
from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.caller import Knowledge
from duomask.machine.cores.timing import Clock
from duomask.machine.generator import ShiftRegisters
from duomask.machine.options import LEVELS
from duomask.sim import Secret

RUNS = 1024
TOLERANCE = 5 * 0.5 / RUNS**0.5  # five standard deviations


class Arrays(Integers):
    def __init__(self):
        self.generator = np.random.default_rng(0)
        self.cycle = 0

    @cached_property
    def registers(self):
        return ShiftRegisters(self, self.fresh())

    def generated(self, stream, delay=0):
        return self.registers.mask(stream, self.cycle, delay)

    def fresh(self):
        return self.generator.integers(0, 1 << 32, RUNS, dtype=np.uint64)

    def operate(self, op, a, b):
        return np.frompyfunc(operations.evaluate, 3, 1)(op, a, b).astype(np.uint64)


def with_values(argument, inputs):
    value = inputs.get(getattr(argument, "name", None))
    if value is None:
        return argument
    if isinstance(argument, Secret):
        return Secret(argument.name, argument.bits, argument.count, tuple(value))
    return type(argument)(argument.name, argument.size, bytes.fromhex(value))


def frequencies(firmware, function, arguments, leakage, objection, inputs):
    """For each sample at the objection's instruction and channel: how often the XOR of the witness's bits is 1."""
    request = Invocation(firmware, function, [with_values(argument, inputs) for argument in arguments])
    call, on = CallProcessor(request, firmware.core.pipeline, LEVELS[leakage], Knowledge.GIVEN), Arrays()
    limbs = [limb for argument in call.caller.inputs for limb in argument._pinned()[0]]
    masks = [on.fresh() & bits for argument in call.caller.inputs for bits in argument._full()]
    known, found, clock = {}, [], Clock(firmware.core.costs, call.executed)

    def value(word):
        if isinstance(word, int):
            return word
        if word not in known:
            limb, share, lender = call.caller.origins.get(word.place, (None, None, None))
            if limb is None:
                known[word] = on.fresh()
            else:
                known[word] = limbs[limb] if share is None else masks[lender] ^ limbs[limb] * (1 - share)
        return known[word]

    for stretch in call.run():
        for step in stretch.steps:
            on.cycle = clock(step.number)
            known.update(zip(step.results, step.computation.run(on, *map(value, step.operands)), strict=True))
        for number, transitions in stretch.samples + stretch.shadow:
            for channel, old, new, mirrored in transitions:
                if (call.executed[number].address, channel) == (objection.address, objection.channel):
                    sample = value(old) ^ (on.mirror(value(new)) if mirrored else value(new))
                    found.append(np.mean(sum(sample >> bit & 1 for bit in objection.witness.bits) & 1))
    return found


def is_confirmed(firmware, function, arguments, leakage, objection):
    witness = objection.witness
    first, second = (frequencies(firmware, function, arguments, leakage, objection, x) for x in witness.inputs)
    expected = np.array(witness.probabilities, dtype=float)
    return len(first) == len(second) and any(
        np.abs(expected - pair).max() < TOLERANCE for pair in zip(first, second, strict=True)
    )


def refuse_proof(call, arguments, reveal=()):
    """For a call that has failed a t-test. That an argument goes unread does not count as a reason."""
    options = {"core": call.firmware.core.file, "leakage": call.leakage, "reveal": reveal}
    report = verify_firmware(call.firmware.path, call.function, arguments, **options)
    assert {finding.channel for finding in report.functions[0].findings} - {"idle"}
