"""The generated functions of a linked firmware, decoded from its bytes."""

import struct
from collections import Counter, defaultdict
from dataclasses import replace

from duomask.errors import DuomaskError
from duomask.machine.elf import Firmware
from duomask.machine.hooks import HOOKS, hook_call
from duomask.machine.listing import Function, Listing
from duomask.machine.options import OPEN, Options
from duomask.machine.records import SECTION, PreludeForm, RoutineRecord


def linked_listings(firmware: Firmware, leakage: str | None = None, probe: str | None = None) -> list[Listing]:
    """One for each model that its records name. `leakage` and `probe` replace what those say."""
    if not any(routine.signature for routine in firmware.routines):
        hint = f"generate them again, and keep {SECTION} in the link; or name any function, with its arguments"
        raise DuomaskError(f"{firmware.path} has no record of a generated function", hint=hint)
    addresses = {f"{table.name}@{table.address:#x}": table for table in firmware.tables}
    tables = {
        name: struct.unpack(f"<{table.size // 4}I", firmware.read(table.address, table.size & ~3))
        for name, table in addresses.items()
    }
    namesakes = Counter(routine.name for routine in firmware.routines)
    functions: defaultdict[tuple[Options, PreludeForm], list[Function]] = defaultdict(list)
    for routine in firmware.routines:
        options = routine.options
        interrupts = OPEN if routine.prelude is PreludeForm.OPEN else options.interrupts
        options = replace(
            options, leakage=leakage or options.leakage, probe=probe or options.probe, interrupts=interrupts
        )
        name = routine.name if namesakes[routine.name] == 1 else f"{routine.name}@{routine.address:#x}"
        functions[options, routine.prelude].append(_decoded(firmware, routine, name))
    places = {name: table.address for name, table in addresses.items()}
    return [Listing(options, some, tables, places) for (options, _), some in functions.items()]


def _decoded(firmware: Firmware, routine: RoutineRecord, name: str) -> Function:
    """Bytes that are no known instruction leave a gap, which no proof can cross."""
    function, layout = Function(name, [], routine.signature and replace(routine.signature, name=name)), []
    address, end = routine.address, routine.address + routine.size
    while address < end:
        instruction, size = firmware.instruction_at(address)
        if routine.prelude is PreludeForm.HOOKS:
            is_plain_form = instruction and instruction.opcode.operation in HOOKS  # it would not pair with a hook
            instruction, size = hook_call(firmware, routine, address) or (None if is_plain_form else instruction, size)
        if instruction and address + size <= end:
            function.lines.append(replace(instruction, reveals=address in routine.reveals))
            layout.append(range(address, address + size))
        address += size
    if not layout or layout[0].start != routine.address:
        raise DuomaskError(f"{name} in {firmware.path} does not start with a known instruction")
    function.layout, function.fingerprint = layout, routine.fingerprint
    return function
