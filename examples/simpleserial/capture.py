"""Captures a fixed-against-random campaign on the key, for `duomask tvla --measured`.

Run it where the chipwhisperer package is installed. That needs an environment of its own, with an older NumPy.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import chipwhisperer as cw
import numpy as np

TARGETS = {1: cw.targets.SimpleSerial, 2: cw.targets.SimpleSerial2}
FIXED_KEY = bytes(16)
LOST_IN_A_ROW = 10


def capture_one(scope: Any, target: Any, key: bytes) -> Any:
    """The plaintext is random in both classes. So is the ciphertext then, and neither can tell them apart."""
    for _ in range(LOST_IN_A_ROW):
        # The key is sent each time, or the fixed class would be the one after a pause.
        trace = cw.capture_trace(scope, target, bytearray(os.urandom(16)), bytearray(key), always_send_key=True)
        if trace is not None and trace.textout is not None:
            return trace.wave
    raise SystemExit("The target does not answer. Check the protocol's version, the baud rate and the trigger.")


def capture(scope: Any, target: Any, count: int, folder: Path) -> None:
    """The classes come in random order, so that drift affects both alike."""
    target.simpleserial_write("s", bytearray(os.urandom(16)))
    target.simpleserial_wait_ack()
    folder.mkdir(parents=True)  # never over an earlier campaign
    classes = np.random.default_rng().integers(2, size=count, dtype=np.uint8)
    traces = np.lib.format.open_memmap(folder / "traces.npy", "w+", np.float32, (count, scope.adc.samples))
    for number, is_random in enumerate(classes):
        traces[number] = capture_one(scope, target, os.urandom(len(FIXED_KEY)) if is_random else FIXED_KEY)
    traces.flush()
    np.save(folder / "classes.npy", classes)  # last, so that half a campaign cannot pass for a whole one


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one, for traces.npy and classes.npy")
    parser.add_argument("--protocol", type=int, choices=TARGETS, default=1, help="1 for 1.1, or 2 for 2.1")
    parser.add_argument("--traces", type=int, default=10_000)
    parser.add_argument("--samples", type=int, default=24_000, help="in each trace")
    parser.add_argument("--offset", type=int, default=0, help="samples between the trigger and the trace")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists already")

    scope = cw.scope()
    scope.default_setup()
    scope.adc.samples, scope.adc.offset = options.samples, options.offset
    capture(scope, cw.target(scope, TARGETS[options.protocol]), options.traces, options.folder)


if __name__ == "__main__":
    main()
