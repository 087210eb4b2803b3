"""`duomask_verify`, from a subdirectory and from an installed package."""

import pytest
from test_cmake import FIND, GENERATOR, ROOT, attempt, build, configure, refusal, run, toolchain, write_project

SAFE = "export fn both(inout x: u32, y: u32) { x &= y }"
LEAKY = """
gadget careless(a: u32, b: u32) -> u32 { return shares(a.0 ^ a.1 ^ b.0, b.1) }
export fn both(inout x: u32, y: u32) { x = careless(x, y) }
"""
MAIN = """
#include "both.h"
uint32_t words[16], unmask(const uint32_t *x);
uint32_t unmask(const uint32_t *x) { return x[0] ^ x[1]; }
uint32_t (*volatile kept)(const uint32_t *) = unmask;
int main(void) { both(words, words + 2, words + 4); return (int)kept(words); }
"""
SUBDIRECTORY = f'add_subdirectory("{ROOT.as_posix()}" duomask EXCLUDE_FROM_ALL)'
PROGRAM = ("add_executable(app main.c)", "duomask_add_source(app both.duo OPTIONS --allow-leaks)")
M4 = toolchain("cortex-m4-gcc")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "main.c").write_text(MAIN)
    (folder / "both.duo").write_text(SAFE)
    return folder


def failed_build(project):
    result = attempt("cmake", "--build", project / "build", "--target", "app")
    assert result.returncode != 0, result.stdout
    assert not (project / "build/app").exists() and (project / "build/app.unproved").exists()
    return result.stdout


@pytest.mark.parametrize("tool", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.slow)])
def test_a_leak_fails_every_build_until_it_is_mended(project, tool):
    write_project(project, SUBDIRECTORY, *PROGRAM, "duomask_verify(app)")
    (project / "both.duo").write_text(LEAKY)
    configure(project, *M4, GENERATOR, tool=tool)
    assert "both: leak" in failed_build(project)
    assert "both: leak" in failed_build(project)
    (project / "both.duo").write_text(SAFE)
    assert "both: proved" in build(project)
    assert not (project / "build/app.unproved").exists()
    assert "both: proved" not in build(project)


@pytest.mark.slow
def test_an_installed_package_proves_a_program_and_a_function_of_it(project, tmp_path):
    library = ("-B", tmp_path / "library", "-DDUOMASK_TESTS=OFF", f"-DCMAKE_INSTALL_PREFIX={tmp_path / 'prefix'}")
    run("cmake", "-G", "Ninja", "-S", ROOT, *toolchain("rv32i-clang"), *library)
    run("cmake", "--build", tmp_path / "library", "--target", "install")
    steps = ("duomask_verify(app)", "duomask_verify(app FUNCTION unmask ARGUMENTS secret:x:u32 LEAKAGE value)")
    write_project(project, FIND, *PROGRAM, *steps)
    configure(project, *toolchain("rv32i-clang"), f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", GENERATOR)
    output = failed_build(project)
    assert "both: proved" in output and "unmask: leak" in output and "leakage value" in output


def test_link_time_optimisation_keeps_the_records(project):
    write_project(project, SUBDIRECTORY, *PROGRAM, "duomask_verify(app)")
    configure(project, *M4, GENERATOR, "-DCMAKE_C_FLAGS=-O2 -flto")
    assert "both: proved" in build(project)


@pytest.mark.parametrize(
    ("line", "generator", "message"),
    [
        ("duomask_verify(app)", "-DDUOMASK_GENERATOR=missing", "Proving app needs the duomask command"),
        ("duomask_verify(other)", GENERATOR, '"other" is not an executable target'),
        ("duomask_verify(duomask)", GENERATOR, '"duomask" is not an executable target'),
        ("duomask_verify(app ARGUMENTS out:4)", GENERATOR, "ARGUMENTS needs a FUNCTION"),
        ("duomask_verify(app unmask)", GENERATOR, "unknown arguments: unmask"),
    ],
)
def test_a_mistake_stops_the_configuration(project, line, generator, message):
    write_project(project, SUBDIRECTORY, PROGRAM[0], line)
    assert message in refusal(project, generator)
