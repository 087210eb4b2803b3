"""The operations on two words that every algebra has.

`evaluate` runs as plain Python on constants, and compiled by numba on the traces of a t-test.
"""

ONES = 0xFFFF_FFFF
SIGN = 0x8000_0000

# Shifts take their amount modulo 32.
XOR, AND, OR, ADD, SUB, SHL, SHR, ROR, SAR, BELOW, MIRROR, GF_MUL, MUL, MUL_HIGH, DIVIDE, WEIGHT, STEP = range(17)


def evaluate(op: int, a: int, b: int) -> int:
    if op == XOR:
        return a ^ b
    if op == AND:
        return a & b
    if op == OR:
        return a | b
    if op == ADD:
        return (a + b) & ONES
    if op == SUB:
        return (a - b) & ONES
    if op == SHL:
        return a << (b & 31) & ONES
    if op == SHR:
        return a >> (b & 31)
    if op == ROR:
        return (a >> (b & 31) | a << (-b & 31)) & ONES
    if op == SAR:
        return ((a ^ SIGN) - SIGN) >> (b & 31) & ONES
    if op == BELOW:
        return 1 if a < b else 0
    if op == MIRROR:
        a = (a >> 1 & 0x5555_5555) | (a & 0x5555_5555) << 1
        a = (a >> 2 & 0x3333_3333) | (a & 0x3333_3333) << 2
        a = (a >> 4 & 0x0F0F_0F0F) | (a & 0x0F0F_0F0F) << 4
        a = (a >> 8 & 0x00FF_00FF) | (a & 0x00FF_00FF) << 8
        return (a >> 16 | a << 16) & ONES
    if op == GF_MUL:
        product = 0
        for bit in range(8):
            product ^= a & (b >> bit & 0x0101_0101) * 0xFF
            a = (a & 0x7F7F_7F7F) << 1 ^ (a >> 7 & 0x0101_0101) * 0x1B
        return product
    if op == MUL:
        return a * b & ONES
    if op == MUL_HIGH:
        return a * b >> 32 & ONES
    if op == DIVIDE:
        return a // (b + (b == 0)) * (b != 0)
    if op == STEP:  # the shift register of `generator.py`, b times. Its inverse steps linearly
        for _ in range(b):
            a = a << 1 & ONES | (a >> 31 ^ a >> 21 ^ a >> 1 ^ a) & 1
        return a
    a -= a >> 1 & 0x5555_5555  # WEIGHT
    a = (a & 0x3333_3333) + (a >> 2 & 0x3333_3333)
    return ((a + (a >> 4)) & 0x0F0F_0F0F) * 0x0101_0101 >> 24 & 0xFF
