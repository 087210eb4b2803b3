"""The C library as a folder of plain sources, for Make and vendor IDEs."""

import os
import zlib
from functools import partial
from pathlib import Path

from duomask.driver import api
from duomask.emit import render
from duomask.errors import DuomaskError
from duomask.lang.modules import LIBRARY_ROOT
from duomask.machine.options import Options
from duomask.machine.targets import TARGETS
from duomask.support import outputs
from duomask.support.outputs import OutputFile
from duomask.support.team import Progress
from duomask.support.typecheck import checked

_LIBRARY = LIBRARY_ROOT / "lib"
_STAMP = "/* Exported by duomask, checksum {}. */"
# The checksums of the copies that version 0.1.0 writes, which have no stamp.
_UNSTAMPED = """
    019ca1a4 03fa4dcd 0ba3e7ff 0c780709 1590afdc 16dcc94c 1c1264f2 1f777693 2e1d480b 3464b272 3a326890 407c0e83
    48cb08e0 4f14a1fd 51190640 54fe6ad4 5798fee0 633f7907 6561b776 6a3787b2 6d6857bd 7bd81ec0 7c063716 7cca9758
    7e52b01e 7fea6e24 85ad3d0c 882a3e8f c17e494f c3245397 c3a7b668 c82b3ba1 cef38709 cf3f229a d0bfd0ca e7ce8a4e
    f16ce262 fa05c4f7
"""


@checked
def export_library(
    folder: str | Path, options: Options, *, cache: bool = True, jobs: int = 1, progress: Progress | None = None
) -> list[Path]:
    """Returns the files written. With other options than the default, the kernels are generated first.

    What is left of an earlier export is removed. Other files in the folder stay as they are. The keywords are those of
    `compile_file`.
    """
    folder = Path(folder)
    if os.path.realpath(folder) == str(LIBRARY_ROOT):
        raise DuomaskError("this is duomask's own folder", hint="give another with -o")
    if jobs < 1:
        raise DuomaskError("jobs must be at least 1")
    reserved = [_for_the_c_compiler(name, options) for name in options.reserve]
    originals = {file.relative_to(LIBRARY_ROOT): file for file in LIBRARY_ROOT.glob("include/duomask/*.h")}
    originals |= {_exported_path(file): file for file in _LIBRARY.glob("*/*.[ch]")}
    licence = _read(LIBRARY_ROOT / "LICENSE")
    written = [
        OutputFile(folder / "LICENSE", licence, lambda text: text == licence),
        *(OutputFile(folder / at, _stamped(at, _copy(file)), partial(_is_copy, at)) for at, file in originals.items()),
    ]
    outputs.check(written)  # now too, since generating kernels takes minutes
    generated = _kernels(options, cache, jobs, progress)
    generated[Path("src/duo_target.c")] = render.render("target.c", target=TARGETS[options.target].facts)
    sources = sorted(path.as_posix() for path in [*originals, *generated] if path.suffix in (".c", ".S"))
    generated[Path("duomask.mk")] = render.render("duomask.mk", options=options, sources=sources, reserved=reserved)
    written += [OutputFile(folder / at, text) for at, text in generated.items()]
    outputs.write([*written, *_stale(folder, {*originals, *generated})])
    return sorted(output.path for output in written)


def _exported_path(file: Path) -> Path:
    """Many builds put all objects in one folder, where `aes.o` or `memory.o` would meet the project's own."""
    return Path("src", file.parent.name, "duomask_" * (file.suffix == ".c") + file.name)


def _copy(file: Path) -> str:
    """It finds the kernels' headers by itself, so that no private folder has to be on the project's include path."""
    return _read(file).replace('#include "duo_', '#include "../duo_')


def _for_the_c_compiler(register: str, options: Options) -> str:
    """By number, since clang knows no other name."""
    facts, number = TARGETS[options.target].facts, options.profile.isa.register(register.lower())
    if number is None:
        raise DuomaskError(
            f"target {options.target} has no register '{register}'", hint="reserve a callee-saved register"
        )
    name = f"{facts['register_prefix']}{number}"
    if name in facts["call_registers"].split():
        message = f"cannot reserve {register}: compilers and linkers use it for calls, even with -ffixed-{name}"
        raise DuomaskError(message, hint="reserve a callee-saved register")
    return name


def _kernels(options: Options, cache: bool, jobs: int, progress: Progress | None) -> dict[Path, str]:
    if options == Options(options.target):
        committed = _LIBRARY / "generated" / TARGETS[options.target].facts["kernels"]
        return {Path("src", file.name): _read(file) for file in committed.iterdir()}
    units = sorted(_LIBRARY.glob("*/duo_*.duo"))
    compiled = [api.compile_file(unit, options, cache=cache, jobs=jobs, progress=progress) for unit in units]
    return {path: text for unit in compiled for path, text in unit.files("src").items()}


def _stale(folder: Path, current: set[Path]) -> list[OutputFile]:
    """Another target's kernels, and copies of sources that the library does not have."""
    kernels = [Path("src", unit.stem + suffix) for unit in _LIBRARY.glob("*/duo_*.duo") for suffix in (".c", ".S")]
    stale = [OutputFile(folder / at, None) for at in kernels if at not in current and os.path.isfile(folder / at)]
    for file in [*folder.glob("include/duomask/*.h"), *folder.glob("src/*/*.[ch]")]:
        at = file.relative_to(folder)
        if at not in current and file.is_file() and os.access(file, os.R_OK) and _is_copy(at, outputs.text_of(file)):
            stale.append(OutputFile(file, None, partial(_is_copy, at)))
    return stale


def _checksum(at: Path, text: str) -> str:
    """It covers the place, so that a copy that the user has made elsewhere is theirs."""
    return f"{zlib.crc32((at.as_posix() + text).encode()):08x}"


def _stamped(at: Path, text: str) -> str:
    return f"{_STAMP.format(_checksum(at, text))}\n{text}"


def _is_copy(at: Path, text: str) -> bool:
    return text == _stamped(at, text.partition("\n")[2]) or _checksum(at, text) in _UNSTAMPED.split()


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
