"""The whole pipeline: source, operations on secrets, operations on shares, instructions, verdicts, text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from duomask import render
from duomask.backend.assemble import Backend
from duomask.backend.dialects import Dialect, dialect_for
from duomask.backend.padding import padded
from duomask.backend.portable import CWriter, c_name
from duomask.backend.repair import repair
from duomask.errors import DuomaskError, InternalError
from duomask.header import check_names, header
from duomask.ir import Amendment
from duomask.lang.elaborator import elaborate
from duomask.lang.modules import Loader, Module
from duomask.listing import Listing
from duomask.masking import mask_program
from duomask.masking.lower import MaskedProgram
from duomask.masking.walk import Incomplete
from duomask.options import Options
from duomask.proof.reader import read_listing
from duomask.proof.verdicts import FunctionReport
from duomask.proof.verifier import Verifier
from duomask.results.check import Result, check_listing, check_program
from duomask.results.interpreter import Interpreter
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
    results: dict[str, Result]


class _Verified(NamedTuple):
    final: Listing
    written: Listing  # read back from its text, since the checks take it as they would a user's
    reports: list[FunctionReport]


def compile_module(
    loader: Loader, module: Module, options: Options, defines: Mapping[str, int], meaning: Module | None = None
) -> Compiled:
    """The results are checked against `meaning`, a plainer module with the same exports, if there is one."""
    holds = options.wait_limit is not None
    dialect = dialect_for(CORES[options.target], options.reserve, holds) if options.target in CORES else None
    program = _masked(loader, module, options, defines)
    check_names(program.routines, program.constants)
    signatures = [routine.signature for routine in program.routines if routine.signature]
    source = Interpreter(meaning or module, options, defines)
    if dialect:
        final, written, reports = _assembly(program, dialect, options)
        results = check_listing(written, source, signatures)
        code = render.assembly(final, {report.signature.name: report for report in reports}, results)
    else:
        results, reports = check_program(program, source, signatures), []
        writer = CWriter()
        functions = writer.write(program)
        tables = {c_name(symbol): words for symbol, words in program.tables.items() if symbol in writer.symbols}
        code = render.render("portable.c", functions=functions, tables=tables)
    for function, result in results.items():
        if result.verdict == "wrong":
            raise InternalError(f"the code for '{function}' is wrong, so nothing is written: {result.method}")
    return Compiled(
        code, header(signatures, program.constants, reports, results, options), signatures, reports, results
    )


def _masked(loader: Loader, module: Module, options: Options, defines: Mapping[str, int]) -> MaskedProgram:
    amendments: dict[str, Amendment] = {}
    while True:
        program = elaborate(loader, module, options, defines, amendments)
        if not any(routine.signature for routine in program.routines):
            raise DuomaskError("there is nothing to compile", hint="mark a function with 'export fn'")
        try:
            return mask_program(program, options)
        except Incomplete as incomplete:
            amendments |= incomplete.amendments


def _assembly(program: MaskedProgram, dialect: Dialect, options: Options) -> _Verified:
    backend, verifier = Backend(program, dialect, options), Verifier()
    verified = _repaired(backend.listing(in_place=True), dialect, verifier)
    channels = {finding.channel for report in verified.reports for finding in report.findings}
    if REGISTER in channels and VALUE not in channels:
        return _repaired(backend.listing(in_place=False), dialect, verifier)
    return verified


def _repaired(listing: Listing, dialect: Dialect, verifier: Verifier) -> _Verified:
    """The backend mends what the verifier finds between blocks."""
    for attempts_left in reversed(range(_MAX_VERIFICATIONS)):
        final = padded(listing, dialect)
        written = read_listing(render.assembly(final, {}, {}), "the generated assembly")
        reports = verifier.verify(written, examine=False)
        findings = [finding for report in reports for finding in report.findings]
        if not findings:
            return _Verified(final, written, reports)
        if not (attempts_left and repair(listing, final, findings, dialect)):
            break
    return _Verified(final, written, verifier.verify(written))
