"""The Python interface to the compiler, the verifier and the interpreter."""

import operator
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from duomask.driver.compiler import Job, compile_job
from duomask.driver.inspection import MAX_LISTING_BYTES, Assembly, Inspector, Source
from duomask.driver.rebuild import rebuilt
from duomask.emit import render
from duomask.emit.report import Report
from duomask.errors import STANDARD_PREFIX, DuomaskError, LeakError
from duomask.lang.exports import check_exports
from duomask.lang.modules import STANDARD_LIBRARY, FunctionDef, Loader, read_text
from duomask.lang.names import check_name
from duomask.lang.parser import keywords
from duomask.lang.variants import adder_module
from duomask.machine.cores import CoreChoice, read_core
from duomask.machine.listing.processor import CONTROL
from duomask.machine.options import Options, require_one_of
from duomask.machine.signature import MAX_WIDTH, Signature
from duomask.proof.verdicts import FunctionReport
from duomask.results import direct
from duomask.results.check import Result
from duomask.results.interpreter import Interpreter
from duomask.support.outputs import OutputFile, write
from duomask.support.room import room
from duomask.support.team import Progress, Team
from duomask.support.typecheck import checked


@dataclass(frozen=True)
class Generated:
    """The text of `NAME.S` or `NAME.c`, and of `NAME.h`."""

    name: str
    code: str
    header: str
    report: Report | None  # None for target c, of which nothing is proved
    sources: tuple[Path, ...]  # every file that was read
    _signatures: tuple[Signature, ...]
    results: Mapping[str, Result]  # how each function's result was checked

    @property
    def random_words(self) -> dict[str, int]:
        """For each exported function."""
        return {signature.name: signature.random_words for signature in self._signatures}

    @checked
    def files(self, folder: str | Path) -> dict[Path, str]:
        suffix = "S" if self.report else "c"
        return {Path(folder, f"{self.name}.{suffix}"): self.code, Path(folder, f"{self.name}.h"): self.header}

    def outputs(self, folder: str | Path) -> list[OutputFile]:
        return [OutputFile(path, text) for path, text in self.files(folder).items()]

    @checked
    def write(self, folder: str | Path) -> None:
        """Both files or neither. Refuses to replace one that duomask did not write."""
        write(self.outputs(folder), self.sources)


