"""Builds the library as its default CMake build does, with GCC at -O2, and measures calls of its C API."""

import random
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from benchmarks.ciphers import Cipher
from benchmarks.kernels import ROOT, as_in_papers, committed, reports, textbook
from duomask import DuomaskError
from duomask.bench import Measurement, measure_function
from duomask.machine.targets import TARGETS
from duomask.sim import Argument, Firmware, Output, Public, Rng, Scratch, Split


def _run(*command: object, cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DuomaskError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout.strip()


def _compiler(target: str) -> list[str]:
    facts = TARGETS[target].facts
    return [f"{facts['triple']}-gcc", *facts["flags"].split()]


@cache
def _runtime(target: str) -> tuple[Path, list[object]]:
    """picolibc's headers, and the libraries to link."""
    facts = TARGETS[target].facts
    triple, flags = facts["triple"], facts.get("libc_flags", facts["flags"]).split()
    picolibc = Path("/usr/lib/picolibc", triple)
    variant, libgcc = (_run(f"{triple}-gcc", *flags, f"-print-{x}") for x in ("multi-directory", "libgcc-file-name"))
    return picolibc / "include", [picolibc / "lib" / variant / "libc.a", libgcc]


class Library:
    """One build, made in `folder`. The assembly files in `kernels` replace the committed ones of their names."""

    def __init__(self, target: str, folder: Path, *, bulk: bool = True, kernels: Sequence[Path] = ()) -> None:
        self.target, self.bulk, self._folder, self._kernels = target, bulk, folder, kernels
        self._assembly = list({file.name: file for file in (*committed(target), *kernels)}.values())
        self._calls: dict[tuple[str, int, bool, bool], dict[str, Measurement]] = {}

    @cached_property
    def _objects(self) -> list[Path]:
        generated = dict.fromkeys(file.parent for file in (*self._kernels, *self._assembly))
        includes = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "lib", *generated)]
        flags = ["-std=c99", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections", *includes]
        flags += ["-isystem", str(_runtime(self.target)[0]), f"-DDUOMASK_BULK={self.bulk:d}"]
        objects = []
        for index, source in enumerate([*sorted(ROOT.glob("lib/*/*.c")), *sorted(ROOT.glob("benchmarks/*.c"))]):
            objects.append(self._folder / f"{index}.o")
            self._gcc(*flags, "-g1", "-c", source, "-o", objects[-1])
        self._gcc("-c", *self._assembly)
        return objects + [self._folder / f"{source.stem}.o" for source in self._assembly]

    def _gcc(self, *arguments: object) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        _run(*_compiler(self.target), *arguments, cwd=self._folder)

    def _link(self, roots: Sequence[str]) -> Path:
        elf = self._folder / f"{roots[0]}.elf"
        keep = [f"-Wl,--require-defined={root}" for root in roots]
        libraries = _runtime(self.target)[1]
        self._gcc("-nostdlib", "-Wl,--gc-sections", f"-e{roots[0]}", *keep, *self._objects, *libraries, "-o", elf)
        return elf

    def _firmware(self, entry: str, core: str | None = None) -> Firmware:
        elf = self._folder / f"{entry}.elf"
        return Firmware(elf if elf.exists() else self._link([entry]), core)

    def call(self, cipher: Cipher, blocks: int, *, back: bool = False, profile: bool = False) -> dict[str, Measurement]:
        """Of `init_shares` and of encryption, and with `back` of decryption too, by those functions' last names."""
        key = cipher.name, blocks, back and len(cipher.directions) > 1, profile
        if key not in self._calls:
            self._calls[key] = self._measure(cipher, *key[1:])
        return self._calls[key]

    def _measure(
        self, cipher: Cipher, blocks: int, back: bool, profile: bool, core: str | None = None
    ) -> dict[str, Measurement]:
        key, message = inputs(cipher, blocks)
        length, names = len(message), ("init_shares", *cipher.directions[: 1 + back])
        arguments: list[Argument] = [Output(length), Output(length) if back else 0]
        arguments += [Public("message", length, message), length, Rng(), Split("key", len(key), key)]
        measured = measure_function(
            self._firmware(f"bench_{cipher.name}", core),
            f"bench_{cipher.name}",
            arguments,
            within=list(map(cipher.function, names)),
            assembly=self._assembly if profile else (),
            message_bytes=length,
        )
        if measured[0].outputs != (self.plain(cipher, blocks).outputs[0], message)[: 1 + back]:
            raise DuomaskError(f"{cipher.title} computes the wrong result for {blocks} block(s) on {self.target}")
        context_bytes = self._context_bytes(cipher)
        return {name: replace(m, context_bytes=context_bytes) for name, m in zip(names, measured, strict=True)}

    def encryption(self, cipher: Cipher, blocks: int) -> Measurement:
        return self.call(cipher, blocks)[cipher.directions[0]]

    def on_core(self, cipher: Cipher, core: str) -> Measurement:
        """One block, in that core's cycle model."""
        return self._measure(cipher, 1, False, False, core)[cipher.directions[0]]

    def mode(self, cipher: Cipher, mode: str, length: int) -> Measurement:
        """One message of `length` bytes, without the key schedule."""
        key, message = inputs(cipher, length // cipher.block_bytes)
        entry, output = f"bench_{cipher.name}_{mode}", Output(16 if mode == "cmac" else length)
        arguments = output, Public("message", length, message), length, Rng(), Split("key", len(key), key)
        within = [f"mode_{cipher.name}_{mode}"]
        return measure_function(self._firmware(entry), entry, arguments, within=within, message_bytes=length)[0]

    def protocol(self, name: str, length: int) -> Measurement:
        """One message of `length` bytes, without the key's set-up. The key has 32 bytes, of which most take 16."""
        source, entry = random.Random(length), f"bench_{name}"
        message, key = Public("message", length, source.randbytes(length)), Split("key", 32, source.randbytes(32))
        arguments = Scratch(2 * length), message, length, Rng(), key
        within = [f"protocol_{name}"]
        measured = measure_function(self._firmware(entry), entry, arguments, within=within, message_bytes=length)
        return measured[0]

    def plain(self, cipher: Cipher, blocks: int) -> Measurement:
        """The unmasked cipher."""
        return self.plain_on(cipher, *inputs(cipher, blocks))

    def plain_on(self, cipher: Cipher, key: bytes, message: bytes) -> Measurement:
        name, length = f"plain_{cipher.name}", len(message)
        arguments = Output(length), Public("message", length, message), length, Public("key", len(key), key)
        within = [f"{name}_encrypt"]
        return measure_function(self._firmware(name), name, arguments, within=within, message_bytes=length)[0]

    def on_jungk_adder(self, cipher: Cipher, leakage: str) -> int | None:
        """The cycles of one block on `ti-opt`, for a cipher that adds. This is the kernel alone, without a driver."""
        function = {"chacha20": "chacha20", "speck64": "speck_encrypt"}.get(cipher.name)
        if function is None:
            return None
        return int(reports(textbook(cipher.name, as_in_papers(self.target, leakage), "ti-opt"))[function]["cycles"])

    def stack_bytes(self, cipher: Cipher) -> int:
        """The most of the key schedule and of both directions, for one block and for many."""
        counts = {1, cipher.bulk_blocks if self.bulk else 1}
        return max(call.stack_bytes for blocks in counts for call in self.call(cipher, blocks, back=True).values())

    def code_bytes(self, cipher: Cipher, direction: str) -> int:
        """The code and constants that a program links for one direction, with every key size's schedule."""
        names = [direction, "init", "init_shares", "wipe"] + ["start"] * (direction == "xor")
        with self._link(list(map(cipher.function, names))).open("rb") as file:
            return sum(s["sh_size"] for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC)

    def _context_bytes(self, cipher: Cipher) -> int:
        return sum(region.size for region in self._firmware(f"bench_{cipher.name}").regions if region.name == ".bss")


def link_kernels(target: str, assembly: Path) -> Firmware:
    _run(*_compiler(target), "-nostdlib", "-Wl,-e,0", assembly, "-o", assembly.with_suffix(".elf"))
    return Firmware(assembly.with_suffix(".elf"))


def inputs(cipher: Cipher, blocks: int) -> tuple[bytes, bytes]:
    """A key and a message."""
    source = random.Random(blocks)
    return source.randbytes(cipher.key_bytes), source.randbytes(blocks * cipher.block_bytes)
