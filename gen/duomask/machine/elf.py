"""Reads a linked ELF file: its memory image, its symbols, its records and its source lines."""

import io
import os
import re
import struct
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.constants import E_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import ARMAttributesSection, SymbolTableSection

from duomask.errors import DuomaskError, suggest
from duomask.machine.cores import CoreChoice, core_for, read_core
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import ACCESSES, JUMPS, Halfwords, Instruction, Role
from duomask.machine.records import SECTION, RoutineRecord, TableRecord, damaged_record, read_records
from duomask.machine.targets import ELF_MACHINES, FAMILIES, Target, target_of_elf
from duomask.support.typecheck import require

_REVEAL_PREFIX = "duo_reveal."
_RELATIVE = {"EM_ARM": 23, "EM_RISCV": 3}  # the relocations that add the load address
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_FOREIGN = re.compile(r"_x(?!crypto|mask)")  # another vendor's extension, which may use the same custom opcodes


@dataclass(frozen=True)
class Region:
    """Addressable memory. Past the end of `data` it reads as zero."""

    name: str
    start: int
    size: int
    writable: bool = True
    data: bytes = b""

    @property
    def end(self) -> int:
        return self.start + self.size


class ThreadVariables(NamedTuple):
    """What the thread pointer points to."""

    data: bytes
    size: int


@dataclass(frozen=True)
class ElfSymbol:
    name: str
    address: int
    size: int
    is_function: bool
    is_local: bool
    in_code: bool
    file: str = ""  # the source of a local one

    def ends_by(self, address: int) -> bool:
        return self.size > 0 and self.address + self.size <= address


