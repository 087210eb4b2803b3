"""Chooses the inputs of the two classes, for each point of a sweep."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from duomask.errors import DuomaskError, suggest
from duomask.machine.call.arguments import Input, Public
from duomask.sim.program import Stimulus


class Against(StrEnum):
    """What the fixed class is compared with."""

    RANDOM = "random"
    FIXED = "fixed"


@dataclass(frozen=True)
class Experiments:
    inputs: dict[Input, range]
    varied: tuple[Input, ...]
    against: Against
    seed: int

    @property
    def vary_public(self) -> bool:
        return any(isinstance(argument, Public) for argument in self.varied)

    def stimulus(self, point: int, run: int = 0) -> Stimulus:
        """Another `run` has the same inputs, under new randomness."""
        columns = [
            (word, (second or first)[index], 0, 0 if second else bits)
            for argument, first, second in self._classes(point)
            for index, (word, bits) in enumerate(zip(first, argument._full(), strict=True))
        ]
        values, varied = np.array(columns, dtype=np.uint32).T.reshape(2, 2, -1)
        key = np.random.SeedSequence([self.seed, point, 1 + run]).generate_state(1, np.uint64)[0]
        return Stimulus(values, varied, int(key))

    def secrets_alone(self, point: int, group: int) -> Stimulus:
        """One class of `stimulus`, against itself with random secrets."""
        values, varied, key = self.stimulus(point, run=2 + group)
        secret = [0 if isinstance(a, Public) else bits for a in self.inputs for bits in a._full()]
        return Stimulus(
            values[[group, group]], np.array([varied[group], varied[group] | np.array(secret, np.uint32)]), key
        )

    def describe(self, point: int) -> dict[str, str]:
        """Each input's value, as the command line would pin it."""
        return {
            argument.name: argument._text(first) + (f"/{argument._text(second)}" if second and second != first else "")
            for argument, first, second in self._classes(point)
        }

    def _classes(self, point: int) -> Iterator[tuple[Input, list[int], list[int] | None]]:
        """All zeros and all ones come first, since they move a Hamming weight furthest. None stands for random."""
        generator = np.random.default_rng([self.seed, point, 0])
        for argument in self.inputs:
            full, (value, other) = argument._full(), argument._pinned()
            drawn = (generator.integers(1 << 32, size=(2, len(full))) & full).tolist()
            first = value or ([0] * len(full) if point == 0 else full if point == 1 else drawn[0])
            if argument not in self.varied:
                yield argument, first, first
            elif self.against is Against.RANDOM:
                yield argument, first, None
            else:
                opposite = [word ^ bits for word, bits in zip(first, full, strict=True)]
                yield argument, first, other or (opposite if point == 0 else drawn[1])


def choose_varied(inputs: Collection[Input], names: Collection[str], against: Against) -> tuple[Input, ...]:
    known = [argument.name for argument in inputs]
    for name in names:
        if name not in known:
            raise DuomaskError(
                f"no input is named '{name}'", hint=suggest(name, known, f"there are: {', '.join(known)}")
            )
    varied = tuple(a for a in inputs if (a.name in names if names else not isinstance(a, Public)))
    if all(isinstance(argument, Public) for argument in inputs) and not names:
        raise DuomaskError("the call has no secret input", hint="pass one as secret:, split: or unmasked:")
    for argument in inputs:
        if argument.other is not None and (against is Against.RANDOM or argument not in varied):
            raise DuomaskError(f"'{argument.name}' has a second value", hint="vary it, with --against fixed")
    return varied
