"""What every command that generates code is told."""

from dataclasses import dataclass
from typing import get_type_hints

from duomask.errors import DuomaskError, suggest
from duomask.machine.cores import Core, CoreChoice, core_for, read_core
from duomask.machine.generator import Generator
from duomask.machine.isa import Form
from duomask.machine.leakage import Level, Probe
from duomask.machine.targets import ASSEMBLY_TARGETS, TARGETS
from duomask.support.typecheck import require

LEVELS = {level.name.lower(): level for level in Level}
PROBES = tuple(probe.value for probe in Probe)
OPEN = "open"  # in place of a number of cycles: interrupts are never held off
MIN_WAIT = 200  # cycles; putting every register away and fetching it again takes most of that
MAX_WAIT = 10**9


def require_one_of(what: str, name: str, known: tuple[str, ...]) -> None:
    require(what, name, str)
    if name not in known:
        raise DuomaskError(f"unknown {what} '{name}'", hint=suggest(name, known, f"choose from {', '.join(known)}"))


def require_probe(core: Core, level: Level, probe: Probe) -> None:
    if core.pipeline.has_flags and level is Level.PIPELINE and probe is Probe.BIT:
        message = f"on core {core.name} the zero flag follows whole words, so single bits prove nothing"
        raise DuomaskError(message, hint="use '--probe word', or '--leakage register'")


@dataclass(frozen=True)
class Options:
    """The command line's `--target`, `--leakage`, `--probe`, `--reserve`, `--interrupts` and `--core`."""

    target: str
    leakage: str = "pipeline"
    probe: str = "word"
    reserve: tuple[str, ...] = ()
    interrupts: int | str = 1000
    core: CoreChoice | None = None  # it is read at once, and becomes a `CoreFile`, or None for the target's own

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Options).items():
            require(name, getattr(self, name), kind)
        object.__setattr__(self, "reserve", tuple(self.reserve))
        require_one_of("target", self.target, tuple(TARGETS))
        require_one_of("leakage level", self.leakage, tuple(LEVELS))
        require_one_of("probe", self.probe, PROBES)
        if self.reserve and not self.has_core:
            raise DuomaskError("target c cannot reserve registers", hint="give your C compiler -ffixed-REG instead")
        if self.interrupts != OPEN:
            if isinstance(self.interrupts, str) or not MIN_WAIT <= self.interrupts <= MAX_WAIT:
                hint = f"give the longest wait in cycles, from {MIN_WAIT} to {MAX_WAIT}, or '{OPEN}'"
                raise DuomaskError(f"interrupts cannot be '{self.interrupts}'", hint=hint)
            object.__setattr__(self, "interrupts", int(self.interrupts))
        if self.core is not None:
            if not self.has_core:
                raise DuomaskError("target c has no core, since nothing is proved of it", hint="drop --core")
            file = read_core(self.core)
            is_default = core_for(TARGETS[self.target], file) is core_for(TARGETS[self.target])
            object.__setattr__(self, "core", None if is_default else file)
        if self.has_core:
            require_probe(self.profile, LEVELS[self.leakage], Probe(self.probe))

    @property
    def has_core(self) -> bool:
        """False for portable C."""
        return self.target in ASSEMBLY_TARGETS

    @property
    def profile(self) -> Core:
        """The core that the code is scheduled and proved for, if it `has_core`."""
        return core_for(TARGETS[self.target], self.core)

    @property
    def has_multiplier(self) -> bool:
        """One that takes the same time for all operands, on every core that runs the target's code."""
        return self.has_core and self.profile.isa.find("mul", Form.TWO_REGISTER) is not None

    @property
    def has_masked_instructions(self) -> bool:
        """Whether the core computes on pairs of shares, and draws masks itself."""
        return self.has_core and self.profile.isa.find("mask.b.xor", Form.MASKED) is not None

    @property
    def generator(self) -> Generator | None:
        """Of those masks."""
        if not self.has_masked_instructions:
            return None
        return Generator.LFSR if self.profile.pipeline.masks_overlap else Generator.IDEAL

    @property
    def operands_meet(self) -> bool:
        return self.has_core and LEVELS[self.leakage] is Level.PIPELINE and self.profile.pipeline.operands_meet

    @property
    def wait_limit(self) -> int | None:
        """The most modelled cycles for which interrupts are held off. None if they never are, as in C."""
        return self.interrupts if isinstance(self.interrupts, int) and self.has_core else None
