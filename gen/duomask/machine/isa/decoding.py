"""Tables from bit patterns to instructions."""

from collections.abc import Callable

from duomask.machine.isa import Instruction

Rule = Callable[..., Instruction | None]


class Decoder:
    """In a pattern, 0 and 1 must match, '-' is ignored, and the bits under a letter go to the parameter so named.

    The first pattern that matches decides.
    """

    def __init__(self) -> None:
        self.rules: list[tuple[str, int, int, Rule]] = []  # each pattern, the bits that it fixes, and their values

    def rule(self, pattern: str) -> Callable[[Rule], Rule]:
        pattern = pattern.replace(" ", "")
        mask = int("".join("1" if mark in "01" else "0" for mark in pattern), 2)
        match = int("".join("1" if mark == "1" else "0" for mark in pattern), 2)

        def register(rule: Rule) -> Rule:
            self.rules.append((pattern, mask, match, rule))
            return rule

        return register

    def decode(self, word: int) -> Instruction | None:
        for pattern, mask, match, rule in self.rules:
            if word & mask == match:
                fields: dict[str, int] = {}
                for mark, bit in zip(pattern, f"{word:0{len(pattern)}b}", strict=True):
                    if mark.isalpha():
                        fields[mark] = fields.get(mark, 0) << 1 | int(bit)
                return rule(**fields)
        return None
