"""The Python interface to the proof of a linked firmware."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from duomask.driver.inspection import Inspector, Linked
from duomask.emit.report import Report
from duomask.errors import DuomaskError, Position
from duomask.machine.call import MAX_INSTRUCTIONS, Invocation
from duomask.machine.call.arguments import Argument
from duomask.machine.cores import CoreChoice
from duomask.machine.elf import Firmware
from duomask.machine.leakage import Probe
from duomask.machine.linked import linked_listings
from duomask.machine.options import LEVELS, OPEN, PROBES, Options
from duomask.proof.calls import verify_call
from duomask.proof.verdicts import FunctionReport, Objection
from duomask.results.check import Result
from duomask.support.room import room
from duomask.support.team import Progress, Team
from duomask.support.typecheck import checked


@checked
def verify_firmware(
    path: str | os.PathLike[str],
    function: str | None = None,
    arguments: Sequence[Argument] = (),
    *,
    leakage: str | None = None,
    probe: str | None = None,
    core: CoreChoice | None = None,
    reveal: Iterable[str | int] = (),
    ports: Mapping[int, int | None] | None = None,
    max_instructions: int = MAX_INSTRUCTIONS,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Report:
    """Verify every generated function of an ELF file from its bytes, by default in the model that it was made for.

    With a `function`, verify one call of that instead, whoever wrote it. Its `arguments`, `reveal`, `ports` and
    `max_instructions` are as for `duomask.sim.trace`.
    """
    firmware, reveal = Firmware(path, core), list(reveal)
    if function is None and (arguments or reveal or ports):
        raise DuomaskError("there is no function to call", hint="name it before its arguments")
    with room():
        if function is None:
            return _every_function(firmware, leakage, probe, jobs, progress)
        target = firmware.routines[0].options.target if firmware.routines else firmware.target.name
        options = Options(target, leakage or "pipeline", probe or "word", interrupts=OPEN, core=firmware.core.file)
        if progress:
            progress("proving", function)
        request = Invocation(firmware, function, arguments, reveal, (), ports or {}, max_instructions)
        report = verify_call(request, LEVELS[options.leakage], Probe(options.probe))
        return Report(options, (_located(firmware, report),))


def _every_function(
    firmware: Firmware, leakage: str | None, probe: str | None, jobs: int, progress: Progress | None
) -> Report:
    reports: list[FunctionReport] = []
    results: dict[str, Result] = {}
    models: dict[str, Options] = {}
    for number, listing in enumerate(linked_listings(firmware, leakage, probe)):
        with Team(jobs, progress) as team:
            linked = Linked(firmware.path, firmware.core.file, leakage, probe, number)
            inspector = team.start(Inspector)
            found = inspector.verify(team, linked)
            results |= inspector.check(team, linked, None, [report for report in found if not report.findings])
        reports += [_located(firmware, report) for report in found]
        models |= {report.signature.name: listing.options for report in found}
    return Report(_weakest(list(models.values())), tuple(reports), results, models)


def _weakest(models: list[Options]) -> Options:
    """What holds for all of them."""
    limits = [options.wait_limit for options in models]
    return replace(
        models[0],
        leakage=min((options.leakage for options in models), key=LEVELS.__getitem__),
        probe=min((options.probe for options in models), key=PROBES.index),
        interrupts=max(filter(None, limits)) if all(limits) else OPEN,
    )


def _located(firmware: Firmware, report: FunctionReport) -> FunctionReport:
    def located(objection: Objection) -> Objection:
        file, _, line = (firmware.source_line(objection.address) or "").rpartition(":")
        return replace(
            objection, source=Position(file, int(line)) if file else None, place=firmware.place(objection.address)
        )

    return replace(report, findings=tuple(map(located, report.findings)))
