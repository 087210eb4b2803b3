"""The text of generated files, through the Jinja templates."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path, PurePath
from typing import Any

import jinja2

from duomask.backend.sections import section_names
from duomask.emit.unwind import Unwinder
from duomask.errors import STANDARD_PREFIX, Position
from duomask.machine.isa import Form, InstructionSet, Label, Line, Role
from duomask.machine.listing import FORMAT, REVEAL, Function, Listing
from duomask.machine.listing.facts import model_of
from duomask.machine.listing.platforms import FIXED_ADDRESS, LANDING_PAD, code_flags, has_landing_pads, platform_block
from duomask.machine.listing.prelude import prelude
from duomask.machine.records import MACRO_END, ROUTINE, TABLE, record_line, record_macro
from duomask.machine.signature import Signature
from duomask.proof.verdicts import FunctionReport
from duomask.results.check import NOT_CHECKED, Result


def c_parameters(signature: Signature, names: Sequence[str] | None = None) -> str:
    types = [
        ("" if p.is_written else "const ") + ("uint8_t" if "unaligned" in p.qualifiers else "uint32_t")
        for p in signature.parameters
        for _ in p.pointers
    ]
    return ", ".join(
        f"{kind} *{name}" for kind, name in zip([*types, "const uint32_t"], names or signature.pointers, strict=False)
    )


@cache
def _environment() -> jinja2.Environment:
    package = Path(__file__).resolve().parent.parent
    loader = jinja2.FileSystemLoader(
        [package / "templates", package.parent.parent / "templates"]
    )  # a wheel; a checkout
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["c_parameters"] = c_parameters
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template + ".j2").render(**values)


def _place(position: Position) -> str:
    """Without folders, so that the output does not depend on them, and without anything that could end a comment."""
    name = re.sub(r"[^\w.+-]", "_", PurePath(position.file).name, flags=re.ASCII)
    return f"{STANDARD_PREFIX * position.file.startswith(STANDARD_PREFIX)}{name}:{position.line}"


def _landing_sites(listing: Listing) -> set[Line | Function]:
    """What an indirect jump lands just after: an entry, and a call of a routine that returns through any register."""
    isa = listing.options.profile.isa
    if not has_landing_pads(isa):
        return set()
    code = [(f, line) for f in listing.functions for line in f.lines if not isinstance(line, Label)]
    indirect = {f.name for f, line in code if line.opcode.form is Form.RETURN and line.src != (isa.link,)}
    return {*(f for f in listing.functions if f.signature), *(line for _, line in code if line.label in indirect)}


def _lines(
    function: Function,
    isa: InstructionSet,
    unwinder: Unwinder,
    landing_sites: Collection[Line | Function],
    reveals: Iterator[int],
    result: Result,
) -> Iterator[str]:
    place, marks = "", []
    yield "    .cfi_startproc"
    if function in landing_sites:
        yield f"    {LANDING_PAD}"
    for line, directives in zip(function.lines, unwinder.directives(function), strict=True):
        yield from (f"    {directive}" for directive in directives)
        if isinstance(line, Label):
            yield f"{line.name}:"
            continue
        if line.reveals:
            marks.append(f"{REVEAL}.{next(reveals)}")
            yield f"{marks[-1]}:"
        notes = [line.opcode.name] * (line.opcode.form is Form.MASKED) + [line.role.value] * (
            line.role is not Role.LOGIC
        )
        if line.origin and _place(line.origin) != place:
            notes.append(place := _place(line.origin))
        text = "    " + isa.format(line)
        yield f"{text:39} /* {' '.join(notes)} */" if notes else text
        if line in landing_sites:
            yield f"    {LANDING_PAD}"
    yield "    .cfi_endproc"
    yield f"    .size {function.name}, . - {function.name}"
    yield "    " + record_line(function.name, function.signature or ROUTINE, marks, result.fingerprint)


def _holds_interrupts(function: Function) -> bool:
    return any(not isinstance(line, Label) and line.opcode.form is Form.SYSTEM for line in function.lines)


def assembly(listing: Listing, reports: Mapping[str, FunctionReport], results: Mapping[str, Result]) -> str:
    core, reveals = listing.options.profile, count()
    unwinder, sites = Unwinder(listing), _landing_sites(listing)
    functions = [
        (function, list(_lines(function, core.isa, unwinder, sites, reveals, results.get(function.name, NOT_CHECKED))))
        for function in listing.functions
    ]
    return render(
        "assembly.S",
        format=FORMAT,
        options=listing.options,
        core=core,
        platform=platform_block(core.isa) + FIXED_ADDRESS * bool(listing.tables and not core.isa.distance_parts),
        code_flags=code_flags(core.isa),
        prelude=prelude(core.isa, listing.options.reserve) if any(map(_holds_interrupts, listing.functions)) else "",
        record_macro=record_macro(model_of(listing.options)),
        record_end=MACRO_END,
        functions=functions,
        sections=section_names(listing),
        tables=[(name, words, record_line(name, TABLE)) for name, words in listing.tables.items()],
        reports=reports,
        results=results,
    )
