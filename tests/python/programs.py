"""Seeded random programs that use the whole language."""

import random


class _Writer:
    def __init__(self, seed, size):
        self.random, self.size = random.Random(seed), size
        self.width = self.random.choice([1, 3, 8, 16, 31, 32, 32, 32, 32, 33, 48, 64, 70])
        self.type = f"u{self.width}"
        self.costly = 1 + size // (1 + self.width // 33) // 3  # additions left to write

    def literal(self):
        return hex(self.random.choice([0, 1, (1 << self.width) - 1, self.random.getrandbits(self.width)]))

    def public(self, publics):
        a, b = self.random.choice(publics), self.random.choice([*publics, self.literal()])
        return self.random.choice([a, self.literal(), f"({a} {self.random.choice('^&|+-')} {b})", f"rol({a}, 3)"])

    def secret(self, secrets, publics, depth=2):
        choose = self.random.choice
        if depth == 0:
            return choose(secrets)
        a, b = (self.secret(secrets, publics, self.random.randrange(depth)) for _ in range(2))
        amount, other = self.random.randrange(self.width), choose([b, b, self.public(publics)])
        operator = choose("^^&|+-" if self.costly > 0 else "^^&|")
        forms = [f"({a} {operator} {other})", f"({other} {operator} {a})"] * 3
        forms += [f"~{a}", f"({a} << {amount})", f"({a} >> {amount})", f"rol({a}, {amount})", f"ror({a}, {amount})"]
        forms += [f"({a} ^ ({b} & {choose(secrets)}))", f"{self.type}(u{choose([5, 32, 40])}({a}))", f"refresh({a})"]
        forms += [f"({a} ^ mask({choose(publics)}))"]
        if self.width == 32:
            columns = [self.random.getrandbits(8) for _ in range(8)]
            forms += [choose([f"gf_mul({a}, {b})", f"gf_square({a})", f"gf_affine({a}, {columns})"])]
        form = choose(forms)
        self.costly -= form in forms[:2] and operator in "+-"
        return form

    def statements(self, count, secrets, publics, counters, calls):
        lines = []
        for _ in range(count):
            kind, target = self.random.random(), self.random.choice("abcd")
            index = self.random.choice([str(self.random.randrange(4)), *counters, *(f"3 - {i}" for i in counters)])
            if kind < 0.15 and len(counters) < 2:
                counter = "ij"[len(counters)]
                more = [f"{self.type}({counter})", f"TABLE[{counter}]"]
                body = self.statements(2, [*secrets, f"store[{counter}]"], publics + more, [*counters, counter], calls)
                lines += [f"loop {counter} in {self.random.randrange(2)}..{self.random.randrange(2, 5)} {{", *body, "}"]
            elif kind < 0.25 and calls:
                arguments = ", ".join(self.random.choice(secrets) for _ in range(2))
                lines.append(f"{target}, d = mix({arguments}, {self.random.choice(publics)}, store)")
            elif kind < 0.35:
                lines.append(f"store[{index}] = {self.secret(secrets, publics)}")
            elif kind < 0.42:
                lines.append("a, b, c, d = " + ", ".join(self.random.choices("abcd", k=4)))
            elif kind < 0.47 and counters and 4 <= self.width <= 32:
                lines.append(f"{target} = {self.random.choice(['ror', 'rol'])}({target}, {counters[-1]})")
            else:
                lines.append(f"{target} = {self.secret(secrets, publics)}")
        return lines

    def program(self):
        word, secrets = self.type, list("abcd")
        table = ", ".join(self.literal() for _ in range(4))
        helper = self.statements(self.size // 4, [*secrets, "store[1]"], ["p"], [], calls=False)
        body = self.statements(self.size, [*secrets, "store[2]", "keys[3]"], ["p"], [], calls=True)
        promise = self.random.choice(["", "independent "])
        return "\n".join(
            [
                f"const TABLE: [{word}; 4] = [{table}]",
                f"outline fn mix(a: {word}, b: {word}, public p: {word}, inout store: [{word}; 4]) {{",
                "c, d = b, store[0]",
                *helper,
                "return a, c",
                "}",
                f"export fn f(out z: [{word}; 4], inout x: [{word}; 2], {promise}keys: [{word}; 4], public p: {word},",
                f"            public out shown: {word}) {{",
                f"buffer store: [{word}; 4]",
                "store = keys",
                "a, b, c, d = x[0], x[1], keys[0], keys[1]",
                *body,
                "z = [a, b, store[0], store[3]]",
                "x = [c, d]",
                "shown = reveal(a ^ store[1])",
                "}",
            ]
        )


def random_program(seed, size=8):
    """The source of `f`, and a function that draws its inputs."""
    writer = _Writer(seed, size)

    def word():
        return writer.random.choice([0, (1 << writer.width) - 1, *[writer.random.getrandbits(writer.width)] * 4])

    return writer.program(), lambda: ([word(), word()], [word() for _ in range(4)], word())
