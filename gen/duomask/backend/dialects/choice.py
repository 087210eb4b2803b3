"""The dialect of each instruction set."""

from collections.abc import Collection

from duomask.backend.dialects import Dialect
from duomask.backend.dialects.baseline import BaselineDialect
from duomask.backend.dialects.riscv import RiscVDialect
from duomask.backend.dialects.thumb import ThumbDialect
from duomask.machine.cores import Core
from duomask.machine.isa import InstructionSet
from duomask.machine.isa.riscv import RiscV
from duomask.machine.isa.thumb import Thumb
from duomask.machine.isa.thumb.baseline import Baseline
from duomask.machine.leakage import Level

_DIALECTS: dict[type[InstructionSet], type[Dialect]] = {
    Thumb: ThumbDialect,
    Baseline: BaselineDialect,
    RiscV: RiscVDialect,
}


def dialect_for(core: Core, reserve: Collection[str], holds: bool, level: Level = Level.PIPELINE) -> Dialect:
    return _DIALECTS[type(core.isa)](core, reserve, holds, level)
