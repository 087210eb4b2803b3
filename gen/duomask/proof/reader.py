"""Reads an assembly file of duomask's back, edited or not. A line that it does not understand is an error."""

import re

from duomask.errors import DuomaskError, Position
from duomask.listing import FORMAT, REVEAL, Function, Listing
from duomask.options import Options
from duomask.signature import MAX_WIDTH, MAX_WORDS, QUALIFIERS, Parameter, Signature
from duomask.targets import CORES
from duomask.targets.isa import Instruction, Label, Role

_FIELD = re.compile(r"^ \* (format|target|leakage|probe): +(\S+)", re.MULTILINE)
_SIGNATURE = re.compile(r"/\* (\w+)\((.*)\), (\d{1,7}) random words?$")
_PARAMETER = re.compile(rf"((?:(?:{'|'.join(QUALIFIERS)}) )*)(\w+): \[*(u|arith)(\d{{1,4}})((?:; \d{{1,6}}\])*)")
_NOTE = re.compile(rf"/\*(?: mask\.\S+)?(?: ({'|'.join(role.value for role in Role)}))?(?: (.+):(\d{{1,9}}))? \*/$")
_DIRECTIVE = re.compile(
    r"\.(syntax unified|thumb|option (push|pop|norvc|norelax)|balign 4|(section|globl|type|size) [^;]*)"
)
_WORDS = re.compile(r"\.word (0x[0-9a-f]{1,8}(?:, 0x[0-9a-f]{1,8})*)")


def read_listing(text: str, file: str, leakage: str | None = None, probe: str | None = None) -> Listing:
    """`leakage` and `probe` replace what the file's header says."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    fields = dict(_FIELD.findall(text.partition("*/")[0]))
    if len(fields) < 4 or fields["target"] not in CORES:
        hint = "give a .duo file, or a .S file with the header that duomask wrote"
        raise DuomaskError(f"{file} is not assembly from duomask", hint=hint)
    if fields["format"] != str(FORMAT):
        raise DuomaskError(
            f"{file} has format {fields['format']}, and this duomask reads {FORMAT}", hint="upgrade duomask"
        )
    reader = _Reader(Options(fields["target"], leakage or fields["leakage"], probe or fields["probe"]))
    bare = re.sub(r"/\*.*?\*/", lambda comment: "\n" * comment[0].count("\n"), text, flags=re.DOTALL)
    for number, (line, statement) in enumerate(zip(text.split("\n"), bare.split("\n"), strict=True), 1):
        try:
            reader.read(line.strip(), " ".join(statement.split()), Position(file, number))
        except DuomaskError as error:
            error.position = Position(file, number, len(line) - len(line.lstrip()) + 1, line)
            raise
    return reader.finish(file)


class _Reader:
    def __init__(self, options: Options) -> None:
        self._listing = Listing(options, [], {})
        self._isa = CORES[options.target].isa
        self._signatures: dict[str, Signature] = {}
        self._exported: set[str] = set()
        self._labels: set[str] = set()
        self._table = ""
        self._in_function = self._reveals = False
        self._origin: Position | None = None

    def read(self, line: str, statement: str, position: Position) -> None:
        functions = self._listing.functions
        if match := _SIGNATURE.match(line):
            parameters = tuple(map(_parameter, filter(None, match[2].split(", "))))
            signature = self._signatures[match[1]] = Signature(match[1], parameters, int(match[3]))
            if len(set(signature.pointers)) < len(signature.pointers):
                raise DuomaskError("two parameters have the same name", hint="generate the file again")
        if statement.startswith(".globl "):
            self._exported.add(statement.split()[1])
        if not statement:
            return
        if _DIRECTIVE.fullmatch(statement):
            self._table, self._in_function = "", False  # what follows a directive may be placed elsewhere
            return
        if re.fullmatch(r"[\w.]+:", statement):
            self._label(statement[:-1])
        elif (words := _WORDS.fullmatch(statement)) and self._table:
            self._listing.tables[self._table] += tuple(int(word, 16) for word in words[1].split(", "))
        elif (instruction := self._isa.parse(statement)) and self._in_function:
            functions[-1].lines.append(self._annotated(instruction, line, position))
        else:
            raise DuomaskError(
                "the verifier does not know this line", hint="it reads only what duomask generates; try 'duomask tvla'"
            )

    def _label(self, name: str) -> None:
        if name in self._labels:
            raise DuomaskError(f"'{name}' is defined twice")
        self._labels.add(name)
        functions = self._listing.functions
        if name.startswith(REVEAL + "."):
            self._reveals = True
        elif name.startswith("duo_table."):
            self._table, self._in_function, self._listing.tables[name] = name, False, ()
        elif name.startswith(".L") and self._in_function:
            functions[-1].lines.append(Label(name))
        else:
            self._table, self._in_function, self._origin = "", True, None
            functions.append(Function(name, [], self._signatures.get(name)))

    def _annotated(self, instruction: Instruction, line: str, position: Position) -> Instruction:
        note = _NOTE.search(line)
        if note and note[2]:
            self._origin = Position(note[2], int(note[3]))
        instruction.origin = self._origin or position
        instruction.role = Role(note[1]) if note and note[1] else Role.LOGIC
        instruction.reveals, self._reveals = self._reveals, False
        return instruction

    def finish(self, file: str) -> Listing:
        described = {
            f.name for f in self._listing.functions if f.signature and any(isinstance(x, Instruction) for x in f.lines)
        }
        if missing := self._exported - described if self._exported else ["a function"]:
            raise DuomaskError(
                f"{file} lacks the signature or the code of {min(missing)}", hint="generate the file again"
            )
        return self._listing


def _parameter(text: str) -> Parameter:
    if match := _PARAMETER.fullmatch(text):
        lengths = tuple(map(int, re.findall(r"\d+", match[5])))[::-1]
        parameter = Parameter(match[2], int(match[4]), lengths, frozenset(match[1].split()), match[3] == "arith")
        if parameter.width <= (32 if parameter.arithmetic else MAX_WIDTH) and 0 < parameter.words <= MAX_WORDS:
            return parameter
    raise DuomaskError(f"'{text}' is not a parameter", hint="generate the file again")
