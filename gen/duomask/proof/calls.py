"""The verdict on one call of any function in a firmware, for all values of the inputs that are not given.

A call has one path, with two exceptions. It may test random words in a way that all but never fails, and it may branch
on revealed bits, such as whether a tag matches. Then each value of those bits has a path, and all are proved.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from duomask.errors import DuomaskError
from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.caller import Knowledge
from duomask.machine.computations import BY_ANY_FACTOR
from duomask.machine.isa import Instruction
from duomask.machine.leakage import Level, Probe
from duomask.machine.options import require_probe
from duomask.machine.processor import Fetched
from duomask.machine.signature import Signature
from duomask.machine.trace import Content, Datum, Fault, Flaw, Guard, Stretch
from duomask.proof.effort import Effort
from duomask.proof.guards import causes_of
from duomask.proof.inputs import Inputs
from duomask.proof.inquiry import Inquiry, count_roles
from duomask.proof.prover import Prover
from duomask.proof.runs import Library
from duomask.proof.verdicts import FunctionReport, Objection

MAX_PATHS = 16
MAX_STEPS = 500_000_000  # of the proof. GCM takes the most of the library's calls: two thirds of this
_NEGLIGIBLE = Fraction(1, 1 << 30)  # for one test of random words; a comparison of two of them has 2^-32
_ON_ONE_PATH = ", on a path that revealed words choose, which the inputs of the witness need not take"
_Occasion = tuple[int, int]  # of a revealed word: instructions executed before it, and words revealed by the same one
_Forced = dict[_Occasion, int]


class _Path(CallProcessor):
    """The call, with some of the revealed words `forced` to values of our choice."""

    def __init__(self, request: Invocation, level: Level, forced: _Forced) -> None:
        super().__init__(request, request.firmware.core.pipeline, level, Knowledge.GIVEN)
        self.forced = forced
        self.occasions: dict[Content, _Occasion] = {}
        self._latest = (0, 0)

    def run(self) -> Iterator[Stretch]:
        """Without the samples before the first forced word, since the first path has them too."""
        shared, _ = min(self.forced, default=(0, 0))
        for stretch in super().run():
            yield replace(stretch, samples=[], shadow=[]) if len(self.executed) < shared else stretch

    def prepare(self, address: int, instruction: Instruction, size: int) -> Fetched:
        """A kernel's products are followed as whole words. A constant message would send them through the adder."""
        now, kernels = super().prepare(address, instruction, size), self.firmware.routines
        if instruction.opcode.operation == "mul" and any(0 <= address - k.address < k.size for k in kernels):
            now.computation = BY_ANY_FACTOR
        return now

    def reveal(self, word: Content) -> Content:
        public = super().reveal(word)
        if public is word:
            return word
        number = len(self.executed)
        self._latest = self.occasions[public] = number, self._latest[1] + 1 if self._latest[0] == number else 0
        return self.forced.get(self._latest, public)

    def pin(self, word: Content, flaw: Flaw) -> int:
        if flaw is Flaw.PATH and (reason := self.complaints.get((self.pc, flaw))):
            raise Fault(flaw, reason)  # a loop on data may have 2^32 turns
        return super().pin(word, flaw)


def verify_call(request: Invocation, level: Level, probe: Probe, library: Library | None = None) -> FunctionReport:
    """A `library` that has served other calls of the same kernels saves proving them again."""
    require_probe(request.firmware.core, level, probe)
    return _CallProof(request, level, probe, library or Library()).report()


