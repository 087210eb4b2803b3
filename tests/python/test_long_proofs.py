"""What keeps a long call cheap to prove: no mask grows with the turns of a loop."""

import pytest

from duomask import Options, compile_file
from duomask.proof.space import Space


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("cortex-m4", "(inout x: u32, k: u32) { loop i in 0..N { x = rol(x, 1) & k } }"),
        ("rv32i-ise", "(inout x: u32, k: u32) { loop i in 0..N { x = rol(x, 1) & k } }"),
        ("rv32i", "(inout x: [u32; N]) { x[0] = ~x[0] }"),
        ("rv32i", "(out z: [u32; N], x: [u32; N], y: [u32; N]) { loop i in 0..N { z[i] = x[i] & y[i] } }"),
        ("cortex-m4", "(out z: [u32; N], x: [u32; N]) { loop i in 0..N { z[i] = x[N - 1 - i] } }"),
        ("cortex-m4", "(out z: u32, x: [u32; N]) { a = x[0]; loop i in 1..N { a ^= x[i] }; z = a }"),
        ("rv32i", "(out z: [u8; N], split unaligned x: [u8; N]) { loop i in 0..N { z[i] = x[i] } }"),
        ("rv32i", "(inout x: [arith8; N]) { loop i in 0..N { x[i] += 1 } }"),
    ],
)
def test_more_turns_make_no_symbolic_mask_longer(source, monkeypatch, target, text):
    longest, bit = {}, Space.bit

    def measured(space, mask, *rest):
        longest[turns] = max(longest.get(turns, 0), mask.bit_length())
        return bit(space, mask, *rest)

    monkeypatch.setattr(Space, "bit", measured)
    for turns in (50, 100):
        path = source(f"const N = {turns}\nexport fn f{text}")
        assert compile_file(path, Options(target)).report.functions[0].verdict == "proved"
    assert longest[100] < 1.5 * longest[50]
