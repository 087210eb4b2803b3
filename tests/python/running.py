"""Runs generated code on machines that we did not write: Unicorn for assembly, and the host for C."""

import ctypes
import random
import subprocess
import tempfile

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const, riscv_const

from duomask.machine.algebra import Integers
from duomask.machine.isa.ise import decode_masked
from duomask.machine.signature import limb_widths

CODE, RAM, RAM_SIZE, RETURN = 0x10000, 0x400000, 0x100000, 0x100
STACK_TOP, STACK_SIZE = RAM + RAM_SIZE - 0x1000, 0x4000
MARCH = {"rv32i": "rv32i", "rv32i-zbb": "rv32i_zbb", "rv32i-ise": "rv32i", "rv32e": "rv32e"}


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0 and not result.stderr, f"{command}\n{result.stderr}"
    return result.stdout


def gnu_command(target):
    if target in MARCH:
        return ["riscv64-unknown-elf-gcc", f"-march={MARCH[target]}", "-mabi=ilp32" + "e" * (target == "rv32e")]
    return ["arm-none-eabi-gcc", f"-mcpu={target}", "-mthumb"]


def llvm_command(target):
    if target == "rv32e":  # older versions lack its calling convention
        return ["clang-19", "--target=riscv32-unknown-elf", "-march=rv32e", "-mabi=ilp32e"]
    if target in MARCH:
        return ["clang", "--target=riscv32-unknown-elf", f"-march={MARCH[target]}"]
    clang = "clang-19" if target == "cortex-m0plus" else "clang"  # older versions cannot build an address in bytes
    return [clang, "--target=thumb-none-eabi", f"-mcpu={target}"]


def flatten(value):
    return [leaf for item in value for leaf in flatten(item)] if isinstance(value, list) else [value]


