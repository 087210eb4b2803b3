"""From operations on secrets to operations on shares, with the refreshes that make every value safe."""

from duomask import ir
from duomask.machine.leakage import Probe
from duomask.machine.options import Options
from duomask.masking.lower import Lowering, MaskedProgram
from duomask.masking.walk import Facts, Incomplete, Walk


def mask_program(program: ir.Program, options: Options) -> MaskedProgram:
    hardware_masks = options.has_masked_instructions
    facts = Facts(program, hardware_masks)
    exports = [routine for routine in program.routines if routine.signature]
    amendments: dict[str, ir.Amendment] = {}
    settled = False
    while not settled:  # a plan that changes may change the masks that reach every other
        settled = True
        for export in exports:
            walk = Walk(program, export, facts, Probe(options.probe))
            try:
                walk.run()
            except Incomplete as incomplete:
                amendments |= incomplete.amendments
            settled &= walk.settled
        if amendments:
            raise Incomplete(amendments)
    lowering = Lowering(program, facts, hardware_masks)
    for routine in program.routines:
        lowering.routine(routine)
    return lowering.result
