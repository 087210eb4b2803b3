"""Names the section of each function, so that no linker script puts a veneer between a caller and its callee."""

from duomask.machine.isa import Form, Instruction
from duomask.machine.listing import Listing


def section_names(listing: Listing) -> dict[str, str]:
    """Functions that are joined by calls take the name of the first exported one.

    Each still has a section of its own, for `--gc-sections`. But a script places sections by name, so these stay
    together.
    """
    families = {function.name: {function.name} for function in listing.functions}
    for function in listing.functions:
        for line in function.lines:
            if isinstance(line, Instruction) and line.opcode.form is Form.CALL and line.label in families:
                joined = families[function.name] | families[line.label]
                families.update(dict.fromkeys(joined, joined))
    exported = [function.name for function in listing.functions if function.signature]
    return {name: next((head for head in exported if head in family), name) for name, family in families.items()}
