"""The keys of a core file, and the values that they may have. docs/cores.md explains them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import cattrs

from duomask.errors import DuomaskError
from duomask.machine.cores.phrases import OTHER, of_class, require_among, selector, short_rule, touch
from duomask.machine.cores.timing import CYCLE_MODELS
from duomask.machine.generator import Generator
from duomask.machine.isa import Form, Instruction, InstructionSet, Route
from duomask.machine.isa.ise import MASKED_BY_NAME
from duomask.machine.leakage import FLAG_LATCHES, RESERVED_CHANNELS, Pipeline, Tap, Touch
from duomask.machine.ports import MAX_LAG, MAX_PORTS, Port, reading_of
from duomask.machine.targets import FAMILIES

_MAX_CHANNELS = 16  # the scheduler has tables with a row for each set of them
_SETTING_FLAGS = (
    *(Route.TWO_REGISTER, Route.IMMEDIATE, Route.MOVE, Route.CONSTANT),
    *(Route.SHIFT_BY_CONSTANT, Route.SHIFT_BY_REGISTER),
)
_HALVES = {"": None, "even": 0, "odd": 1}
_NAME = re.compile(r"\w[\w .+/-]{0,59}", re.ASCII)  # it goes into comments and reports


@dataclass(frozen=True)
class Channel:
    source: str
    writes: dict[str, list[str]]
    early: bool = False


@dataclass(frozen=True)
class ReadPort:
    source: str
    lag: int
    selects: dict[str, str]
    short: dict[str, str] = field(default_factory=dict)
    half: str = ""
    mirrors: bool = False

    def port(self, name: str, width: int) -> Port:
        key = f"ports[{name!r}]"
        _require_within(f"{key}.lag", self.lag, 0, MAX_LAG)
        require_among(f"{key}.half", self.half, _HALVES)
        for route in self.selects:
            require_among(f"{key}.selects", route, (*Route, OTHER))
        phrases = {OTHER: "kept"} | self.selects
        named = {route: selector(f"{key}.selects.{route}", phrase, width) for route, phrase in phrases.items()}
        selects = {route: of_class(named, route, named[OTHER]) for route in Route}
        short = tuple(short_rule(f"{key}.short", *rule) for rule in self.short.items())
        return Port(name, self.lag, selects, short, _HALVES[self.half], self.mirrors)


@dataclass(frozen=True)
class LoadBuffers:
    source: str
    count: int


@dataclass(frozen=True)
class FlagChannel:
    source: str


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
class Unfinished:
    """A port that selects the destination of these instructions while they run shows their intermediate results."""

    source: str
    instructions: list[str]

    def shown_by(self, executed: Sequence[Instruction], isa: InstructionSet, ports: tuple[Port, ...]) -> Iterator[int]:
        """The numbers of those that are shown. A port follows an instruction's own fields, and then the next one's."""
        selected = [tuple(range(len(isa.registers)))] * len(ports)
        running: tuple[int, ...] = ()
        for number, instruction in enumerate(executed if self.instructions else ()):
            earlier, taken = selected, reading_of(instruction, isa, ports).selection
            selected = [old if new is None else new for old, new in zip(earlier, taken, strict=True)]
            if running and any(register in running for registers in earlier + selected for register in registers):
                yield number - 1
            running = instruction.dst if instruction.opcode.name in self.instructions else ()


@dataclass(frozen=True)
class Hazards:
    wait_state: Hazard = field(default_factory=lambda: Hazard("", 0, []))
    unfinished: Unfinished = field(default_factory=lambda: Unfinished("", []))


@dataclass(frozen=True)
class GeneratorEntry:
    source: str
    model: str


@dataclass(frozen=True)
class Description:
    """A whole file, merged with what it extends."""

    model: str
    family: str
    cycles: CycleModel
    shadow: Shadow
    channels: dict[str, Channel]
    ports: dict[str, ReadPort] = field(default_factory=dict)
    load_buffers: LoadBuffers = field(default_factory=lambda: LoadBuffers("", 0))
    flags: FlagChannel = field(default_factory=lambda: FlagChannel(""))
    hazards: Hazards = field(default_factory=Hazards)
    assumptions: dict[str, str] = field(default_factory=dict)  # for reports
    generator: GeneratorEntry = field(default_factory=lambda: GeneratorEntry("", Generator.LFSR))

    def pipeline(self) -> Pipeline:
        latches = {
            route: tuple(
                touch(name, route, write, list(self.ports))
                for name, channel in self.channels.items()
                for write in of_class(channel.writes, route, [])
            )
            for route in Route
        }
        has_flags = bool(self.flags.source)
        for route in _SETTING_FLAGS if has_flags else ():
            latches[route] += tuple(Touch(name, Tap.FLAG, which) for which, name in enumerate(FLAG_LATCHES))
        early = frozenset(name for name, channel in self.channels.items() if channel.early)
        width = int(FAMILIES[self.family].get("encoded_bits", 0))
        ports = tuple(port.port(name, width) for name, port in self.ports.items())
        shadow, overlap = self.shadow, self.generator.model == Generator.LFSR
        return Pipeline(
            latches, shadow.slots, shadow.executes, early, ports, self.load_buffers.count, has_flags, overlap
        )


def described(table: dict[str, Any]) -> Description:
    """An error starts with the key that is at fault."""
    try:
        core = _CONVERTER.structure(table, Description)
    except cattrs.BaseValidationError as error:
        cause, _, key = cattrs.transform_error(error, "", _cause)[0].rpartition(" @ ")
        raise DuomaskError(f"{key[1:] or 'at the top'}: {cause}", hint="see docs/cores.md") from None
    _require_name("model", core.model)
    require_among("family", core.family, FAMILIES)
    require_among("cycles.model", core.cycles.model, CYCLE_MODELS)
    defaults = CYCLE_MODELS[core.cycles.model].__kwdefaults__ or {}
    for name, cycles in core.cycles.parameters.items():
        require_among("cycles.parameters", name, defaults)
        _require_within(f"cycles.parameters.{name}", cycles, 1, 20)
    _require_within("shadow.slots", core.shadow.slots, 0, 8)
    _require_within("hazards.wait_state.slots", core.hazards.wait_state.slots, 0, 2)
    for key, hazard in vars(core.hazards).items():
        for name in hazard.instructions:
            require_among(f"hazards.{key}.instructions", name, MASKED_BY_NAME)
    require_among("generator.model", core.generator.model, tuple(Generator))
    if not 1 <= len(core.channels) <= _MAX_CHANNELS:
        raise DuomaskError(f"channels: there are {len(core.channels)}, and a core has from 1 to {_MAX_CHANNELS}")
    if len(core.ports) > MAX_PORTS:
        raise DuomaskError(f"ports: there are {len(core.ports)}, and a core has at most {MAX_PORTS}")
    _require_within("load_buffers.count", core.load_buffers.count, 0, 8)
    for key, names, others in (("channels", core.channels, ()), ("ports", core.ports, core.channels)):
        for name in names:
            _require_name(key, name)
            if name in RESERVED_CHANNELS or name in others:
                raise DuomaskError(f"{key}: reports use '{name}' for something else", hint="choose another name")
    for name, channel in core.channels.items():
        for route in channel.writes:
            require_among(f"channels[{name!r}].writes", route, tuple(Route))
    for name, text in core.assumptions.items():
        if not text.isprintable() or not text:
            raise DuomaskError(f"assumptions[{name!r}]: must be one line of text")
    core.pipeline()  # it reads every phrase
    return core


def _require_name(key: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise DuomaskError(f"{key}: {name!r} is not a name", hint="use up to 60 letters, digits, spaces and ._+-/")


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
