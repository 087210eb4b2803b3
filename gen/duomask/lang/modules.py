"""Source files and their imports."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import webencodings

from duomask.errors import STANDARD_PREFIX, DuomaskError, Position, suggest
from duomask.lang.parser import Tree, parse
from duomask.machine.signature import contradiction

_PACKAGE = Path(__file__).resolve().parent.parent
STANDARD_LIBRARY = _PACKAGE / "std"
LIBRARY_ROOT = _PACKAGE / "library" if (_PACKAGE / "library").is_dir() else _PACKAGE.parents[1]  # a wheel; a checkout
CIPHERS = LIBRARY_ROOT / "lib/ciphers"
MAX_FILE_BYTES = 1 << 20


@dataclass(eq=False)
class Module:
    name: str
    members: dict[str, "Module | FunctionDef | Constant"] = field(default_factory=dict)

    def member(self, name: str, position: Position | None = None) -> "Module | FunctionDef | Constant":
        if name not in self.members:
            hint = suggest(name, self.members, "it has " + ", ".join(self.members))
            raise DuomaskError(f"module '{self.name}' has no '{name}'", position, hint)
        return self.members[name]


@dataclass(frozen=True, eq=False)
class Constant:
    kind: Tree | None
    expression: Tree
    module: Module
    exported: bool


@dataclass(frozen=True)
class Formal:
    """A parameter as declared."""

    name: str
    qualifiers: frozenset[str]
    kind: Tree | None
    masks: Tree | None  # how many, if they repeat
    position: Position

    @property
    def is_written(self) -> bool:
        return not self.qualifiers.isdisjoint(("out", "inout"))


@dataclass(frozen=True, eq=False)
class FunctionDef:
    flavour: str  # fn, gadget, outline or export
    name: str
    formals: tuple[Formal, ...]
    returns: Tree | None
    body: Tree
    module: Module
    position: Position

    def require_count(self, arguments: int, position: Position | None = None) -> None:
        if arguments != len(self.formals):
            names = ", ".join(formal.name for formal in self.formals)
            raise DuomaskError(f"wrong number of arguments for '{self.name}'", position, f"it takes ({names})")


def read_text(path: Path, limit: int, position: Position | None = None) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise DuomaskError(f"{path} is larger than the limit of {limit} bytes", position)
        return str(webencodings.decode(data, "utf-8")[0])
    except (OSError, ValueError) as error:
        raise DuomaskError(f"cannot read {path}: {getattr(error, 'strerror', error)}", position) from None


class Loader:
    """Parses each file once. `adder` is the standard module that `+` and `-` on secrets go to."""

    def __init__(self, adder: str = "radix") -> None:
        self.adder = adder
        self.modules: dict[Path, Module] = {}
        self.texts: dict[Module, tuple[str, str]] = {}  # label and text as parsed, since a file may change later
        self.resolved: set[Module] = set()  # those whose names have been checked
        self._open: list[Path] = []

    def standard(self, name: str) -> Module:
        return self.load(STANDARD_LIBRARY / f"{name}.duo")

    def load(self, path: Path, position: Position | None = None) -> Module:
        key = Path(os.path.realpath(path))
        if key in self._open:
            cycle = " -> ".join(file.name for file in [*self._open[self._open.index(key) :], key])
            raise DuomaskError(f"import cycle: {cycle}", position, "move what they share into a third file")
        if key not in self.modules:
            label = STANDARD_PREFIX + key.name if key.parent == STANDARD_LIBRARY else str(path)
            self._open.append(key)
            self.modules[key] = self.declare(read_text(path, MAX_FILE_BYTES, position), label, path.parent)
            self._open.pop()
        return self.modules[key]

    def declare(self, text: str, label: str, folder: Path) -> Module:
        module = Module(Path(label).stem)
        for node in parse(text, label).parts:
            name, member = self._member(node, module, folder)
            if name in module.members:
                raise DuomaskError(f"'{name}' is declared twice", node.position, "rename one of them")
            module.members[name] = member
        self.texts[module] = label, text
        return module

    def _member(self, node: Tree, module: Module, folder: Path) -> tuple[str, Module | FunctionDef | Constant]:
        name = node.parts[0]
        if node.kind == "const":
            return node.parts[1], Constant(node.parts[2], node.parts[3], module, exported=bool(node.parts[0]))
        if node.kind == "import_path":
            return node.parts[1], self.load(folder / name.strip('"').replace("\0", ""), node.position)
        if node.kind == "import_name":
            files = {file.stem: file for place in (CIPHERS, STANDARD_LIBRARY, folder) for file in place.glob("*.duo")}
            if name not in files:
                hint = suggest(name, files, f"put {name}.duo beside this file")
                raise DuomaskError(f"there is no module '{name}'", node.position, hint)
            return name, self.load(files[name], node.position)
        flavour, name, parameters, returns, body = node.parts
        formals = tuple(
            Formal(p.parts[1], frozenset(p.parts[0].parts), p.parts[2], p.parts[3], p.position)
            for p in parameters.parts
        )
        function = FunctionDef(flavour.parts[0], name, formals, returns, body, module, node.position)
        for number, formal in enumerate(formals):
            if complaint := _complaint(function, formal, formals[:number]):
                raise DuomaskError(complaint[0], formal.position, complaint[1])
        return name, function


def _complaint(function: FunctionDef, formal: Formal, earlier: tuple[Formal, ...]) -> tuple[str, str] | None:
    given = formal.qualifiers
    if formal.name in (other.name for other in earlier):
        return f"two parameters are called '{formal.name}'", "rename one of them"
    if function.flavour == "export":
        if formal.kind is None:
            return "an exported parameter needs a type", f"write '{formal.name}: u32', for example"
    elif extra := sorted(given & {"independent", "split", "unaligned"}) + ["under"] * bool(formal.masks):
        return f"'{extra[0]}' only applies to exported functions", "drop it: the compiler sees this function's callers"
    elif function.flavour == "gadget" and formal.is_written:
        return "a gadget has no 'out' or 'inout' parameters", "return the result"
    return contradiction(given)
