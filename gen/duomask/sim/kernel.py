"""Replays a program on blocks of traces, in loops that numba vectorises.

numba's cache watches only this file's text. So change it too after changing `operations.py` or the codes of `tape.py`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duomask.machine import operations as ops
from duomask.sim.tape import FRESH, GUARD, HOLD, INPUT, LOOKUP, RETRY, SAMPLE, STEADY
from duomask.support import jit

LANES = 256  # traces of each class in a block: the words in use then stay in the first-level cache
_MAX_RETRIES = 1 << 14  # after these, the guard reports the traces that still go another way
GOLDEN = np.uint64(0x9E37_79B9_7F4A_7C15)  # its multiples spread evenly

Array = NDArray[Any]
_evaluate = jit.inlined(ops.evaluate)
_widen: Any = np.int64  # as near as numba comes to the integers that `evaluate` is written for


@jit.inlined
def _apply(op: int, words: Array, d: int, a: int, b: int) -> None:
    for lane in range(2 * LANES):
        words[d, lane] = _evaluate(op, _widen(words[a, lane]), _widen(words[b, lane]))


@jit.inlined
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58_476D_1CE4_E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D0_49BB_1331_11EB)
    return state ^ state >> np.uint64(31)


@jit.inlined
def _draw(words: Array, d: int, key: np.uint64, number: int, first: int) -> None:
    stream = _mix(key + np.uint64(number) * GOLDEN)
    for lane in range(LANES):
        both = _mix(stream + np.uint64(first + lane) * GOLDEN)
        words[d, lane] = np.uint32(both)
        words[d, LANES + lane] = np.uint32(both >> np.uint64(32))


@jit.inlined
def _draw_again(words: Array, d: int, attempts: Array) -> None:
    """Each attempt of a trace gets another word."""
    for lane in range(2 * LANES):
        if attempts[lane]:
            words[d, lane] = np.uint32(_mix(np.uint64(words[d, lane]) + attempts[lane] * GOLDEN))


@jit.inlined
def _sample(words: Array, a: int, b: int, count: int, sums: Array, number: int) -> None:
    """A block's sums fit 32 bits, which doubles the lanes of a vector."""
    for group in range(2):
        first = second = third = fourth = np.uint32(0)
        start = np.uint64(group * LANES)
        if sums.shape[2] == 2:
            for lane in range(start, start + np.uint64(count)):
                weight = jit.weight(np.uint32(words[a, lane] ^ words[b, lane]))
                first = np.uint32(first + weight)
                second = np.uint32(second + weight * weight)
        else:
            for lane in range(start, start + np.uint64(count)):
                weight = jit.weight(np.uint32(words[a, lane] ^ words[b, lane]))
                square = np.uint32(weight * weight)
                first = np.uint32(first + weight)
                second = np.uint32(second + square)
                third = np.uint32(third + square * weight)
                fourth = np.uint32(fourth + square * square)
            sums[number, group, 2] += third
            sums[number, group, 3] += fourth
        sums[number, group, 0] += first
        sums[number, group, 1] += second


@jit.inlined
def _unequal(words: Array, a: int, start: int, count: int, expected: int) -> int:
    unequal = 0
    for lane in range(count):
        unequal += words[a, np.uint64(start + lane)] != expected
    return unequal


@jit.compiled
def run(
    rows: Array,
    slots: int,
    tables: Array,
    table_bytes: Array,
    inputs: Array,
    key: np.uint64,
    first: int,
    traces: int,
    sums: Array,
    failed: Array,
    recorded: Array,
) -> None:
    words = np.zeros((slots, 2 * LANES), dtype=np.uint32)  # the fixed class, then the other
    attempts = np.zeros(2 * LANES, dtype=np.uint64)
    for done in range(0, traces, LANES):
        count = min(LANES, traces - done)
        row = block = retries = 0
        while row < len(rows):
            op, d, a, b = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
            constant, number = rows[row, 4], rows[row, 5]
            row += 1
            if constant:
                for lane in range(2 * LANES):
                    words[1, lane] = constant
            if op == SAMPLE:
                _sample(words, a, b, count, sums, number)
            # Naming each common operation gives it a loop of its own.
            elif op == ops.XOR:
                _apply(ops.XOR, words, d, a, b)
            elif op == ops.AND:
                _apply(ops.AND, words, d, a, b)
            elif op == ops.OR:
                _apply(ops.OR, words, d, a, b)
            elif op == ops.ADD:
                _apply(ops.ADD, words, d, a, b)
            elif op == ops.SHL:
                _apply(ops.SHL, words, d, a, b)
            elif op == ops.SHR:
                _apply(ops.SHR, words, d, a, b)
            elif op == ops.ROR:
                _apply(ops.ROR, words, d, a, b)
            elif op == ops.BELOW:
                _apply(ops.BELOW, words, d, a, b)
            elif op == ops.MIRROR:
                _apply(ops.MIRROR, words, d, a, b)
            elif op == ops.GF_MUL:
                _apply(ops.GF_MUL, words, d, a, b)
            elif op == ops.STEP:
                _apply(ops.STEP, words, d, a, b)
            elif op < FRESH:
                _apply(op, words, d, a, b)
            elif op == FRESH:
                _draw(words, d, key, number, first + done)
                if retries:
                    _draw_again(words, d, attempts)
            elif op == INPUT:
                _draw(words, d, key, number, first + done)
                for group in range(2):
                    value, varied = inputs[0, group, constant], inputs[1, group, constant]
                    for lane in range(group * LANES, (group + 1) * LANES):
                        words[d, lane] = value ^ words[d, lane] & varied
            elif op == LOOKUP:
                start, size, offset = tables[constant, 0], tables[constant, 1], tables[constant, 2]
                for lane in range(2 * LANES):
                    index = words[a, lane] - start
                    inside = 0 <= index < size
                    words[d, lane] = table_bytes[offset + index] if inside else 0
                    failed[number] += not inside
            elif op == HOLD:
                held = words[a, 0]
                for lane in range(2 * LANES):
                    words[d, lane] = held
            elif op == GUARD:
                failed[number] += _unequal(words, a, 0, count, constant) + _unequal(words, a, LANES, count, constant)
            elif op == RETRY:
                if retries < _MAX_RETRIES and _unequal(words, a, 0, 2 * LANES, 0):
                    for lane in range(2 * LANES):
                        attempts[lane] += np.uint64(words[a, lane] != 0)
                    row, retries = block, retries + 1
                else:
                    attempts[:] = 0
                    block, retries = row, 0
            elif op == STEADY:
                failed[number] += _unequal(words, a, 0, LANES, words[a, 0])
            else:
                for lane in range(count):
                    recorded[number, 0, done + lane] = words[a, lane]
                    recorded[number, 1, done + lane] = words[a, LANES + lane]
