"""One .S file in its three forms, from both assemblers, under Unicorn: as it is, left open, and calling hooks."""

import random
import subprocess
from functools import cache
from itertools import pairwise

import pytest
import running
import unicorn
from elftools.elf.elffile import ELFFile
from judge import InterruptMask
from running import gnu_command, llvm_command, run

import duomask
from duomask.machine.isa.thumb import THUMB2
from duomask.machine.listing.prelude import prelude
from duomask.machine.listing.reader import read_listing

M0, M4, E, RV, ISE = "cortex-m0plus", "cortex-m4", "rv32e", "rv32i", "rv32i-ise"
OPEN, HOOKS = "-DDUO_INTERRUPTS_OPEN", "-DDUO_INTERRUPTS_HOOKS"
ENTER, LEAVE = "duo_interrupts_enter", "duo_interrupts_leave"
SOURCE = """
outline fn mix(a: u32, b: u32) { return a ^ (ror(a, 3) & b) }
export fn f(inout x: u32, independent k: [u32; 12]) { loop i in 0..12 { x = mix(x, k[i]) ^ i } }
export fn g(inout x: u32) { x = ~x }
"""
X, K = 0x1234_5678, [0x9E37_79B9 * n % 2**32 for n in range(1, 13)]
# They change all that a C function may: registers, flags, and the stack below them.
CLOBBERS = {
    M0: [*(f"movs r{n}, #{n + 9}" for n in range(4)), "mov r12, r0", "push {r0-r3}", "pop {r0-r3}", "bx lr"],
    E: [*(f"li x{n}, -{n}" for n in (5, 6, 7, *range(10, 16))), "sw t0, -4(sp)", "ret"],
    M4: [*(f"mvn r{n}, #{n}" for n in (0, 1, 2, 3, 12)), "push {r0-r3}", "pop {r0-r3}", "cmp r0, r0", "bx lr"],
    RV: [*(f"li x{n}, -{n}" for n in (5, 6, 7, *range(10, 18), *range(28, 32))), "sw t0, -4(sp)", "ret"],
}
# A hook's alignment, and the most stack that calling it takes.
STACK = {M0: (8, 36), M4: (8, 36), E: (4, 64), RV: (16, 64), ISE: (16, 64)}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "f.duo"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def generated(source):
    return cache(
        lambda target, *reserve: duomask.compile_file(source, duomask.Options(target, interrupts=200, reserve=reserve))
    )


def build(code, target, assembler, folder, *flags):
    hooks = [".syntax unified\n.thumb"] * (target in (M0, M4))
    for name in (ENTER, LEAVE):
        hooks += [f".globl {name}\n.type {name}, %function\n{name}:", *CLOBBERS.get(target, CLOBBERS[RV])]
    (folder / "hooks.S").write_text("\n".join([*hooks, ""]))
    (folder / "f.S").write_text(code)
    run(*assembler(target), *flags, "-c", folder / "f.S", "-o", folder / "f.o")
    return running.link([folder / "f.o", folder / "hooks.S"], target)


class Call:
    """Runs `f`. Only the masks depend on the seed."""

    def __init__(self, image, target, signature, seed, enabled):
        machine, masks = running.Emulator(image, target), random.Random(seed)
        machine.hardware = running.Integers(seed)
        interrupts = InterruptMask(machine, enabled)
        hooks = {machine.symbols[name]["st_value"] & ~1: name for name in (ENTER, LEAVE)}
        self.hooks, self.seen, self.stack_pointers, self.states = [], [], [], []

        def watch(cpu, address, *_):
            if self.states[-1:] != [interrupts.is_enabled()]:
                self.states.append(interrupts.is_enabled())
            if address in hooks:
                self.hooks.append(hooks[address])
                self.stack_pointers.append(machine.read(machine.sp))
            if address in hooks or interrupts.is_enabled():
                self.seen.append([machine.read(register) for register in range(len(machine.registers))])

        def shared(words):
            return [share for word in words for mask in [masks.getrandbits(32)] for share in (word ^ mask, mask)]

        machine.cpu.hook_add(unicorn.UC_HOOK_CODE, watch)
        x, fresh = shared([X]), [masks.getrandbits(32) for _ in range(signature.random_words)]
        machine.call("f", [x, shared(K), fresh])
        self.result = x[0] ^ x[1]


@pytest.fixture
def calls(generated, source, tmp_path):
    def twice(target, assembler, enabled, *flags):
        image, report = build(generated(target).code, target, assembler, tmp_path, *flags), generated(target).report
        assert report.verdict == "proved"
        both = [Call(image, target, report.functions[0].signature, seed, enabled) for seed in (0, 1)]
        assert [[call.result] for call in both] == [duomask.interpret(source, "f", X, K)] * 2
        return both

    return twice


