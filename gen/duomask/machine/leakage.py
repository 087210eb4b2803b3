"""The terms of a leakage model: its levels, its probes, and which word of an instruction enters which latch."""

from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from typing import NamedTuple

from duomask.machine.isa import Opcode, Route
from duomask.machine.ports import Pick, Port


class Level(IntEnum):
    """Each level includes those below it."""

    VALUE = 1  # every word computed, loaded or stored
    REGISTER = 2  # old ^ new at each register write
    PIPELINE = 3  # old ^ new in each latch, port and memory word, and the shadow of taken branches


class Probe(Enum):
    BIT = "bit"  # each bit of a sample is independent of the secrets
    WORD = "word"  # so is each whole sample


class Tap(IntEnum):
    """A kind of word that an instruction handles."""

    SOURCE = 0
    RESULT = 1
    OLD_RESULT = 2  # a destination before the write
    MEMORY = 3  # each whole aligned word that a load or store moves
    PUBLIC = 4
    SUM = 5  # of a load's base and the word on a port, which need not be an operand
    FLAG = 6  # the word that N and Z come from, and then that for C, as far as it sets those


class Touch(NamedTuple):
    """A word entering a latch. If not `sure`, the latch may also keep what it held, and both cases must be safe."""

    latch: str
    tap: Tap
    which: int = 0  # of the sources, results or ports
    sure: bool = True
    mirrored: bool = False  # the word arrives bit-reversed
    likely: bool = True  # it happens in the core's reference simulator
    lingers: bool = False  # it is not sure if the latch holds the second source, which is then being forwarded


# The channels that every core has. Its latches are the others.
VALUE, PRODUCT, REGISTER, FLAGS = "value", "partial product", "register", "flags"
OVERWRITE, SHADOW = "overwrite", "branch shadow"
# Only some have these. In the last two, words meet `JOINTLY`.
LOAD_BUFFER, STRAY_SUM, FLAG_LATCHES = "load buffer", "stray sum", ("sign and zero flags", "carry flag")
# No latch may be called as those are, or as the other findings of a report.
RESERVED_CHANNELS = {
    *(VALUE, PRODUCT, REGISTER, FLAGS, OVERWRITE, SHADOW, LOAD_BUFFER, STRAY_SUM, *FLAG_LATCHES),
    *("address", "aliasing", "branch", "control", "convention", "exit", "hazard", "idle", "interrupt", "linker"),
    *("multiplier", "output", "path", "reveal", "timing", "unsupported", "wait"),
}


@dataclass(frozen=True, eq=False)
class Pipeline:
    latches: dict[Route, tuple[Touch, ...]]
    shadow: int  # instructions after a taken branch that still enter the pipeline
    shadow_executes: bool  # they also compute, so none of them may handle a share
    early: frozenset[str]  # the latches that an instruction reaches even if it is discarded or its condition fails
    ports: tuple[Port, ...] = ()
    buffers: int = 0  # for loads, chosen by address
    has_flags: bool = False  # each flag is a latch. Or else the flags are one register
    masks_overlap: bool = False  # the masking extension has its generator as built, and not an ideal one
    is_one_core: bool = False  # so it has no unsure touch, and a shadow runs either whole or not at all

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(touch.latch for touches in self.latches.values() for touch in touches))

    @property
    def channels(self) -> list[str]:
        """The latches, ports and buffers."""
        return [*self.names, *(port.name for port in self.ports), *[LOAD_BUFFER] * bool(self.buffers)]

    @property
    def knows_steps(self) -> bool:
        """Whether it says what its ports select while one instruction runs as several."""
        return not self.ports or any(rule.selector.pick is Pick.COUNTED for port in self.ports for rule in port.short)

    @property
    def operands_meet(self) -> bool:
        """Whether one latch takes both operands of an operation, which no order and no clear can then keep apart."""
        taken = {(touch.latch, touch.which) for touch in self.latches[Route.TWO_REGISTER] if touch.tap is Tap.SOURCE}
        return any((latch, 1) in taken for latch, which in taken if which == 0)

    def touches(self, opcode: Opcode) -> tuple[Touch, ...]:
        return self.latches.get(opcode.route, ())

    def likeliest(self) -> "Pipeline":
        """One of the cores that this one stands for. A t-test simulates it, where a proof covers them all."""
        latches = {
            route: tuple(touch._replace(sure=True, lingers=False) for touch in touches if _is_simulated(touch))
            for route, touches in self.latches.items()
        }
        return replace(self, latches=latches, is_one_core=True)


def _is_simulated(touch: Touch) -> bool:
    """A t-test samples the flags themselves."""
    return touch.likely and touch.tap is not Tap.FLAG
