"""Every row that generated code may use, through both assemblers and a linker, and back through the decoders."""

import random
from dataclasses import replace
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile
from running import gnu_command, llvm_command, run
from simulation import ROOT
from stepping import EDGES

from duomask.machine.algebra import INTEGERS, ONES, SHIFTS, signed
from duomask.machine.isa import JUMPS, TIED, Form, Instruction, Route
from duomask.machine.isa.ise import MaskedOpcode, decode_masked
from duomask.machine.isa.thumb import ADD_PC, THUMB2, Thumb
from duomask.machine.isa.thumb.baseline import ADD_TO_SP, ADDRESS_PARTS, ADDS_CONSTANT, SUBTRACT_FROM_SP
from duomask.machine.listing import Code
from duomask.machine.listing.reader import read_listing
from duomask.machine.targets import TARGETS

FAMILIES = {"cortex-m": ["cortex-m3", "cortex-m4", "cortex-m33"]} | {
    t: [t] for t in ("cortex-m0plus", "rv32e", "rv32i", "rv32i-zbb", "rv32i-ise")
}
CPUS = [(family, cpu) for family, cpus in FAMILIES.items() for cpu in cpus]
START, TABLE = 0x200_0000, 0x1234_FFF8  # an offset into the table carries into the upper half of its address
EQUIVALENTS = {("addi", "mv"), ("xori", "not"), (".insn", "ror"), (".insn", "rori")}  # as written, and as decoded
# Around the limits of each kind of constant.
LIMITS = [
    sign * (1 << bits) + near
    for bits in (0, 2, 3, 5, 7, 8, 10, 11, 12, 16, 20, 31, 32)
    for near in (-4, -1, 0, 1)
    for sign in (1, -1)
]


