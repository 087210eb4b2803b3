"""The memory of one call of an exported function, laid out and masked as the manual describes."""

import math

from .model import flatten

_GAP = 16  # bytes of garbage around each parameter


def _bytes_of_a_share(parameter):
    width = parameter.type.width
    return math.ceil(width / 8) if "unaligned" in parameter.qualifiers else 4 * math.ceil(width / 32)


def _layout(parameter):
    return parameter.type, "split" in parameter.qualifiers, "unaligned" in parameter.qualifiers


def _may_be_one(output, source):
    """An `inout` that is also another parameter has that one's masks, so neither is `independent`."""
    promised = "inout" in output.qualifiers and "independent" in output.qualifiers + source.qualifiers
    return not source.is_written and not promised and _layout(output) == _layout(source)


class Call:
    """`pointers` are offsets in `memory`, in which all but the inputs' own bits is garbage."""

    def __init__(self, program, random_words, random, aliased):
        self._random, self._parameters = random, program.interface
        self.memory, self.inputs, self.aliases, self._starts = bytearray(), {}, {}, {}
        for output in (p for p in self._parameters if p.is_written and aliased):
            free = [p.name for p in self._parameters if _may_be_one(output, p) and p.name not in self.aliases.values()]
            self.aliases |= {output.name: random.choice(free)} if free else {}
        for parameter in (p for p in self._parameters if p.name not in self.aliases):
            self._place(parameter)
        for output, source in self.aliases.items():
            self._starts[output], self.inputs[output] = self._starts[source], self.inputs[source]
        self.pointers = [start for parameter in self._parameters for start in self._starts[parameter.name]]
        self.pointers.append(self._reserve(4 * random_words))
        self._expected = program.outputs(self.inputs)

    def _reserve(self, size, skew=0):
        start = len(self.memory) + _GAP + skew
        self.memory += self._random.randbytes(2 * _GAP + size + -size % 4)
        return start

    def _shares(self, parameter):
        """For each element, the bytes of each share."""
        size, starts = _bytes_of_a_share(parameter), self._starts[parameter.name]
        stride = size
        if parameter.type.kind != "public" and len(starts) == 1:
            starts, stride = [starts[0], starts[0] + size], 2 * size
        elements = range(math.prod(parameter.type.lengths))
        return [[slice(start + n * stride, start + n * stride + size) for start in starts] for n in elements]

    def _place(self, parameter):
        kind, random = parameter.type, self._random
        pointers, shares = 1 + ("split" in parameter.qualifiers), 1 + (kind.kind != "public")
        size = _bytes_of_a_share(parameter) * math.prod(kind.lengths) * shares // pointers
        skews = range(4 if "unaligned" in parameter.qualifiers else 1)
        self._starts[parameter.name] = [self._reserve(size, random.choice(skews)) for _ in range(pointers)]
        if "out" in parameter.qualifiers:
            return
        value = kind.filled(lambda: random.choice([0, kind.ones, *[random.getrandbits(kind.width)] * 8]))
        self.inputs[parameter.name] = value
        for number, places in zip(flatten(value), self._shares(parameter), strict=True):
            garbage, *mask = (int.from_bytes(self.memory[place], "little") for place in places)
            share = number + sum(mask) if kind.kind == "arith" else number ^ sum(mask)
            word = garbage & ~kind.ones | share & kind.ones
            self.memory[places[0]] = word.to_bytes(_bytes_of_a_share(parameter), "little")

    def fault(self, after):
        """What is wrong with the memory `after` the call, if anything."""
        rest = bytearray(after)
        for parameter in (p for p in self._parameters if p.is_written):
            kind, found = parameter.type, []
            for places in self._shares(parameter):
                first, *mask = shares = [int.from_bytes(after[place], "little") for place in places]
                if max(shares) > kind.ones:
                    return f"bits above the width\nin {parameter.name}: {shares}"
                found.append(first - sum(mask) & kind.ones if kind.kind == "arith" else first ^ sum(mask))
                for place in places:
                    rest[place] = self.memory[place]
            if found != (expected := flatten(self._expected[parameter.name])):
                given = f"for {self.inputs}, with the aliases {self.aliases}"
                return f"wrong result\n{parameter.name} is {found}, not {expected}, {given}"
        return None if rest == self.memory else "a write outside the outputs"
