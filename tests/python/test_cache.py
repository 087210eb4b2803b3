"""The cache gives what compiling would, or nothing. Above all, it never calls leaky code proved."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import duomask
from duomask import LeakError, Options, compile_file, generate_adder
from duomask.cli import main
from duomask.driver import api, cache, rebuild

OPTIONS = Options("cortex-m4")
SAFE = "import part\nconst N = 1\nexport fn f(x: u2, y: u2) -> u2 { return x ^ y ^ N ^ part.K }\n"
LEAKY = "gadget open(x) { return shares(x.0 ^ x.1, 0) }\nexport fn f(x: u2) -> u2 { return open(x) }\n"
FOLDER, SECRET = Path("cache"), Path("state/duomask/cache-secret")


@pytest.fixture(autouse=True)
def compilations(tmp_path, monkeypatch, source):
    """Turns the cache on. Gains an item for each real compilation."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DUOMASK_NO_CACHE")
    monkeypatch.setenv("DUOMASK_CACHE_DIR", str(tmp_path / FOLDER))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    source(SAFE), source("const K = 2\n", "part.duo"), source(LEAKY, "leaky.duo")
    jobs, real = [], rebuild.compile_job
    for module in (api, rebuild):
        monkeypatch.setattr(module, "compile_job", lambda job, team: jobs.append(job) or real(job, team))
    return jobs


def build(path="main.duo", options=OPTIONS, **how):
    return compile_file(path, options, **how)


def entry():
    (only,) = FOLDER.iterdir()
    return only


@pytest.mark.parametrize("target", ["cortex-m4", "c"])
@pytest.mark.parametrize("command", ["compile main.duo", "adder --width 2 --json"])
def test_a_rebuild_gives_the_same_files_and_report(compilations, capsys, command, target):
    def outcome(*more):
        shutil.rmtree("out", ignore_errors=True)
        status = main([*command.split(), "--target", target, "-o", "out", "--depfile", "out/f.d", *more])
        return status, capsys.readouterr(), {file.name: file.read_bytes() for file in Path("out").iterdir()}

    uncached = outcome("--no-cache")
    assert uncached[0] == 0 and not FOLDER.exists()
    assert outcome() == outcome() == uncached and len(compilations) == 2
    assert outcome("--no-cache") == uncached and len(compilations) == 3


def test_python_gets_the_same_objects_even_from_another_folder(compilations, source):
    assert build() == build()
    moved = [source(Path(name).read_text(), f"elsewhere/{name}") for name in ("part.duo", "main.duo")]
    assert build(moved[1]).sources[:2] == tuple(moved) and len(compilations) == 1


@pytest.mark.parametrize(
    "how",
    [
        {"defines": {"N": 2}},
        {"variant": "coron"},
        {"options": Options("cortex-m3")},
        {"options": Options("cortex-m4", leakage="value")},
        {"options": Options("cortex-m4", probe="bit" if OPTIONS.probe == "word" else "word")},
        {"options": Options("cortex-m4", reserve=("r9",))},
        {"options": Options("cortex-m4", interrupts="open")},
        {"path": "copy.duo"},
    ],
)
def test_each_option_counts(compilations, source, how):
    source(SAFE, "copy.duo")
    build(), build(**how)
    assert len(compilations) == 2


def test_each_option_of_an_adder_counts(compilations):
    ways = [{}, {"name": "g"}, {"op": "sub", "name": "g"}, {"rolled": True}, {"independent_inputs": True}]
    for how in ways * 2:
        generate_adder(2, Options("c"), **how)
    assert len(compilations) == len(ways)


