"""What the comments of an assembly file tell the verifier: the model, and each function's signature."""

import re

from duomask.errors import DuomaskError
from duomask.machine.cores import BUILT_IN, CoreChoice
from duomask.machine.listing import FORMAT
from duomask.machine.options import OPEN, Options
from duomask.machine.signature import MAX_WIDTH, MAX_WORDS, QUALIFIERS, Parameter, Signature, contradiction
from duomask.machine.targets import ASSEMBLY_TARGETS

REGENERATE = "generate the file again"
_FIELD = re.compile(r"^[ \t/*]*(format|target|leakage|probe|reserve|interrupts|core):[ \t]*(\S.*)", re.MULTILINE)
_MODELS = {"scarv": "(SCARV"}
_SIGNATURE = re.compile(r"(\w+) ?\((.*)\) ?, ?(\d{1,7}) random words?", re.ASCII)
_PARAMETER = re.compile(
    rf"((?:(?:{'|'.join(QUALIFIERS)}) )*)(\w+) ?: ?\[*(u|arith)(\d{{1,4}})((?:; ?\d{{1,6}}\])*)"
    r"(?: under (\d{1,6}) masks)?",
    re.ASCII,
)


def read_header(text: str, file: str) -> dict[str, list[str]]:
    """The words of each field. The header is the comment that names a format, wherever it is."""
    comments = (dict(_FIELD.findall(part.partition("/*")[2])) for part in text.split("*/"))
    headers = [fields for fields in comments if fields.keys() >= {"format", "target", "leakage", "probe"}]
    if not headers:
        hint = (
            "give a .duo file, or a .S file with the comment in which duomask wrote format, target, leakage and probe"
        )
        raise DuomaskError(f"{file} is not assembly from duomask", hint=hint)
    first, *others = ({name: value.split() or [""] for name, value in fields.items()} for fields in headers)
    if any(other != first for other in others):
        raise DuomaskError(f"{file} has headers that differ", hint="keep one")
    if (version := first["format"][0]) != str(FORMAT):
        raise DuomaskError(f"{file} has format {version}, and this duomask reads {FORMAT}", hint="upgrade duomask")
    return first


def model_of(options: Options) -> str:
    """The header's fields on one line, as a record holds them."""
    fields = {name: getattr(options, name) for name in ("target", "leakage", "probe", "interrupts")}
    fields |= {"reserve": "/".join(options.reserve), "core": options.profile.name}
    return " ".join(f"{name}={value}" for name, value in fields.items() if value)


def options_from(fields: dict[str, list[str]], file: str, core: CoreChoice | None) -> Options:
    """From the words of each field of a header or a record. `core` replaces the one that they name."""
    target, leakage, probe = (fields.get(name, [""])[0] for name in ("target", "leakage", "probe"))
    if target not in ASSEMBLY_TARGETS:
        hint = f"assembly is for {', '.join(ASSEMBLY_TARGETS)}"
        raise DuomaskError(f"{file} is for '{target}', which is not a core", hint=hint)
    reserve = tuple(fields.get("reserve", ()))
    if unknown := [name for name in reserve if Options(target).profile.isa.register(name.lower()) is None]:
        raise DuomaskError(f"{file} reserves '{unknown[0]}', which is not a register", hint=REGENERATE)
    wait = fields.get("interrupts", [OPEN])[0]
    interrupts = int(wait) if re.fullmatch("[0-9]{1,10}", wait) else wait
    # Files of version 0.1.0 name their core only by its model.
    named = fields.get("core") or [name for name, mark in _MODELS.items() if mark in fields.get("leakage", ())]
    if core is None and named and (core := named[0]) not in BUILT_IN:
        raise DuomaskError(f"{file} is for the core {core}, which is not built in", hint="give its file with --core")
    return Options(target, leakage, probe, reserve, interrupts, core)


def signatures_in(comment: str) -> list[tuple[str, str, str]]:
    """The name, parameters and random words of each line that reads like a signature."""
    lines = (" ".join(line.split()).strip("* ") for line in comment.split("\n") if "random" in line)
    return [(match[1], match[2], match[3]) for line in lines if (match := _SIGNATURE.fullmatch(line))]


def read_signature(name: str, parameters: str, random_words: str) -> Signature:
    texts = filter(None, map(str.strip, parameters.split(",")))
    signature = Signature(name, tuple(map(_parameter, texts)), int(random_words))
    if len(set(signature.pointers)) < len(signature.pointers):
        raise DuomaskError("two parameters have the same name", hint=REGENERATE)
    return signature


def _parameter(text: str) -> Parameter:
    if match := _PARAMETER.fullmatch(text):
        lengths, qualifiers = tuple(map(int, re.findall(r"\d+", match[5])))[::-1], frozenset(match[1].split())
        parameter = Parameter(
            match[2], int(match[4]), lengths, qualifiers, match[3] == "arith", int(match[6]) if match[6] else None
        )
        fits = parameter.width <= (32 if parameter.arithmetic else MAX_WIDTH) and 0 < parameter.words <= MAX_WORDS
        if fits and not (contradiction(qualifiers) or parameter.flaw_of_masks()):
            return parameter
    raise DuomaskError(f"'{text}' is not a parameter", hint=REGENERATE)
