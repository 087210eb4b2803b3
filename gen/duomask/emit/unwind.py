"""Call frame information, with which a debugger finds the caller from any instruction of a generated function.

It follows from the final instructions alone: an outlined routine moves its return address about like any other word.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from duomask.machine.computations import Folding
from duomask.machine.isa import JUMPS, Form, Instruction, Label
from duomask.machine.listing import Function, Listing
from duomask.machine.symbols import Pointer

_FOLDING = Folding()
_FRAME = "the frame"  # offsets count from the stack pointer on entry


class _Callers(NamedTuple):
    """What the caller had in this register."""

    register: int


# By register, or by the offset of a word of the frame. An offset is kept as a pointer, to tell the two apart.
_Known = dict[int | Pointer, int | Pointer | _Callers]


class Unwinder:
    def __init__(self, listing: Listing) -> None:
        self._isa = listing.options.profile.isa
        self._code = {f.name: [line for line in f.lines if isinstance(line, Instruction)] for f in listing.functions}
        calls = (line for lines in self._code.values() for line in lines if self._is_call(line))
        self._links = {call.label: self._isa.link_of(call) for call in calls}
        self._written_by = cache(self._written)

    def directives(self, function: Function) -> Iterator[list[str]]:
        """Those that go before each of its lines."""
        isa = self._isa
        link = self._links.get(function.name, isa.link)
        wanted = (link, *isa.preserved) if function.signature else (link,)  # an exported function saves for its family
        entry: _Known = {register: _Callers(register) for register in wanted}
        entry[isa.stack_pointer] = Pointer(_FRAME, 0)
        states, stated = self._states(function, entry), self._rules(entry, wanted)
        described = entry
        first = [f".cfi_return_column {link}"] * (link != isa.link)
        for index, line in enumerate(function.lines):
            rules = stated
            if isinstance(line, Instruction) and index in states:
                # While a callee runs, the rules of the call are in force.
                known = self._after(line, states[index]) if self._is_call(line) else states[index]
                if known is not described:
                    rules, described = self._rules(known, wanted), known
            yield [*first, *(rule for rule, old in zip(rules, stated, strict=True) if rule != old)]
            first, stated = [], rules

    def _rules(self, known: _Known, wanted: tuple[int, ...]) -> list[str]:
        top = known[self._isa.stack_pointer]
        assert isinstance(top, Pointer)
        rules = {register: f".cfi_undefined {register}" for register in wanted}
        # The best place comes last: the frame, where a word stays longest, and else its own register.
        kept = [(place, word.register) for place, word in known.items() if isinstance(word, _Callers)]
        for place, register in sorted(kept, key=lambda pair: (isinstance(pair[0], Pointer), pair[0] == pair[1])):
            if isinstance(place, Pointer):
                rules[register] = f".cfi_offset {register}, {place.offset}"
            else:
                rules[register] = f".cfi_restore {place}" if place == register else f".cfi_register {register}, {place}"
        return [f".cfi_def_cfa_offset {-top.offset}", *rules.values()]

    def _states(self, function: Function, entry: _Known) -> Mapping[int, _Known]:
        """What holds before each line that can be reached, whichever way."""
        labels = {line.name: index for index, line in enumerate(function.lines) if isinstance(line, Label)}
        states: dict[int, _Known] = {}
        waiting = [(0, entry)]
        while waiting:
            index, known = waiting.pop()
            if index in states:
                known = {place: word for place, word in states[index].items() if known.get(place) == word}
            if index == len(function.lines) or known == states.get(index):
                continue
            states[index], line = known, function.lines[index]
            if isinstance(line, Instruction):
                known = self._after(line, known)
            if isinstance(line, Label) or self._goes_on(line):
                waiting.append((index + 1, known))
            if isinstance(line, Instruction) and line.opcode.form in JUMPS and line.label in labels:
                waiting.append((labels[line.label], known))
        return states

    def _goes_on(self, line: Instruction) -> bool:
        leaves = line.opcode.form in (Form.JUMP, Form.CALL, Form.RETURN) or self._isa.pc in line.dst
        return self._is_call(line) or not leaves

    def _is_call(self, line: Instruction) -> bool:
        """The Cortex-M0 also uses `bl` to jump far."""
        return line.opcode.form is Form.CALL and line.label in self._code

    def _after(self, line: Instruction, known: _Known) -> _Known:
        changes = self._changes(line, known)
        if not any(place in known or word is not None for place, word in changes.items()):  # as for most instructions
            return known
        after = {place: word for place, word in (known | changes).items() if isinstance(word, int | Pointer | _Callers)}
        top = after[self._isa.stack_pointer]
        assert isinstance(top, Pointer)
        return {at: word for at, word in after.items() if not (isinstance(at, Pointer) and at.offset < top.offset)}

    def _changes(self, line: Instruction, known: _Known) -> dict[int | Pointer, object]:
        form, sp = line.opcode.form, self._isa.stack_pointer
        sources = [0 if register == self._isa.zero else known.get(register) for register in line.src]
        changes: dict[int | Pointer, object] = dict.fromkeys(line.dst)
        if form is Form.CALL:
            changes |= dict.fromkeys({self._isa.link_of(line), *self._written_by(line.label)})
        elif form is Form.PUSH:
            changes[sp] = top = _moved(known[sp], -4 * len(sources))
            changes |= {_moved(top, 4 * index): word for index, word in enumerate(sources)}
        elif form is Form.POP and line.moves_stack:
            changes |= {register: known.get(_moved(known[sp], 4 * index)) for index, register in enumerate(line.dst)}
            changes[sp] = _moved(known[sp], 4 * len(line.dst))
        elif form is Form.STORE and isinstance(sources[0], Pointer):
            changes[_moved(sources[0], line.imm or 0)] = sources[1]
        elif form is Form.LOAD and isinstance(sources[0], Pointer):
            changes[line.dst[0]] = known.get(_moved(sources[0], line.imm or 0))
        elif line.computes and line.run and form is not Form.MASKED and not line.label and None not in sources:
            changes |= zip(line.dst, line.run(_FOLDING, *[0] * len(line.opcode.reads), *sources), strict=False)
        return changes

    def _written(self, name: str) -> set[int]:
        """By a routine and those that it calls."""
        lines = self._code.get(name, [])
        calls = [line for line in lines if line.opcode.form is Form.CALL]
        own = {register for line in lines for register in line.dst}
        return own.union(map(self._isa.link_of, calls), *(self._written_by(call.label) for call in calls))


def _moved(place: object, distance: int) -> Pointer:
    assert isinstance(place, Pointer)
    return Pointer(_FRAME, place.offset + distance)
