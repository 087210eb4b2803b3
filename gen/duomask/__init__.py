"""duomask compiles a small language into first-order masked assembly, and proves it leak-free in a stated model."""

from importlib import import_module
from typing import TYPE_CHECKING

from duomask.errors import DuomaskError, InternalError, LeakError

if TYPE_CHECKING:
    from duomask.driver.api import Generated, compile_file, generate_adder, interpret, verify_assembly
    from duomask.driver.export import export_library
    from duomask.driver.firmware import verify_firmware
    from duomask.emit.report import Report
    from duomask.machine.options import Options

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
    "verify_firmware",
]


def __getattr__(name: str) -> object:
    """The compiler loads on first use, so that the command line can answer for a failure to load it."""
    if name not in __all__:
        raise AttributeError(f"module 'duomask' has no attribute '{name}'")
    module = {"export_library": "export", "verify_firmware": "firmware"}.get(name, "api")
    return getattr(import_module(f"duomask.driver.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
