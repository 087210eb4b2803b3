"""Measures generated functions from their text, so that no assembler is needed."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from duomask.bench.measurement import Measurement, Site, generated_site
from duomask.driver.api import Generated
from duomask.driver.inspection import MAX_LISTING_BYTES
from duomask.errors import DuomaskError, suggest
from duomask.lang.modules import read_text
from duomask.machine.contract import Contract
from duomask.machine.cores import CoreChoice
from duomask.machine.listing import Code, Listing
from duomask.machine.listing.reader import read_listing
from duomask.machine.options import MAX_WAIT
from duomask.machine.processor import EXIT
from duomask.machine.signature import Signature
from duomask.support.typecheck import checked


def listing_of(code: Generated | str | Path, core: CoreChoice | None = None) -> Listing:
    if not isinstance(code, Generated):
        return read_listing(read_text(Path(code), MAX_LISTING_BYTES), str(code), core=core)
    if not code.report:
        raise DuomaskError("target c has no cycle model", hint="choose a core, or link the C and measure the ELF file")
    return read_listing(code.code, f"{code.name}.S", core=code.report.options.core if core is None else core)


@checked
def measure_kernels(
    code: Generated | str | Path,
    functions: Sequence[str] = (),
    *,
    lengths: Sequence[int] = (),
    core: CoreChoice | None = None,
) -> list[Measurement]:
    """One call of each exported function of generated assembly, or of those named.

    A function's message is what it writes. With `lengths`, it is called as often as a message of each length needs.
    """
    if any(length < 1 for length in lengths):
        raise DuomaskError("a message has at least one byte")
    listing = listing_of(code, core)
    exported = {function.name: function.signature for function in listing.functions if function.signature}
    for name in functions:
        if name not in exported:
            hint = suggest(name, exported, f"it has {', '.join(exported)}")
            raise DuomaskError(f"the file exports no function '{name}'", hint=hint)
    instructions = Code(listing)
    calls = [_measure(instructions, exported[name]) for name in functions or exported]
    return [repeated for call in calls for repeated in _repeat(call, lengths)] if lengths else calls


def _measure(code: Code, signature: Signature) -> Measurement:
    core, call = code.core, Contract(code, signature, level=None)
    deque(call.run(), maxlen=0)
    if call.pc != EXIT:
        raise DuomaskError(
            f"cannot follow {signature.name}: {[*call.complaints.values()][-1]}", hint="see 'duomask verify'"
        )
    sites: Counter[Site] = Counter()
    for step, cycles in zip(call.executed, core.costs(call.executed), strict=True):
        sites[generated_site(code.owners[step.address].name, step.instruction)] += cycles
    tables = {step.instruction.label.partition("+")[0] for step in call.executed} & code.tables.keys()
    written = [parameter for parameter in signature.parameters if parameter.is_written]
    return Measurement(
        signature.name,
        core.model,
        len(call.executed),
        code_bytes=sum(code.sizes[name] for name in {site.function for site in sites})
        + sum(4 * len(code.tables[name]) for name in tables),
        stack_bytes=call.memory.stack_bytes,
        context_bytes=sum(4 * p.words * len(p.pointers) for p in signature.parameters if p.secret),
        random_bytes=4 * signature.random_words,
        sites=sites,
        message_bytes=-(-sum(cell.width for parameter in written for cell in parameter.cells()) // 8) or None,
        longest_wait=call.interrupts.longest(core.slowest(call.executed), MAX_WAIT)[0] or None,
    )


def _repeat(call: Measurement, lengths: Sequence[int]) -> Iterator[Measurement]:
    if not call.message_bytes:
        raise DuomaskError(f"{call.function} writes nothing, so it has no message length")
    for length in lengths:
        calls = -(-length // call.message_bytes)
        yield replace(
            call,
            instructions=calls * call.instructions,
            random_bytes=calls * call.random_bytes,
            sites={site: calls * cycles for site, cycles in call.sites.items()},
            message_bytes=length,
        )
