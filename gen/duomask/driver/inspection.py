"""Verifies an assembly file or a firmware, and checks its results, one exported function at a time."""

import gc
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from duomask.machine.cores import CoreChoice
from duomask.machine.elf import Firmware
from duomask.machine.isa import JUMPS, Instruction, Label, Role
from duomask.machine.linked import linked_listings
from duomask.machine.listing import Code, Function, Listing
from duomask.machine.listing.reader import read_listing
from duomask.machine.signature import Signature
from duomask.proof.verdicts import FunctionReport
from duomask.proof.verifier import Verifier
from duomask.results.check import NOT_CHECKED, Result, check_code, check_fingerprint
from duomask.results.interpreter import Interpreter
from duomask.support.team import Task, Team

MAX_LISTING_BYTES = 1 << 26
_MAX_PROVED_TWICE = 1 / 8  # of a function's logic, when it starts a group of its own
Source = Callable[[], Interpreter]  # a new one for each function, since an interpreter draws masks as it goes


class Assembly(NamedTuple):
    """What `read_listing` takes."""

    text: str
    file: str
    leakage: str | None = None
    probe: str | None = None
    core: CoreChoice | None = None

    def listing(self) -> Listing:
        return read_listing(*self)


class Linked(NamedTuple):
    """One of the listings of a firmware."""

    path: Path
    core: CoreChoice
    leakage: str | None
    probe: str | None
    number: int

    def listing(self) -> Listing:
        return linked_listings(Firmware(self.path, self.core), self.leakage, self.probe)[self.number]


class Inspector:
    """A verifier's rules are incomplete, so its answer may depend on what it was asked before.

    So each group of functions has its own verifier, with any number of jobs.
    """

    def __init__(self) -> None:
        self._latest: tuple[Assembly | Linked, Listing, Code] | None = None
        self._groups: list[list[str]] = []
        self._verifiers: defaultdict[int, Verifier] = defaultdict(Verifier)

    def read(self, assembly: Assembly | Linked) -> tuple[Listing, Code]:
        if not self._latest or self._latest[0] != assembly:
            listing = assembly.listing()
            self._latest = assembly, listing, Code(listing)
        return self._latest[1:]

    def verify(self, team: Team, assembly: Assembly | Linked, examine: bool = True) -> list[FunctionReport]:
        """Later calls must be for versions of the same file, and are quick where it has not changed."""
        listing, code = self.read(assembly)
        exports = {function.name: function.signature for function in listing.functions if function.signature}
        self._groups = self._groups or _groups(listing, code)
        tasks = [
            Task(name, partial(self._report, assembly, number, exports[name], examine), chain=(Verifier, number))
            for number, group in enumerate(self._groups)
            for name in group
        ]
        reports = team.run("proving", tasks)
        return [reports[name] for name in exports]

    def check(
        self, team: Team, assembly: Assembly | Linked, source: Source | None, reports: list[FunctionReport]
    ) -> dict[str, Result]:
        """Without a source, by the fingerprints of linked functions."""
        longest_first = sorted(reports, key=lambda report: -report.cycles)
        tasks = [Task(r.signature.name, partial(self._result, assembly, source, r.signature)) for r in longest_first]
        results = team.run("checking results", tasks)
        return {report.signature.name: results[report.signature.name] for report in reports}

    def _report(self, assembly: Assembly | Linked, group: int, signature: Signature, examine: bool) -> FunctionReport:
        listing, code = self.read(assembly)
        report = self._verifiers[group].report(listing.options, code, signature, examine)
        gc.collect(1)  # the trace is large, and refers to itself
        return report

    def _result(self, assembly: Assembly | Linked, source: Source | None, signature: Signature) -> Result:
        _, code = self.read(assembly)
        if source:
            return check_code(code, source(), signature)
        recorded = code.owners[code.labels[signature.name]].fingerprint
        return check_fingerprint(code, signature, recorded) if recorded else NOT_CHECKED


def _groups(listing: Listing, code: Code) -> list[list[str]]:
    """The exports, largest group first. Those with much logic in common stay together, so that it is proved once."""
    stretches = {function.name: _stretches(function) for function in listing.functions}
    callees: defaultdict[str, list[str]] = defaultdict(list)
    for jump, target in code.targets.items():
        callees[code.owners[jump].name].append(code.owners[target].name)
    groups: defaultdict[str, list[str]] = defaultdict(list)  # by their first members
    sizes: Counter[str] = Counter()
    homes: dict[Hashable, str] = {}  # the group that first met each stretch
    for export in (function.name for function in listing.functions if function.signature):
        own = {stretch: None for name in _reached(export, callees) for stretch in stretches[name]}
        common: Counter[str] = Counter()
        for stretch in (stretch for stretch in own if stretch in homes):
            common[homes[stretch]] += len(stretch)
        size = sum(map(len, own))
        group = common.most_common(1)[0][0] if common.total() > size * _MAX_PROVED_TWICE else export
        groups[group].append(export)
        sizes[group] += size
        homes |= {stretch: group for stretch in own if stretch not in homes}
    return [groups[group] for group, _ in sizes.most_common()]


def _stretches(function: Function) -> list[tuple[Hashable, ...]]:
    """What it computes between one label or jump and the next, whatever the registers."""
    runs = groupby(function.lines, lambda line: isinstance(line, Label) or line.opcode.form in JUMPS)
    return [
        tuple(line.behaviour for line in lines if isinstance(line, Instruction) and line.role is Role.LOGIC)
        for _, lines in runs
    ]


def _reached(export: str, callees: dict[str, list[str]]) -> Iterable[str]:
    reached, pending = {export: None}, [export]
    while pending:
        new = dict.fromkeys(name for name in callees[pending.pop()] if name not in reached)
        reached |= new
        pending += new
    return reached
