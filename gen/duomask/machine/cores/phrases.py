"""The short phrases of a core file: what a class of instruction writes to a latch, and what it selects on a port."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from duomask.errors import DuomaskError, suggest
from duomask.machine.isa import Route
from duomask.machine.leakage import Tap, Touch
from duomask.machine.ports import Pick, Selection, ShortRule

_Phrase = TypeVar("_Phrase")
OTHER = "other"  # stands for each class that a port does not name
_WRITE = re.compile(
    r"(?P<chance>likely |possible )?(?P<mirrored>mirrored )?"
    r"(?P<word>(?P<numbered>source|result|old result)(?P<number> [0-9])?|memory|public|base plus (?P<port>.+))"
    r"(?P<lingers> or forwarded source 1)?"
)
_SPAN = r"[0-9]{1,2}(?::[0-9]{1,2})?"
_SELECTOR = re.compile(
    rf"(?P<operand>source|result)(?P<number> [0-9])?|(?P<other>counted|none|kept)|register (?P<register>[0-9]{{1,2}})"
    rf"|(?:register (?P<first>[0-9]{{1,2}}) \+ )?bits (?P<spans>{_SPAN}(?: {_SPAN}){{0,4}})"
)
_GENERAL = {
    Route.SHIFT_BY_CONSTANT: Route.MOVE,
    Route.BIT_FIELD: Route.MOVE,
    Route.SHORT_LOAD: Route.LOAD,
    Route.INDEXED_LOAD: Route.LOAD,
    Route.PUSH_AS_STORE: Route.PUSH,
    Route.POP_AS_LOAD: Route.POP,
}
# How many words of each kind a class of instruction has, in the order of `Tap`: sources, results, and so on.
_WORDS = {
    route: (sources, results, results, in_memory, 1, results * in_memory * sources)
    for (sources, results, in_memory), routes in {
        (2, 1, 0): "two_register shift_by_register bit_field unmask",
        (1, 1, 0): "immediate move shift_by_constant wide_constant call system",
        (0, 1, 0): "constant",
        (1, 1, 1): "load short_load",
        (2, 1, 1): "indexed_load",
        (2, 0, 1): "store",
        (1, 0, 1): "push push_as_store",
        (0, 1, 1): "pop pop_as_load",
        (2, 0, 0): "branch",
        (1, 0, 0): "jump return",
        (0, 0, 0): "nop",
        (1, 2, 0): "mask",
        (2, 2, 0): "one_pair",
        (4, 2, 0): "two_pairs",
    }.items()
    for route in routes.split()
}


def of_class(phrases: Mapping[str, _Phrase], route: Route, default: _Phrase) -> _Phrase:
    """A special class follows its general one, unless it is named."""
    return phrases.get(route, phrases.get(_GENERAL.get(route, route), default))


def require_among(key: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise DuomaskError(f"{key}: {name!r} is unknown", hint=suggest(name, known, f"choose from {', '.join(known)}"))


def touch(channel: str, route: str, phrase: str, ports: Sequence[str]) -> Touch:
    key = f"channels[{channel!r}].writes.{route}"
    if not (match := _WRITE.fullmatch(phrase)):
        hint = "write 'source N', 'result', 'old result', 'memory' or 'public', perhaps after 'likely' or 'possible'"
        raise DuomaskError(f"{key}: {phrase!r} is not a write", hint=hint)
    if port := match["port"]:
        require_among(key, port, ports)
    tap = Tap.SUM if port else Tap[(match["numbered"] or match["word"]).upper().replace(" ", "_")]
    which = ports.index(port) if port else int(match["number"] or 0)
    if (0 if port else which) >= _WORDS[route][tap]:
        raise DuomaskError(f"{key}: these instructions have no '{match['word']}'")
    chance = match["chance"]
    mirrored, lingers = bool(match["mirrored"]), bool(match["lingers"])
    return Touch(channel, tap, which, not chance, mirrored, chance != "possible ", lingers)


def selector(key: str, phrase: str, width: int) -> Selection:
    """The encodings that it is for have `width` known bits."""
    if not (match := _SELECTOR.fullmatch(phrase)):
        hint = (
            "write 'source N', 'result', 'bits HIGH:LOW', 'register N', 'register N + bits HIGH:LOW', 'none' or 'kept'"
        )
        raise DuomaskError(f"{key}: {phrase!r} does not name a register", hint=hint)
    if name := match["operand"] or match["other"]:
        return Selection(Pick[name.upper()], int(match["number"] or 0))
    spans = [list(map(int, span.split(":"))) for span in (match["spans"] or "").split()]
    bits = tuple(bit for span in spans for bit in range(span[0], span[-1] - 1, -1))
    if spans and not width:
        raise DuomaskError(f"{key}: in this family only `short` can name bits", hint="write 'source N' or 'result'")
    if any(not width > span[0] >= span[-1] for span in spans) or len(bits) > 5:
        raise DuomaskError(f"{key}: name at most 5 of the bits from {width - 1} to 0, with the highest first")
    return Selection(Pick.BITS, int(match["register"] or match["first"] or 0), bits)


def short_rule(key: str, pattern: str, phrase: str) -> ShortRule:
    marks = pattern.replace(" ", "")
    if not re.fullmatch("[01-]{16}", marks):
        raise DuomaskError(f"{key}: {pattern!r} is not a pattern", hint="write 16 marks, each 0, 1 or -")
    mask, match = (int(marks.translate(str.maketrans("01-", digits)), 2) for digits in ("110", "010"))
    return ShortRule(mask, match, selector(f"{key}[{pattern!r}]", phrase, 16))
