"""The cores: who leaks, and how long things take. Each is a TOML file, in this folder or a user's own."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from duomask.errors import DuomaskError, suggest
from duomask.machine.cores.schema import CycleModel, Description, Hazards, described
from duomask.machine.cores.timing import CYCLE_MODELS, Executed
from duomask.machine.isa import InstructionSet
from duomask.machine.leakage import Pipeline
from duomask.machine.targets import Target

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
_MAX_BYTES = 1 << 16
_MAX_FILES = 16  # that extend each other
_GATHERED = ("channels", "ports", "assumptions")  # from all the cores that a file extends
Costs = Callable[[Sequence[Executed]], Iterator[int]]  # the cycles of each instruction


@dataclass(frozen=True)
class CoreFile:
    """A file as it was read. Workers and the cache get this, so a change during a run reaches neither."""

    name: str  # of a built-in core, or of a user's file without its folder
    text: str
    bases: tuple["CoreFile", ...]  # what it extends
    path: Path = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, *(path for base in self.bases for path in base.paths))

    @property
    def description(self) -> Description:
        return described(self._table())

    @property
    def timings(self) -> list[CycleModel]:
        """Of all the cores that it stands for."""
        is_own = "cycles" in tomllib.loads(self.text)
        return [self.description.cycles] if is_own else [timing for base in self.bases for timing in base.timings]

    def _table(self) -> dict[str, Any]:
        """The name of a model is not inherited, and nor are the parameters of a cycle model that is replaced."""
        own, inherited = tomllib.loads(self.text), dict[str, Any]()
        own.pop("extends", None)
        for table in (base._table() for base in self.bases):
            inherited |= table | {key: inherited.get(key, {}) | table.get(key, {}) for key in _GATHERED}
        if "cycles" in own:
            inherited.pop("cycles", None)
        return dict(_merged(inherited | {"model": self.name}, own))


@dataclass(frozen=True, eq=False)
class Core:
    """A core file, applied to a target's instruction set."""

    file: CoreFile
    isa: InstructionSet
    pipeline: Pipeline
    hazards: Hazards
    assumptions: tuple[str, ...]
    costs: Costs
    slowest: Costs  # on whichever of the cores that it stands for an instruction takes longest
    model: str  # what reports call it

    @property
    def name(self) -> str:
        return self.file.name

    def cycles(self, trace: Sequence[Executed]) -> int:
        return sum(self.costs(trace))


CoreChoice = str | Path | CoreFile  # the name of a built-in core, or a .toml file


def core_for(target: Target, choice: CoreChoice | None = None) -> Core:
    """By default the target's own. Equal requests give the same object."""
    return _applied(read_core(choice) if choice is not None else _built_in(target.facts["core"]), target)


@cache
def _applied(file: CoreFile, target: Target) -> Core:
    core = file.description
    if not target.isa or core.family != target.facts["family"]:
        fitting = (name for name in BUILT_IN if _built_in(name).description.family == target.facts.get("family"))
        message = f"core {file.name} runs {core.family} code, and this code is {target.facts.get('family')}"
        raise DuomaskError(message, hint=f"choose from {', '.join(fitting)}, or a file that extends one")
    costs, *each = (partial(CYCLE_MODELS[timing.model], **timing.parameters) for timing in (core.cycles, *file.timings))
    slowest = partial(_slowest, each) if len(each) > 1 else costs
    assumptions = tuple(core.assumptions.values())
    return Core(file, target.isa, core.pipeline(), core.hazards, assumptions, costs, slowest, core.model)


def _slowest(models: Sequence[Costs], trace: Sequence[Executed]) -> Iterator[int]:
    return map(max, *(costs(trace) for costs in models))


def read_core(choice: CoreChoice, extenders: tuple[Path, ...] = ()) -> CoreFile:
    if isinstance(choice, CoreFile):
        return choice
    if not (word := os.fspath(choice)).endswith(".toml"):
        return _built_in(word)
    path = extenders[-1].parent / word if extenders else Path(word)
    return _read(re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)[-60:].lstrip(".-"), path, extenders)


@cache
def _built_in(name: str) -> CoreFile:
    if name not in BUILT_IN:
        hint = suggest(name, BUILT_IN, f"give a .toml file, or choose from {', '.join(BUILT_IN)}")
        raise DuomaskError(f"unknown core '{name}'", hint=hint)
    return _read(name, BUILT_IN[name], ())


def _read(name: str, path: Path, extenders: tuple[Path, ...]) -> CoreFile:
    if os.path.realpath(path) in map(os.path.realpath, extenders) or len(extenders) >= _MAX_FILES:
        raise DuomaskError(f"{path} extends itself, or more than {_MAX_FILES} files extend each other")
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {_MAX_BYTES} bytes")
        extends = tomllib.loads(text := content.decode("utf-8-sig")).get("extends", [])
    except (OSError, ValueError, RecursionError) as error:
        raise DuomaskError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    names = extends if isinstance(extends, list) else [extends]
    if not all(isinstance(name, str) for name in names):
        raise DuomaskError(f"{path}: extends: must be a string, or a list of them")
    try:
        bases: tuple[CoreFile, ...] = ()
        for base in names:
            bases += (read_core(base, (*extenders, path)),)
            if sum(len(base.paths) for base in bases) >= _MAX_FILES:
                raise DuomaskError(f"more than {_MAX_FILES} files extend each other")
        if len({base.description.family for base in bases}) > 1:
            raise DuomaskError("these cores are of different families")
    except DuomaskError as error:
        raise DuomaskError(f"{path}: extends: {error.message}", hint=error.hint) from None
    file = CoreFile(name, text, bases, Path(os.path.realpath(path)))
    try:
        described(file._table())
    except DuomaskError as error:
        raise DuomaskError(f"{path}: {error.message}", hint=error.hint) from None
    return file


def _merged(base: Any, own: Any) -> Any:
    """Tables merge key by key. Any other value replaces the inherited one."""
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {key: _merged(base.get(key), value) for key, value in own.items()}
    return own
