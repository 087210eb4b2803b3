"""The generated functions of a linked firmware, decoded from its bytes."""

import struct
from collections import Counter, defaultdict
from dataclasses import replace

from duomask.errors import DuomaskError
from duomask.machine.elf import Firmware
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
    functions: defaultdict[Options, list[Function]] = defaultdict(list)
    for routine in firmware.routines:
        options = routine.options
        options = replace(options, leakage=leakage or options.leakage, probe=probe or options.probe)
        name = routine.name if namesakes[routine.name] == 1 else f"{routine.name}@{routine.address:#x}"
        functions[replace(options, interrupts=OPEN) if routine.prelude is PreludeForm.OPEN else options].append(
            _decoded(firmware, routine, name)
        )
    places = {name: table.address for name, table in addresses.items()}
    return [Listing(options, some, tables, places) for options, some in functions.items()]


def _decoded(firmware: Firmware, routine: RoutineRecord, name: str) -> Function:
    """Bytes that are no known instruction leave a gap, which no proof can cross."""
    start, code = routine.address, firmware.read(routine.address, routine.size)

    def halfword(address: int) -> int | None:
        two = code[address - start : address - start + 2]
        return int.from_bytes(two, "little") if len(two) == 2 else None

    function, layout = Function(name, [], routine.signature and replace(routine.signature, name=name)), []
    address = start
    while address < start + routine.size:
        instruction, size = firmware.fetch(halfword, address)
        if instruction:
            function.lines.append(replace(instruction, reveals=address in routine.reveals))
            layout.append(range(address, address + size))
        elif address == start:
            raise DuomaskError(f"{name} in {firmware.path} does not start with a known instruction")
        address += size
    function.layout = layout
    return function
