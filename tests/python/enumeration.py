"""A slow, obvious judge of leakage: it runs a listing on all secrets and masks at once, and compares distributions.

It imports nothing from duomask, and restates the instruction sets and the leakage models for itself. A word is an int,
or an array indexed by (public inputs, secrets, masks), with length 1 where it cannot vary.
Parameters are single words a few bits wide, with zeros above. The models are the defaults, less `UNMODELLED`.
"""

import operator
import re
from collections import defaultdict
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

ONES = 0xFFFF_FFFF
MAX_EXECUTED = 2000
RELATIONS = ("independent", "equal", "swapped", "rotated")  # of the masks of parameters that promise nothing
UNMODELLED = ("decode port 1", "decode port 2", "decode port 3", "execute result")
PORT = "port"  # the channel of all RISC-V read ports

_RISCV_REGISTERS = [
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"{kind}{n}" for kind, numbers in (("a", range(8)), ("s", range(2, 12)), ("t", range(3, 7))) for n in numbers),
]
_OPERATIONS = {
    **dict.fromkeys(("eor", "xor", "xori"), operator.xor),
    **dict.fromkeys(("and", "andi"), operator.and_),
    **dict.fromkeys(("orr", "or", "ori"), operator.or_),
    **dict.fromkeys(("add", "addi", "addw"), operator.add),
    **dict.fromkeys(("sub", "subs", "subw"), operator.sub),
    **dict.fromkeys(("lsl", "slli"), operator.lshift),
    **dict.fromkeys(("lsr", "srli"), operator.rshift),
    **dict.fromkeys(("mov", "mv"), lambda a: a),
    **dict.fromkeys(("mvn", "not"), operator.invert),
    "bic": lambda a, b: a & ~b,
    "orn": lambda a, b: a | ~b,
    "ror": lambda a, n: a >> n | a << 32 - n,
}


class Unsupported(Exception):
    """The program does something that cannot be enumerated, such as branching on data."""


class Arbitrary(int):
    """A number that another call may find different: an address, or what the caller left behind."""


RETURN, STACK, CALLERS_DATA, INTERRUPT_MASK = map(Arbitrary, (0x0800_4A6D, 0x2001_7F50, 0x5EED_CA11, 0))


class Sample(NamedTuple):
    at: int  # the instruction's number in the file
    channel: str
    word: np.ndarray
    echo: bool  # it only repeats a word computed earlier, perhaps XORed with a public one

    def leaks(self, probe):
        if probe == "word":
            histograms = np.sort(self.word, axis=2)
            return bool((histograms != histograms[:, :1]).any())
        varying = int(np.bitwise_or.reduce(self.word ^ self.word.flat[0], axis=None))
        counts = ((self.word >> bit & 1).sum(axis=2) for bit in range(32) if varying >> bit & 1)
        return any((count != count[:, :1]).any() for count in counts)


def _varies(word):
    return isinstance(word, np.ndarray)


