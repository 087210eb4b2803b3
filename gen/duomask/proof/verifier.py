"""The verdict on final instructions. It is told only the C signatures and which results the source reveals."""

from collections import Counter
from collections.abc import Iterator

from duomask.machine.leakage import Probe
from duomask.machine.listing import Code
from duomask.machine.options import LEVELS, Options
from duomask.machine.signature import Signature
from duomask.proof.flat import unflatten
from duomask.proof.inputs import Inputs, UniformMasks
from duomask.proof.interrupts import INTERRUPT, WAIT
from duomask.proof.prover import CROSS_PRODUCTS, Prover, Suspect
from duomask.proof.records import Address, Datum, Fault
from duomask.proof.runs import Library
from duomask.proof.trace import Tracer
from duomask.proof.verdicts import Finding, FunctionReport
from duomask.proof.witness import Examination, Witness

_MAX_WITNESSES = 5  # for one function
_MAX_FAILED_EXAMINATIONS = 8


class Verifier:
    """Keeps what it has proved of each stretch of code, so a second look at a changed file is quick."""

    def __init__(self) -> None:
        self._library = Library()
        self._provers: dict[Signature, Prover] = {}

    def report(self, options: Options, code: Code, signature: Signature, examine: bool) -> FunctionReport:
        """Unless `examine`, a sample that the quick proof leaves open is a finding without more ado."""
        if signature not in self._provers:
            self._provers[signature] = Prover(Inputs(signature), Probe(options.probe), self._library)
        return _Inquiry(options, code, signature, self._provers[signature]).report(examine)


class _Inquiry:
    def __init__(self, options: Options, code: Code, signature: Signature, prover: Prover) -> None:
        self._signature, self._code, self._prover, self._inputs = signature, code, prover, prover.inputs
        self._core, self._probe = options.profile, Probe(options.probe)
        self._limit = options.wait_limit
        self._tracer = Tracer(code, signature, self._core, LEVELS[options.leakage], hides=self._limit is not None)
        prover.start_trace()
        self._findings: dict[tuple[int, str], Finding] = {}
        self._examined = False

    def report(self, examine: bool) -> FunctionReport:
        tracer = self._tracer
        suspects: list[Suspect] = []
        try:
            for stretch in tracer.run():
                suspects += self._prover.suspects(stretch)
                for at, where, datum in stretch.exposures:
                    if (at, INTERRUPT) not in self._findings and self._prover.is_share(datum):
                        self._note(at, INTERRUPT, f"an interrupt may find a share in {where}")
            tracer.complaints += [(tracer.at, *complaint) for complaint in self._check_exit()]
        except Fault as fault:
            tracer.complaints.append((tracer.at if fault.at is None else fault.at, fault.channel, str(fault)))
        self._settle(suspects, examine)
        costs = list(self._core.costs(tracer.executed))
        longest_wait = self._check_waits(costs)
        for complaint in tracer.complaints:
            self._note(*complaint)
        method = "bit by bit, exactly"
        if self._probe is Probe.WORD:
            method = "whole words, by the uniform-mask rule" + (" and by exact enumeration" if self._examined else "")
        runs = Counter(step.instruction for step in tracer.executed)
        functions = {self._code.owners[instruction] for instruction in runs}
        roles: Counter[str] = Counter()
        for instruction, times in runs.items():
            roles[instruction.role.value] += times
        return FunctionReport(
            self._signature,
            tuple(self._findings.values()),
            method,
            cycles=sum(costs),
            stack_bytes=tracer.stack_bytes,
            code_bytes=sum(self._code.sizes[name] for name in functions),
            executed=roles,
            longest_wait=longest_wait,
        )

    def _check_waits(self, costs: list[int]) -> int | None:
        """Returns the longest."""
        if self._limit is None:
            return None
        longest, late = self._tracer.interrupts.longest(costs, self._limit)
        places = {instruction: at for at, instruction in enumerate(self._code.instructions)} if late else {}
        for number in late:
            at = places[self._tracer.executed[number].instruction]
            self._note(at, WAIT, f"by here, interrupts have waited for more than {self._limit} modelled cycles")
        return longest

    def _note(self, at: int, channel: str, reason: str, witness: Witness | None = None) -> None:
        instruction = self._code.instructions[at]
        finding = Finding(at, self._core.isa.format(instruction), instruction.origin, channel, reason, witness)
        self._findings.setdefault((at, channel), finding)

    def _settle(self, suspects: list[Suspect], examine: bool) -> None:
        witnesses = failures = 0
        for at, channel, data, mirrored in suspects:
            if (at, channel) in self._findings:
                continue
            if opaque := next((datum.opaque for datum in data if datum.opaque), ""):
                self._note(at, channel, f"a share meets {opaque}, which may be related to it")
            elif channel == CROSS_PRODUCTS:
                self._note(at, channel, "the operands' masks are not independent")
            elif not examine or witnesses >= _MAX_WITNESSES or failures >= _MAX_FAILED_EXAMINATIONS:
                self._note(at, channel, "not proved, and not examined further")
            else:
                self._examined = True
                outcome = Examination(self._signature, self._probe, data, mirrored).settle()
                if isinstance(outcome, Witness):
                    witnesses += 1
                    self._note(at, channel, "its distribution depends on a secret", outcome)
                elif not outcome:
                    failures += 1
                    self._note(at, channel, "no proof was found within the size limits, and no witness")

    def _check_exit(self) -> Iterator[tuple[str, str]]:
        prover, space, memory = self._prover, self._inputs.space, self._tracer.memory
        for where, datum in self._tracer.leftovers():
            if self._prover.is_share(datum):
                yield "exit", f"a share remains in {where}"
        for parameter in (p for p in self._signature.parameters if p.is_written):
            uniform, masks = UniformMasks(space), []
            for cell in parameter.cells():
                contents = [x for place in cell.places if not isinstance(x := memory[place], Address)]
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
                masks += [(share, cell.width) for share in shares[1:]]
            are_linear = all(uniform.add(word, width) for word, width in masks)
            if not (are_linear or uniform.are_triangular(unflatten(space, word)[:width] for word, width in masks)):
                yield "output", f"the masks of '{parameter.name}' are not uniform"