class Firmware:
    """A linked 32-bit Thumb or RISC-V executable, with its variables as start-up code would leave them.

    By default its core is the one that its generated functions are for, or else the usual one for its instructions.
    """

    def __init__(self, path: str | os.PathLike[str], core: CoreChoice | None = None) -> None:
        require("core", core, CoreChoice | None)
        self.path, core = Path(path), None if core is None else read_core(core)
        try:
            self._content = self.path.read_bytes()
        except OSError as error:
            raise DuomaskError(f"cannot read {self.path}: {error.strerror}") from error
        if not self._content.startswith(b"\x7fELF"):
            raise DuomaskError(f"{self.path} is not an ELF file", hint="pass the linked executable")
        try:
            elf = ELFFile(io.BytesIO(self._content))
            target = self.target = self._identify(elf)
            self.regions = self._read_regions(elf)
            self.thread_variables = _thread_variables(elf)
            self._symbols = _told_apart(self._read_symbols(elf))
            records = self._read_records(elf, core)
            self._modes = _modes(elf)
            architecture = _riscv_architecture(elf)
            self._has_foreign_opcodes = bool(_FOREIGN.search(architecture))
            self._has_zcmp = "_zcmp" in architecture  # or else its encodings are floating-point stores
        except DuomaskError:
            raise
        except Exception as error:  # pyelftools raises nearly anything on a damaged file
            raise DuomaskError(f"{self.path} is a damaged ELF file ({error})") from error
        self.routines = tuple(record for record in records if isinstance(record, RoutineRecord))
        named = {routine.options.profile.file for routine in self.routines}
        if len(named) > 1:
            raise DuomaskError(f"{self.path} has functions for different cores", hint="choose one with --core")
        self.core = core_for(target, next(iter(named), core or FAMILIES[target.facts["family"]]["core"]))
        self.tables = tuple(record for record in records if isinstance(record, TableRecord))
        labelled = frozenset(s.address for s in self._symbols if s.name.startswith(_REVEAL_PREFIX))
        self.reveals = labelled.union(*(routine.reveals for routine in self.routines))
        if not self._symbols:  # the file is stripped
            self._symbols = [ElfSymbol(r.name, r.address, r.size, True, not r.signature, True) for r in self.routines]

    def _identify(self, elf: ELFFile) -> Target:
        if elf["e_machine"] not in ELF_MACHINES or elf.elfclass != 32 or not elf.little_endian:
            raise DuomaskError(
                f"{self.path} is {elf.elfclass}-bit code for {elf.get_machine_arch()}",
                hint="the simulator runs little-endian Thumb-2 and RV32",
            )
        if _riscv_architecture(elf).startswith("rv64"):
            raise DuomaskError(f"{self.path} is RV64 code", hint="the simulator runs little-endian Thumb-2 and RV32")
        needs_symbols = any(kind not in (0, _RELATIVE[elf["e_machine"]]) for kind, _, _ in _fixups(elf))
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN") or needs_symbols:
            raise DuomaskError(f"{self.path} is not a linked executable", hint="link it statically first")
        return target_of_elf(elf["e_machine"], _mark(elf))

    def _read_regions(self, elf: ELFFile) -> tuple[Region, ...]:
        regions, content = [], _relocated(elf, self._content)
        for section in elf.iter_sections():
            flags, offset, size = section["sh_flags"], section["sh_offset"], section["sh_size"]
            if not flags & SH_FLAGS.SHF_ALLOC or flags & SH_FLAGS.SHF_TLS or not size:
                continue
            stored = 0 if section["sh_type"] == "SHT_NOBITS" else size
            data = content[offset : offset + stored]
            if len(data) < stored:
                raise DuomaskError(f"{self.path} is a damaged ELF file (section {section.name} is cut short)")
            regions.append(Region(section.name, section["sh_addr"], size, bool(flags & SH_FLAGS.SHF_WRITE), data))
        if not regions:
            raise DuomaskError(f"{self.path} has no sections to load")
        for low, high in pairwise(sorted(regions, key=lambda region: region.start)):
            if high.start < low.end:
                raise DuomaskError(
                    f"sections {low.name} and {high.name} of {self.path} overlap at {high.start:#x}",
                    hint="link a copy without overlays, in which each section has addresses of its own",
                )
        return tuple(regions)

    def _read_symbols(self, elf: ELFFile) -> list[ElfSymbol]:
        sections = list(elf.iter_sections())
        code = {index for index, section in enumerate(sections) if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR}
        symbols, file = [], ""
        for symbol in (s for table in sections if isinstance(table, SymbolTableSection) for s in table.iter_symbols()):
            kind, is_local = symbol["st_info"]["type"], symbol["st_info"]["bind"] == "STB_LOCAL"
            if kind == "STT_FILE":
                file = symbol.name.rpartition("/")[2]
            elif symbol.name and not symbol.name.startswith(("$", ".L")) and symbol["st_shndx"] != "SHN_UNDEF":
                in_code = symbol["st_shndx"] in code
                address = symbol["st_value"] & ~in_code  # bit 0 only says that the code is Thumb
                facts = symbol["st_size"], kind == "STT_FUNC", is_local, in_code, file * is_local
                symbols.append(ElfSymbol(symbol.name, address, *facts))
        return symbols

    def _read_records(self, elf: ELFFile, core: CoreChoice | None) -> list[RoutineRecord | TableRecord]:
        data = b"".join(section.data() for section in elf.iter_sections() if section.name == SECTION)
        records = list(read_records(data, str(self.path), core))
        for record in records:
            if len(self.read(record.address, record.size)) < record.size:
                raise damaged_record(str(self.path), f"of {record.name}")
        return records

    def read(self, address: int, size: int) -> bytes:
        """Bytes that the file stores. They stop short at the end of a section."""
        region = next((r for r in self.regions if r.start <= address < r.end), None)
        return region.data[address - region.start : address - region.start + size] if region else b""

    def instruction_at(self, address: int) -> tuple[Instruction | None, int]:
        def halfword(at: int) -> int | None:
            return int.from_bytes(two, "little") if len(two := self.read(at, 2)) == 2 else None

        return self.fetch(halfword, address)

    def fetch(self, halfword: Halfwords, address: int) -> tuple[Instruction | None, int]:
        """As `InstructionSet.fetch`, but for opcodes that another extension may have taken."""
        instruction, size = self.core.isa.fetch(halfword, address)
        if not instruction or (instruction.opcode.is_custom and self._has_foreign_opcodes):
            return None, size
        if instruction.steps and not self._has_zcmp:
            return None, size
        return _with_role(instruction, self.core.isa.stack_pointer), size

    def code_bytes(self, executed: Iterable[Executed]) -> int:
        """Whole functions, where their symbols have a size; elsewhere, the instructions that ran."""
        sizes: dict[int, int] = {}
        for address, size in {step.address: step.size for step in executed}.items():
            owner = self.owner(address)
            is_inside = owner and address < owner.address + owner.size
            sizes |= {owner.address: owner.size} if owner and is_inside else {address: size}
        return sum(sizes.values())

    def symbol(self, name: str) -> int | None:
        return next((symbol.address for symbol in self._symbols if symbol.name == name), None)

    def address(self, place: str | int) -> int:
        """The code address that `place` names: `symbol`, `symbol+offset` or a number."""
        if isinstance(place, int):
            return place & ~1
        name, _, offset = place.partition("+")
        try:
            distance = int(offset or "0", 0)
            if name[:1].isdigit():
                return int(name, 0) + distance & ~1
        except ValueError:
            raise DuomaskError(f"'{place}' is not an address", hint="write name, name+0x1c or 0x8000120") from None
        named = [s for s in self._symbols if s.in_code and name in (s.name, s.name.removeprefix(s.file + ":"))]
        addresses = {s.address for s in named if not s.is_local} or {s.address for s in named}
        if not addresses:
            known = {symbol.name for symbol in self._symbols if symbol.in_code}
            hint = suggest(name, known, "was it inlined, dropped by --gc-sections, or stripped?")
            raise DuomaskError(f"{self.path} has no function '{name}'", hint=hint)
        if len(addresses) > 1:
            listed = ", ".join(sorted({s.name if s.name != name else hex(s.address) for s in named}))
            raise DuomaskError(f"{self.path} has several functions '{name}'", hint=f"give one of: {listed}")
        return addresses.pop() + distance

    def is_a32(self, address: int) -> bool:
        """Whether the symbols say that Arm's other instruction set is at `address`."""
        index = bisect_right(self._modes, (address, True))
        return bool(index) and not self._modes[index - 1][1]

    def place(self, address: int) -> str:
        """The inverse of `address`."""
        symbol = self.owner(address)
        if symbol and not symbol.size:
            symbol = _nearest(self._labels, address)
        return f"{symbol.name}+{address - symbol.address:#x}" if symbol else hex(address)

    def owner(self, address: int) -> ElfSymbol | None:
        """The function that holds `address`. Assembly often has routines that are only labels, outside any other."""
        nearest = (_nearest(symbols, address) for symbols in (self._landmarks, self._labels))
        return next((symbol for symbol in nearest if symbol and not symbol.ends_by(address)), None)

    def source_line(self, address: int) -> str | None:
        """`file:line`, if there is debugging information."""
        index = bisect_right(self._lines, address, key=lambda row: row[0])
        return (self._lines[index - 1][1] or None) if index else None

    @cached_property
    def _labels(self) -> list[ElfSymbol]:
        named = (s for s in self._symbols if s.in_code and not s.name.startswith(_REVEAL_PREFIX))
        return sorted(named, key=lambda symbol: (symbol.address, symbol.is_function, not symbol.is_local))

    @cached_property
    def _landmarks(self) -> list[ElfSymbol]:
        return [symbol for symbol in self._labels if symbol.is_function or not symbol.is_local]

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        try:
            dwarf = ELFFile(io.BytesIO(self._content)).get_dwarf_info(follow_links=False)
            runs = [run for unit in dwarf.iter_CUs() for run in _line_runs(dwarf.line_program_for_CU(unit))]
        except Exception:  # a report is still useful without source lines
            return []
        # A linker leaves the lines of the functions that it drops at address 0, where flash may start too.
        ends = {s.address + s.size for s in self._symbols if s.is_function and s.size}
        has_function = any(s.is_function and s.address == 0 for s in self._symbols)
        rows = [row for run in runs if run[0][0] or (has_function and run[-1][0] in ends) for row in run]
        return sorted(rows, key=lambda row: (row[0], bool(row[1])))


