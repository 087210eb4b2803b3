"""Runs ChipWhisperer's own client, in its own environment, against a SimpleSerial target under QEMU.

Usage: stock_client.py FIRMWARE PROTOCOL KEY PLAINTEXT FOLDER. It prints what the target answered, as JSON.
"""

import json
import os
import select
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import chipwhisperer as cw
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/simpleserial"))
import capture

BOARD = "timeout 120 qemu-system-arm -M mps2-an386 -display none -monitor none -nic none -serial stdio -semihosting"


class Scope:
    """Stands in for the capture board: its UART leads to QEMU, and its traces are noise."""

    adc = SimpleNamespace(samples=50)
    _usb = SimpleNamespace(check_feature=lambda feature: False)

    def __init__(self, board):
        self.board = board

    def _get_usart(self):
        return self

    def _getNAEUSB(self):
        return self._usb

    def init(self, **settings):
        pass

    def write(self, data):
        self.board.stdin.write(data.encode("latin-1") if isinstance(data, str) else bytes(data))

    def inWaiting(self, seconds=0):
        return len(select.select([self.board.stdout], [], [], seconds)[0])

    def read(self, count, timeout):
        """A busy machine may take longer than a chip."""
        data = b""
        while len(data) < count and self.inWaiting(20):
            data += os.read(self.board.stdout.fileno(), count - len(data)) or sys.exit("QEMU has ended")
        return data

    def arm(self):
        pass

    def capture(self, poll_done):
        return False

    def get_last_trace(self, as_int):
        return np.random.default_rng().normal(size=self.adc.samples)


def converse(scope, protocol, key, plaintext, folder):
    target = cw.target(scope, capture.TARGETS[int(protocol)])
    answers = {
        name: bytes(cw.capture_trace(scope, target, bytearray.fromhex(plaintext), bytearray(value)).textout).hex()
        for name, value in [("zero key", bytes(16)), ("ciphertext", bytes.fromhex(key))]
    }
    answers["commands"] = b"".join(found["cmd"] for found in target.get_simpleserial_commands()).decode()
    capture.capture(scope, target, 5, Path(folder) / "campaign")
    project = cw.create_project(str(Path(folder) / "project.cwp"))
    for number in range(1000):
        text = bytearray(os.urandom(16) if number % 2 else 16)
        project.traces.append(cw.Trace(scope.get_last_trace(False) + number % 2 * np.eye(50)[7], text, text, text))
    project.save()
    return answers


if __name__ == "__main__":
    with subprocess.Popen(
        [*BOARD.split(), "-kernel", sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as emulator:
        try:
            print(json.dumps(converse(Scope(emulator), *sys.argv[2:])))
        finally:
            emulator.terminate()
