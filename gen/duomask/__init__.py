"""duomask compiles a small language into first-order masked assembly, and proves it leak-free in a stated model."""

from importlib import import_module
from typing import TYPE_CHECKING

from duomask.errors import DuomaskError, InternalError, LeakError

if TYPE_CHECKING:
    from duomask.api import Generated, compile_file, generate_adder, interpret, verify_assembly
    from duomask.export import export_library
    from duomask.options import Options
    from duomask.report import Report

__all__ = [
    "DuomaskError",
    "Generated",
    "InternalError",
    "LeakError",
    "Options",
    "Report",
    "compile_file",
    "export_library",
    "generate_adder",
    "interpret",
    "verify_assembly",
]


def __getattr__(name: str) -> object:
    """The compiler loads on first use, so that the command line can answer for a failure to load it."""
    if name not in __all__:
        raise AttributeError(f"module 'duomask' has no attribute '{name}'")
    return getattr(import_module("duomask.export" if name == "export_library" else "duomask.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