class _CallProof:
    def __init__(self, request: Invocation, level: Level, probe: Probe, library: Library) -> None:
        self._request, self._level = request, level
        self._first = _Path(request, level, {})
        parameters = tuple(self._first.caller.parameters)
        if not any(parameter.is_sensitive for parameter in parameters):
            raise DuomaskError("the call has no secret input", hint="pass one as secret:, split: or unmasked:")
        self._signature = Signature(request.function, parameters)
        self._prover = Prover(Inputs(self._signature), probe, library)
        self._inquiry = Inquiry(request.firmware.core, self._signature, probe, gives_up=True, effort=Effort(MAX_STEPS))
        self._texts: dict[int, str] = {}  # of the instructions that are objected to
        self._paths, self._chance, self._has_worked = 1, Fraction(0), False

    def report(self) -> FunctionReport:
        first, inquiry, firmware = self._first, self._inquiry, self._request.firmware
        pending = self._prove(first)
        while pending and not inquiry.reasons:
            pending += self._prove(_Path(self._request, self._level, pending.pop()))
        if not inquiry.reasons:
            first.require_reveals()
            for reason in self._idleness():
                inquiry.object(first.entry, Flaw.IDLE, reason)
        objections = [
            Objection(address, self._texts.get(address) or first.text(address), None, str(channel), *rest)
            for (address, channel), rest in inquiry.reasons.items()
        ]
        return FunctionReport(
            Signature(self._signature.name, self._signature.parameters, -(-first.caller.random_bytes // 4)),
            tuple(objections),
            inquiry.method,
            cycles=firmware.core.cycles(first.executed),
            stack_bytes=first.stack_bytes,
            code_bytes=firmware.code_bytes(first.executed),
            executed=count_roles(now.instruction for now in first.executed),
            assumptions=tuple(self._assumptions()),
        )

    def _prove(self, path: _Path) -> list[_Forced]:
        """Returns what to force for the paths that branch off this one."""
        inquiry, chance = self._inquiry, Fraction(0)
        deciding: dict[Datum, Guard] = {}  # the revealed words that the path depends on, in order
        tests: set[tuple[int, frozenset[Datum]]] = set()  # one that recurs is a loop that waits for its rare case
        for stretch in inquiry.follow(path, self._prover):
            # In a loop the word has a longer history in each turn, and one complaint is enough.
            for guard in (guard for guard in stretch.guards if (guard.address, guard.flaw) not in path.complaints):
                causes = causes_of(guard.datum)
                deciding |= {word: guard for word in causes.revealed if word not in deciding}
                chance += causes.chance
                if causes.chance > _NEGLIGIBLE or (causes.chance and (guard.address, causes.inputs) in tests):
                    path.complain(guard.flaw, guard.message, guard.address)
                tests.add((guard.address, causes.inputs))
        others, forced = [], dict(path.forced)
        for word, guard in deciding.items():
            values = self._other_values(word)
            self._paths += MAX_PATHS if values is None else len(values)
            if values is None or self._paths > MAX_PATHS:
                reason = f"the call depends on revealed words, which may send it down more than {MAX_PATHS} paths"
                path.complain(guard.flaw, reason, guard.address)
                break
            others += [forced | {path.occasions[word]: value} for value in values]
            forced[path.occasions[word]] = word.value
        for key, (reason, witness) in inquiry.reasons.items() if forced else ():
            if witness:
                inquiry.reasons[key] = reason + _ON_ONE_PATH, witness
        for (address, channel), reason in path.complaints.items():
            inquiry.object(address, channel, reason)
        inquiry.check_hazards(path.executed, self._level)
        self._texts |= {address: path.text(address) for address, _ in inquiry.reasons}
        self._chance += chance
        self._has_worked |= not path.omissions()
        return others

    def _other_values(self, word: Datum) -> list[int] | None:
        """None if there are too many."""
        lanes = self._prover.varying_lanes(word)
        if 1 << len(lanes) > MAX_PATHS:
            return None
        changes = (
            sum(1 << lane for n, lane in enumerate(lanes) if choice >> n & 1) for choice in range(1, 1 << len(lanes))
        )
        return [word.value ^ change for change in changes]

    def _idleness(self) -> Iterator[str]:
        """Why a proof of this call would mean nothing."""
        if not self._has_worked:
            yield from self._first.omissions()
        for parameter in self._signature.parameters:
            if parameter.is_sensitive and not self._prover.inputs.has_used(parameter):
                yield f"the call never reads '{parameter.name.strip('<>')}'"

    def _assumptions(self) -> Iterator[str]:
        yield "these arguments, a core and a stack that hold zeros before the call, and no interrupt during it"
        if self._paths > 1:
            yield f"revealed bits may be known: they choose among {self._paths} paths, and each of those is checked"
        if 0 < self._chance < 1:
            bits = math.floor(-math.log2(self._chance))
            yield f"its tests of random words go the usual way, which fails with a chance of at most 2^-{bits}"
