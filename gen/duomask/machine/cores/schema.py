"""The keys of a core file, and the values that they may have. docs/cores.md explains them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import cattrs

from duomask.errors import DuomaskError, suggest
from duomask.machine.cores.timing import CYCLE_MODELS
from duomask.machine.isa import Form, Instruction, Route
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.leakage import RESERVED_CHANNELS, Pipeline, Tap, Touch
from duomask.machine.targets import FAMILIES

_MAX_CHANNELS = 12  # the scheduler has tables with a row for each set of them
_NAME = re.compile(r"\w[\w .+/-]{0,59}", re.ASCII)  # it goes into comments and reports
_WRITE = re.compile(r"(likely |possible )?(mirrored )?(?:(source|result|old result)( [0-9])?|(memory|public))")
_GENERAL = {
    Route.BIT_FIELD: Route.MOVE,
    Route.SHORT_LOAD: Route.LOAD,
    Route.INDEXED_LOAD: Route.LOAD,
    Route.PUSH_AS_STORE: Route.PUSH,
    Route.POP_AS_LOAD: Route.POP,
}
# How many words of each kind a class of instruction has, in the order of `Tap`: sources, results, and so on.
_WORDS = {
    route: (sources, results, results, in_memory, 1)
    for (sources, results, in_memory), routes in {
        (2, 1, 0): "two_register shift_by_register bit_field unmask",
        (1, 1, 0): "immediate move wide_constant call system",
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


@dataclass(frozen=True)
class Channel:
    source: str
    writes: dict[str, list[str]]
    early: bool = False


@dataclass(frozen=True)
class Shadow:
    source: str
    slots: int
    executes: bool


@dataclass(frozen=True)
class CycleModel:
    source: str
    model: str
    parameters: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Hazard:
    """A wait state can spoil the result of these instructions, within `slots` of a load or store."""

    source: str
    slots: int
    instructions: list[str]

    def may_spoil(self, instruction: Instruction, before: Sequence[Instruction]) -> bool:
        """`before` ends with what ran just before `instruction`."""
        if not self.slots or instruction.opcode.name not in self.instructions:
            return False
        accesses = [other for other in before[-self.slots :] if other.opcode.form in (Form.LOAD, Form.STORE)]
        # Waiting for an operand that was loaded this recently fills the slots with bubbles.
        waits = any(register and register in instruction.src for access in accesses for register in access.dst)
        return bool(accesses) and not waits


@dataclass(frozen=True)
class Hazards:
    wait_state: Hazard = field(default_factory=lambda: Hazard("", 0, []))


@dataclass(frozen=True)
class Description:
    """A whole file, merged with what it extends."""

    model: str
    family: str
    cycles: CycleModel
    shadow: Shadow
    channels: dict[str, Channel]
    hazards: Hazards = field(default_factory=Hazards)

    def pipeline(self) -> Pipeline:
        latches = {
            route: tuple(
                _touch(name, route, write)
                for name, channel in self.channels.items()
                for write in channel.writes.get(route, channel.writes.get(_GENERAL.get(route, route), []))
            )
            for route in Route
        }
        early = frozenset(name for name, channel in self.channels.items() if channel.early)
        return Pipeline(latches, self.shadow.slots, self.shadow.executes, early)


def described(table: dict[str, Any]) -> Description:
    """An error starts with the key that is at fault."""
    try:
        core = _CONVERTER.structure(table, Description)
    except cattrs.BaseValidationError as error:
        cause, _, key = cattrs.transform_error(error, "", _cause)[0].rpartition(" @ ")
        raise DuomaskError(f"{key[1:] or 'at the top'}: {cause}", hint="see docs/cores.md") from None
    _require_name("model", core.model)
    _require_among("family", core.family, FAMILIES)
    _require_among("cycles.model", core.cycles.model, CYCLE_MODELS)
    defaults = CYCLE_MODELS[core.cycles.model].__kwdefaults__ or {}
    for name, cycles in core.cycles.parameters.items():
        _require_among("cycles.parameters", name, defaults)
        _require_within(f"cycles.parameters.{name}", cycles, 1, 20)
    _require_within("shadow.slots", core.shadow.slots, 0, 8)
    _require_within("hazards.wait_state.slots", core.hazards.wait_state.slots, 0, 2)
    for name in core.hazards.wait_state.instructions:
        _require_among("hazards.wait_state.instructions", name, MASKED_BY_NAME)
    if not 1 <= len(core.channels) <= _MAX_CHANNELS:
        raise DuomaskError(f"channels: there are {len(core.channels)}, and a core has from 1 to {_MAX_CHANNELS}")
    for name, channel in core.channels.items():
        _require_name("channels", name)
        if name in RESERVED_CHANNELS:
            raise DuomaskError(f"channels: reports use '{name}' for something else", hint="choose another name")
        for route, writes in channel.writes.items():
            _require_among(f"channels[{name!r}].writes", route, _WORDS)
            for write in writes:
                _touch(name, route, write)
    return core


def _touch(channel: str, route: str, write: str) -> Touch:
    key = f"channels[{channel!r}].writes.{route}"
    if not (match := _WRITE.fullmatch(write)):
        hint = "write 'source N', 'result', 'old result', 'memory' or 'public', perhaps after 'likely' or 'possible'"
        raise DuomaskError(f"{key}: {write!r} is not a write", hint=hint)
    chance, mirrored, numbered, number, other = match.groups()
    tap, which = Tap[(numbered or other).upper().replace(" ", "_")], int(number or 0)
    if which >= _WORDS[route][tap]:
        raise DuomaskError(f"{key}: these instructions have no '{numbered or other}{number or ''}'")
    return Touch(channel, tap, which, sure=not chance, mirrored=bool(mirrored), likely=chance != "possible ")


def _require_name(key: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise DuomaskError(f"{key}: {name!r} is not a name", hint="use up to 60 letters, digits, spaces and ._+-/")


def _require_among(key: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise DuomaskError(f"{key}: {name!r} is unknown", hint=suggest(name, known, f"choose from {', '.join(known)}"))


def _require_within(key: str, number: int, least: int, most: int) -> None:
    if not least <= number <= most:
        raise DuomaskError(f"{key}: must be from {least} to {most}")


def _exactly(value: object, kind: type) -> object:
    """cattrs itself would make True of "no"."""
    if type(value) is not kind:
        raise ValueError(f"must be {_SPELLED[kind]}")
    return value


def _strings(value: object, kind: type) -> list[object]:
    """One may stand without brackets."""
    return [_exactly(item, *get_args(kind)) for item in (value if isinstance(value, list) else [value])]


def _cause(error: BaseException, _: type | None) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        return f"there is no key {min(error.extra_fields)!r}"
    if isinstance(error, KeyError):
        return "this key is missing"
    return str(error) if isinstance(error, ValueError) else "must be a table"


_SPELLED = {str: "a string", int: "an integer", bool: "true or false"}
_CONVERTER = cattrs.Converter(forbid_extra_keys=True)
for _kind in _SPELLED:
    _CONVERTER.register_structure_hook(_kind, _exactly)
_CONVERTER.register_structure_hook_func(lambda kind: kind == list[str], _strings)
