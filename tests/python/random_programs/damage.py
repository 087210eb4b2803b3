"""Seeded damage to source text: to its tokens, its lines and its bytes."""

import re

_TOKEN = re.compile(r'#[^\n]*|"[^"\n]*"|\w+|\.\.|->|\+\+|(?:<<|>>|[-+*^&|=!<>])=?|\S|\n')
_WORDS = """
    fn gadget outline export const import as public independent split unaligned out inout buffer for loop while in if
    else return assert and or not true int u u0 u1 u32 u33 u4096 u4097 uN arith arith0 arith8 arith33 arithN len min
    width is_secret is_int mask reveal refresh limbs from_limbs rol ror gf_mul gf_affine shares arith_shares random
    spare instruction slicing result TARGET_ISE _ ( ) [ ] { } , ; : . .. -> = ^= *= <<= ++ + - * / % << >> ~ == < .0 .2
"""
_PHRASES = [
    "[]",
    "[[]]",
    '"s"',
    '""',
    "\n",
    "[1, [2]]",
    "u(0)",
    "u(8)",
    "[0; 0]",
    "[u8(1); 3]",
    "(u8, u8)",
    "mask(u8(1))",
]
_NUMBERS = ["0", "1", "2", "-1", "31", "32", "33", "255", "256", "0x", "0b2", "09", "1_", "0x7fffffff", "(1 << 32)"]
_NUMBERS += ["(1 << 64)", "(-1 << 70)", "(1 << 60000)", "9" * 4100, "0x" + "f" * 4100]
_CHARACTERS = "\0\t\r\f\x1a\x1b\x7f\x85\xa0\xb2\xe9\u0663\u200b\u2028\u202e\ufeff\uff11\U0001f512\\\"'#"


def _on_tokens(text, random):
    spans = [match.span() for match in _TOKEN.finditer(text) if not match[0].startswith("#")]
    (start, stop), tokens = random.choice(spans), [text[start:stop] for start, stop in spans]
    token = text[start:stop]
    # One of the same class often parses, and so reaches the later passes.
    alike = [t for t in tokens + _WORDS.split() if t[0].isalpha() == token[0].isalpha() and t[0] not in "()[]{}\n"]
    alike = _NUMBERS if token[0].isdigit() else alike
    other = random.choice(random.choice([tokens, _WORDS.split(), _PHRASES, _NUMBERS]))
    new = random.choice(["", other, f"{token} {other}", *[random.choice(alike)] * 5])
    return f"{text[:start]} {new} {text[stop:]}"


def _on_operands(text, random):
    pattern = r"(?<=[-+^&|=(\[,]) ?(\w+(\[[^][]*\])*)(?=[]), \n])(?! *:)"
    operands = list(re.finditer(pattern, text))
    if not operands:
        return text
    old, other = random.choice(operands), random.choice([random.choice(operands)[1], *random.sample(_PHRASES, 1)])
    wrappers = ["{1}", "{1}", "[{0}]", "{0}[{1}]", "{0}({1})", "{0}[{1}..{1}]", "[{0}; {1}]", "[{0} for i in {1}]"]
    wrappers += [f"{random.choice(_WORDS.split()[24:56])}({{0}})", "({0} ++ {1})", "{0}.0", random.choice(_NUMBERS)]
    return text[: old.start(1)] + random.choice(wrappers).format(old[1], other) + text[old.end(1) :]


def _on_lines(text, random):
    lines = text.split("\n")
    at = random.randrange(len(lines))
    line = lines.pop(at) if random.random() < 0.6 else lines[at]
    if random.random() < 0.7:
        lines.insert(random.randint(0, len(lines)), line)
    return "\n".join(lines)


def _on_characters(text, random):
    at = random.randint(0, len(text))
    return text[:at] + random.choice(_CHARACTERS) + text[at + random.randrange(2) :]


def _on_bytes(data, random):
    at = random.randint(0, len(data))
    marks = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]
    return random.choice([data[:at], data[:at] + random.randbytes(2) + data[at + 1 :], random.choice(marks) + data])


def damaged(text, random):
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        text = random.choice([_on_tokens, _on_operands] * 4 + [_on_lines] * 2 + [_on_characters])(text, random)
    return _on_bytes(text.encode(), random) if random.random() < 0.05 else text.encode()