every_build = pytest.mark.parametrize(
    ("target", "assembler"), [(target, command) for target in STACK for command in (gnu_command, llvm_command)]
)


@every_build
def test_as_it_is(calls, target, assembler):
    first, second = calls(target, assembler, True)
    assert first.states[:3] == [True, False, True] and first.states[-1] and not first.hooks
    assert first.seen == second.seen
    assert calls(target, assembler, False)[0].states == [False]


@every_build
def test_left_open(calls, target, assembler):
    first, second = calls(target, assembler, True, OPEN)
    assert first.states == [True] and not first.hooks
    assert first.seen != second.seen  # the control: here an interrupt does see shares


@every_build
def test_with_hooks(calls, generated, target, assembler):
    first, second = calls(target, assembler, False, HOOKS)
    holds = calls(target, assembler, True)[0].states.count(False)
    assert holds > 1 and first.hooks == [ENTER, LEAVE] * holds and first.seen == second.seen
    assert calls(target, assembler, True, HOOKS)[0].states == [True]
    alignment, extra = STACK[target]
    lowest = running.STACK_TOP - generated(target).report.functions[0].stack_bytes - extra
    assert all(pointer % alignment == 0 and pointer >= lowest for pointer in first.stack_pointers)


@pytest.mark.parametrize("assembler", [gnu_command, llvm_command])
@pytest.mark.parametrize("stack", ["nop", "push {r0}"])
def test_a_thumb_hook_call_keeps_the_flags_and_every_register(assembler, stack, tmp_path):
    window = ["cpsid i", "msr primask, r1", "isb", "cpsid i", "msr primask, r1"]
    code = [*THUMB2.modes, prelude(THUMB2, ()), ".type f, %function", "f:", ".cfi_startproc", stack, "cmp sp, r1"]
    code += [*window, ".cfi_endproc", ".type end, %function", "end: nop"]
    machine = running.Emulator(build("\n".join([*code, ""]), M4, assembler, tmp_path, HOOKS), M4)
    start, states = machine.symbols["f"]["st_value"], []
    for register in range(15):
        machine.write(register, running.STACK_TOP if register == machine.sp else register)
    for begin, end in pairwise([start, start + 4, machine.symbols["end"]["st_value"]]):
        machine.cpu.emu_start(begin, end - 1)
        states.append([*map(machine.read, range(15)), machine.cpu.reg_read(unicorn.arm_const.UC_ARM_REG_APSR)])
    assert states[0] == states[1] and not states[0][-1] & 1 << 30  # each hook sets the zero flag


def sizes(path):
    with path.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        return {symbol.name: symbol["st_size"] for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"}


@pytest.mark.parametrize(("target", "flag"), [(M4, OPEN), (RV, OPEN), (RV, HOOKS)])
def test_no_instruction_moves(generated, target, flag, tmp_path):
    plain = sizes(build(generated(target).code, target, gnu_command, tmp_path))
    assert sizes(build(generated(target).code, target, gnu_command, tmp_path, flag)) == plain


def test_a_hook_call_leaves_a_reserved_register_alone(generated):
    saved = next(line for line in generated(RV, "t6").code.split("\n") if ".irp" in line)
    assert "t5" in saved and "t6" not in saved


@pytest.mark.parametrize("target", [M4, RV])
def test_both_switches_at_once_are_an_error(generated, target, tmp_path):
    (tmp_path / "f.S").write_text(generated(target).code)
    command = [*gnu_command(target), OPEN, HOOKS, "-c", "f.S"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode and "only one of" in done.stderr


@pytest.mark.parametrize("target", [M0, M4, RV])
def test_the_prelude_is_read_only_as_it_stands(generated, target):
    lines = generated(target).code.split("\n")
    start, end = lines.index("#ifndef DUO_INTERRUPTS_PRELUDE"), len(lines) - lines[::-1].index("#endif")
    head, fixed, rest = lines[:start], lines[start:end], lines[end:]
    assert read_listing("\n".join(head + fixed + fixed + rest), "f.S")
    edits = [fixed[:n] + new + fixed[n + 1 :] for n, line in enumerate(fixed) for new in ([], ["nop", line])]
    for edited in (*(head + edit + rest for edit in edits), head + rest + fixed, head + fixed[:5]):
        with pytest.raises(duomask.DuomaskError):
            read_listing("\n".join(edited), "f.S")
