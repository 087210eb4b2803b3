"""Indices as sums, so that `a[4 * i + 1]` becomes a pointer that steps with the loop, and an offset."""

from dataclasses import dataclass

from duomask.ir import Value
from duomask.machine.algebra import signed


@dataclass(frozen=True)
class Affine:
    """`offset` plus each value times its factor, modulo 2^32."""

    offset: int
    terms: tuple[tuple[Value, int], ...] = ()

    def plus(self, other: "Affine", factor: int = 1) -> "Affine":
        terms = dict(self.terms)
        for value, weight in other.terms:
            terms[value] = signed(terms.get(value, 0) + factor * weight)
        return Affine(signed(self.offset + factor * other.offset), tuple(term for term in terms.items() if term[1]))


def combine(name: str, a: Affine, b: Affine | int) -> Affine | None:
    if isinstance(b, Affine):
        return a.plus(b, 1 if name == "add" else -1) if name in ("add", "sub") else None
    return Affine(0).plus(a, b if name == "times" else 1 << b) if name in ("times", "shl") else None
