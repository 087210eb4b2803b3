"""The verdict on final instructions. It is told only the C signatures and which results the source reveals."""

from collections.abc import Iterator

from duomask.machine.contract import Contract
from duomask.machine.contract.interrupts import INTERRUPT, WAIT
from duomask.machine.contract.linker import LINKER, linker_doubts
from duomask.machine.leakage import Probe
from duomask.machine.listing import Code
from duomask.machine.options import LEVELS, Options
from duomask.machine.processor import EXIT
from duomask.machine.signature import Cell, Signature
from duomask.machine.trace import Datum
from duomask.proof.flat import Travelling, same_masks, unflatten
from duomask.proof.inputs import Inputs, UniformMasks
from duomask.proof.inquiry import Inquiry, count_roles
from duomask.proof.prover import Prover
from duomask.proof.runs import Library
from duomask.proof.verdicts import FunctionReport, Objection


class Verifier:
    """Keeps what it has proved of each stretch of code, so a second look at a changed file is quick."""

    def __init__(self) -> None:
        self._library = Library()
        self._provers: dict[Signature, Prover] = {}

    def report(self, options: Options, code: Code, signature: Signature, examine: bool) -> FunctionReport:
        level, probe, limit = LEVELS[options.leakage], Probe(options.probe), options.wait_limit
        if signature not in self._provers:
            self._provers[signature] = Prover(Inputs(signature), probe, self._library)
        prover, inquiry = self._provers[signature], Inquiry(code.core, signature, probe, examine)
        call = Contract(code, signature, level, hides=limit is not None)
        for stretch in inquiry.follow(call, prover):
            for address, where, datum in stretch.exposures:
                if (address, INTERRUPT) not in inquiry.reasons and prover.is_share(datum):
                    inquiry.object(address, INTERRUPT, f"an interrupt may find a share in {where}")
        if call.pc == EXIT and inquiry.is_complete:
            for channel, reason in _flaws_at_exit(call, signature, prover):
                call.complain(channel, reason)
        prover.forget_trace()

        executed = call.executed
        longest_wait, late = (
            (None, []) if limit is None else call.interrupts.longest(code.core.slowest(executed), limit)
        )
        for number in late:
            reason = f"by here, interrupts have waited for more than {limit} modelled cycles"
            inquiry.object(executed[number].address, WAIT, reason)
        for (address, channel), reason in call.complaints.items():
            inquiry.object(address, channel, reason)
        for address, reason in linker_doubts(code, executed):
            inquiry.object(address, LINKER, reason)
        if options.has_masked_instructions:
            inquiry.check_hazards([now for now in executed if not code.is_removable(now.address)], level)
        functions = {code.owners[address].name for address in {now.address for now in executed}}
        return FunctionReport(
            signature,
            tuple(_objections(code, inquiry)),
            inquiry.method,
            cycles=code.core.cycles(executed),
            stack_bytes=call.memory.stack_bytes,
            code_bytes=sum(code.sizes[name] for name in functions),
            executed=count_roles(now.instruction for now in executed),
            longest_wait=longest_wait,
        )


def _objections(code: Code, inquiry: Inquiry) -> Iterator[Objection]:
    for (address, channel), (reason, witness) in inquiry.reasons.items():
        instruction = code.instructions[address]
        text = code.core.isa.format(instruction) if instruction.origin else code.core.isa.describe(instruction)
        yield Objection(address, text, instruction.origin, channel, reason, witness)


def _flaws_at_exit(call: Contract, signature: Signature, prover: Prover) -> Iterator[tuple[str, str]]:
    space, memory = prover.inputs.space, call.memory
    for where, datum in call.leftovers():
        if prover.is_share(datum):
            yield "exit", f"a share remains in {where}"
    for parameter in (p for p in signature.parameters if p.is_written):
        uniform, masks = UniformMasks(space), dict[Cell, Travelling]()
        for cell in parameter.cells():
            contents = [x for place in cell.places if isinstance(x := memory[place], int | Datum)]
            if len(contents) < len(cell.places) or any(isinstance(x, Datum) and x.opaque for x in contents):
                yield "output", f"'{parameter.name}' is not written whole"
                break
            shares = list(map(prover.travelling, contents))
            algebra, words = prover.simplest(shares)
            join = algebra.subtract if parameter.arithmetic else algebra.xor
            if any(any(word[cell.width :]) for word in words):
                yield "output", f"the bits above the width of '{parameter.name}' are not zero"
            if algebra.depends_on_masks(join(*words) if parameter.secret else words[0], cell.width):
                yield "output", f"the value of '{parameter.name}' depends on masks"
            if cell.lender:
                if not same_masks(shares[1], masks[cell.lender], cell.width):
                    yield "output", f"the masks of '{parameter.name}' do not repeat"
            elif parameter.secret:
                masks[cell] = shares[1]
        are_linear = all(uniform.add(word, cell.width) for cell, word in masks.items())
        if not (are_linear or uniform.are_triangular(unflatten(space, x)[: cell.width] for cell, x in masks.items())):
            yield "output", f"the masks of '{parameter.name}' are not uniform"
