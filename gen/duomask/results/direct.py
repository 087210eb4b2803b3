"""Runs an exported function on a user's inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from duomask.errors import DuomaskError
from duomask.machine.signature import Parameter, Signature
from duomask.results.interpreter import Interpreter


def run(interpreter: Interpreter, signature: Signature, inputs: Sequence[Any]) -> list[Any]:
    """Inputs and outputs are ints, or nested lists of them, in the order of the parameters."""
    read = [parameter for parameter in signature.parameters if parameter.is_read]
    if len(inputs) != len(read):
        hint = "give one for each parameter that is not 'out'"
        raise DuomaskError(f"wrong number of inputs for {signature}", hint=hint)
    elements = {p.name: list(_elements(p, value, p.lengths)) for p, value in zip(read, inputs, strict=True)}
    outputs = interpreter.run(signature, elements)
    return [np.array(outputs[p.name], object).reshape(p.lengths).tolist() for p in signature.parameters if p.is_written]


def _elements(parameter: Parameter, value: Any, lengths: Sequence[int]) -> Iterator[int]:
    if isinstance(value, int) != (not lengths) or (lengths and len(value) != lengths[0]):
        raise DuomaskError(f"this input does not have the shape of '{parameter}'", hint="give a list for each array")
    if lengths:
        for element in value:
            yield from _elements(parameter, element, lengths[1:])
    elif -(1 << parameter.width) <= value < 1 << parameter.width:
        yield value
    else:
        raise DuomaskError(f"{value:#x} does not fit in '{parameter}'")
