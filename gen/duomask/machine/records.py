"""The section `.duomask`, in which a linked file says where its generated functions and tables are, and what they are.

The section is not loaded. Each record is tied to its function (`SHF_LINK_ORDER`), so a linker keeps both or neither.
A record is four strings (prelude form, model, name, description) after its version, and then words: the address, the
size, the address of each reveal mark, and -1.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto

from duomask.errors import DuomaskError
from duomask.machine.cores import CoreChoice
from duomask.machine.listing.facts import options_from, read_signature, signatures_in
from duomask.machine.options import Options
from duomask.machine.signature import Signature

SECTION = ".duomask"
TABLE, ROUTINE = "table", "routine"  # the descriptions of what has no signature
MACRO_START, MACRO_END = ".macro duo_record name, about, reveals:vararg", ".purgem duo_record"
_VERSION = 1
_ANSWERS = ", answers "  # between a signature and its fingerprint
_RECORD = re.compile(rb"([ -~]+)\0" * 4 + rb"((?:.{4}){2,}?)\xff{4}", re.DOTALL)


class PreludeForm(StrEnum):
    """What the firmware's build made of the instructions that hold interrupts off."""

    PLAIN = auto()
    OPEN = auto()  # -DDUO_INTERRUPTS_OPEN
    HOOKS = auto()  # -DDUO_INTERRUPTS_HOOKS


@dataclass(frozen=True)
class TableRecord:
    name: str  # a local one, which other files use too
    address: int
    size: int


@dataclass(frozen=True)
class RoutineRecord:
    name: str
    address: int  # without Thumb's bit 0
    size: int
    options: Options
    signature: Signature | None  # None for an outlined routine
    reveals: tuple[int, ...]
    prelude: PreludeForm
    fingerprint: str  # of its source's answers to the trial inputs; empty if it has none


def record_macro(model: str) -> str:
    """Defines `duo_record`, which goes right after what it describes."""
    return rf"""    {MACRO_START}
1:
    .pushsection {SECTION}, "o", %progbits, \name
    .byte {_VERSION}
#if defined(DUO_INTERRUPTS_OPEN)
    .asciz "{PreludeForm.OPEN}"
#elif defined(DUO_INTERRUPTS_HOOKS)
    .asciz "{PreludeForm.HOOKS}"
#else
    .asciz "{PreludeForm.PLAIN}"
#endif
    .asciz "{model}", "\name", "\about"
    .4byte \name, 1b - \name
    .4byte \reveals
    .4byte -1
    .popsection
    .endm
"""


def record_line(name: str, about: Signature | str, reveals: Iterable[str] = (), fingerprint: str = "") -> str:
    if isinstance(about, Signature):
        about = f"{about}, {about.random_words} random word{'s' * (about.random_words != 1)}"
    return ", ".join([f"duo_record {name}", f'"{about}{_ANSWERS * bool(fingerprint)}{fingerprint}"', *reveals])


def read_records(data: bytes, file: str, core: CoreChoice | None = None) -> Iterator[RoutineRecord | TableRecord]:
    at = 0
    while at < len(data):
        if data[at] != _VERSION:
            problem = f"{file} has a record of version {data[at]} in {SECTION}, and this duomask reads {_VERSION}"
            raise DuomaskError(problem, hint="upgrade duomask; or, if the file is damaged, link it again")
        if not (match := _RECORD.match(data, at + 1)):
            raise damaged_record(file, f"at offset {at:#x}")
        form, model, name, about = (text.decode() for text in match.groups()[:4])
        address, size, *reveals = (word for (word,) in struct.iter_unpack("<I", match[5]))
        at = match.end()
        if about == TABLE:
            yield TableRecord(name, address, size)
            continue
        address &= ~1
        about, _, fingerprint = about.partition(_ANSWERS)
        described = [found[1:] for found in signatures_in(about) if found[0] == name]
        is_described = bool(described) or about == ROUTINE
        if form not in list(PreludeForm) or not is_described or any(not 0 <= a - address <= size for a in reveals):
            raise damaged_record(file, f"of {name}")
        try:
            fields = {key: value.split("/") for key, _, value in (field.partition("=") for field in model.split())}
            options = options_from(fields, "it", core)
            signature = read_signature(name, *described[0]) if described else None
        except DuomaskError as error:
            raise DuomaskError(f"cannot use the record of {name} in {file}: {error.message}", hint=error.hint) from None
        yield RoutineRecord(name, address, size, options, signature, tuple(reveals), PreludeForm(form), fingerprint)


def damaged_record(file: str, which: str) -> DuomaskError:
    return DuomaskError(f"the record {which} in section {SECTION} of {file} is damaged", hint="link the file again")
