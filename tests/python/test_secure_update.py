"""The firmware of examples/secure-update under Unicorn, which watches every register and every store for its two keys.

An exception stores only registers, so it cannot bring a key to light either.
"""

import random
import re

import unicorn
from running import RAM, Emulator
from simulation import ROOT, link_library, run

EXAMPLE = ROOT / "examples/secure-update"
SETTINGS = dict(re.findall(r"set\((\w+) ([0-9a-f]{24,})\)", (EXAMPLE / "CMakeLists.txt").read_text()))
SHARE0, SHARE1, IMAGE_KEY, _ = map(bytes.fromhex, SETTINGS.values())
KEYS = {"device": bytes(a ^ b for a, b in zip(SHARE0, SHARE1, strict=True)), "image": IMAGE_KEY}
PIECES = {key[at : at + 4][::step]: name for name, key in KEYS.items() for at in range(13) for step in (1, -1)}
IMAGE_LEN, FILL = 150, 0x200  # enough for a batch of the hash and of the counter, and a rest
BOARD = """
    #include <string.h>
    #include "flash.h"
    #include "update.h"
    uint8_t image[256];
    void read_update(uint8_t *out, size_t at, size_t len) { memcpy(out, update_slot + at, len); }
    void write_image(size_t at, const uint8_t *bytes, size_t len) { memcpy(image + at, bytes, len); }
"""


def keys_seen(folder, update_source):
    run("cc", EXAMPLE / "vendor.c", "-lcrypto", "-o", folder / "vendor")
    texts = {"flash.c": run(folder / "vendor", *SETTINGS.values(), IMAGE_LEN), "board.c": BOARD, "u.c": update_source}
    for name, text in texts.items():
        (folder / name).write_text(text)
    flags = f"-O2 -I{EXAMPLE} -Wl,-Tdata={RAM:#x}"
    elf = link_library(folder / "f.elf", "cortex-m4", "gcc", flags, [folder / name for name in texts], [])
    machine, masks, seen, stored = Emulator(elf, "cortex-m4"), random.Random(0), set(), []
    cpu, registers = machine.cpu, machine.registers
    words = {int.from_bytes(piece, "little"): name for piece, name in PIECES.items()}

    def watch(_, address, *__):
        seen.update(f"{words[word]} in a register" for word in words.keys() & cpu.reg_read_batch(registers))
        while stored:
            around = bytes(cpu.mem_read(max(stored.pop() - 3, RAM), 10))
            seen.update(f"{PIECES[piece]} in RAM" for piece in PIECES.keys() & {around[at : at + 4] for at in range(7)})
        if address == FILL:
            cpu.mem_write(machine.read(1), masks.randbytes(machine.read(2)))
            machine.write(0, 0)

    cpu.mem_write(FILL, bytes.fromhex("7047"))  # a return
    cpu.hook_add(unicorn.UC_HOOK_CODE, watch)
    cpu.hook_add(unicorn.UC_HOOK_MEM_WRITE, lambda _, __, address, *___: stored.append(address))
    assert machine.run("install_update", FILL | 1, 0, 36 + IMAGE_LEN + 16) == 0
    assert cpu.mem_read(machine.symbols["image"]["st_value"], IMAGE_LEN) == bytes(
        i * 167 % 256 for i in range(IMAGE_LEN)
    )
    return seen


def test_no_four_bytes_of_either_key_are_ever_together(tmp_path):
    assert keys_seen(tmp_path, (EXAMPLE / "update.c").read_text()) == set()


def test_a_firmware_that_joins_its_keys_is_caught(tmp_path):
    careless = """
        #include <duomask/duomask.h>
        static duo_status joined(duo_aes *c, duo_rng rng, const uint8_t *share0, const uint8_t *share1, size_t len)
        {
            uint8_t key[16];
            for (size_t i = 0; i < len; i++) key[i] = share0[i] ^ share1[i];
            return duo_aes_init(c, rng, key, len);
        }
        #define duo_aes_init_shares joined
    """
    seen = keys_seen(tmp_path, careless + (EXAMPLE / "update.c").read_text())
    assert seen == {f"{name} in {place}" for name in KEYS for place in ("a register", "RAM")}