@cache
def _with_role(instruction: Instruction, stack_pointer: int) -> Instruction:
    """All that the bytes tell. A clear looks like any other instruction."""
    form = instruction.opcode.form
    if form in ACCESSES:
        on_stack = stack_pointer in instruction.src[:1] or instruction.opcode.name.startswith(("push", "pop"))
        return replace(instruction, role=Role.SPILL if on_stack else Role.MEMORY)
    return replace(instruction, role=Role.CONTROL if form in JUMPS else Role.LOGIC)


def _told_apart(symbols: list[ElfSymbol]) -> list[ElfSymbol]:
    """Static functions that share a name are called `file.c:name`."""
    names = Counter(symbol.name for symbol in symbols if symbol.is_function)
    return [
        replace(s, name=f"{s.file}:{s.name}") if names[s.name] > 1 and s.file.endswith(_C_SUFFIXES) else s
        for s in symbols
    ]


def _fixups(elf: ELFFile) -> Iterator[tuple[int, int, int | None]]:
    """What a position-independent executable leaves to its loader: each kind, address, and addend if it has one."""
    for section in elf.iter_sections() if elf["e_type"] == "ET_DYN" else ():
        if isinstance(section, RelocationSection) and section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            for fixup in section.iter_relocations():
                yield fixup["r_info_type"], fixup["r_offset"], fixup.entry.get("r_addend")


