"""The whole pipeline: source, operations on secrets, operations on shares, instructions, verdict, text."""

from collections.abc import Mapping
from dataclasses import dataclass

from duomask import render
from duomask.backend.assemble import Backend
from duomask.backend.dialects import Dialect, dialect_for
from duomask.backend.padding import padded
from duomask.backend.portable import CWriter, c_name
from duomask.backend.repair import repair
from duomask.errors import DuomaskError
from duomask.header import check_names, header
from duomask.lang.elaborator import elaborate
from duomask.lang.modules import Loader, Module
from duomask.listing import Listing
from duomask.masking import mask_program
from duomask.masking.lower import MaskedProgram
from duomask.masking.walk import OutputIsInput
from duomask.options import Options
from duomask.proof.reader import read_listing
from duomask.proof.verdicts import FunctionReport
from duomask.proof.verifier import Verifier
from duomask.signature import Signature
from duomask.targets import CORES
from duomask.targets.leakage import REGISTER, VALUE

_MAX_VERIFICATIONS = 4


@dataclass(frozen=True)
class Compiled:
    code: str
    header: str
    signatures: list[Signature]
    reports: list[FunctionReport]  # none for target c


def compile_module(loader: Loader, module: Module, name: str, options: Options, defines: Mapping[str, int]) -> Compiled:
    dialect = dialect_for(CORES[options.target], options.reserve) if options.target in CORES else None
    program = _masked(loader, module, options, defines)
    check_names(program.routines, program.constants)
    signatures = [routine.signature for routine in program.routines if routine.signature]
    if dialect:
        code, reports = _assembly(program, dialect, options)
    else:
        writer = CWriter()
        functions = writer.write(program)
        tables = {c_name(symbol): words for symbol, words in program.tables.items() if symbol in writer.symbols}
        code, reports = render.render("portable.c", functions=functions, tables=tables), []
    return Compiled(code, header(signatures, program.constants, reports, options), signatures, reports)


def _masked(loader: Loader, module: Module, options: Options, defines: Mapping[str, int]) -> MaskedProgram:
    buffered: set[str] = set()
    while True:
        program = elaborate(loader, module, options, defines, buffered)
        if not any(routine.signature for routine in program.routines):
            raise DuomaskError("there is nothing to compile", hint="mark a function with 'export fn'")
        try:
            return mask_program(program, options)
        except OutputIsInput as overlap:
            buffered.add(str(overlap))


def _assembly(program: MaskedProgram, dialect: Dialect, options: Options) -> tuple[str, list[FunctionReport]]:
    backend, verifier = Backend(program, dialect, options), Verifier()
    final, reports = _repaired(backend.listing(in_place=True), dialect, verifier)
    channels = {finding.channel for report in reports for finding in report.findings}
    if REGISTER in channels and VALUE not in channels:
        final, reports = _repaired(backend.listing(in_place=False), dialect, verifier)
    return render.assembly(final, {report.signature.name: report for report in reports}), reports


def _repaired(listing: Listing, dialect: Dialect, verifier: Verifier) -> tuple[Listing, list[FunctionReport]]:
    """The verifier reads the text, as it would a user's. The backend mends what it finds between blocks."""
    for attempts_left in reversed(range(_MAX_VERIFICATIONS)):
        final = padded(listing, dialect)
        written = read_listing(render.assembly(final, {}), "the generated assembly")
        reports = verifier.verify(written, examine=False)
        findings = [finding for report in reports for finding in report.findings]
        if not findings:
            return final, reports
        if not (attempts_left and repair(listing, final, findings, dialect)):
            break
    return final, verifier.verify(written)
