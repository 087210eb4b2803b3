"""Reads an assembly file of duomask's back, edited or not. A line that it does not understand is an error."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

from duomask.errors import DuomaskError, Position
from duomask.machine.cores import CoreChoice
from duomask.machine.isa import Instruction, Label, Role, tidy
from duomask.machine.listing import REVEAL, Function, Listing
from duomask.machine.listing.facts import REGENERATE, options_from, read_header, read_signature, signatures_in
from duomask.machine.listing.platforms import (
    EXECUTE_ONLY,
    FIXED_ADDRESS,
    LANDING_PAD,
    code_flags,
    has_landing_pads,
    platform_block,
)
from duomask.machine.listing.prelude import PRELUDE_START, prelude
from duomask.machine.listing.statements import AssemblyLine, statements
from duomask.machine.options import Options
from duomask.machine.records import MACRO_END, MACRO_START, record_macro

_NAME = r"(?!_[_A-Z])(?:[A-Za-z_]|\.\w)[\w.]*"  # the preprocessor has macros among the reserved names
_LABEL = re.compile(rf"({_NAME}) ?: ?", re.ASCII)
_NOTE = re.compile(rf"(?: mask\.\S+)?(?: ({'|'.join(role.value for role in Role)}))?(?: (\S+):([0-9]{{1,9}}))? ")
_SECTION = re.compile(
    rf'\.section ([\w.]+)(?:, "([awx]*|{EXECUTE_ONLY})"(?:, [%@]progbits(?:, unique, \d{{1,9}})?)?)?|(\.text)', re.ASCII
)
_GLOBAL = re.compile(rf"\.globa?l ({_NAME})", re.ASCII)
_WITHOUT_EFFECT = re.compile(
    rf"\.type (?:duo_table\.\d+, %object|(?!duo_table\.){_NAME}, %function)|\.size ({_NAME}), \. ?- ?\1", re.ASCII
)
_FOR_DEBUGGERS = re.compile(
    r"\.cfi_(startproc|endproc|(def_cfa_offset|return_column|restore|undefined) \d+|(offset|register) \d+, -?\d+)",
    re.ASCII,
)
# Records say nothing to this reader. It only makes sure that no code can hide in them.
_RECORD = re.compile(rf'duo_record ({_NAME}), "[\w ,;:()\[\]]+"(?:, {REVEAL}\.\d+)*', re.ASCII)
_RECORDED_MODEL = re.compile(r'"(target=[\w \t=./+-]*)"', re.ASCII)
_WORDS = re.compile(r"\.word (0x[0-9a-f]{1,8}(?:, 0x[0-9a-f]{1,8})*)")


def read_listing(
    text: str, file: str, leakage: str | None = None, probe: str | None = None, core: CoreChoice | None = None
) -> Listing:
    """`leakage`, `probe` and `core` replace what the file's header says."""
    text = re.sub(r"\r\n?", "\n", text)
    options, model = options_from(read_header(text, file), file, core), _RECORDED_MODEL.search(text)
    isa = options.profile.isa
    reader = _Reader(replace(options, leakage=leakage or options.leakage, probe=probe or options.probe))
    blocks = {
        "the interrupt prelude is not as duomask wrote it": prelude(isa, options.reserve),
        "the lines for the compiler's options are not as duomask wrote them": platform_block(isa),
        "the test for position-independent code is not as duomask wrote it": FIXED_ADDRESS,
        "the macro duo_record is not as duomask wrote it": record_macro(model[1] if model else ""),
    }
    fixed = {problem: [tidy(line) for line in block.splitlines()] for problem, block in blocks.items()}
    lines = statements(text, file, isa.comment, set(chain(*fixed.values())))
    for problem, block in fixed.items():
        lines = _checking_block(lines, block, problem)
    for statement in lines:
        try:
            reader.read(statement)
        except DuomaskError as error:
            error.position = statement.position
            raise
    return reader.finish(file)


def _checking_block(lines: Iterator[AssemblyLine], fixed: list[str], problem: str) -> Iterator[AssemblyLine]:
    """What starts like the `fixed` lines must be exactly those. Only the first of them is passed on."""
    for line in lines:
        if line.text.replace(" ", "") != fixed[0].replace(" ", ""):
            yield line
            continue
        remaining, rest = fixed.copy(), chain([line], lines)
        while remaining:
            found = next((other for other in rest if other.text), line)
            for text in re.split("(?<=:) ", tidy(found.text)):  # a label may share its line
                if [text] != remaining[:1]:
                    raise DuomaskError(problem, found.position, REGENERATE)
                del remaining[0]
        yield line._replace(text=fixed[0])


def _first_line(block: str) -> str:
    return block.partition("\n")[0]


def _unknown_line() -> DuomaskError:
    hint = "it reads only what duomask generates; try 'duomask tvla'"
    return DuomaskError("the verifier does not know this line", hint=hint)


