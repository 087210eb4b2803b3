"""The targets, from the file that CMake and the scripts read too. docs/cores.md explains its keys."""

import json
from dataclasses import dataclass
from pathlib import Path

from duomask.machine.isa import InstructionSet
from duomask.machine.isa.riscv import RV32E, RV32I, RV32I_ISE, RV32I_ZBB
from duomask.machine.isa.thumb import THUMB2
from duomask.machine.isa.thumb.baseline import ARMV6M

_IN_WHEEL = Path(__file__).resolve().with_suffix(".json")
_DATA = json.loads((_IN_WHEEL if _IN_WHEEL.exists() else _IN_WHEEL.parents[3] / "cmake/targets.json").read_bytes())
_INSTRUCTION_SETS = {isa.name: isa for isa in (THUMB2, ARMV6M, RV32E, RV32I, RV32I_ZBB, RV32I_ISE)}


@dataclass(frozen=True, eq=False)
class Target:
    """Portable C has no instruction set, family or core."""

    name: str
    isa: InstructionSet | None
    facts: dict[str, str]  # its keys in the file, and those of its family


FAMILIES: dict[str, dict[str, str]] = _DATA["families"]
TARGETS = {
    row["name"]: Target(row["name"], _INSTRUCTION_SETS.get(row.get("isa")), FAMILIES.get(row.get("family"), {}) | row)
    for row in _DATA["targets"]
}
ASSEMBLY_TARGETS = tuple(name for name, target in TARGETS.items() if target.isa)
ELF_MACHINES = {family["elf_machine"] for family in FAMILIES.values()}


def target_of_elf(machine: str, mark: str) -> Target:
    """Unless the file has a target's `mark`, the target with the most instructions stands for its machine."""
    fitting = [target for target in TARGETS.values() if target.facts.get("elf_machine") == machine]
    marked = (target for target in fitting if mark in target.facts.get("elf_marks", "").split())
    return next(marked, None) or next(target for target in fitting if "richest" in target.facts)
