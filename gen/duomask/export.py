"""The C library as a folder of plain sources, for Make and vendor IDEs."""

from pathlib import Path

from duomask import api, files, render
from duomask.errors import DuomaskError
from duomask.options import Options

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "library" if (_PACKAGE / "library").is_dir() else _PACKAGE.parents[1]  # a wheel; a checkout


def export_library(folder: str | Path, options: Options) -> list[Path]:
    """Returns the files written. With other options than the default, the kernels are generated first."""
    folder, library = Path(folder), _ROOT / "lib"
    if folder.resolve() == _ROOT:
        raise DuomaskError("this is duomask's own folder", hint="give another with -o")
    contents = {
        file.relative_to(_ROOT): _read(file) for file in [*_ROOT.glob("include/duomask/*.h"), _ROOT / "LICENSE"]
    }
    contents |= {"src" / file.relative_to(library): _read(file) for file in library.glob("*/*.[ch]")}
    if options == Options(options.target):
        family = "cortex-m" if options.target.startswith("cortex-m") else options.target
        contents |= {Path("src", file.name): _read(file) for file in (library / "generated" / family).iterdir()}
    else:
        for unit in sorted(library.glob("*/duo_*.duo")):
            contents |= api.compile_file(unit, options).files("src")
    contents[Path("src/duo_target.c")] = render.render("target.c", target=options.target)
    sources = sorted(path.as_posix() for path in contents if path.suffix in (".c", ".S"))
    contents[Path("duomask.mk")] = render.render("duomask.mk", options=options, sources=sources)
    files.write_all({folder / path: text for path, text in contents.items()})
    return sorted(folder / path for path in contents)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
