"""Makes a failing program smaller, by dropping statements for as long as it fails in the same way."""

from .model import Function


def _blocks(block):
    yield block
    for statement in block:
        for inner in statement.blocks:
            yield from _blocks(inner)


def shrink(program, fault, fault_of):
    """Changes `program`, and returns its last fault."""
    functions = [program.main, *(f for f in reversed(program.declarations.values()) if isinstance(f, Function))]
    for block in (block for function in functions for block in _blocks(function.body)):
        for at in reversed(range(len(block))):
            before, dropped = str(program), block.pop(at)
            smaller = str(program) != before and program.has_meaning() and fault_of(program)
            if smaller and smaller.splitlines()[0] == fault.splitlines()[0]:
                fault = smaller
            else:
                block.insert(at, dropped)
    return fault