def _relocated(elf: ELFFile, content: bytes) -> bytes:
    """As if it were loaded where it is linked."""
    addends = [(address, addend) for kind, address, addend in _fixups(elf) if kind and addend is not None]
    if not addends:
        return content
    patched = bytearray(content)
    for address, addend in addends:
        struct.pack_into("<i", patched, next(elf.address_offsets(address, 4)), addend)
    return bytes(patched)


def _thread_variables(elf: ELFFile) -> ThreadVariables | None:
    for segment in elf.iter_segments("PT_TLS"):
        # On Arm the thread pointer leads to two words of its own, and the variables follow.
        offset = max(8, segment["p_align"]) if elf["e_machine"] == "EM_ARM" else 0
        return ThreadVariables(bytes(offset) + segment.data(), offset + segment["p_memsz"])
    return None


def _nearest(symbols: list[ElfSymbol], address: int) -> ElfSymbol | None:
    index = bisect_right(symbols, address, key=lambda symbol: symbol.address)
    return symbols[index - 1] if index else None


def _modes(elf: ELFFile) -> list[tuple[int, bool]]:
    """Where a stretch of Arm code starts, and whether it is Thumb."""
    if elf["e_machine"] != "EM_ARM":
        return []
    return sorted(
        (symbol["st_value"] & ~1, symbol.name[:2] == "$t" or bool(symbol["st_value"] & 1))
        for table in elf.iter_sections()
        if isinstance(table, SymbolTableSection)
        for symbol in table.iter_symbols()
        if symbol.name[:2] in ("$a", "$t") or (symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_size"])
    )


def _mark(elf: ELFFile) -> str:
    """What tells one target of a machine from another: an Arm architecture's number, or RISC-V's calling convention."""
    if elf["e_machine"] == "EM_RISCV":
        return "ilp32e" if elf["e_flags"] & E_FLAGS.EF_RISCV_RVE else "ilp32"
    sections = (section for section in elf.iter_sections() if isinstance(section, ARMAttributesSection))
    vendors = (vendor for section in sections for vendor in section.iter_subsections())
    scopes = (scope for vendor in vendors if vendor["vendor_name"] == "aeabi" for scope in vendor.iter_subsubsections())
    return next((str(tag.value) for scope in scopes for tag in scope.iter_attributes("TAG_CPU_ARCH")), "")


def _riscv_architecture(elf: ELFFile) -> str:
    """Such as `rv32i2p1_m2p0`. Empty if the file does not say."""
    sections = elf.iter_sections("SHT_RISCV_ATTRIBUTES") if elf["e_machine"] == "EM_RISCV" else ()
    found = (re.search(rb"rv\d+\w+", section.data()) for section in sections)
    return next((match[0].decode() for match in found if match), "")


def _line_runs(program: Any) -> Iterator[list[tuple[int, str]]]:
    """For each run of code, the addresses at which the source line changes. An empty line ends it."""
    if program is None:
        return
    names = [entry.name.decode(errors="replace").rpartition("/")[2] for entry in program["file_entry"]]
    first = 0 if program["version"] >= 5 else 1
    run = []
    for state in (entry.state for entry in program.get_entries() if entry.state):
        run.append((state.address, "" if state.end_sequence else f"{names[state.file - first]}:{state.line}"))
        if state.end_sequence:
            yield run
            run = []
