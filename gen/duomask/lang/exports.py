"""Elaborates what a module exports: its constants, and each function on the memory that its caller passes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import groupby

from duomask import ir
from duomask.errors import DuomaskError, suggest
from duomask.lang.elaborator import Elaborator
from duomask.lang.modules import Constant, FunctionDef, Loader, Module
from duomask.lang.names import check_name
from duomask.lang.runtime import Runtime
from duomask.lang.values import Scalar, Stored, lay_out
from duomask.lang.wiring import Turn
from duomask.machine.options import Options
from duomask.machine.signature import Parameter, Signature

_MAX_UNROLLED = 4  # elements that are copied in a row


def check_exports(
    loader: Loader, module: Module, options: Options, defines: Mapping[str, int], names: Iterable[str]
) -> list[Signature]:
    """Check the names and types of these functions, so that they can be interpreted."""
    elaborator = Elaborator(loader, module, options, defines)
    exported = {key: f for key, f in module.members.items() if isinstance(f, FunctionDef) and f.flavour == "export"}
    for name in names:
        if name not in exported:
            raise DuomaskError(f"there is no exported function '{name}'", hint=suggest(name, exported))
        _export(elaborator, exported[name], ir.Amendment())
    return [routine.signature for routine in elaborator.program.routines if routine.signature]


def elaborate(
    loader: Loader, module: Module, options: Options, defines: Mapping[str, int], amendments: Mapping[str, ir.Amendment]
) -> ir.Program:
    elaborator = Elaborator(loader, module, options, defines)
    for name, member in module.members.items():
        if isinstance(member, FunctionDef) and member.flavour == "export":
            _export(elaborator, member, amendments.get(name, ir.Amendment()))
        elif isinstance(member, Constant) and member.exported:
            _export_constant(elaborator, name, member)
    return elaborator.program


def _export(elaborator: Elaborator, function: FunctionDef, amendment: ir.Amendment) -> None:
    signature = elaborator.evaluator.signature(function)
    check_name(function.name, function.position)
    for pointer in signature.pointers:
        check_name(pointer, function.position, is_function=False)
    with elaborator.apart(False, function.position):
        pointers = {name: ir.Value() for name in signature.pointers[:-1]}
        memories = []
        for p in signature.parameters:
            memory = lay_out(p, [pointers[name] for name in p.pointers])
            memory = replace(memory, exposed=True, independent="independent" in p.qualifiers)
            unaligned = "unaligned" in p.qualifiers
            memories.append(replace(memory, writable=p.is_written, volatile=p.is_written, unaligned=unaligned))
        # Bytes are written last of all, and never read back.
        bytewise = {p.name for p in signature.parameters if p.is_written and "unaligned" in p.qualifiers}
        staged = amendment.staged | bytewise
        working = [
            _stage(elaborator, p, memory) if p.name in staged else memory
            for p, memory in zip(signature.parameters, memories, strict=True)
        ]
        elaborator.evaluator.run_export(function, working)
        if bytewise:
            elaborator.code.start_block()  # so that no load of an input is scheduled after one of them
        for p, memory, copy in zip(signature.parameters, memories, working, strict=True):
            if p.is_written and p.name in staged:
                _copy(elaborator, memory, copy)
            elif p.name in amendment.rewritten:  # like any other result, they then get clean shares
                _copy(elaborator, memory, memory, amendment.rewritten[p.name])
        routine = elaborator.finish(function.name, list(pointers.values()), [])
    routine.signature, routine.position = signature, function.position


def _stage(runtime: Runtime, parameter: Parameter, memory: Stored) -> Stored:
    """A buffer that stands in for a parameter."""
    buffer = runtime.buffer(replace(parameter, qualifiers=parameter.qualifiers - {"unaligned"}))
    if parameter.is_read:
        _copy(runtime, buffer, memory)
    return replace(buffer, writable=parameter.is_written)


def _copy(runtime: Runtime, target: Stored, source: Stored, elements: Collection[int] | None = None) -> None:
    """Copy these elements, or all. Long runs of them take a loop."""
    target, source = target.flattened(), source.flattened()
    count = len(target)
    chosen = range(count) if elements is None else set(elements)

    def turn(index: Scalar, carried: list[Scalar]) -> Turn:
        runtime.write(runtime.advance(target, index, count).first(), runtime.advance(source, index, count).first())
        return [], None

    for run in (list(run) for wanted, run in groupby(range(count), chosen.__contains__) if wanted):
        if len(run) > _MAX_UNROLLED:
            runtime.loop(range(run[0], run[-1] + 1), [], turn)
        else:
            for index in run:
                turn(runtime.constant(32, index), [])


def _export_constant(elaborator: Elaborator, name: str, constant: Constant) -> None:
    value, position = elaborator.evaluator.resolve(constant), constant.expression.position
    if not isinstance(value, int) or not 0 <= value < 1 << 32:
        raise DuomaskError("an exported constant must be an int of 32 bits", position, "drop 'export'")
    check_name(name, position)
    elaborator.program.constants[name] = value