class Enumeration:
    """All samples of the file's first function, at the pipeline level."""

    def __init__(self, text, relation="independent"):
        self.thumb = "target:  cortex" in text
        self.samples = []
        self._code, self._labels = [], {}
        for line in re.sub(
            r"#if defined\(__clang__.*?\n\n|DUO_LANDING_PAD|"
            r"/\*.*?\*/|#ifndef.*?#endif\n#endif|\.macro duo_record.*?\.endm|duo_record [^\n]*",
            "",
            text,
            flags=re.DOTALL,
        ).split("\n"):
            if line.strip().endswith(":"):
                self._labels[line.strip()[:-1]] = len(self._code)
            elif line.strip() and not line.strip().startswith("."):
                name, *operands = re.findall(r"[-\w.]+", line)
                self._code.append(
                    (name.removesuffix(".w"), [int(x, 0) if x[0] < "A" and x[0] != "." else x for x in operands])
                )
        self._registers = defaultdict(lambda: CALLERS_DATA, sp=STACK, lr=RETURN, ra=RETURN, zero=0)
        self._memory = defaultdict(lambda: CALLERS_DATA)
        self._latches = defaultdict(lambda: [CALLERS_DATA])  # everything that each may hold
        self._ports = defaultdict(set)  # every register that each may have selected
        self._overwritten = []  # by instruction: what its destination held
        self._set_inputs(text, relation)
        self._at = 0
        for _ in range(MAX_EXECUTED):
            if not 0 <= self._at < len(self._code):
                break
            target = self._execute(*self._code[self._at])
            if target is not None:
                self._shadow()
            if target == RETURN:
                return
            self._at = self._at + 1 if target is None else target
        raise Unsupported("it does not return")

    def leaks(self, probe):
        return [sample for sample in self.samples if sample.leaks(probe)]

    def probability(self, sample, inputs, bits):
        """That the XOR of `bits` of the sample is 1, for these values of the parameters."""
        rows = [0, 0]
        for name, (axis, shift) in self._fields.items():
            rows[axis] |= inputs[name][0] << shift
        parity = sum(sample.word[rows[0] % len(sample.word), rows[1]] >> bit & 1 for bit in bits) % 2
        return Fraction(int(parity.sum()), parity.size)

    def _set_inputs(self, text, relation):
        declared, random_words = re.search(r"/\* \w+\((.*)\), (\d+) random", text).groups()
        parameters = [(text.split()[:-2], *text.split()[-2:]) for text in declared.split(", ")]
        width = int(parameters[0][2][1:])
        self._low = low = (1 << width) - 1
        used = [0, 0, 0]

        def draw(axis):
            used[axis] += width
            values = np.arange(1 << sizes[axis])
            return (values >> used[axis] - width & low).reshape([-1 if n == axis else 1 for n in range(3)])

        read = [qualifiers for qualifiers, _, _ in parameters if "out" not in qualifiers]
        secrets = sum("public" not in qualifiers for qualifiers in read)
        sizes = [width * count for count in (len(read) - secrets, secrets, secrets + int(random_words))]
        self._fields, buffers, first = {}, [], None
        for qualifiers, name, _ in parameters:
            words = []
            if "out" not in qualifiers:
                axis = int("public" not in qualifiers)
                self._fields[name[:-1]] = axis, used[axis]
                words = [draw(axis)]
            if words and "public" not in qualifiers:
                mask = draw(2)
                if "independent" not in qualifiers and first:
                    rotated = (first[1] >> 1 | first[1] << width - 1) & low
                    mask = dict(zip(RELATIONS, (mask, first[1], first[0], rotated), strict=True))[relation]
                words = [words[0] ^ mask, mask]
                first = first or ("independent" not in qualifiers and words)
            buffers.append(words)
        # Only the low bits of a random word are enumerated. The others hide whatever meets them, and must not be used.
        self._random = [draw(2) for _ in range(int(random_words))]
        for number, words in enumerate([*buffers, self._random]):
            pointer = self._registers[f"{'r' if self.thumb else 'a'}{number}"] = Arbitrary(0x2000_0A5C + 0x138 * number)
            self._memory.update((pointer + 4 * n, word) for n, word in enumerate(words))

    def _is_random(self, word):
        return any(word is random for random in self._random)

    def _emit(self, channel, word, echo):
        if _varies(word) and word.shape[1] > 1:  # otherwise no secret went into it
            self.samples.append(Sample(self._at, channel, word.astype(np.uint32), echo))

    def _transition(self, channel, old, new):
        visible = self._low if self._is_random(old) or self._is_random(new) else ONES
        is_public = (not _varies(word) or word.shape[1:] == (1, 1) for word in (old, new))
        self._emit(channel, (old ^ new) & visible, echo=any(is_public))

    def _latch(self, name, word, sure=True):
        held = self._latches[name]
        for old in held:
            self._transition(name, old, word)
        self._latches[name] = [word] if sure else [old for old in held if old is not word] + [word]

    def _write(self, register, word):
        if register != "zero":
            self._transition("register", self._registers[register], word)
            self._overwritten[-1][register] = self._registers[register]
            self._registers[register] = word

    def _read(self, operand):
        return operand & ONES if isinstance(operand, int) else self._registers[operand]

    def _known(self, operand):
        if _varies(self._read(operand)):
            raise Unsupported("an address or a branch depends on data")
        return self._read(operand)

    def _load(self, register, address):
        word = self._memory[address]
        self._emit("value", word, echo=True)
        for bus in ("load bus", "memory bus") if self.thumb else ("load bus",):
            self._latch(bus, word)
        if not self.thumb:
            self._latch("result", 0)  # it takes the address
            self._latch("writeback", word)
        self._write(register, word)

    def _store(self, register, address):
        word = self._read(register)
        self._emit("value", word, echo=True)
        for bus in ("store bus", "memory bus") if self.thumb else ("store bus",):
            self._latch(bus, word)
        if not self.thumb:
            for latch, taken in (("result", 0), ("writeback", 0), ("odd result", word)):
                self._latch(latch, taken)
        self._transition("overwrite", self._memory[address], word)
        self._memory[address] = word

    def _thumb_operands(self, name, operands):
        """(latch, operand, whether it is surely written). Models agree only on operations with two registers."""
        if name == "push":
            return [("A", operand, False) for operand in ("sp", *operands)]
        if name in ("ldr", "str"):
            return [("A", operands[1], False), ("B", operands[0], False)]  # a load shows the old destination
        if name in ("movw", "movt"):
            return [("B", operands[0], False)]
        if name in ("mov", "mvn", "lsl", "lsr", "ror"):
            return [("B", operands[1], False)] if isinstance(operands[1], str) else []
        if name in _OPERATIONS and isinstance(operands[2], int):
            return [("A", operands[1], False)]
        return [("A", operands[1], True), ("B", operands[2], True)] if name in _OPERATIONS else []

    def _riscv_operands(self, name, operands):
        if name in ("lw", "sw"):
            return [("A", operands[2], True), ("B", operands[1], True), *[("C", operands[0], True)] * (name == "sw")]
        if name in _OPERATIONS:
            return [("A", operands[1], True), ("B", (*operands, 0)[2], True)]
        return [("A", 0, True), ("B", 0, True)] if name == "nop" else []

    def _selections(self, name, operands):
        """(port, its lag, its register). Two ports follow the encoding. The others move only for a register operand."""
        fields = {"lw": operands[:0:-1], "sw": operands[::-2], "csrrci": [8, 0], "csrs": [*operands[1:], 0]}
        fields |= {"bnez": [*operands[:1], "zero"], "jr": [*operands, 0], "nop": ["zero", 0]}
        for side, field in enumerate(fields.get(name) or [*operands[1:], -(name == "not")][:2]):
            number = field % 32 if isinstance(field, int) else _RISCV_REGISTERS.index(field)
            yield (side, "bits"), 2, number
            if isinstance(field, str):
                yield from (
                    ((side, "held"), 3, number),
                    ((side, "even"), 3, number & ~1),
                    ((side, "odd"), 3, number | 1),
                )

    def _shown(self, number, lag):
        register = _RISCV_REGISTERS[number]
        return [self._registers[register], *(old[register] for old in self._overwritten[-lag:] if register in old)]

    def _pass_operands(self, name, operands, in_shadow=False):
        for port, lag, number in () if self.thumb else self._selections(name, operands):
            for before in self._ports[port] - {number}:
                for old, new in product(self._shown(before, lag + 1), self._shown(number, lag)):
                    self._transition(PORT, old, new)
            self._ports[port] = {number, *(self._ports[port] if in_shadow else ())}
        for latch, operand, sure in (self._thumb_operands if self.thumb else self._riscv_operands)(name, operands):
            self._latch(f"operand {latch}", self._read(operand), sure and not in_shadow)

    def _shadow(self):
        for place, (name, operands) in enumerate(self._code[self._at + 1 :][: 2 if self.thumb else 3]):
            self._pass_operands(name, operands, in_shadow=True)
            if not self.thumb and place < 2 and name in _OPERATIONS:
                self._emit("branch shadow", self._compute(name, operands[1:]), echo=False)

    def _compute(self, name, operands):
        shift = operands[-2:] if len(operands) > 2 else None
        words = [self._read(operand) for operand in (operands[:-2] if shift else operands)]
        trims = name in ("and", "andi") and isinstance(operands[1], int) and 0 <= operands[1] <= self._low
        if name in ("mov", "mv"):
            return words[0]
        if any(map(self._is_random, words)) and not trims:
            raise Unsupported("it uses the high bits of a random word")
        if name in ("lsl", "lsr", "ror") and not isinstance(operands[1], int):
            raise Unsupported("it shifts by a register")
        arbitrary = any(isinstance(word, Arbitrary) for word in words)
        if arbitrary and any(map(_varies, words)):
            raise Unsupported("it mixes data with an arbitrary number")
        if shift:
            words[-1] = _OPERATIONS[shift[0]](words[-1], shift[1]) & ONES
        result = _OPERATIONS[name](*words) & ONES
        if _varies(result) and (result == result.flat[0]).all():
            return int(result.flat[0])
        return Arbitrary(result) if arbitrary else result

    def _execute(self, name, operands):
        """Returns where control goes, if not to the next instruction."""
        self._pass_operands(name, operands)
        self._overwritten.append({})
        if name in _OPERATIONS:
            result = self._compute(name, operands[1:])
            is_copy = any(np.all(result == self._read(operand)) for operand in operands[1:3])
            self._emit("value", result, echo=is_copy)
            two_registers = name not in ("mov", "mvn") and isinstance(operands[2], str) if self.thumb else True
            self._latch("result", result, sure=two_registers)
            if not self.thumb:
                self._latch("writeback", result)
            self._write(operands[0], result)
            if name == "subs":
                self._registers["flags"] = result
        elif name in ("ldr", "str", "lw", "sw"):
            address = self._known(operands[1]) + self._known(operands[2]) & ONES
            (self._load if name[0] == "l" else self._store)(operands[0], address)
        elif name in ("push", "pop"):
            order = [*(f"r{n}" for n in range(13)), "lr", "pc"]
            start = self._known("sp") - 4 * len(operands) * (name == "push")
            self._registers["sp"] = start + 4 * len(operands) * (name == "pop")
            for number, register in enumerate(sorted(operands, key=order.index)):
                (self._load if name == "pop" else self._store)(register, start + 4 * number)
            return self._known("pc") if "pc" in operands else None
        elif name in ("bne", "bnez"):
            return self._labels[operands[-1]] if self._known("flags" if self.thumb else operands[0]) else None
        elif name in ("bx", "jr"):
            return self._known(operands[0])
        elif name == "ldm":  # from sp, which stays
            for number, register in enumerate(operands[1:]):
                self._load(register, self._known("sp") + 4 * number)
        elif name in ("mrs", "csrrci"):
            self._write(operands[0], INTERRUPT_MASK)
        elif name in ("cpsid", "msr", "isb", "csrs"):
            pass
        elif name == "movw":
            self._write(operands[0], operands[1])
        elif name == "nop":
            for latch in () if self.thumb else ("result", "writeback"):
                self._latch(latch, 0)
        else:
            raise Unsupported(name)
        return None


