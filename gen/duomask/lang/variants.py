"""The adders that `+` and `-` can stand for. Each is a module of the standard library."""

from duomask.errors import DuomaskError, LeakError
from duomask.machine.options import Options, require_one_of

VARIANTS = ("radix", "native", "coron", "biryukov", "ti", "ti-opt", "gao", "csa", "csa-vartime", "bitsliced")


def variants_for(options: Options) -> tuple[str, ...]:
    return tuple(variant for variant in VARIANTS if variant != "native" or options.has_masked_instructions)


def adder_module(variant: str | None, options: Options, allow_leaks: bool) -> str:
    """The name of the module, for the target's default if `variant` is None."""
    if variant is None:
        return "native" if options.has_masked_instructions else "radix"
    require_one_of("variant", variant, VARIANTS)
    if variant not in variants_for(options):
        raise DuomaskError(f"variant '{variant}' needs target rv32i-ise", hint="use 'radix'")
    if variant == "csa-vartime" and not allow_leaks:
        raise LeakError(
            "the running time of 'csa-vartime' depends on the secrets", hint="use 'csa', or pass --allow-leaks"
        )
    return variant.replace("-", "_")
