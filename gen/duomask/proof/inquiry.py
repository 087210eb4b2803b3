"""Takes one trace to the prover, and turns what stays open into objections."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from duomask.machine.cores import Core
from duomask.machine.cores.timing import Clock, Executed
from duomask.machine.isa import Form, Instruction
from duomask.machine.leakage import Level, Probe
from duomask.machine.ports import JOINTLY, MIRRORED
from duomask.machine.processor import Processor
from duomask.machine.signature import Signature
from duomask.machine.trace import Fault, Stretch
from duomask.proof.effort import LIMIT, Effort
from duomask.proof.prover import CROSS_PRODUCTS, Prover, Suspect
from duomask.proof.witness import Examination, Witness

_MAX_LEAKS = 5  # instructions of one function
_MAX_FAILED_EXAMINATIONS = 8


@dataclass
class Inquiry:
    core: Core
    signature: Signature
    probe: Probe
    examine: bool = True  # or else a sample that the quick proof leaves open is an objection without more ado
    gives_up: bool = False  # the proof stops where it could only list samples without examining them
    effort: Effort = field(default_factory=Effort)
    reasons: dict[tuple[int, str], tuple[str, Witness | None]] = field(default_factory=dict)  # by address and channel
    is_complete: bool = True  # the prover has followed every step
    _leaking: set[int] = field(default_factory=set)  # the addresses that have a witness
    _failures: int = 0
    _has_examined: bool = False

    @property
    def method(self) -> str:
        if self.probe is Probe.BIT:
            return "bit by bit, exactly"
        return "whole words, by the uniform-mask rule" + " and by exact enumeration" * self._has_examined

    def object(self, address: int, channel: str, reason: str, witness: Witness | None = None) -> None:
        self.reasons.setdefault((address, channel), (reason, witness))

    def follow(self, processor: Processor, prover: Prover) -> Iterator[Stretch]:
        """Each stretch, once the prover knows its words. If the proof has to stop, the trace still runs to its end."""
        stretches, clock = processor.run(), Clock(self.core.costs, processor.executed)
        try:
            for stretch in stretches:
                with self.effort.counting():
                    for suspect in prover.suspects(stretch):
                        if not (self.examine and prover.is_safe_at_second_look(suspect)):
                            self._settle(processor.executed[suspect.number].address, suspect, clock)
                yield stretch
        except Fault as fault:
            processor.complain(fault.channel, str(fault), fault.address)
            self.is_complete = False
            deque(stretches, maxlen=0)

    def check_hazards(self, executed: Sequence[Executed], level: Level) -> None:
        core, slots = self.core, self.core.hazards.wait_state.slots
        if level >= Level.PIPELINE and any(now.instruction.opcode.form is Form.MASKED for now in executed):
            instructions = [now.instruction for now in executed]
            for number in core.hazards.unfinished.shown_by(instructions, core.isa, core.pipeline.ports):
                self.object(executed[number].address, "hazard", "a read port shows the steps of its result")
        for number, now in enumerate(executed if slots else ()):
            if now.instruction.opcode.form is Form.MASKED:
                before = [step.instruction for step in executed[max(0, number - slots) : number]]
                if core.hazards.wait_state.may_spoil(now.instruction, before):
                    reason = f"the core may compute this wrongly within {slots} slots of a load or store"
                    self.object(now.address, "hazard", reason)

    def _settle(self, address: int, suspect: Suspect, clock: Clock) -> None:
        _, channel, data, how = suspect
        if (address, channel) in self.reasons:
            return
        if opaque := next((datum.opaque for datum in data if datum.opaque), ""):
            self.object(address, channel, f"a share meets {opaque}, which may be related to it")
        elif channel == CROSS_PRODUCTS:
            self.object(address, channel, "the operands' masks are not independent")
        elif how == JOINTLY:
            self.object(address, channel, "the old flags and the new come from words that are not hidden together")
        elif not self.examine or len(self._leaking) >= _MAX_LEAKS or self._failures >= _MAX_FAILED_EXAMINATIONS:
            if self.gives_up:
                raise Fault(LIMIT, "the proof stops here, because of the findings before it", address)
            self.object(address, channel, "not proved, and not examined further")
        else:
            self._has_examined = True
            outcome = Examination(self.signature, self.probe, data, how == MIRRORED, clock).settle()
            if isinstance(outcome, Witness):
                self._leaking.add(address)
                self.object(address, channel, "its distribution depends on a secret", outcome)
            elif not outcome:
                self._failures += 1
                self.object(address, channel, "no proof was found within the size limits, and no witness")


def count_roles(instructions: Iterable[Instruction]) -> Counter[str]:
    return Counter({role.value: count for role, count in Counter(now.role for now in instructions).items()})