class _Reader:
    def __init__(self, options: Options) -> None:
        self._listing = Listing(options, [], {})
        self._isa = options.profile.isa
        self._parse = cache(self._isa.parse)  # most lines occur many times
        self._signatures: defaultdict[str, dict[tuple[str, str], Position]] = defaultdict(dict)
        self._exported: set[str] = set()
        self._labels: set[str] = set()
        self._tables: dict[str, list[int]] = {}
        self._filling: Function | list[int] | None = None  # the function or table that the next line belongs to
        self._section, self._flags, self._is_aligned = ".text", "ax", False
        self._modes: list[frozenset[str]] = [frozenset()]  # the directives in force, after each `.option push`
        self._reveals = self._has_prelude = self._has_platform = self._has_macro = False
        self._latest = ""  # the function or table that a record here would describe
        self._origin: Position | None = None

    def read(self, statement: AssemblyLine) -> None:
        text = statement.text
        for comment in statement.comments:
            for name, parameters, random_words in signatures_in(comment) if "random" in comment else ():
                self._signatures[name][parameters, random_words] = statement.position
        while label := ":" in text and _LABEL.match(text):
            self._label(label[1])
            text = text[label.end() :]
        if not text:
            return
        if isinstance(self._filling, Function) and (instruction := self._parse(text)):
            self._filling.lines.append(self._annotated(instruction, statement))
            self._is_aligned = False
            return
        text = re.sub(" ?, ?", ", ", text)
        if _FOR_DEBUGGERS.fullmatch(text) or (text == LANDING_PAD and self._takes_landing_pad()):
            return
        if isinstance(self._filling, list) and (words := _WORDS.fullmatch(text)):
            self._filling += (int(word, 16) for word in words[1].split(", "))
        else:
            self._directive(text)
            self._filling, self._reveals = None, False  # what follows a directive may be placed elsewhere

    def _takes_landing_pad(self) -> bool:
        return isinstance(self._filling, Function) and self._has_platform and has_landing_pads(self._isa)

    def _directive(self, text: str) -> None:
        modes = self._isa.modes
        if match := _SECTION.fullmatch(text):
            self._section, self._is_aligned, self._latest = match[1] or match[3], False, ""
            usual = {"text": "ax", "rodata": "a"}.get(self._section.split(".")[self._section[0] == "."], "")
            # Assemblers give these names their flags and contents, whatever the directive says.
            self._flags = "w" if re.match(r"\.[st]?(bss|data)|\.noinit", self._section) else match[2] or usual
            if self._flags == code_flags(self._isa):
                self._flags = "ax"
        elif match := _GLOBAL.fullmatch(text):
            self._exported.add(match[1])
        elif text == PRELUDE_START:
            self._accept_prelude()
        elif text == _first_line(platform_block(self._isa)):
            self._has_platform = True
        elif text == (MACRO_END if self._has_macro else MACRO_START):
            self._has_macro = not self._has_macro
        elif self._has_macro and (match := _RECORD.fullmatch(text)) and match[1] == self._latest:
            self._latest = ""
        elif text == ".balign 4":
            self._is_aligned = True
        elif text in modes:
            self._modes[-1] |= {text}
        elif text == ".option push" and self._isa.forbids_relaxing:
            self._modes.append(self._modes[-1])
        elif text == ".option pop" and len(self._modes) > 1:
            self._modes.pop()
        elif text != _first_line(FIXED_ADDRESS) and not _WITHOUT_EFFECT.fullmatch(text):
            raise _unknown_line()

    def _accept_prelude(self) -> None:
        if not self._has_prelude and (self._listing.functions or not self._modes[-1].issuperset(self._isa.modes)):
            hint = f"put it after '{self._isa.modes[-1]}' and before the first function"
            raise DuomaskError("the interrupt prelude is out of place", hint=hint)
        self._has_prelude = True

    def _label(self, name: str) -> None:
        if name in self._labels:
            raise DuomaskError(f"'{name}' is defined twice")
        self._labels.add(name)
        if name.startswith(REVEAL + "."):
            self._reveals = True
        elif name.startswith("duo_table."):
            if "a" not in self._flags or "w" in self._flags or not self._is_aligned:
                hint = "put it in a section with the flags \"a\", after '.balign 4'"
                raise DuomaskError("a table must be read-only and aligned", hint=hint)
            self._filling = self._tables[name] = []
            self._latest = name
        elif name.startswith(".L") and isinstance(self._filling, Function):
            self._filling.lines.append(Label(name))
        else:
            self._start_function(name)

    def _start_function(self, name: str) -> None:
        isa, modes = self._isa, self._modes[-1]
        if isa.modes[0] not in modes:
            hint = f"put '{isa.modes[0]}' before it"
            raise DuomaskError("an assembler may choose other instructions for this function", hint=hint)
        if not {"a", "x"} <= set(self._flags):
            raise DuomaskError("this function is not in a section for code", hint='give it one with the flags "ax"')
        may_relax = bool(isa.forbids_relaxing) and isa.forbids_relaxing not in modes
        self._filling, self._origin = Function(name, [], section=self._section, may_relax=may_relax), None
        self._listing.functions.append(self._filling)
        self._latest = name

    def _annotated(self, like: Instruction, statement: AssemblyLine) -> Instruction:
        note = _NOTE.fullmatch(statement.comments[0]) if statement.comments else None
        if note and note[2]:
            self._origin = Position(note[2], int(note[3]))
        origin = self._origin or Position(statement.position.file, statement.position.line)
        role = Role(note[1]) if note and note[1] else Role.LOGIC
        reveals, self._reveals = self._reveals, False
        return Instruction(like.opcode, like.dst, like.src, like.imm, like.shift, like.label, role, origin, reveals)

    def finish(self, file: str) -> Listing:
        functions = self._listing.functions
        for function in (f for f in functions if any(isinstance(line, Instruction) for line in f.lines)):
            for text, position in self._signatures[function.name].items():
                try:
                    signature = read_signature(function.name, *text)
                    if function.signature not in (None, signature):
                        raise DuomaskError(f"{function.name} has two signatures", hint="keep one")
                except DuomaskError as error:
                    error.position = position
                    raise
                function.signature = signature
        described = {function.name for function in functions if function.signature}
        if missing := self._exported - described if self._exported else ["a function"]:
            raise DuomaskError(f"{file} lacks the signature or the code of {min(missing)}", hint=REGENERATE)
        self._listing.tables = {name: tuple(words) for name, words in self._tables.items()}
        return self._listing
