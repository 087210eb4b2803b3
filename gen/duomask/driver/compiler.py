"""The whole pipeline: source, operations on secrets, operations on shares, instructions, verdicts, text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from duomask.backend.assemble import Backend
from duomask.backend.dialects import Dialect
from duomask.backend.dialects.choice import dialect_for
from duomask.backend.dispatch import Dispatcher
from duomask.backend.padding import padded
from duomask.backend.portable import CWriter, c_name
from duomask.backend.repair import repair
from duomask.driver.inspection import Assembly, Inspector
from duomask.emit import render
from duomask.emit.header import check_names, header
from duomask.errors import DuomaskError, InternalError
from duomask.ir import TableCost
from duomask.lang.exports import elaborate
from duomask.lang.modules import Loader, Module
from duomask.machine.contract.interrupts import WAIT
from duomask.machine.leakage import REGISTER, VALUE
from duomask.machine.listing import Listing
from duomask.machine.options import LEVELS, Options
from duomask.machine.signature import Signature
from duomask.masking import find_amendments, mask_program
from duomask.masking.bounds import check_bounds
from duomask.masking.lower import MaskedProgram
from duomask.proof.verdicts import FunctionReport
from duomask.results.check import Result, check_program
from duomask.results.interpreter import Interpreter
from duomask.support.team import Task, Team

_MAX_VERIFICATIONS = 4
_Verify = Callable[..., list[FunctionReport]]


@dataclass(frozen=True)
class Compiled:
    code: str
    header: str
    signatures: tuple[Signature, ...]
    reports: tuple[FunctionReport, ...]  # none for target c
    results: dict[str, Result]
    tables: tuple[TableCost, ...]


@dataclass(frozen=True)
class Job:
    loader: Loader
    module: Module
    meaning: Module  # what the results are checked against: `module`, or a plainer one with the same exports
    options: Options
    defines: Mapping[str, int]

    def interpreter(self) -> Interpreter:
        return Interpreter(self.meaning, self.options, self.defines)


class _Workshop:
    """What each process of the team builds for itself."""

    def __init__(self, job: Job) -> None:
        options, self.job = job.options, job
        holds, level = options.wait_limit is not None, LEVELS[options.leakage]
        self.dialect = dialect_for(options.profile, options.reserve, holds, level) if options.has_core else None
        self.program = _masked(job)
        check_names(self.program.routines, self.program.constants)
        self.dispatcher = self.dialect and Dispatcher(self.program, self.dialect, level)
        self.inspector = Inspector()

    def landmarks(self) -> list[object]:
        return [self, self.job, self.inspector, *(self.dispatcher.landmarks() if self.dispatcher else ())]

    def check_operations(self, signature: Signature) -> Result:
        return check_program(self.program, self.job.interpreter(), signature)


class _Verified(NamedTuple):
    final: Listing
    written: Assembly  # the checks take its text as they would a user's
    reports: list[FunctionReport]


def compile_job(job: Job, team: Team) -> Compiled:
    team.progress("masking", "")
    shop = team.start(partial(_Workshop, job), _Workshop.landmarks)
    options, program, inspector = job.options, shop.program, shop.inspector
    signatures = tuple(routine.signature for routine in program.routines if routine.signature)
    if shop.dialect and shop.dispatcher:
        backend = Backend(program, shop.dialect, options, shop.dispatcher, team)
        final, written, reports = _assembly(backend, shop.dialect, partial(inspector.verify, team))
        results = inspector.check(team, written, job.interpreter, reports)
        code = render.assembly(final, {report.signature.name: report for report in reports}, results)
    else:
        tasks = [Task(signature.name, partial(shop.check_operations, signature)) for signature in signatures]
        results, reports = team.run("checking results", tasks), []
        writer = CWriter()
        functions = writer.write(program)
        tables = {c_name(symbol): words for symbol, words in program.tables.items() if symbol in writer.symbols}
        code = render.render("portable.c", functions=functions, tables=tables)
    for function, result in results.items():
        if result.verdict == "wrong":
            raise InternalError(f"the code for '{function}' is wrong, so nothing is written: {result.method}")
    declarations = header(signatures, program.constants, reports, results, options)
    return Compiled(code, declarations, signatures, tuple(reports), results, tuple(program.table_costs))


def _masked(job: Job) -> MaskedProgram:
    elaborated = partial(elaborate, job.loader, job.module, job.options, job.defines)
    program = elaborated({})
    if not program.exports:
        raise DuomaskError("there is nothing to compile", hint="mark a function with 'export fn'")
    check_bounds(program)
    amendments = find_amendments(program)
    return mask_program(elaborated(amendments) if amendments else program, job.options)


def _assembly(backend: Backend, dialect: Dialect, verify: _Verify) -> _Verified:
    verified = _within_wait(backend, dialect, verify)
    channels = {finding.channel for report in verified.reports for finding in report.findings}
    if REGISTER in channels and VALUE not in channels:
        backend.keep_operands()
        return _within_wait(backend, dialect, verify)
    return verified


def _within_wait(backend: Backend, dialect: Dialect, verify: _Verify) -> _Verified:
    """Clears lengthen the waits by more than the backend can foresee, so it may have to place its windows again."""
    while True:
        listing = backend.listing()
        verified = _repaired(listing, dialect, verify)
        late = [report for report in verified.reports if any(found.channel == WAIT for found in report.findings)]
        if not late:
            return verified
        backend.shorten_waits({report.signature.name: report.longest_wait or 0 for report in late}, listing)


def _repaired(listing: Listing, dialect: Dialect, verify: _Verify) -> _Verified:
    """The backend mends what the verifier finds between blocks."""
    for attempts_left in reversed(range(_MAX_VERIFICATIONS)):
        final = padded(listing, dialect)
        written = Assembly(render.assembly(final, {}, {}), "the generated assembly", core=listing.options.core)
        reports = verify(written, examine=False)
        findings = [finding for report in reports for finding in report.findings if finding.channel != WAIT]
        if not findings:
            return _Verified(final, written, reports)
        if not (attempts_left and repair(listing, final, findings, dialect)):
            break
    return _Verified(final, written, verify(written, examine=True))
