"""The library and generated code, in builds as other people set them up."""

import pytest
from simulation import ROOT, generated_for, link, run
from test_cmake import ARM, RISCV, attempt, build, configure, own_toolchain, write_project

from duomask import Options, compile_file, export_library, verify_assembly, verify_firmware
from duomask.errors import DuomaskError
from duomask.machine.isa import Form
from duomask.sim import Firmware

ADD = f'add_subdirectory("{ROOT}" duomask)'
M4 = ["-mcpu=cortex-m4", "-mthumb"]
CLANG = ["clang", "--target=arm-none-eabi"]
WITH_A_TABLE = "const T: [u32; 4] = [3, 5, 7, 9]\nexport fn f(inout x: u32) { loop i in 0..4 { x = rol(x, 1) ^ T[i] } }"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "f.duo").write_text(WITH_A_TABLE)
    compile_file(folder / "f.duo", Options("cortex-m4")).write(folder)
    return folder / "f.S"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_unity_build_with_forced_and_shadowing_headers(tmp_path, compiler):
    (tmp_path / "own/core").mkdir(parents=True)
    for name in ("core/memory.h", "core/key.h", "job.h"):
        (tmp_path / "own" / name).write_text("#error this is the project's own header\n")
    (tmp_path / "board.h").write_text("#include <stdint.h>\nstatic inline char board(void) { return '\\x1b'; }\n")
    (tmp_path / "flags.h").write_text("typedef struct { int pin; } board_pin;\n")
    lines = [
        'string(APPEND CMAKE_C_FLAGS " -include ${CMAKE_SOURCE_DIR}/flags.h")',
        'add_compile_options("$<$<COMPILE_LANGUAGE:C>:SHELL:-include ${CMAKE_SOURCE_DIR}/board.h>")',
        "include_directories(own)",
    ]
    write_project(tmp_path, *lines, ADD)
    configure(tmp_path, "--toolchain", ROOT / f"toolchains/cortex-m4-{compiler}.cmake", "-DCMAKE_UNITY_BUILD=ON")
    build(tmp_path)
    assert "T duo_aes128_expand" in run("llvm-nm", tmp_path / "build/duomask/libduomask.a")


def test_a_shared_library_on_the_host(tmp_path):
    (tmp_path / "one.c").write_text(
        "#include <duomask/duomask.h>\nint one(duo_aes *c, uint8_t *b) { return duo_aes_encrypt(c, b, b, 1); }\n"
    )
    write_project(tmp_path, ADD, "add_library(one one.c)", "target_link_libraries(one PRIVATE duomask::duomask)")
    configure(tmp_path, "-DBUILD_SHARED_LIBS=ON")
    build(tmp_path)
    assert (tmp_path / "build/libone.so").exists()


@pytest.mark.parametrize(
    "lines",
    [
        ['add_compile_options("$<$<COMPILE_LANGUAGE:C>:-mcpu=cortex-m33;-mthumb>" "$<0:-mcpu=cortex-m0>")'],
        [
            'add_compile_options("SHELL:-mcpu=cortex-m33 -mthumb" "$<TARGET_PROPERTY:later,OPTIONS>")',
            "add_custom_target(later)",
        ],
        ["add_definitions(-mcpu=cortex-m33 -mthumb -DBOARD=1)"],
        ['set(CMAKE_C_FLAGS_DEBUG "-mcpu=cortex-m33")', "set(CMAKE_BUILD_TYPE Debug)"],
        [
            *("add_library(cpu INTERFACE)", "target_compile_options(cpu INTERFACE -mcpu=cortex-m33)"),
            *("add_library(board INTERFACE)", "target_link_libraries(board INTERFACE cpu)", "link_libraries(board)"),
        ],
    ],
    ids=["expression", "shell", "definitions", "configuration", "linked"],
)
def test_cpu_flags_are_found(tmp_path, lines):
    write_project(tmp_path, *lines, ADD)
    output = configure(tmp_path, *own_toolchain(tmp_path, ARM, ""))
    assert "duomask: target cortex-m33," in output and "Warning" not in output