@checked
def compile_file(
    path: str | Path,
    options: Options,
    *,
    name: str | None = None,
    defines: Mapping[str, int] | None = None,
    variant: str | None = None,
    allow_leaks: bool = False,
    cache: bool = True,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Generated:
    """Compile and verify the exported functions of a `.duo` file. Raises `LeakError` unless all are proved.

    `variant` names the adder for `+` and `-` on secrets. `jobs` processes share the work, and `progress` is told
    each stage and function. Neither they nor `cache` change the outcome.
    """
    name = Path(path).stem if name is None else name
    if not name or Path(name).name != name:
        raise DuomaskError(f"{name!r} is not a file name", hint="give the folder with -o")
    with room(), Team(jobs, progress) as team:
        loader = Loader(adder_module(variant, options, allow_leaks))
        module = loader.load(Path(path))
        return _generated(Job(loader, module, module, options, _integers(defines)), team, cache, name, allow_leaks)


@checked
def generate_adder(
    width: int,
    options: Options,
    *,
    op: str = "add",
    variant: str | None = None,
    rolled: bool = False,
    independent_inputs: bool = False,
    name: str | None = None,
    allow_leaks: bool = False,
    cache: bool = True,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Generated:
    """Generate and verify `void NAME(z, x, y, random)`. The name defaults to `duo_add32` and the like."""
    if not 1 <= width <= MAX_WIDTH:
        raise DuomaskError(f"there is no adder of width {width}", hint=f"widths run from 1 to {MAX_WIDTH}")
    module = adder_module(variant, options, allow_leaks)
    name = f"duo_{op}{width}" if name is None else name
    require_one_of("operation", op, ("add", "sub"))
    check_name(name)
    if name in keywords() or name == module:
        raise DuomaskError(f"'{name}' is a keyword or a module of the language", hint="choose another name")
    promise = "independent " if independent_inputs else ""
    fields = {"name": name, "width": width, "variant": module, "rolled": rolled, "subtract": int(op == "sub")}
    texts = [render.render("adder.duo", plainly=plainly, promise=promise, **fields) for plainly in (False, True)]
    with room(), Team(jobs, progress) as team:
        loader = Loader(module)
        adder, meaning = (loader.declare(text, STANDARD_PREFIX + "adder", STANDARD_LIBRARY) for text in texts)
        return _generated(Job(loader, adder, meaning, options, {}), team, cache, name, allow_leaks)


@checked
def verify_assembly(
    path: str | Path,
    *,
    leakage: str | None = None,
    probe: str | None = None,
    core: CoreChoice | None = None,
    against: str | Path | None = None,
    defines: Mapping[str, int] | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Report:
    """Verify a generated `.S` file, by default in the model that its header names.

    Its results are checked too, if `against` names its source. `defines` are for that source.
    """
    if defines and against is None:
        raise DuomaskError("there is no source whose constants to define", hint="name it with --against")
    with room(), Team(jobs, progress) as team:
        core = None if core is None else read_core(core)
        assembly = Assembly(read_text(Path(path), MAX_LISTING_BYTES), str(path), leakage, probe, core)
        inspector = team.start(Inspector)
        options, reports = inspector.read(assembly)[0].options, inspector.verify(team, assembly)
        if against is None:
            return Report(options, tuple(reports))
        source = _source_of(reports, Path(against), options, _integers(defines))
        ending = [report for report in reports if all(finding.channel != CONTROL for finding in report.findings)]
        lost = {report.signature.name: Result("not checked", "its path could not be followed") for report in reports}
        return Report(options, tuple(reports), lost | inspector.check(team, assembly, source, ending))


def _source_of(reports: Sequence[FunctionReport], source: Path, options: Options, defines: Mapping[str, int]) -> Source:
    found = [report.signature for report in reports]
    interpreter, declared = _interpreter(source, options, defines, [signature.name for signature in found])
    for ours, theirs in zip(declared, found, strict=True):
        if ours != replace(theirs, random_words=0):
            hint = "give the source of this file, with the same --define options"
            raise DuomaskError(f"the assembly has {theirs}, but {source} has {ours}", hint=hint)
    return interpreter


def _interpreter(
    path: Path, options: Options, defines: Mapping[str, int], functions: Sequence[str]
) -> tuple[Source, list[Signature]]:
    loader = Loader(adder_module(None, options, allow_leaks=False))
    module = loader.load(path)
    signatures = check_exports(loader, module, options, defines, functions)
    return partial(Interpreter, module, options, defines), signatures


@checked
def interpret(
    path: str | Path,
    function: str,
    *inputs: Any,
    options: Options | None = None,
    defines: Mapping[str, int] | None = None,
) -> list[Any]:
    """Run an exported function on plain ints (nested lists for arrays). Returns its outputs, in parameter order."""
    with room():
        interpreter, (signature,) = _interpreter(Path(path), options or Options("c"), _integers(defines), [function])
        return direct.run(interpreter(), signature, _plain(inputs))


def _plain(value: Any) -> Any:
    """Ints in lists, from whatever stands for them."""
    with suppress(TypeError):
        return operator.index(value)
    if isinstance(value, str | Mapping | Set) or not isinstance(value, Iterable):
        raise DuomaskError(f"an input must be an int or a list of them, not {reprlib.repr(value)}")
    return [_plain(element) for element in value]


def _integers(defines: Mapping[str, int] | None) -> dict[str, int]:
    return {name: int(value) for name, value in (defines or {}).items()}


def _has_own_gadget(loader: Loader) -> bool:
    return any(
        isinstance(member, FunctionDef)
        and member.flavour == "gadget"
        and not member.position.file.startswith(STANDARD_PREFIX)
        for module in loader.modules.values()
        for member in module.members.values()
    )


def _generated(job: Job, team: Team, cache: bool, name: str, allow_leaks: bool) -> Generated:
    compiled, sources = rebuilt(job, team) if cache else (compile_job(job, team), tuple(job.loader.modules))
    sources += read_core(job.options.core).paths if job.options.core else ()
    report = Report(job.options, compiled.reports, compiled.results, {}, compiled.tables) if compiled.reports else None
    if report and report.verdict != "proved" and not allow_leaks:
        what = "leaks" if report.verdict == "leak" else "could not be proved free of leaks"
        hint = "mend the gadget, or " * _has_own_gadget(job.loader) + "pass --allow-leaks to write it anyway"
        raise LeakError(f"the code {what}\n{report}", report, hint)
    return Generated(name, compiled.code, compiled.header, report, sources, compiled.signatures, compiled.results)
