"""A solution as a gadget in the language, which the compiler and the verifier then check."""

import tempfile
from pathlib import Path

from duomask.driver import api
from duomask.search.problem import PLAIN, Problem, Solution


def proved_gadget(problem: Problem, solution: Solution, name: str, optimal: bool) -> str:
    source = _gadget(problem, solution, name, optimal)
    parameters = ", ".join(f"independent x{number}: u32" for number in range(len(problem.inputs)))
    arguments = ", ".join(f"x{number}" for number in range(len(problem.inputs)))
    results = len(solution.results)
    kind = "u32" if results == 1 else f"[u32; {results}]"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gadget_found.duo").write_text(source)
        path = Path(folder, "check.duo")
        body = f"return gadget_found.{name}({arguments})"
        path.write_text(f"import gadget_found\nexport fn check({parameters}) -> {kind} {{ {body} }}\n")
        api.compile_file(path, PLAIN)  # values are the same on every core
    return source


def _gadget(problem: Problem, solution: Solution, name: str, optimal: bool) -> str:
    names = {table: f"{problem.inputs[share // 2]}.{share % 2}" for share, table in enumerate(problem.shares)}
    prefix, body = "t", []
    while any(taken.startswith(prefix) for taken in problem.inputs):
        prefix += "t"
    for number, gate in enumerate(solution.gates, 1):
        body.append(f"{prefix}{number} = {gate.operation.text.format(names[gate.left], names[gate.right])}")
        names[gate.table] = f"{prefix}{number}"
    body.append("return " + ", ".join(f"shares({names[first]}, {names[second]})" for first, second in solution.results))
    kinds = ", ".join(["uN"] * len(solution.results))
    returns = f"({kinds})" if len(solution.results) > 1 else kinds
    claim = ", the fewest possible" if optimal else ""
    masks = ", with linear masks" if problem.linear_masks else ""
    return "".join(
        [
            f"# {'; '.join(problem.expressions)}\n",
            f"# {len(solution.gates)} operations on {problem.options.target}{masks}{claim}.\n",
            f"gadget {name}({', '.join(f'{x}: uN' for x in problem.inputs)}) -> {returns} {{\n",
            *(f"    {line}\n" for line in body),
            "}\n",
        ]
    )
