"""The CMake package and the examples, tried as a new user would: outside the checkout, in paths with spaces."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GENERATOR = f"-DDUOMASK_GENERATOR={sys.executable};-m;duomask"
VECTORS = json.loads((ROOT / "tests/data/vectors.json").read_text())["vectors"]
FIND = "find_package(duomask 0.1 CONFIG REQUIRED)"
ARM, RISCV = "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc"

# No duomask command can be found, so a build generates code only where a test passes GENERATOR.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | {
    "PATH": os.pathsep.join(folder for folder in os.get_exec_path() if not shutil.which("duomask", path=folder))
}


def attempt(*command, **variables):
    return subprocess.run(
        command,
        env=ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def run(*command, **variables):
    result = attempt(*command, **variables)
    assert result.returncode == 0, result.stdout
    return result.stdout


def configure(source, *options, tool="Ninja"):
    return run("cmake", "-G", tool, "-S", source, "-B", source / "build", *options)


def build(source, *options):
    return run("cmake", "--build", source / "build", *options)


def refusal(source, *options):
    """The message of a configuration that must fail, without CMake's line wrapping."""
    result = attempt("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *options)
    assert result.returncode != 0, result.stdout
    return " ".join(result.stdout.split())


def ciphertext(source):
    return next(vector["ciphertext"] for vector in VECTORS if source in vector["source"])


def copy_checkout(to):
    for folder in ("cmake", "include", "lib", "toolchains", "tests/c", "tests/data"):
        shutil.copytree(ROOT / folder, to / folder)
    for file in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / file, to)
    return to


def write_project(folder, *lines, languages="C"):
    head = ("cmake_minimum_required(VERSION 3.16)", f"project(user LANGUAGES {languages})")
    (folder / "CMakeLists.txt").write_text("\n".join((*head, *lines, "")))


def write_aes_project(folder, *lines):
    shutil.copy(ROOT / "examples/find-package/main.c", folder)
    program = ("add_executable(app main.c)", "target_link_libraries(app PRIVATE duomask::duomask)")
    write_project(folder, *lines, *program, "add_custom_target(run COMMAND app)")


def toolchain(name):
    return () if name == "host" else ("--toolchain", ROOT / f"toolchains/{name}.cmake")


def own_toolchain(folder, compiler, flags):
    """A vendor's toolchain file, which says nothing about assembly."""
    file = folder / "vendor.cmake"
    file.write_text(
        "set(CMAKE_SYSTEM_NAME Generic)\n"
        "set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n"
        f"set(CMAKE_C_COMPILER {compiler})\n"
        f'set(CMAKE_C_FLAGS_INIT "{flags}")\n'
    )
    return "--toolchain", file


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    return folder


