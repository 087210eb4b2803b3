"""Builds executables for the simulator's tests."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HARNESSES = ROOT / "tests" / "tvla"

ARM, RISCV = "arm-none-eabi", "riscv64-unknown-elf"
CPUS = {
    "cortex-m0plus": (ARM, "-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft"),
    "cortex-m3": (ARM, "-mcpu=cortex-m3 -mthumb -mfloat-abi=soft"),
    "cortex-m4": (ARM, "-mcpu=cortex-m4 -mthumb -mfloat-abi=soft"),
    "cortex-m4f": (ARM, "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    "rv32i": (RISCV, "-march=rv32i -mabi=ilp32"),
    "rv32e": (RISCV, "-march=rv32e -mabi=ilp32e"),
    "rv32imac": (RISCV, "-march=rv32imac -mabi=ilp32"),
    "rv32i-zbb": (RISCV, "-march=rv32i_zbb -mabi=ilp32"),
    "rv32i-ise": (RISCV, "-march=rv32im -mabi=ilp32"),
}
NEED_A_NEWER_LLVM = ("cortex-m0plus", "rv32e")


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}"
    return done.stdout


@cache
def libraries(cpu: str) -> tuple[Path, Path, str]:
    triple, flags = CPUS[cpu]
    ask = [f"{triple}-gcc", *flags.replace("_zbb", "").split()]
    picolibc = Path("/usr/lib/picolibc") / triple
    libc = picolibc / "lib" / run(*ask, "-print-multi-directory").strip() / "libc.a"
    return picolibc / "include", libc, run(*ask, "-print-libgcc-file-name").strip()


def link(
    elf: Path,
    cpu: str,
    sources: list[Path],
    compiler: str = "gcc",
    flags: Sequence[str] = ("-O2",),
    keep: Sequence[str] = (),
) -> Path:
    """Without start-up code, which the simulator does not run. Link-time optimisation spares the symbols in `keep`."""
    triple, cpu_flags = CPUS[cpu]
    include, libc, libgcc = libraries(cpu)
    options = [*cpu_flags.split(), *flags, "-g", "-isystem", include]
    output = [libc, libgcc, *(f"-u{name}" for name in keep), "-static", "-e0", "-o", elf]
    if compiler == "gcc":
        run(f"{triple}-gcc", *options, "-nostdlib", *sources, *output)
        return elf
    target = ["--target=arm-none-eabi", "-fshort-enums"] if triple == ARM else ["--target=riscv32", "-mno-relax"]
    objects = [elf.with_name(f"{index}.o") for index in range(len(sources))]
    for source, compiled in zip(sources, objects, strict=True):
        run("clang-19" if cpu in NEED_A_NEWER_LLVM else "clang", *target, *options, "-c", source, "-o", compiled)
    run(f"{triple}-ld" if cpu == "cortex-m0plus" else "ld.lld", *objects, *output)
    return elf


def generated_for(cpu: str) -> Path:
    return ROOT / "lib/generated" / cpu.replace("cortex-m4", "cortex-m")


def link_library(elf: Path, cpu: str, compiler: str, flags: str, own: Sequence[Path], keep: Sequence[str]) -> Path:
    """With the committed kernels. A file in `own`, or a header beside it, replaces the library's of that name."""
    generated = generated_for(cpu)
    files = [*sorted(ROOT.glob("lib/*/*.c")), *sorted(generated.glob("*.S")), *own]
    beside = [file.parent for replacement in own for file in ROOT.glob(f"lib/*/{replacement.name}")]
    folders = (*(file.parent for file in own), *beside, ROOT / "include", ROOT / "lib", generated)
    includes = [f"-I{folder}" for folder in folders]
    sources = list({file.name: file for file in files}.values())
    return link(elf, cpu, sources, compiler, [*flags.split(), "-std=c99", *includes], keep)


def assemble(folder: Path, cpu: str, body: str, after: str = "") -> Path:
    """A function `f` made of `body` and a return. `after` follows it."""
    thumb = CPUS[cpu][0] == ARM
    head, back = (".syntax unified\n.thumb", "bx lr") if thumb else ("", "ret")
    source = folder / "f.S"
    lines = [head, ".text", ".global f", ".type f, %function", "f:", *body.split(";"), back, *["nop"] * 3]
    source.write_text("\n".join([*lines, *after.split(";"), ""]))
    return link(folder / "f.elf", cpu, [source])
