"""The most that a word can be, whatever the inputs. That lets it index a table."""

from dataclasses import replace

from duomask.lang.values import Scalar


def at_most(word: Scalar, most: int) -> Scalar:
    return replace(word, most=most) if most < word.highest else word


def bounded(result: Scalar, symbol: str, left: Scalar | int, right: Scalar | int) -> Scalar:
    """`result` is `left symbol right`. Where that may wrap, the bound is beyond its width and so says nothing."""
    (_, a), (least, b) = _extremes(left, result.width), _extremes(right, result.width)
    match symbol:
        case "&":
            return at_most(result, min(a, b))
        case "^" | "|":
            return at_most(result, (1 << max(a, b).bit_length()) - 1)
        case "+":
            return at_most(result, a + b)
        case "-" if _extremes(left, result.width)[0] >= b:
            return at_most(result, a - least)
        case "*":
            return at_most(result, a * b)
        case "/":
            return at_most(result, a // least)
        case "%":
            return at_most(result, min(a, b - 1))
    return result


def shifted(result: Scalar, symbol: str, word: Scalar, amount: Scalar | int) -> Scalar:
    least, most = (amount, amount) if isinstance(amount, int) else (0, amount.highest)
    return at_most(result, word.highest >> least if symbol == ">>" else word.highest << min(most, word.width))


def _extremes(operand: Scalar | int, width: int) -> tuple[int, int]:
    if isinstance(operand, int):
        return (operand % (1 << width),) * 2
    return operand.number or 0, operand.highest