@pytest.mark.parametrize(
    ("target", "compiler", "flags", "fits"),
    [
        ("cortex-m4", ARM, "-mcpu=cortex-m7", True),
        ("cortex-m4", ARM, "-mcpu=cortex-a9 -mthumb", False),
        ("cortex-m4", ARM, "-mcpu=cortex-r5 -mthumb", False),
        ("rv32i", RISCV, "-march=rv32i -mabi=ilp32 -mbig-endian", False),
        ("rv32i-zbb", RISCV, "-march=rv32imac -mabi=ilp32", False),
        ("rv32i-zbb", RISCV, "-march=rv32imac_zbb -mabi=ilp32", True),
    ],
)
def test_cmake_and_export_refuse_the_same_cores(tmp_path, target, compiler, flags, fits):
    options = [*own_toolchain(tmp_path, compiler, flags), f"-DDUOMASK_TARGET={target}"]
    configured = attempt("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path / "build", *options)
    assert (configured.returncode == 0) == fits != ("code does not fit this core" in configured.stdout)
    export_library(tmp_path / "vendor", Options(target))
    compiled = attempt(compiler, *flags.split(), "-fsyntax-only", tmp_path / "vendor/src/duo_target.c")
    assert (compiled.returncode == 0) == fits != ("was exported for" in compiled.stdout)


@pytest.mark.parametrize("compiler", [[ARM], CLANG], ids=["gcc", "clang"])
def test_execute_only_code_stays_so_and_links_without_a_warning(tmp_path, kernel, compiler):
    (tmp_path / "start.c").write_text("int start(void) { return 0x12345678; }\n")
    objects = [tmp_path / "start.o", tmp_path / "f.o"]
    for source, compiled in zip([tmp_path / "start.c", kernel], objects, strict=True):
        run(*compiler, *M4, "-mpure-code", "-c", source, "-o", compiled)
    for linker in ("arm-none-eabi-ld", "ld.lld"):
        run(linker, "--fatal-warnings", "-e", "start", *objects, "-o", tmp_path / "a.elf")
        assert " AXy " in run("llvm-readelf", "-S", tmp_path / "a.elf")


def test_every_indirect_jump_lands_on_a_pad_under_branch_protection(tmp_path):
    flags = ["-march=armv8.1-m.main+pacbti", "-mfloat-abi=soft", "-mbranch-protection=standard"]
    kernels = sorted(generated_for("cortex-m4").glob("*.S"))
    for file in kernels:
        run(*CLANG, *flags, "-c", file, "-o", tmp_path / f"{file.stem}.o")
    run("ld.lld", "-e0", *tmp_path.glob("*.o"), "-o", tmp_path / "all.elf")
    firmware = Firmware(tmp_path / "all.elf")
    code = {routine: dict(instructions(firmware, routine)) for routine in firmware.routines}
    indirect = {
        routine.address
        for routine, lines in code.items()
        if any(line.opcode.form is Form.RETURN and line.src != (firmware.core.isa.link,) for line in lines.values())
    }
    calls = [(at, line) for lines in code.values() for at, line in lines.items() if line.opcode.form is Form.CALL]
    returns = [at + 4 for at, call in calls if at + call.imm in indirect]
    entries = [routine.address for routine in code if routine.signature]
    assert returns and {firmware.instruction_at(at)[0].opcode.name for at in returns + entries} == {"bti"}
    run("ld.lld", "-e0", tmp_path / "duo_core.o", "-o", tmp_path / "core.elf")
    assert verify_firmware(tmp_path / "core.elf").verdict == "proved"


def instructions(firmware, routine):
    address = routine.address
    while address < routine.address + routine.size:
        instruction, size = firmware.instruction_at(address)
        yield address, instruction
        address += size


def test_a_landing_pad_cannot_be_given_another_meaning(tmp_path, kernel):
    text = kernel.read_text()
    block = text[text.index("#if defined(__clang__)") : text.index("/* A record follows")]
    for old, new in [("0xf3af800f", "0xea840405"), (block, ""), (".cfi_startproc", ".cfi_startproc; nop")]:
        (tmp_path / "f.S").write_text(text.replace(old, new))
        with pytest.raises(DuomaskError):
            verify_assembly(tmp_path / "f.S")
    assert verify_firmware(link(tmp_path / "f.elf", "cortex-m4", [kernel])).verdict == "proved"