def leaks(text, probe):
    """The (instruction, channel) pairs that leak under some relation between the masks."""
    return {(s.at, s.channel) for relation in RELATIONS for s in Enumeration(text, relation).leaks(probe)}


def listing(target, parameters, body, random_words=0, last=""):
    """A file with one function. It clears everything before and after `body`; `last` comes after that.

    Both are instructions and labels between semicolons. They may use four stack words, and r4-r10 or t0-t6, s2 and s3.
    On Thumb, r11 is zero.
    """
    if target.startswith("cortex"):
        clear = [f"orr.w r{n}, r11, r11" for n in range(4, 11)] + [f"str r11, [sp, #{n}]" for n in (0, 4, 8, 12)]
        clear += ["ldr r4, [sp, #0]"]
        enter = ["push {r4, r5, r6, r7, r8, r9, r10, r11, lr}", "subw sp, sp, #16", "mov.w r11, #0"]
        leave = ["addw sp, sp, #16", "pop {r4, r5, r6, r7, r8, r9, r10, r11, pc}", "nop", "nop"]
    else:
        clear = [f"mv {r}, zero" for r in (*(f"t{n}" for n in range(7)), "s2", "s3")]
        clear += [f"sw zero, {n}(sp)" for n in (0, 4, 8, 12)] + ["lw zero, 0(sp)"]
        saved = list(zip(("ra", "s2", "s3"), (16, 20, 24), strict=True))
        if target.endswith("ise"):
            clear += [".insn r 0x5b, 0, 0x20, t1, t1, t1"]  # mask.a.add
        enter = ["addi sp, sp, -32", *(f"sw {r}, {n}(sp)" for r, n in saved)]
        leave = [*(f"lw {r}, {n}(sp)" for r, n in saved), "addi sp, sp, 32", "jr ra", "nop", "nop", "nop"]
    lines = [*enter, *clear, *body.split(";"), *clear, *last.split(";"), *leave]
    return "\n".join(
        [
            f"/*\n * format:  1\n * target:  {target}\n * leakage: pipeline\n * probe:   bit\n */",
            ".syntax unified\n.thumb" if target.startswith("cortex") else ".option norvc",
            f"/* f({parameters}), {random_words} random words\n */\n.globl f\nf:",
            *filter(None, map(str.strip, lines)),
            "",
        ]
    )


