"""What every command that generates code is told."""

from dataclasses import dataclass
from typing import get_type_hints

from duomask.errors import DuomaskError, suggest
from duomask.targets import CORES, TARGETS, Core
from duomask.targets.leakage import Level, Probe
from duomask.typecheck import require

LEVELS = {level.name.lower(): level for level in Level}
PROBES = tuple(probe.value for probe in Probe)


def require_one_of(what: str, name: str, known: tuple[str, ...]) -> None:
    require(what, name, str)
    if name not in known:
        raise DuomaskError(f"unknown {what} '{name}'", hint=suggest(name, known, f"choose from {', '.join(known)}"))


@dataclass(frozen=True)
class Options:
    """The command line's `--target`, `--leakage`, `--probe` and `--reserve`."""

    target: str
    leakage: str = "pipeline"
    probe: str = "bit"
    reserve: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Options).items():
            require(name, getattr(self, name), kind)
        object.__setattr__(self, "reserve", tuple(self.reserve))
        require_one_of("target", self.target, TARGETS)
        require_one_of("leakage level", self.leakage, tuple(LEVELS))
        require_one_of("probe", self.probe, PROBES)
        if self.reserve and self.target == "c":
            raise DuomaskError("target c cannot reserve registers", hint="give your C compiler -ffixed-REG instead")


def core_of(options: Options) -> Core | None:
    return CORES.get(options.target)