def draw(isa, opcode, generator):
    """Operands that fit the syntax, which `allows` may yet refuse."""
    pick, syntax = generator.choice, opcode.syntax
    if isinstance(opcode, MaskedOpcode):
        return decode_masked(opcode.match | generator.getrandbits(32) & ~opcode.mask)
    pool = pick([range(len(isa.registers)), range(8), [0, 7, 8, isa.stack_pointer, isa.link, len(isa.registers) - 1]])
    dst, src = (tuple(pick(pool) for name in names if f"{{{name}}}" in syntax) for names in ("d", "ab"))
    if "{list}" in syntax:
        listed = tuple(sorted({pick(pool) for _ in range(pick((1, 1, 2, 4, 12)))}))
        dst, src = ((), listed) if opcode.form is Form.PUSH else (listed, ())
    instruction, byte = Instruction(opcode, dst, src or dst * (opcode.operation in TIED)), generator.getrandbits(8)
    if "{imm}" in syntax:
        patterns = [byte * 0x0001_0001, byte * 0x0100_0100, byte * 0x0101_0101, byte << generator.randrange(25)]
        bits = generator.getrandbits(pick((3, 5, 8, 12, 16, 20)))
        instruction.imm = pick(
            [pick(LIMITS), pick(LIMITS), bits, -bits, 4 * byte, pick(patterns), signed(pick(patterns))]
        )
    if opcode is ADD_PC:
        instruction.src = (*dst, isa.pc)
    if opcode in (ADD_TO_SP, SUBTRACT_FROM_SP):
        instruction.src = (isa.stack_pointer,)
    if (isa.overwrites_operand(instruction) or opcode is SUBTRACT_FROM_SP) and generator.getrandbits(2):
        instruction.dst = instruction.src[:1]
    if "{shift}" in syntax and generator.getrandbits(1):
        instruction.shift = pick(sorted(SHIFTS)), pick((1, 31, generator.randrange(1, 32)))
    if "{label}" in syntax and opcode.form in JUMPS:
        reach = isa.reach(opcode.form)[:: 2 if isinstance(isa, Thumb) else 4]
        distance = pick([reach[0], reach[-1], pick(reach), 4 * (byte // 2 - 63)])
        instruction.label = f"{'back' if distance < 0 else 'on'}_{abs(distance)}"
    elif "{label}" in syntax:
        instruction.label = pick(["table", "table+8", f"table+{isa.max_addend}", f"table+{1 + byte}"])
    return instruction


@cache
def uses(isa):
    generator = random.Random(1)
    drawn = [draw(isa, opcode, generator) for opcode in isa.opcodes for _ in range(250)]
    allowed = list({isa.format(instruction): instruction for instruction in drawn if isa.allows(instruction)}.values())
    assert {instruction.opcode for instruction in allowed} == set(isa.opcodes)
    return allowed


def distance_of(instruction):
    way, _, size = instruction.label.partition("_")
    return int(size) * (-1 if way == "back" else 1)


def assemble(folder, isa, command, instructions):
    """The instruction and size that the decoders find for each. It has eight bytes, so a wrong size harms no other."""
    lines = [*isa.modes, ".text"]
    for number, instruction in enumerate(instructions):
        lines.append(f".org {8 * number}")
        if instruction.label and instruction.opcode.form in JUMPS:
            lines.append(f".set .L{number}, . + {distance_of(instruction)}")
            instruction = replace(instruction, label=f".L{number}")
        lines.append(isa.format(instruction))
    source, compiled, linked = (folder / f"rows.{suffix}" for suffix in ("s", "o", "elf"))
    source.write_text("\n".join([*lines, ""]))
    if command[0] != "clang" and not isinstance(isa, Thumb):  # all but LLVM 14 want to be told of mstatus
        command = [part + "_zicsr" * part.startswith("-march") for part in command]
    run(*command, "-c", source, "-o", compiled)
    linker = "arm-none-eabi-ld" if ADDS_CONSTANT in isa.opcodes else "ld.lld"  # LLD 14 lacks Armv6-M's relocations
    run(linker, compiled, f"-Ttext={START:#x}", f"--defsym=table={TABLE:#x}", "-e0", "-o", linked)
    with linked.open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    halfword = lambda at: int.from_bytes(code[at : at + 2], "little")  # noqa: E731
    return [isa.fetch(halfword, 8 * number) for number in range(len(instructions))]


def operands(instruction):
    imm = instruction.imm and instruction.imm & ONES
    return instruction.opcode, instruction.dst, instruction.src, imm, instruction.shift, instruction.label


def linked_form(isa, instruction, found):
    """With the number that a linker puts in place of its label. test_position_independence.py checks distances."""
    opcode = instruction.opcode
    if opcode in isa.distance_parts:
        is_alike = (found.opcode.name, found.opcode.route) == (opcode.name, opcode.route)
        return replace(instruction, opcode=found.opcode if is_alike else opcode, imm=found.imm, label="")
    if not instruction.label:
        return instruction
    if opcode.form in JUMPS:
        return replace(instruction, imm=distance_of(instruction), label="")
    address, is_start = TABLE + int(instruction.label[5:] or 0), opcode.operation == "address_start"
    if opcode in ADDRESS_PARTS:
        row = isa["move", Form.CONSTANT] if is_start else ADDS_CONSTANT
        return replace(instruction, opcode=row, imm=address.to_bytes(4)[ADDRESS_PARTS.index(opcode)], label="")
    if isa is THUMB2:
        half = address & 0xFFFF if is_start else address >> 16
    else:
        half = address + 0x800 >> 12 if is_start else signed(address, 12)
    row = next(row for row in isa.opcodes if row.name == opcode.name and "{imm}" in row.syntax)
    return replace(instruction, opcode=row, imm=half, label="")


def computes_the_same(ours, theirs):
    inputs = [[word, other][: len(ours.src)] for word in EDGES for other in (0x1234_5678, 13)]
    return all(ours.run(INTEGERS, *words) == theirs.run(INTEGERS, *words) for words in inputs)


def is_encoded_wrongly(isa, instruction, found):
    """Read ports follow these bits."""
    if isinstance(isa, Thumb):
        ours = instruction if instruction.opcode is ADD_PC else linked_form(isa, instruction, found)
        return isa.halfword(ours) != isa.halfword(found)
    word, unknown = isa.encode(instruction)
    return (word ^ found.encoding) & ~unknown or isa.encode(replace(found, encoding=None)) != (found.encoding, 0)


def misread(isa, instruction, found, size):
    """Why the bytes are not what the table says, if they are not."""
    if size != isa.size(instruction):
        return "size"
    if found is None:
        return "unknown"
    ours = linked_form(isa, instruction, found)
    if is_encoded_wrongly(isa, instruction, found):
        return "encoding"
    if operands(found) == operands(ours):
        return None
    if (ours.opcode.name, found.opcode.name) in EQUIVALENTS:
        traits = {(x.dst, x.src, isa.route(x, size), x.opcode.cycles) for x in (ours, found)}
        if len(traits) == 1 and computes_the_same(ours, found):
            return None
    return isa.format(found)


def misreadings(folder, isa, command, instructions):
    pairs = zip(instructions, assemble(folder, isa, command, instructions), strict=True)
    return {isa.format(ours): why for ours, theirs in pairs if (why := misread(isa, ours, *theirs))}


@pytest.mark.parametrize("command", [gnu_command, llvm_command])
@pytest.mark.parametrize("cpu", [cpu for _, cpu in CPUS])
def test_assembled_rows_decode_to_themselves(tmp_path, cpu, command):
    isa = TARGETS[cpu].isa
    assert misreadings(tmp_path, isa, command(cpu), uses(isa)) == {}


@pytest.mark.parametrize("family", FAMILIES)
def test_parse_is_the_inverse_of_format(family):
    isa = TARGETS[FAMILIES[family][0]].isa
    for instruction in uses(isa):
        parsed = isa.parse(isa.format(instruction))
        assert parsed and (operands(parsed), parsed.imm) == (operands(instruction), instruction.imm), isa.format(
            instruction
        )


@pytest.mark.parametrize("command", [gnu_command, llvm_command])
def test_the_assemblers_catch_a_wrong_table(tmp_path, monkeypatch, command):
    def found(isa, cpu, name):
        some = [use for use in uses(isa) if use.opcode.name == name and use.opcode not in isa.distance_parts]
        return misreadings(tmp_path, isa, command(cpu), some)

    isa = TARGETS["rv32i"].isa
    assert found(isa, "rv32i", "sub") == found(isa, "rv32i", "addi") == found(THUMB2, "cortex-m4", "ldr") == {}
    monkeypatch.setitem(vars(isa["sub", Form.TWO_REGISTER]), "syntax", "sub {d}, {b}, {a}")
    monkeypatch.setitem(vars(isa["move", Form.MOVE]), "route", Route.MOVE)
    monkeypatch.setattr(type(THUMB2), "size", lambda isa, instruction: 4)
    assert found(isa, "rv32i", "sub") and found(isa, "rv32i", "addi") and found(THUMB2, "cortex-m4", "ldr")


def sections(command, source, folder):
    run(*command, "-c", source, "-o", folder / "out.o")
    with (folder / "out.o").open("rb") as file:
        elf = ELFFile(file)
        functions = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_info"]["type"] == "STT_FUNC"]
        return {symbol.name: elf.get_section(symbol["st_shndx"]).data() for symbol in functions}


QUICK = ("cortex-m4", "rv32i-ise")


@pytest.mark.parametrize(
    ("family", "target"), [pytest.param(f, cpu, marks=() if cpu in QUICK else pytest.mark.slow) for f, cpu in CPUS]
)
def test_library_assembles_with_both_to_the_modelled_sizes(tmp_path, family, target):
    files = sorted((ROOT / "lib/generated" / family).glob("*.S"))
    assert len(files) == len(list(ROOT.glob("lib/*/duo_*.duo")))
    for file in files:
        sizes = Code(read_listing(file.read_text(), file.name)).sizes
        for command in (gnu_command(target), llvm_command(target)):
            padding = {name: len(data) - sizes[name] for name, data in sections(command, file, tmp_path).items()}
            assert padding.keys() == sizes.keys() and set(padding.values()) <= {0, 2}