class Program:
    """`call` shares the inputs at random, runs a function, and returns its unmasked outputs, flattened."""

    def __init__(self, generated, target, seed=0):
        self.signatures = {signature.name: signature for signature in generated._signatures}
        self.random = random.Random(seed)
        with tempfile.TemporaryDirectory() as folder:
            generated.write(folder)
            source = next(iter(generated.files(folder)))
            self.machine = _Host(source) if target == "c" else Emulator(_link(source, target), target)

    def call(self, name, *inputs, alias=None):
        """`alias` maps a parameter to an earlier or later one whose memory it uses."""
        signature, supply = self.signatures[name], iter(inputs)
        memory = {"random": [self.random.getrandbits(32) for _ in range(signature.random_words)]}
        for parameter in signature.parameters:
            memory |= {p: [self.random.getrandbits(32) for _ in range(parameter.words)] for p in parameter.pointers}
            if parameter.is_read:
                widths = limb_widths(parameter.width)
                limbs = [x >> 32 * n & 0xFFFF_FFFF for x in flatten(next(supply)) for n in range(len(widths))]
                for cell, limb in zip(parameter.cells(), limbs, strict=True):
                    # Whatever is above the width stays garbage.
                    words, at = memory[cell.places[0][0]], cell.places[0][1] // 4
                    if cell.lender:
                        (pointer, offset), masks = cell.places[1], memory[cell.places[1][0]]
                        mask = memory[pointer][cell.lender.places[1][1] // 4]
                        masks[offset // 4] ^= (masks[offset // 4] ^ mask) % (1 << cell.width)
                    limb = self._limb(memory, cell, parameter, limb)
                    words[at] ^= (words[at] ^ limb) % (1 << cell.width)
        for pointer, other in (alias or {}).items():
            memory[pointer] = memory[other]
        self.machine.call(name, [memory[pointer] for pointer in signature.pointers])
        self.memory = memory
        outputs = []
        for parameter in (p for p in signature.parameters if p.is_written):
            limbs, size = (
                [self._limb(memory, cell, parameter) for cell in parameter.cells()],
                len(limb_widths(parameter.width)),
            )
            groups = [limbs[start : start + size] for start in range(0, len(limbs), size)]
            outputs.append([sum(limb << 32 * n for n, limb in enumerate(group)) for group in groups])
        return outputs

    @staticmethod
    def _limb(memory, cell, parameter, wanted=None):
        """What the cell holds; or the share 0 with which it would hold `wanted`."""
        first, *second = (memory[pointer][offset // 4] for pointer, offset in cell.places)
        if parameter.arithmetic:
            return (first - sum(second) if wanted is None else wanted + sum(second)) % (1 << cell.width)
        return (first if wanted is None else wanted) ^ sum(second)


class _Host:
    def __init__(self, source):
        flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-shared", "-fPIC"]
        run("cc", *flags, source, "-o", source.with_suffix(".so"))
        self.library = ctypes.CDLL(str(source.with_suffix(".so")))

    def call(self, name, buffers):
        arrays = {id(words): (ctypes.c_uint32 * len(words))(*words) for words in buffers}
        getattr(self.library, name)(*(arrays[id(words)] for words in buffers))
        for words in buffers:
            words[:] = arrays[id(words)]


def link(sources, target):
    image = sources[0].with_suffix(".elf")
    run(
        *gnu_command(target),
        "-nostdlib",
        f"-Wl,-Ttext={CODE:#x},-e,0,--no-warn-rwx-segments,-z,noexecstack",
        *sources,
        "-o",
        image,
    )
    return image


def _link(source, target):
    run(*llvm_command(target), "-c", source, "-o", source.with_suffix(".o"))
    return link([source], target)


class Emulator:
    """Starts each call with noise in all registers and on the stack, and checks that preserved registers survive."""

    def __init__(self, image, target):
        self.thumb = target not in MARCH
        self.noise, self.hardware = random.Random(1), Integers(2)
        if self.thumb:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
            self.registers = [getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(15)]
            self.sp, self.link, self.arguments, self.preserved = 13, 14, range(4), range(4, 12)
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.registers = [getattr(riscv_const, f"UC_RISCV_REG_X{n}") for n in range(32)]
            self.sp, self.link, self.arguments, self.preserved = 2, 1, range(10, 18), [3, 4, 8, 9, *range(18, 28)]
        if target == "rv32e":
            self.arguments, self.preserved = range(10, 16), [3, 4, 8, 9, *range(16, 32)]
        self.cpu.ctl_set_tcg_buffer_size(1 << 24)  # or each emulator reserves a gigabyte
        if not self.thumb and target not in ("rv32i", "rv32e"):
            self.cpu.hook_add(unicorn.UC_HOOK_CODE, self._extension)
        self.cpu.mem_map(0, RAM, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_map(RAM, RAM_SIZE)
        with image.open("rb") as file:
            elf = ELFFile(file)
            for segment in elf.iter_segments("PT_LOAD"):
                self.cpu.mem_write(segment["p_vaddr"], segment.data())
            self.symbols = {symbol.name: symbol for symbol in elf.get_section_by_name(".symtab").iter_symbols()}

    def _extension(self, cpu, address, size, _):
        """Unicorn has neither Zbb nor the masking extension. CTest runs both under QEMU."""
        word = int.from_bytes(cpu.mem_read(address, 4), "little")
        rd, rs1, rs2 = (word >> at & 31 for at in (7, 15, 20))
        a, b = self.read(rs1), self.read(rs2) if word & 0x20 else rs2
        bit_manipulation = {
            0x40007033: a & ~b,
            0x40006033: a | ~b,
            0x40004033: ~(a ^ b),
            **dict.fromkeys((0x60005033, 0x60005013), a >> b % 32 | a << -b % 32),
        }
        if word & 0xFE00707F in bit_manipulation:
            results = [(rd, bit_manipulation[word & 0xFE00707F])]
        elif word & 0x7F == 0x5B:
            masked = decode_masked(word)
            results = zip(masked.dst, masked.run(self.hardware, *map(self.read, masked.src)), strict=True)
        else:
            return
        for register, value in results:
            self.write(register, value)
        cpu.reg_write(riscv_const.UC_RISCV_REG_PC, address + 4)

    def read(self, register):
        return self.cpu.reg_read(self.registers[register])

    def write(self, register, value):
        if register or self.thumb:
            self.cpu.reg_write(self.registers[register], value & 0xFFFF_FFFF)

    def _put(self, address, words):
        self.cpu.mem_write(address, b"".join(word.to_bytes(4, "little") for word in words))

    def call(self, name, buffers):
        addresses, address = {}, RAM
        for words in buffers:
            self._put(addresses.setdefault(id(words), address), words)
            address += 4 * len(words) + 16
        self.run(name, *(addresses[id(words)] for words in buffers))
        for words in buffers:
            data = self.cpu.mem_read(addresses[id(words)], 4 * len(words))
            words[:] = [int.from_bytes(data[n : n + 4], "little") for n in range(0, len(data), 4)]

    def run(self, name, *arguments):
        for register in range(len(self.registers)):
            self.write(register, self.noise.getrandbits(32))
        if global_pointer := self.symbols.get("__global_pointer$"):  # compiled C finds small constants by it
            self.write(3, global_pointer["st_value"])
        self.cpu.mem_write(STACK_TOP - STACK_SIZE, self.noise.randbytes(STACK_SIZE))
        self._put(STACK_TOP, arguments[len(self.arguments) :])
        for register, value in [*zip(self.arguments, arguments, strict=False), (self.sp, STACK_TOP)]:
            self.write(register, value)
        self.write(self.link, RETURN | self.thumb)
        before = [self.read(register) for register in (self.sp, *self.preserved)]
        self.cpu.emu_start(self.symbols[name]["st_value"], RETURN)
        assert [self.read(register) for register in (self.sp, *self.preserved)] == before
        return self.read(self.arguments[0])