def mutate(code, generator):
    """Drops a clear, swaps two operands or two neighbouring instructions, or replaces a register by another."""
    lines = code.split("\n")
    body = list(enumerate(lines))[next(n for n, line in enumerate(lines) if ".globl" in line) :]
    logic = [n for n, line in body if re.match(r"\s+[a-z]", line) and not re.search("control|clear", line)]
    kind, at = generator.randrange(4), generator.choice(logic)
    name, operands = lines[at].partition("/*")[0].split(maxsplit=1)
    pattern = r"\b[rtas]\d+\b(?![,\s]+#\d+\]|\))"  # any register but the base of an address
    parts = re.split(f"({pattern})", operands)
    if kind == 0:
        del lines[generator.choice([n for n, line in enumerate(lines) if "/* clear" in line])]
    elif kind == 1:
        lines[at - 1 : at + 1] = lines[at], lines[at - 1]
    else:
        if kind == 2 and len(parts) > 5:
            parts[3], parts[5] = parts[5], parts[3]
        elif len(parts) > 1:
            others = [register for n in logic for register in re.findall(pattern, lines[n])]
            parts[generator.randrange(1, len(parts), 2)] = generator.choice(others)
        lines[at] = f"    {name} {''.join(parts)}"
    return "\n".join(lines)
