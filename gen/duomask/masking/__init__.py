"""From operations on secrets to operations on shares, with the refreshes that make every value safe.

The passes run in this order: `bounds`, `aliasing`, `liveness`, `planning`, `lower`, and where the source asks for it,
`hoisting`.
"""

from duomask import ir
from duomask.machine.leakage import Probe
from duomask.machine.options import Options
from duomask.masking.aliasing import parameters_to_copy
from duomask.masking.hoisting import hoist_masks
from duomask.masking.liveness import elements_to_rewrite, find_usage
from duomask.masking.lower import Lowering, MaskedProgram
from duomask.masking.planning import plan


def find_amendments(program: ir.Program) -> dict[str, ir.Amendment]:
    """For the exported functions that need one."""
    found = {}
    for export in program.exports:
        staged, rewritten = parameters_to_copy(program, export), elements_to_rewrite(program, export)
        if staged or rewritten:
            found[export.name] = ir.Amendment(staged, rewritten)
    return found


def mask_program(program: ir.Program, options: Options) -> MaskedProgram:
    """`program` is within its bounds, and has its amendments."""
    planners = plan(program, Probe(options.probe), options.generator, options.operands_meet)
    lowering = Lowering(program, find_usage(program), planners)
    for routine in program.routines:
        lowering.routine(routine)
    hoist_masks(lowering.result, is_worthwhile=options.has_core)
    return lowering.result
