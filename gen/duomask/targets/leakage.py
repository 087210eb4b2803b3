"""Which values meet where: the leakage levels, and each core's latches."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import cache
from typing import NamedTuple

from duomask.targets.isa import Form, Opcode
from duomask.targets.ise import MaskedOpcode


class Level(IntEnum):
    """Each level includes those below it."""

    VALUE = 1  # every word computed, loaded or stored
    REGISTER = 2  # old ^ new at each register write
    PIPELINE = 3  # old ^ new in each latch and memory word, and the shadow of taken branches


class Probe(Enum):
    BIT = "bit"  # each bit of a sample is independent of the secrets
    WORD = "word"  # so is each whole sample


class Tap(Enum):
    """A word that an instruction handles."""

    SOURCE = "source"
    RESULT = "result"
    OLD_RESULT = "old result"  # the destination before the write
    MEMORY = "memory"  # the whole aligned word that a load or store moves
    PUBLIC = "public"


class Touch(NamedTuple):
    """A word entering a latch. If not `sure`, the latch may also keep what it held, and both cases must be safe."""

    latch: str
    tap: Tap
    which: int = 0  # of the sources or results
    sure: bool = True
    mirrored: bool = False  # the word arrives bit-reversed


VALUE, REGISTER, OVERWRITE, SHADOW = "value", "register", "overwrite", "branch shadow"
A, B, C, D = "operand A", "operand B", "operand C", "operand D"
RESULT, ODD_RESULT = "result", "odd result"
LOAD_BUS, STORE_BUS, BUS = "load bus", "store bus", "memory bus"
OPERAND_LATCHES = frozenset({A, B, C, D})


@dataclass(frozen=True, eq=False)
class Pipeline:
    latches: dict[Form, tuple[Touch, ...]]
    shadow: int  # instructions after a taken branch that still enter the pipeline
    shadow_executes: bool  # they also compute, so none of them may handle a share

    def touches(self, opcode: Opcode) -> tuple[Touch, ...]:
        return _masked_touches(opcode) if isinstance(opcode, MaskedOpcode) else self.latches.get(opcode.form, ())


def _maybe(latch: str, tap: Tap, index: int = 0) -> Touch:
    return Touch(latch, tap, index, sure=False)


_TWO_REGISTER = (Touch(A, Tap.SOURCE, 0), Touch(B, Tap.SOURCE, 1), Touch(RESULT, Tap.RESULT))
_LOADED = (Touch(LOAD_BUS, Tap.MEMORY), Touch(BUS, Tap.MEMORY))
_STORED = (Touch(STORE_BUS, Tap.MEMORY), Touch(BUS, Tap.MEMORY))

# After MAPS (Le Corre et al.) and uELMO (Gao and Oswald). Published models agree only on two-register operations, so
# every other form may write a latch or leave it.
CORTEX_M = Pipeline(
    latches={
        Form.TWO_REGISTER: _TWO_REGISTER,
        Form.IMMEDIATE: (_maybe(A, Tap.SOURCE), _maybe(RESULT, Tap.RESULT)),
        Form.MOVE: (_maybe(B, Tap.SOURCE), _maybe(RESULT, Tap.RESULT)),
        Form.SHIFT_BY_REGISTER: (_maybe(A, Tap.SOURCE), _maybe(B, Tap.SOURCE), _maybe(RESULT, Tap.RESULT)),
        Form.WIDE_CONSTANT: (_maybe(B, Tap.OLD_RESULT),),
        Form.LOAD: (_maybe(B, Tap.OLD_RESULT), *_LOADED),
        Form.STORE: (_maybe(B, Tap.SOURCE, 1), *_STORED),
        Form.PUSH: (_maybe(A, Tap.MEMORY), *_STORED),
        Form.POP: _LOADED,
    },
    shadow=2,
    shadow_executes=False,
)

_ONE_REGISTER = (Touch(A, Tap.SOURCE), Touch(B, Tap.PUBLIC), Touch(RESULT, Tap.RESULT))

# The SCARV core, from its RTL. All RV32 targets use it. Whether loaded data passes the result latch was not
# established.
SCARV = Pipeline(
    latches={
        Form.TWO_REGISTER: _TWO_REGISTER,
        Form.IMMEDIATE: _ONE_REGISTER,
        Form.MOVE: _ONE_REGISTER,
        Form.NOP: (Touch(A, Tap.PUBLIC), Touch(B, Tap.PUBLIC), Touch(RESULT, Tap.PUBLIC)),
        Form.LOAD: (Touch(A, Tap.SOURCE), _maybe(RESULT, Tap.RESULT), Touch(LOAD_BUS, Tap.MEMORY)),
        Form.STORE: (Touch(A, Tap.SOURCE), Touch(C, Tap.SOURCE, 1), Touch(STORE_BUS, Tap.MEMORY)),
    },
    shadow=3,
    shadow_executes=True,
)


@cache
def _masked_touches(opcode: MaskedOpcode) -> tuple[Touch, ...]:
    """Masked instructions carry share 1 bit-reversed. Unmasking reads its pair as a base instruction would."""
    if opcode.operands == "RP":
        return _TWO_REGISTER
    touches = [Touch(A, Tap.SOURCE, 0), Touch(RESULT, Tap.RESULT), Touch(ODD_RESULT, Tap.RESULT, 1, mirrored=True)]
    if opcode.operands[1] == "P":
        touches.append(Touch(C, Tap.SOURCE, 1, mirrored=True))
    if opcode.operands == "PPP":
        touches += [Touch(B, Tap.SOURCE, 2), Touch(D, Tap.SOURCE, 3, mirrored=True)]
    return tuple(touches)