def test_an_edit_of_an_import_counts_even_with_the_same_size_and_date():
    before, status = build(), os.stat("part.duo")
    Path("part.duo").write_text("const K = 0\n")
    os.utime("part.duo", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before.code != build().code == build(cache=False).code


def test_a_new_file_that_shadows_an_import_counts(compilations, source):
    source("import coron\nexport fn f(x: u2) -> u2 { return ~x }\n")
    build()
    shadow = source("const K = 1\n", "coron.duo")
    assert shadow in build().sources and len(compilations) == 2


def test_a_source_that_changes_while_it_compiles_is_compiled_again():
    first = build(progress=lambda *_: Path("part.duo").write_text("const K = 0\n"))
    assert first.code != build().code == build(cache=False).code


@pytest.mark.parametrize(
    "file",
    [
        "gen/duomask/proof/cone.py",
        "gen/duomask/std/radix.duo",
        "gen/duomask/lang/grammar.lark",
        "templates/header.h.j2",
        "cmake/targets.json",
    ],
)
def test_the_compiler_itself_counts(monkeypatch, file):
    root = Path(duomask.__file__).parents[2]
    for folder in ("gen", "templates", "cmake"):
        shutil.copytree(root / folder, Path("copy", folder), ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "_PACKAGE", Path("copy/gen/duomask"))
    cache.store("key", "value")
    assert cache.load("key") == "value"
    with Path("copy", file).open("a") as changed:
        changed.write("\n")
    cache.store("other key", "value")
    assert cache.load("key") is None and entry()  # in the program that was running
    monkeypatch.setattr(cache, "_AS_LOADED", cache._fingerprint())
    assert cache.load("key") is None  # and in the next


def test_the_versions_of_libraries_count(monkeypatch):
    real = cache.version
    monkeypatch.setattr(cache, "version", lambda name: real(name) + ".1" * (name == "jinja2"))
    assert cache._fingerprint() not in (None, cache._AS_LOADED)


def test_verify_never_asks_the_cache(monkeypatch):
    build().write(".")
    monkeypatch.setattr(cache, "load", None)
    monkeypatch.setattr(cache, "store", None)
    assert main(["verify", "main.duo", "--target", "cortex-m4"]) == 0
    assert main(["verify", "main.S", "--against", "main.duo"]) == 0


def test_code_that_was_allowed_to_leak_is_refused_the_next_time():
    assert build("leaky.duo", allow_leaks=True).report.verdict == "leak"
    with pytest.raises(LeakError):
        build("leaky.duo")


class TestForgery:
    """Each puts an entry that says `proved` where that of leaky code would be."""

    @pytest.fixture(autouse=True)
    def prepare(self, monkeypatch):
        build()
        self.honest, self.secret, keys = entry().read_bytes(), SECRET.read_bytes(), []
        self.packed = self.honest[32:]
        with monkeypatch.context() as patch, pytest.raises(LeakError):
            patch.setattr(cache, "load", keys.append)
            build("leaky.duo")
        (self.key,) = keys
        self.place = cache._place(self.secret, self.key)

    def is_believed(self):
        return build("leaky.duo", allow_leaks=True).report.verdict == "proved"

    def sign(self, secret):
        place = cache._place(secret, self.key)
        for path in (place, self.place):
            path.write_bytes(cache._signature(secret, place, self.packed) + self.packed)

    def test_the_control_has_the_secret_and_succeeds(self):
        self.sign(self.secret)
        assert self.is_believed()

    def test_another_keys_entry(self):
        self.place.write_bytes(self.honest)
        assert not self.is_believed()

    def test_a_checksum(self):
        self.place.write_bytes(hashlib.sha256(self.place.name.encode() + self.packed).digest() + self.packed)
        assert not self.is_believed()

    def test_another_users_secret(self):
        self.sign(bytes(32))
        assert not self.is_believed()

    def test_a_secret_that_was_cut_short(self):
        SECRET.write_bytes(b"")
        self.sign(b"")
        assert not self.is_believed()

    def test_a_secret_that_others_can_read(self):
        self.sign(self.secret)
        SECRET.chmod(0o644)
        assert not self.is_believed()

    def test_a_secret_of_another_owner(self, monkeypatch):
        self.sign(self.secret)
        monkeypatch.setattr(os, "geteuid", lambda: SECRET.stat().st_uid + 1)
        assert not self.is_believed()

    def test_a_secret_that_came_with_the_cache(self, monkeypatch):
        self.sign(self.secret)
        shutil.copytree("state", FOLDER / "state")
        monkeypatch.setenv("XDG_STATE_HOME", str((FOLDER / "state").absolute()))
        assert not self.is_believed()


def test_any_damage_is_a_miss(monkeypatch):
    monkeypatch.setattr(cache, "_is_usable", lambda: True)  # for speed
    cache.store("key", "value")
    place, whole = entry(), entry().read_bytes()
    number = int.from_bytes(whole)
    damaged = [whole[:length] for length in range(len(whole))] + [whole + b"\0", whole[:32] + zlib.compress(b"other")]
    damaged += [(number ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))]
    for content in [*damaged, whole]:
        place.write_bytes(content)
        assert cache.load("key") == ("value" if content == whole else None)


@pytest.mark.parametrize("put", [os.mkfifo, os.mkdir, Path.touch, lambda place: place.symlink_to("../part.duo")])
def test_a_strange_entry_harms_nothing(put):
    first, place = build(), entry()
    place.unlink()
    put(place)
    assert build() == first and entry() == place and Path("part.duo").read_text() == "const K = 2\n"


@pytest.mark.parametrize("variable", ["DUOMASK_CACHE_DIR", "XDG_STATE_HOME"])
def test_a_folder_that_cannot_be_made_fails_no_build(monkeypatch, variable):
    monkeypatch.setenv(variable, os.path.abspath("main.duo/folder"))
    assert build() == build(cache=False)


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_disk_that_takes_nothing_fails_no_build_and_serves_what_it_has(monkeypatch, compilations, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    first = build()
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(os, "utime", refuse)
    assert build() == first and len(compilations) == 1
    assert build(defines={"N": 0}).report.verdict == "proved" and entry()


def test_the_least_recently_used_go_and_other_files_stay(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3 * 4096)
    for age, key in enumerate("abc"):
        cache.store(key, key)
        os.utime(cache._place(SECRET.read_bytes(), key), (age + 1, age + 1))
    left_by_a_crash, foreign = FOLDER / f"{'0' * 64}.duomask.x_1", FOLDER / "notes.txt"
    for file in (left_by_a_crash, foreign):
        file.touch()
        os.utime(file, (0, 0))
    assert cache.load("a")
    cache.store("d", "d")
    assert [key for key in "abcd" if cache.load(key)] == ["a", "c", "d"]
    assert foreign.exists() and not left_by_a_crash.exists()


def test_a_reader_never_sees_half_an_entry(monkeypatch):
    monkeypatch.setattr(cache, "_is_usable", lambda: True)  # for speed
    value = os.urandom(100_000).hex()
    cache.store("key", value)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: cache.store("key", value) or cache.load("key"), range(40))) == {value}


def test_builds_that_start_together_leave_an_entry_for_the_next(compilations):
    cache.store("key", "value")
    command = [sys.executable, "-m", "duomask", "compile", "main.duo", "--target", "cortex-m4", "-o"]
    builds = [subprocess.Popen([*command, folder], stdout=subprocess.DEVNULL) for folder in "ab"]
    assert [process.wait() for process in builds] == [0, 0]
    assert build().code == Path("a/main.S").read_text() == Path("b/main.S").read_text() and not compilations
    assert all(file.stat().st_mode & 0o777 == 0o600 for file in [SECRET, *FOLDER.iterdir()])


def test_the_environment_turns_it_off(monkeypatch):
    monkeypatch.setenv("DUOMASK_NO_CACHE", "1")
    assert build() and not FOLDER.exists() and not SECRET.exists()
