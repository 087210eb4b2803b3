"""Chooses the remedies for one block, by trying them on the masks that enter it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from duomask import ir
from duomask.errors import DuomaskError
from duomask.ir import Block, Op, Value
from duomask.machine.algebra import SELECTIVE
from duomask.machine.generator import Generator
from duomask.machine.isa.ise import MASKED_BY_NAME, MEANINGS, MEANINGS_AS_BUILT
from duomask.masking.remedies import Expander, Plan, Supply, remedies
from duomask.proof.cuts import Piece
from duomask.proof.decide import Judge
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Undecidable, Word, constant, number_of

_MAX_LENDERS = 8
_MIXING = ("and", "or", "add", "sub")  # the XOR of their operands is not their result


@dataclass(eq=False)
class Situation:
    """One relation between the words that enter a block, and what the block makes of them."""

    judge: Judge
    piece: Piece | None  # None if the words are too tangled to simplify, and these are the real ones
    entering: dict[Value, tuple[Word, ...]]
    forwarded: dict[Value, Value]  # loads that read what the block itself stored
    words: dict[Value, tuple[Word, ...]]


class _Leak(Exception):
    pass


class _Trial:
    """Runs operations symbolically. If `strict`, it stops at the first unsafe value."""

    def __init__(self, judge: Judge, generator: Generator | None, operands_meet: bool) -> None:
        self._meanings = MEANINGS_AS_BUILT if generator is Generator.LFSR else MEANINGS
        self.judge, self._operands_meet = judge, operands_meet
        self.strict = False

    def literal(self, number: int) -> Word:
        return constant(number)

    def random(self) -> Word:
        return self.judge.words.fresh()

    def run(self, kind: str, args: Sequence[Word], source: Op | None = None) -> Sequence[Word]:
        judge, algebra = self.judge, self.judge.words
        operands = [number_of(arg) if kind in MASKED_BY_NAME and max(arg) < 2 else arg for arg in args]
        results = run_meaning(self._meanings[kind], algebra, operands)
        if source and source.reveals:
            results = (algebra.revealed(results[0]),)
        meetings, algebra.meetings = algebra.meetings, []
        if self.strict and not (all(map(judge.is_safe, results)) and all(map(judge.are_safe_together, meetings))):
            raise _Leak
        is_mixing = kind in _MIXING and not (source and source.reveals)
        if self.strict and self._operands_meet and is_mixing and not judge.may_meet(args[0], args[1]):
            raise _Leak
        return results


def _plain_operands(block: Block) -> Iterator[tuple[Op, Value, bool]]:
    """Each with its operation, and whether only its exact value will do."""
    for op in block.ops:
        if op.kind not in (*ir.ACCESSES, *ir.PROMISES, ir.INDEX):
            exact = any(inner.kind in SELECTIVE for inner in (op.circuit.ops if op.circuit else [op]))
            yield from ((op, arg, exact) for arg in op.args if not arg.secret and arg.constant is None)


class Planner:
    def __init__(self, block: Block, leaving: list[Value], generator: Generator | None, operands_meet: bool) -> None:
        self.block, self.generator, self.operands_meet = block, generator, operands_meet
        defined = {result for op in block.ops for result in op.results}
        self.entering = [v for v in dict.fromkeys(ir.reads(block)) if v not in defined and v.constant is None]
        self.leaving = dict.fromkeys(leaving)
        self.operands = list(_plain_operands(block))
        self.splits = {op.results[1]: op for op in block.ops if op.kind == "split"}  # by the share 1 that each gives
        self.plans: dict[Op, Plan] = {}
        self.sealed: dict[Op, int] = {}  # the lanes of the splits that refresh first, to make an output's masks uniform
        self.situations: dict[Hashable, Situation] = {}  # those that the plans as they stand were run on
        self.one_offs: list[Situation] = []  # likewise, but too tangled to compare
        self.revision = 0  # counts changes of plan
        last_use = {arg: index for index, op in enumerate(block.ops) for arg in op.args}
        live = {arg: None for arg in last_use if arg.secret}
        for op in block.ops:
            for result in op.results:
                live.pop(result, None)
        for index, op in enumerate(block.ops):
            if op.kind == "gadget":
                lenders = [value for value in islice(reversed(live), _MAX_LENDERS) if value not in op.args]
                self.plans[op] = Plan(remedies(op, lenders, generator))
            for arg in op.args:
                if last_use[arg] == index and arg not in self.leaving:
                    live.pop(arg, None)
            live.update((result, None) for result in op.results if result.secret and result in last_use)

    def run(self, situation: Situation) -> None:
        """Fill in `situation.words`, and strengthen the plans until every value is safe."""
        words, trial = situation.words, _Trial(situation.judge, self.generator, self.operands_meet)
        words.update(situation.entering)
        expander = Expander(trial, words, self.generator)
        for op in self.block.ops:
            try:
                if op.kind == "gadget":
                    self._apply(op, expander, trial)
                elif op.kind == "shares":
                    words[op.results[0]] = tuple(expander.read(arg)[0] for arg in op.args)
                elif op.kind == "split":
                    expander.split(op, self.sealed.get(op))
                elif op.results and op.results[0] in situation.forwarded:
                    words[op.results[0]] = expander.read(situation.forwarded[op.results[0]])
                elif op.kind in MEANINGS and op.results[0] not in words and all(map(expander.has, op.args)):
                    words[op.results[0]] = tuple(trial.run(op.kind, [expander.read(arg)[0] for arg in op.args], op))
            except Undecidable as error:
                raise DuomaskError(str(error), op.origin, error.hint) from None

    def _apply(self, op: Op, expander: Expander[Word], trial: _Trial) -> None:
        plan, algebra = self.plans[op], trial.judge.words
        pool, refreshed = expander.pool, expander.refreshed
        trial.strict = True
        while True:
            expander.pool, expander.refreshed = pool, dict(refreshed)
            try:
                if trial.strict and self._borrows_for_an_input(op, expander, trial.judge):
                    raise _Leak
                expander.expand(op, plan)
                if trial.strict and self._leans_on_hardware(op, expander, trial.judge):
                    raise _Leak
            except _Leak:
                # A gadget that leaks even on fresh operands stays as it is, for the verifier to report.
                trial.strict = plan.escalate()
                self.revision += trial.strict
                continue
            results = {index: expander.words[result] for index, result in enumerate(op.results) if result.secret}
            assert op.circuit
            for shares in results.values():
                hint = "the XOR of the two shares that it returns must be the result, whatever the masks"
                algebra.require_no_masks(algebra.xor(*shares), f"the result of gadget '{op.circuit.name}'", hint)
            bent = {index for index, shares in results.items() if not all(map(algebra.is_linear, shares))}
            if bent <= plan.linearised:
                trial.strict = False
                return
            plan.linearised |= bent
            self.revision += 1

    def _leans_on_hardware(self, op: Op, expander: Expander[Word], judge: Judge) -> bool:
        """A result that only the generator masks is safe by itself, but could meet hardly anything."""
        shares = (share for result in op.results for share in expander.words[result])
        return bool(judge.space.hardware) and not all(map(judge.is_safe, map(judge.hardware.as_public, shares)))

    def _borrows_for_an_input(self, op: Op, expander: Expander[Word], judge: Judge) -> bool:
        """An input whose masks are not to be trusted gets a fresh word: its results would need one anyway."""
        remedy = self.plans[op].remedy
        masks = [judge.words.masks_in(expander.read(op.args[index])[1]) for index in remedy.refreshed]
        return remedy.refresh_from is not Supply.FRESH and any(0 < m < 1 << judge.space.related_bits for m in masks)
