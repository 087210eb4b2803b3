"""Separates the statements of a .S file from its comments, as the C preprocessor and then an assembler would.

Where tools may disagree on what is a comment, or the preprocessor would do more than remove it, the file is refused.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from duomask.errors import DuomaskError, Position

_TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|/\*|"[^"\n]*"|[^\n/#@"]+|.', re.DOTALL)
_CONTINUED = r"(?:\\|\?\?/)[ \t\f\v]*\n"
_CONTINUED_END = re.compile(rf"\*(?:{_CONTINUED})+/")
_PREPROCESSOR = re.compile(
    r"#\s*(?:/\*|\d+\s*\"|(?:if|ifn?def|elif|elifn?def|else|endif|define|undef|include|include_next|import|embed|line"
    r"|error|warning|pragma|ident|sccs|assert|unassert|APP|NO_APP)\b)"
)
_BLANKS = re.compile(r"[ \t\f]+")


class AssemblyLine(NamedTuple):
    text: str  # with single spaces, and none around it
    comments: list[str]  # without their marks
    position: Position


def statements(text: str, file: str, mark: str, allowed: Collection[str] = ()) -> Iterator[AssemblyLine]:
    """`mark` starts the assembler's own comments. A comment that spans lines joins them into one statement.

    The `allowed` lines for the preprocessor are statements too.
    """
    lines = text.split("\n")
    text += "\n"
    at, number, first = 0, 1, 1
    code, comments = list[str](), list[str]()
    is_blank = True
    while token := _TOKEN.match(text, at):
        part, trouble = token[0], ""
        if is_blank:
            first = number
        if part == "\n":
            line = lines[first - 1]
            position = Position(file, first, len(line) - len(line.lstrip()) + 1, line)
            yield AssemblyLine(_BLANKS.sub(" ", "".join(code)).strip(" "), comments, position)
            code, comments, is_blank = [], [], True
        elif part.startswith("/*"):
            trouble = "this comment has no clear end" if part == "/*" or _CONTINUED_END.search(part, 2) else ""
            code.append(" ")
            comments.append(part[2:-2])
        elif part.startswith("//") or part == mark or (part == "#" and is_blank):
            part = text[at : text.index("\n", at)]
            if is_blank and _BLANKS.sub(" ", part).strip(" ") in allowed:
                code.append(part)
            else:
                trouble = _trouble_with_line_comment(part, is_blank)
        else:
            code.append(part)
            is_blank = is_blank and part.isspace()
        if trouble or "\0" in part:
            hint = "the verifier reads plain instructions and comments; simplify this, or try 'duomask tvla'"
            raise DuomaskError(
                trouble or "this line has a NUL byte", Position(file, number, 1, lines[number - 1]), hint
            )
        at, number = at + len(part), number + part.count("\n")


def _trouble_with_line_comment(comment: str, starts_line: bool) -> str:
    if comment.rstrip().endswith(("\\", "??/")):
        return "this comment continues on the next line"
    if comment.startswith("//"):
        return ""
    # The preprocessor takes the assembler's comments for code.
    if (starts_line and _PREPROCESSOR.match(comment)) or "_Pragma" in comment:
        return "this line is for the preprocessor"
    return "this comment opens another" if "/*" in comment and "*/" not in comment.rpartition("/*")[2] else ""