@pytest.fixture
def checkout(tmp_path):
    return copy_checkout(tmp_path / "duomask source")


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Installs the library for a toolchain, then moves it and deletes its sources. Returns the new prefix."""

    @functools.cache
    def install(name):
        folder = tmp_path_factory.mktemp(name)
        source = copy_checkout(folder / "source")
        configure(source, *toolchain(name), "-DDUOMASK_TESTS=OFF", f"-DCMAKE_INSTALL_PREFIX={folder / 'first'}")
        build(source, "--target", "install")
        shutil.rmtree(source)
        return (folder / "first").rename(folder / "moved prefix")

    return install


@pytest.fixture
def using(install):
    """The options that build a project against the installed library."""
    return lambda name: (*toolchain(name), f"-DCMAKE_PREFIX_PATH={install(name)}")


X, Y = 0x1234_FFFFFFFF_FFFFFFFF, 0x2000_00000000_00000001
EXAMPLES = {
    "find-package": (["host"], [ciphertext("FIPS 197 (2001) C.1")]),
    "custom-adder": (["host", "rv32i-clang"], [f"x + y = {X + Y:020x}", f"x - y = {(X - Y) % 2**80:020x}"]),
    "own-cipher": (["host", "cortex-m4-gcc"], ["497df3d072612cb5"]),
    "cortex-m": (
        ["cortex-m4-gcc"],
        [
            "= 22222221  ok",
            ciphertext("RFC 8439 2.3.2")[:32],
            "8b024e4548a56f8c",
            ciphertext("FIPS 197 (2001) C.1"),
            ciphertext("GB/T 32907-2016 example 1"),
        ],
    ),
    "secure-update": (
        ["cortex-m4-gcc"],
        ["update: success; 262144 bytes written, 0 wrong", "does not match the message; 0 bytes written"],
    ),
    "risc-v": (["rv32i-clang"], [ciphertext("RFC 8439 2.4.2")]),
}


def test_every_example_is_tested():
    assert {file.parent.name for file in ROOT.glob("examples/*/CMakeLists.txt")} == {*EXAMPLES, "simpleserial"}


@pytest.mark.parametrize(("example", "name"), [(key, name) for key, (names, _) in EXAMPLES.items() for name in names])
def test_example(project, using, example, name):
    shutil.copytree(ROOT / "examples" / example, project, dirs_exist_ok=True)
    configure(project, *using(name), GENERATOR, "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Werror")
    output = build(project, "--target", "run")
    for expected in EXAMPLES[example][1]:
        assert expected in output


@pytest.mark.parametrize("name", ["cortex-m4-gcc", "rv32i-clang"])
def test_symbols_and_sections(install, name):
    (archive,) = install(name).glob("**/libduomask.a")
    tools = "arm-none-eabi" if name.startswith("cortex") else "riscv64-unknown-elf"
    defined = re.findall(r" [A-TV-Z] (\S+)", run(f"{tools}-nm", archive))
    assert len(defined) > 200 and [symbol for symbol in defined if not symbol.startswith("duo_")] == []
    kernels = "".join(re.findall(r"(?<=\.S\.obj:).*?\n\n\n", run(f"{tools}-objdump", "-t", archive), re.S))
    functions = re.findall(r"^(\w{8}) .* F (\S+)\s+(\w{8}) (\S+)", kernels, re.MULTILINE)
    assert len(functions) > 100
    families = {f".text.{symbol}" for *_, symbol in functions}  # each function starts a section with such a name
    assert all(section in families and not int(start, 16) and int(size, 16) for start, section, size, _ in functions)
    assert not re.search(r"\.text\S*\s+\S+ \$d|O \.text", kernels)  # no data among the instructions


@pytest.mark.parametrize("way", ["add_subdirectory", "FetchContent"])
@pytest.mark.parametrize("name", ["host", "cortex-m33-clang"])
def test_source_tree_builds_without_the_generator(project, checkout, way, name):
    if way == "add_subdirectory":
        write_aes_project(project, f'add_subdirectory("{checkout}" duomask)')
    else:
        archive = shutil.make_archive(str(checkout.parent / "duomask"), "tar", checkout)
        declare = f'FetchContent_Declare(duomask URL "{archive}")'
        write_aes_project(project, "include(FetchContent)", declare, "FetchContent_MakeAvailable(duomask)")
    configure(project, *toolchain(name))
    assert ciphertext("FIPS 197 (2001) C.1") in build(project, "--target", "run")

    # Our warnings and our tests stay out of the user's build.
    assert not re.search(r"-Werror|-Wall|test_support", (project / "build/build.ninja").read_text())


@pytest.mark.parametrize(
    ("way", "option", "expected"),
    [
        ("add_subdirectory", "DUOMASK_INTERRUPTS 1000", {"cpsid"}),
        ("add_subdirectory", "DUOMASK_INTERRUPTS open", set()),
        ("add_subdirectory", "DUOMASK_INTERRUPT_HOOKS ON", {"basepri"}),
        ("find_package", "DUOMASK_INTERRUPTS open", set()),
        ("find_package", "DUOMASK_INTERRUPT_HOOKS ON", {"basepri"}),
    ],
)
def test_interrupts_are_switched_without_the_generator(project, checkout, way, option, expected):
    options = toolchain("cortex-m4-gcc")
    hooks = f'add_library(hooks OBJECT "{ROOT / "tests/tvla/hooks.c"}")', "link_libraries(hooks)"
    if way == "add_subdirectory":
        write_aes_project(project, f"set({option})", f'add_subdirectory("{checkout}" duomask)', *hooks)
    else:
        configure(checkout, *options, "-DDUOMASK_TESTS=OFF", "-D" + option.replace(" ", "="))
        build(checkout)
        run("cmake", "--install", checkout / "build", "--prefix", checkout / "prefix")
        write_aes_project(project, f"set({option})", FIND, *hooks)
    configure(project, *options, f"-DCMAKE_PREFIX_PATH={checkout / 'prefix'}", "-DCMAKE_C_FLAGS=-ffunction-sections")
    assert ciphertext("FIPS 197 (2001) C.1") in build(project, "--target", "run")
    code = run("arm-none-eabi-objdump", "-d", project / "build/app")
    assert set(re.findall("cpsid|basepri", code.lower())) == expected


@pytest.mark.parametrize("option", ["-DDUOMASK_INTERRUPTS=open", "-DDUOMASK_INTERRUPT_HOOKS=ON"])
def test_installed_library_refuses_other_handling_of_interrupts(project, using, option):
    write_project(project, FIND)
    assert "Build and install it again" in refusal(project, *using("cortex-m4-gcc"), option)


@pytest.mark.parametrize("order", [1, -1], ids=["found first", "added first"])
def test_find_package_and_add_subdirectory_work_together(project, checkout, using, order):
    write_aes_project(project, *[FIND, f'add_subdirectory("{checkout}" duomask)'][::order], FIND)
    configure(project, *(using("host") if order == 1 else ()))
    assert ciphertext("FIPS 197 (2001) C.1") in build(project, "--target", "run")


def test_pkg_config(project, install):
    (file,) = install("host").glob("**/duomask.pc")
    flags = run("pkg-config", "--cflags", "--libs", "duomask", PKG_CONFIG_PATH=str(file.parent))
    run("cc", ROOT / "examples/find-package/main.c", *shlex.split(flags), "-o", project / "app")
    assert run(project / "app").strip() == ciphertext("FIPS 197 (2001) C.1")


def test_project_in_cxx_alone(project, using):
    (project / "main.cpp").write_text(
        "#include <duomask/duomask.h>\n"
        "int main() { return duo_aes_encrypt(nullptr, nullptr, nullptr, 1) != DUO_ERR_NULL_POINTER; }\n"
    )
    program = ("add_executable(app main.cpp)", "target_link_libraries(app PRIVATE duomask::duomask)")
    write_project(project, FIND, *program, languages="CXX")
    configure(project, *using("host"))
    build(project)
    run(project / "build/app")


def test_unused_code_is_not_linked(project, using):
    write_aes_project(project, FIND)
    configure(project, *using("cortex-m4-gcc"))
    build(project)
    symbols = run("arm-none-eabi-nm", project / "build/app")
    assert "duo_aes_encrypt" in symbols
    assert not re.search("chacha|speck|sm4|duo_aes_decrypt", symbols)


@pytest.mark.parametrize(
    ("compiler", "flags", "target"),
    [
        (ARM, "-mcpu=cortex-m3 -mthumb -O0 -fno-omit-frame-pointer", "cortex-m3"),
        (ARM, "-mcpu=cortex-m4 -mthumb -mfloat-abi=softfp -mfpu=fpv4-sp-d16 -Os", "cortex-m4"),
        (ARM, "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16 -O2 -flto", "cortex-m33"),
        (RISCV, "-march=rv32imac -mabi=ilp32 -Os", "rv32i"),
        (RISCV, "-march=rv32imafc -mabi=ilp32f -O0 -fno-omit-frame-pointer", "rv32i"),
    ],
)
def test_vendor_toolchain_links(project, checkout, compiler, flags, target):
    write_aes_project(project, f'add_subdirectory("{checkout}" duomask)')
    link = "-DCMAKE_EXE_LINKER_FLAGS=--oslib=semihost -Wl,--fatal-warnings,--defsym=__flash_size=0x100000"
    output = configure(project, *own_toolchain(project, compiler, f"--specs=picolibc.specs {flags}"), link)
    assert f"duomask: target {target}," in output
    build(project)


@pytest.mark.parametrize(
    ("compiler", "flags", "target"),
    [
        (ARM, "-mcpu=cortex-m4 -mthumb", "cortex-m4"),
        (RISCV, "-march=rv32imc_zbb -mabi=ilp32", "rv32i-zbb"),
        (RISCV, "-march=rv32ec -mabi=ilp32e", "rv32e"),
        (ARM, "-mcpu=cortex-m0 -mthumb", "cortex-m0plus"),
        (ARM, "-mcpu=cortex-m23 -mthumb", "cortex-m0plus"),
    ],
)
def test_target_follows_add_compile_options(project, checkout, compiler, flags, target):
    write_project(project, f"add_compile_options({flags})", f'add_subdirectory("{checkout}" duomask)')
    assert f"duomask: target {target}," in configure(project, *own_toolchain(project, compiler, ""))


@pytest.mark.parametrize(
    ("compiler", "flags", "reason"),
    [
        (ARM, "-mcpu=cortex-m4 -mthumb -mbig-endian", "big-endian"),
        (ARM, "-mcpu=cortex-a9", "neither a Cortex-M nor an RV32"),
        (RISCV, "-march=rv64imac -mabi=lp64", "neither a Cortex-M nor an RV32"),
    ],
)
def test_unfit_core_is_refused(project, checkout, compiler, flags, reason):
    message = refusal(checkout, *own_toolchain(project, compiler, flags))
    assert "No duomask target fits" in message
    assert reason in message


@pytest.mark.parametrize(
    ("flags", "target"), [("-march=rv32e -mabi=ilp32e", "rv32i"), ("-march=rv32i -mabi=ilp32", "rv32e")]
)
def test_the_calling_convention_must_fit(project, checkout, flags, target):
    message = refusal(checkout, *own_toolchain(project, RISCV, flags), f"-DDUOMASK_TARGET={target}")
    assert f"{target} code does not fit this core" in message


def test_cortex_m0_takes_no_thumb_2_but_the_c_target(project, checkout):
    m0 = own_toolchain(project, ARM, "--specs=picolibc.specs -mcpu=cortex-m0 -mthumb")
    assert "cortex-m4 code does not fit this core" in refusal(checkout, *m0, "-DDUOMASK_TARGET=cortex-m4")
    assert "duomask: target c," in configure(checkout, *m0, "-DDUOMASK_TARGET=c")


def test_installed_library_refuses_a_core_that_cannot_run_it(project, install):
    write_project(project, FIND)
    options = (*own_toolchain(project, ARM, "-mcpu=cortex-m0"), f"-DCMAKE_PREFIX_PATH={install('cortex-m4-gcc')}")
    assert "cortex-m4 code does not fit this core" in refusal(project, *options)
    configure(project, *options, "-DDUOMASK_CHECK_CORE=OFF")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("-DDUOMASK_TARGET=cortex-m5", "must be one of: cortex-m0plus, cortex-m3,"),
        ("-DDUOMASK_TARGET=rv32i", "the compiler builds for a host"),
        ("-DDUOMASK_CORE=scarv", "target c has no core"),
        ("-DDUOMASK_LEAKAGE=none", "must be one of: value, register, pipeline"),
        ("-DDUOMASK_PROBE=bit", "needs the duomask command"),
        ("-DDUOMASK_INTERRUPTS=500", "needs the duomask command"),
        ("-DDUOMASK_INTERRUPTS=off", "must be a number of cycles, or open"),
        ("-DDUOMASK_INTERRUPTS=open -DDUOMASK_INTERRUPT_HOOKS=ON", "no hook is called"),
    ],
)
def test_bad_option_is_explained(checkout, option, message):
    assert message in refusal(checkout, *option.split())


def test_missing_generator_fails_its_test(checkout):
    configure(checkout)
    result = attempt("ctest", "--test-dir", checkout / "build", "-R", "test_adders", "--output-on-failure")
    assert result.returncode != 0
    assert "needs the duomask command" in result.stdout


@pytest.mark.parametrize(
    ("name", "register", "message"),
    [
        ("cortex-m4-clang", "r4", "this C compiler has no -ffixed-r4"),
        ("cortex-m4-gcc", "ip", "compilers and linkers use it"),
        ("rv32i-gcc", "t1", "compilers and linkers use it"),
    ],
)
def test_a_register_that_c_cannot_keep_free_is_refused(checkout, name, register, message):
    options = (*toolchain(name), GENERATOR, f"-DDUOMASK_RESERVE={register}", "-DDUOMASK_TESTS=OFF")
    assert f"Cannot reserve {register}: {message}" in refusal(checkout, *options)


@pytest.mark.parametrize(
    ("name", "register", "objdump", "spelling"),
    [
        ("cortex-m4-gcc", "r7", "arm-none-eabi-objdump", "r7"),
        ("cortex-m4-clang", "SB", "arm-none-eabi-objdump", "r9"),
        ("rv32i-clang", "fp", "riscv64-unknown-elf-objdump", "s0"),
    ],
)
def test_a_debug_build_keeps_a_reserved_register_free(checkout, name, register, objdump, spelling):
    for folder in (checkout / "lib").iterdir():
        if folder.name != "core":
            shutil.rmtree(folder)
    options = (f"-DDUOMASK_RESERVE={register}", "-DCMAKE_BUILD_TYPE=Debug", "-DDUOMASK_TESTS=OFF")
    configure(checkout, *toolchain(name), GENERATOR, *options)
    build(checkout)
    code = run(objdump, "-d", checkout / "build/libduomask.a")
    assert "<duo_core_draw>" in code
    assert not re.search(rf"\b{spelling}\b", code)


def test_ignoring_any_status_draws_a_warning(tmp_path):
    headers = "".join(path.read_text() for path in ROOT.glob("include/duomask/*.h"))
    functions = re.findall(r"duo_status\s+(duo_\w+)\(([^)]*)\)", headers)
    calls = [
        f"{name}({', '.join('rng' if 'duo_rng' in parameter else '0' for parameter in parameters.split(','))});"
        for name, parameters in functions
    ]
    source = tmp_path / "careless.c"
    source.write_text("\n".join(["#include <duomask/duomask.h>", "void f(duo_rng rng) {", *calls, "}"]))
    for compiler in ("gcc", "clang"):
        printed = run(compiler, f"-I{ROOT / 'include'}", "-c", source, "-o", tmp_path / "careless.o")
        assert printed.count("[-Wunused-result]") == len(functions) > 0


def test_options_regenerate_the_library_and_reach_the_users_code(project, checkout):
    for folder in (checkout / "lib").iterdir():
        if folder.name != "core":  # the committed code goes, and so do the ciphers, which are slow to generate
            shutil.rmtree(folder)
    options = ("-DDUOMASK_LEAKAGE=register", "-DDUOMASK_PROBE=bit", "-DDUOMASK_RESERVE=r9;r10")
    options += ("-DDUOMASK_INTERRUPTS=500", "-DDUOMASK_INTERRUPT_HOOKS=ON")
    configure(checkout, *toolchain("cortex-m4-gcc"), GENERATOR, *options, "-DDUOMASK_TESTS=OFF")
    expected = "--target cortex-m4 --leakage register --probe bit --reserve r9 --reserve r10 --interrupts 500"
    commands = build(checkout, "--verbose")
    assert expected in commands
    assert "-ffixed-r9 -ffixed-r10" in commands
    run("cmake", "--install", checkout / "build", "--prefix", checkout / "prefix")

    write_project(project, FIND, "add_library(app STATIC)", "duomask_add_adder(app NAME add8 WIDTH 8)")
    configure(project, *toolchain("cortex-m4-gcc"), GENERATOR, f"-DCMAKE_PREFIX_PATH={checkout / 'prefix'}")
    assert expected in build(project, "--verbose")
    for archive in (checkout / "build/libduomask.a", project / "build/libapp.a"):
        code = run("arm-none-eabi-objdump", "-d", "-Mreg-names-std", archive)
        assert "eor" in code and "duo_interrupts_enter" in code
        assert not re.search(r"\b(r9|r10)\b", code)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("duomask_add_adder(app NAME a WIDTH 8)", "needs the duomask command"),
        ("duomask_add_adder(app NAME a)", "NAME and WIDTH are required"),
        ("duomask_add_adder(app NAME a WIDTH 8 ROLED)", "unknown arguments: ROLED"),
        ("duomask_add_adder(app NAME a WIDTH 8 OP)", "no value after OP"),
        ("duomask_add_adder(ap NAME a WIDTH 8)", "no such CMake target"),
        ("duomask_add_source(app)", "give a .duo file"),
        ("duomask_add_source(app box.duo ROLLED)", "unknown arguments: ROLLED"),
        ('duomask_add_adder(app NAME "a b" WIDTH 8)', "not a C identifier"),
    ],
)
def test_bad_call_is_explained(project, using, call, message):
    write_project(project, FIND, "add_library(app STATIC)", call)
    assert message in refusal(project, *using("host"))


def test_a_source_takes_a_variant(project, using):
    (project / "a.duo").write_text("export fn f(x: u4, y: u4) -> u4 { return x + y }")
    write_project(project, FIND, "add_library(app STATIC)", "duomask_add_source(app a.duo VARIANT coron)")
    configure(project, *using("cortex-m4-gcc"), GENERATOR)
    assert "--variant coron" in build(project, "--verbose")


def test_every_adder_option_reaches_the_command(project, using):
    call = """duomask_add_adder(app NAME a WIDTH 5 OP sub VARIANT radix ROLLED INDEPENDENT_INPUTS
                                TARGET cortex-m3 LEAKAGE value PROBE bit RESERVE r7 r9
                                INTERRUPTS open OPTIONS --json)"""
    write_project(project, FIND, "add_library(app STATIC)", call)
    configure(project, *using("cortex-m4-gcc"), GENERATOR)
    assert (
        "adder --width 5 --op sub --variant radix --rolled --independent-inputs --json --name a "
        "--target cortex-m3 --leakage value --probe bit --reserve r7 --reserve r9 --interrupts open"
    ) in build(project, "--verbose")


@pytest.mark.parametrize("tool", ["Ninja", "Unix Makefiles"])
def test_changing_a_source_or_its_import_rebuilds(project, using, tool):
    def write_import(value):
        (project / "my gadgets/table.duo").write_text(f"const VALUE = {value}\n")

    def write_source(operator):
        (project / "my gadgets/my step.duo").write_text(
            "import table\nconst A = 0\nconst B = 0\n"
            f"export fn step(public inout x: u32) {{ x = reveal(mask(x) {operator} (table.VALUE + A + B)) }}\n"
        )

    def result():
        build(project)
        return int(run(project / "build/app"))

    # The call is made from another directory than the one that defines the program.
    write_project(project, FIND, "add_executable(app main.c)", 'add_subdirectory("my gadgets" gadgets)')
    (project / "my gadgets").mkdir()
    (project / "my gadgets/CMakeLists.txt").write_text(
        'duomask_add_source(app "my step.duo" NAME step DEFINE A=20 B=300)'
    )
    (project / "main.c").write_text(
        '#include <stdio.h>\n#include "step.h"\n'
        'int main(void) { uint32_t x = 5000, r[STEP_RANDOM_WORDS] = {7}; step(&x, r); printf("%u", x); }\n'
    )
    write_import(1)
    write_source("+")
    configure(project, *using("host"), GENERATOR, tool=tool)
    assert result() == 5321
    write_import(2)
    assert result() == 5322
    write_source("-")
    assert result() == 5000 - 322
    assert "Generating" not in build(project)


def test_changing_a_core_or_what_it_extends_regenerates(project, using):
    def header():
        build(project)
        return (project / "build/duomask-generated/app/a.h").read_text()

    (project / "my core.toml").write_text('extends = "base.toml"')
    (project / "base.toml").write_text('extends = "cortex-m4"')
    write_project(project, FIND, "add_library(app STATIC)", 'duomask_add_adder(app NAME a WIDTH 2 CORE "my core.toml")')
    configure(project, *using("cortex-m4-gcc"), GENERATOR)
    before = header()
    assert "my_core.toml" in before and "Generating" not in build(project)
    (project / "base.toml").write_text('extends = "cortex-m4"\nshadow.slots = 4')
    assert header() != before
    assert "not built with DUOMASK_CORE=base.toml" in refusal(project, "-DDUOMASK_CORE=base.toml")


def test_only_another_core_than_the_default_regenerates_the_library(checkout):
    def commands(core):
        configure(checkout, *toolchain("rv32i-gcc"), GENERATOR, "-DDUOMASK_TESTS=OFF", f"-DDUOMASK_CORE={core}")
        return run("ninja", "-C", checkout / "build", "-t", "commands")

    (checkout / "mine.toml").write_text('extends = "scarv"')
    assert "--core" not in commands("rv32")
    assert commands("mine.toml").count(f'--core "{checkout}/mine.toml"') == len(list(ROOT.glob("lib/*/duo_*.duo")))


def test_regenerate_finds_and_mends_stale_code(tmp_path):
    for folder in ("scripts", "cmake"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "lib/toy").mkdir(parents=True)
    source, generated = tmp_path / "lib/toy/duo_toy.duo", tmp_path / "lib/generated/cortex-m"

    def regenerate(*arguments):
        path = f"{Path(sys.executable).parent}{os.pathsep}{ENVIRONMENT['PATH']}"
        return attempt(tmp_path / "scripts/regenerate", "--target", "cortex-m3", *arguments, PATH=path)

    def contents():
        return {file.name: file.read_text() for file in generated.iterdir()}

    source.write_text("export fn duo_toy(x: u8, y: u8) -> u8 { return x ^ y }")
    assert regenerate().returncode == regenerate("--check").returncode == 0

    (generated / "duo_gone.S").touch()
    before = contents()
    source.write_text("export fn duo_toy(")
    assert regenerate().returncode != 0
    source.write_text("export fn duo_toy(x: u8, y: u8) -> u8 { return x & y }")
    check = regenerate("--check")
    assert check.returncode == 1
    assert "duo_toy.S" in check.stdout
    assert "duo_gone.S" in check.stdout
    assert contents() == before

    assert regenerate().returncode == regenerate("--check", "duo_toy").returncode == 0
    assert set(contents()) == {"duo_toy.S", "duo_toy.h"}
