"""Linear algebra over GF(2), on ints as vectors."""

from collections.abc import Iterable, Iterator


def ones_of(vector: int) -> Iterator[int]:
    while vector:
        top = vector.bit_length() - 1
        yield top
        vector ^= 1 << top


class Basis:
    """Gives each independent vector a coordinate of its own, and writes the others in terms of those."""

    def __init__(self) -> None:
        self.rows: dict[int, tuple[int, int]] = {}  # by leading bit: the reduced vector and its coordinates
        self.members: list[int] = []

    @staticmethod
    def modulo(vectors: Iterable[int]) -> "Basis":
        """A basis in which these vectors count as zero."""
        basis = Basis()
        for vector in vectors:
            while row := basis.rows.get(vector.bit_length()):
                vector ^= row[0]
            if vector:
                basis.rows[vector.bit_length()] = vector, 0
        return basis

    def copy(self) -> "Basis":
        other = Basis()
        other.rows, other.members = dict(self.rows), list(self.members)
        return other

    def express(self, vector: int, coordinate: int | None = None) -> int:
        """The coordinates of `vector`. If it is independent, it takes `coordinate`, by default the next one."""
        rest, coordinates, rows = vector, 0, self.rows
        while rest:
            row = rows.get(rest.bit_length())
            if row is None:
                own = 1 << (len(rows) if coordinate is None else coordinate)
                rows[rest.bit_length()] = rest, coordinates ^ own
                self.members.append(vector)
                return own
            rest ^= row[0]
            coordinates ^= row[1]
        return coordinates

    def span_below(self, limit: int) -> int:
        """The bits set in any vector of the span that has none from `limit` up."""
        bits = 0
        for length, (row, _) in self.rows.items():
            if length <= limit:
                bits |= row
        return bits
