"""The C header of a compiled file. No name in it has two meanings."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from duomask import ir
from duomask.backend.portable import c_name
from duomask.emit import render
from duomask.errors import DuomaskError, Position
from duomask.machine.options import Options
from duomask.machine.signature import Signature
from duomask.proof.verdicts import FunctionReport
from duomask.results.check import Result


def check_names(routines: Sequence[ir.Routine], constants: Mapping[str, int]) -> None:
    """Refuses a macro that would have two values, or that would replace the name of a function or a parameter."""
    exported = [(routine.signature, routine.position) for routine in routines if routine.signature]
    macros = {name: (value, f"the constant '{name}'") for name, value in constants.items()}
    for signature, position in exported:
        for macro, value, meaning in _sizes(signature):
            earlier_value, earlier = macros.setdefault(macro, (value, meaning))
            if earlier_value != value:
                raise _collision(macro, earlier, meaning, position)
    outlined = {c_name(routine.name) for routine in routines if not routine.signature}
    for signature, position in exported:
        if signature.name in outlined:
            raise DuomaskError(f"in C, an outlined function is called '{signature.name}' too", position, "rename one")
        for name in (signature.name, *signature.pointers):
            if name in macros:
                meaning = "a function" if name == signature.name else f"a parameter of '{signature.name}'"
                raise _collision(name, macros[name][1], meaning, position)


def header(
    signatures: Sequence[Signature],
    constants: Mapping[str, int],
    reports: Iterable[FunctionReport],
    results: Mapping[str, Result],
    options: Options,
) -> str:
    sizes = {signature.name: {macro: value for macro, value, _ in _sizes(signature)} for signature in signatures}
    # Two headers share a guard only if they declare the same things, whatever their files are called.
    declarations = repr((list(map(str, signatures)), sizes, dict(constants)))
    return render.render(
        "header.h",
        guard=f"DUO_GENERATED_{hashlib.sha256(declarations.encode()).hexdigest()[:16].upper()}_H",
        options=options,
        core=options.profile if options.has_core else None,
        signatures=signatures,
        sizes=sizes,
        reports={report.signature.name: report for report in reports},
        results=results,
        constants=constants,
    )


def _sizes(signature: Signature) -> list[tuple[str, int, str]]:
    """Each macro, its value and what it stands for."""
    function = signature.name
    sizes = [(f"{function}_random_words", signature.random_words, f"the random words of '{function}'")]
    for parameter in signature.parameters:
        meaning = f"the size of '{parameter.name}' in '{function}'"
        sizes.append((f"{function}_{parameter.name}_words", parameter.words, meaning))
        if "unaligned" in parameter.qualifiers:
            sizes.append((f"{function}_{parameter.name}_bytes", parameter.size, meaning))
    return [(macro.upper(), value, meaning) for macro, value, meaning in sizes]


def _collision(name: str, first: str, second: str, position: Position | None) -> DuomaskError:
    return DuomaskError(f"in the C header, {name} would be both {first} and {second}", position, "rename one of them")
