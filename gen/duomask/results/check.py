"""Compares generated code with the interpreter: on many inputs at once, and on all of them where that is cheap."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from duomask import ir
from duomask.errors import DuomaskError
from duomask.machine.listing import Code
from duomask.machine.signature import MAX_WORDS, Signature
from duomask.proof.bdd import TooLarge
from duomask.results import layout
from duomask.results.bits import Formulas, value_at
from duomask.results.executors import Executor, Hardware, Misbehaviour, run_instructions, run_operations
from duomask.results.interpreter import Interpreter
from duomask.results.layout import Image, Overlap
from duomask.results.primitives import DependsOnInput, Number
from duomask.results.trials import TRIALS, Elements, fingerprint, trial_inputs

# A proof is cheap if it stays within these.
_PROOF_NODES = 30_000_000  # visited: a second or two
_PROOF_INSTRUCTIONS = 3_000
_PROOF_PRODUCTS = 32  # in GF(2^8); a second layer of S-boxes is beyond a BDD
_PROOF_WORDS = 1_024  # of parameters and masks
_MAX_SHOWN = 8  # elements of one input


@dataclass(frozen=True)
class Result:
    """Whether a function computes what its source says."""

    verdict: Literal["proved", "tested", "wrong", "not checked"]
    method: str  # for a wrong result, what is wrong
    fingerprint: str = ""  # of the source's answers in the trials, if those can run together

    def __str__(self) -> str:
        return f"{self.verdict} ({self.method})"


NOT_CHECKED = Result("not checked", "no source was given")


class _Comparison(NamedTuple):
    what: str
    got: Number
    expected: Number
    inputs: Elements
    overlap: Overlap

    def describe(self, number: Callable[[Number], int]) -> str:
        """`number` picks one case."""
        inputs = [
            f"{name} = " + ", ".join([hex(number(x)) for x in row[:_MAX_SHOWN]] + ["..."] * (len(row) > _MAX_SHOWN))
            for name, row in self.inputs.items()
        ]
        inputs += [f"{read} is the same memory as {written}" for read, written in self.overlap.items()]
        conditions = f", where {'; '.join(inputs)}" if inputs else ""
        return f"{self.what} is {number(self.got):#x} and should be {number(self.expected):#x}{conditions}"


def _in_trial(trial: int, number: Number) -> int:
    return int(number if isinstance(number, int) else number[trial])


def check_code(code: Code, source: Interpreter, signature: Signature) -> Result:
    return _Checker(signature, source, partial(run_instructions, code), code.tables).result()


def check_program(program: ir.Program, source: Interpreter, signature: Signature) -> Result:
    return _Checker(signature, source, partial(run_operations, program), program.tables).result()


def check_fingerprint(code: Code, signature: Signature, recorded: str) -> Result:
    """Without the source: whether linked code still gives the answers that it gave when it was generated."""
    noise = _noise()
    image = _image(signature, trial_inputs(signature), noise)
    hardware = Hardware(noise, code.tables, code.table_addresses)
    try:
        image = _call(partial(run_instructions, code), signature, image, {}, hardware)
    except Misbehaviour as misbehaviour:
        return Result("wrong", str(misbehaviour))
    answers = {p.name: layout.decode(p, image) for p in signature.parameters if p.is_written}
    if fingerprint(signature, answers) != recorded:
        cause = "its answers are not those of its source, so the code was changed after it was generated"
        return Result("wrong", cause)
    return Result("tested", f"against the recorded answers of its source, on {TRIALS} edge and random inputs")


class _Checker:
    """For one exported function."""

    def __init__(
        self, signature: Signature, source: Interpreter, executor: Executor, tables: Mapping[str, Sequence[int]]
    ) -> None:
        self._signature, self._source, self._executor, self._tables = signature, source, executor, tables
        self._read = [parameter for parameter in signature.parameters if parameter.is_read]
        self._rng = random.Random(0)
        self._fingerprint = ""
        self._is_short = True  # enough for a proof to be worth trying
        self._telling: list[Overlap] = [{}]  # under the other overlaps, no load can see that there is one

    def result(self) -> Result:
        try:
            difference = self._test() or self._prove()
        except (TooLarge, DependsOnInput):
            return Result("tested", f"against the interpreter, on {TRIALS} edge and random inputs", self._fingerprint)
        except Misbehaviour as misbehaviour:
            return Result("wrong", str(misbehaviour))
        if difference:
            self._require_one_meaning()
            return Result("wrong", difference)
        return Result("proved", "for all inputs and masks, by BDDs", self._fingerprint)

    def _require_one_meaning(self) -> None:
        """The interpreter draws other masks in each run."""
        signature, draw = self._signature, self._rng.getrandbits
        for _ in range(TRIALS):
            case = {p.name: [draw(p.width) for _ in range(layout.count(p))] for p in self._read}
            if self._source.run(signature, case) != self._source.run(signature, case):
                hint = "a gadget must compute the same secret whatever the masks of its operands"
                raise DuomaskError(f"the result of '{signature.name}' depends on masks", hint=hint)

    def _test(self) -> str | None:
        rng, inputs = self._rng, trial_inputs(self._signature)
        try:
            answers = self._source.run(self._signature, inputs)
            self._fingerprint = fingerprint(self._signature, answers)
            return self._differ(inputs, _noise(), answers)
        except DependsOnInput:
            cases = ({name: [x[trial] for x in row] for name, row in inputs.items()} for trial in range(TRIALS))
            return next(filter(None, (self._differ(case, lambda: rng.getrandbits(32)) for case in cases)), None)

    def _differ(self, inputs: Elements, noise: Callable[[], Number], answers: Elements | None = None) -> str | None:
        answers = answers or self._source.run(self._signature, inputs)
        for comparison in self._comparisons(inputs, answers, noise, noise, layout.overlaps(self._signature)):
            if failed := np.flatnonzero(comparison.got != comparison.expected).tolist():
                return comparison.describe(partial(_in_trial, failed[0]))
        return None

    def _prove(self) -> str | None:
        """A sum has a small BDD if the bits of one position stay together, the highest first."""
        words = self._signature.random_words + sum(p.words * len(p.pointers) for p in self._signature.parameters)
        if words > _PROOF_WORDS or not self._is_short:
            raise TooLarge
        # A variable's name is its place in the order.
        noise = [[(bit, MAX_WORDS, -word) for bit in range(32)] for word in range(words)]
        elements = {
            p.name: [[(bit, element, -position) for bit in range(p.width)] for element in range(layout.count(p))]
            for position, p in enumerate(self._read)
        }
        formulas = Formulas(sorted(chain.from_iterable(chain(noise, *elements.values())), reverse=True), _PROOF_NODES)
        inputs = {name: list(map(formulas.variables, rows)) for name, rows in elements.items()}
        masks = map(formulas.variables, noise)
        answers = self._source.run(self._signature, inputs)
        for comparison in self._comparisons(inputs, answers, masks.__next__, formulas.word, list(self._telling)):
            difference = formulas.variables([]) ^ comparison.got ^ comparison.expected
            if (example := difference.example()) is not None:
                return comparison.describe(partial(value_at, example))
        return None

    def _comparisons(
        self,
        inputs: Elements,
        usual: Elements,
        masks: Callable[[], Number],
        garbage: Callable[[], Number],
        overlaps: Iterable[Overlap],
    ) -> Iterator[_Comparison]:
        signature = self._signature
        apart = _image(signature, inputs, masks)
        for overlap in overlaps:
            image = apart | {written: apart[read] for read, written in overlap.items()}
            given, expected = inputs, usual
            if any(p.pointers[0] in overlap.values() for p in self._read):  # an `inout` now holds the other input
                given = {p.name: layout.decode(p, image) for p in self._read}
                expected = self._source.run(signature, given)
            hardware = Hardware(garbage, self._tables)
            image = _call(self._executor, signature, image, overlap, hardware)
            self._is_short = hardware.executed <= _PROOF_INSTRUCTIONS and hardware.products <= _PROOF_PRODUCTS
            if hardware.rereads_outputs and overlap not in self._telling:
                self._telling.append(overlap)
            for p in (p for p in signature.parameters if p.is_written):
                for index, pair in enumerate(zip(layout.decode(p, image), expected[p.name], strict=True)):
                    what = p.name + "".join(f"[{i}]" for i in np.unravel_index(index, p.lengths))
                    yield _Comparison(what, *pair, given, overlap)
                for bits in layout.excess(p, image):
                    yield _Comparison(f"what lies above the width of {p.name}", bits, 0, given, overlap)


def _noise() -> Callable[[], Number]:
    generator = np.random.default_rng(0)
    return lambda: generator.integers(1 << 32, size=TRIALS).astype(object)


def _image(signature: Signature, inputs: Elements, masks: Callable[[], Number]) -> Image:
    image: Image = {"random": [masks() for _ in range(signature.random_words)]}
    for parameter in signature.parameters:
        image |= layout.encode(parameter, inputs.get(parameter.name, []), masks)
    return image


def _call(executor: Executor, signature: Signature, image: Image, overlap: Overlap, hardware: Hardware) -> Image:
    """Returns what the outputs hold afterwards."""
    outputs = [pointer for p in signature.parameters if p.is_written for pointer in p.pointers]
    addresses = {name: hardware.allocate(words, writable=name in outputs) for name, words in image.items()}
    executor(signature, hardware, [addresses[overlap.get(p, p)] for p in signature.pointers])
    return {name: hardware.contents(addresses[name], len(image[name])) for name in outputs}
