"""Made-up blocks and conflicts, to test the backend's parts without a source or a prover."""

import itertools
import random

from duomask import Options
from duomask.backend.allocator import Allocator, Policy
from duomask.backend.dialects.choice import dialect_for
from duomask.backend.emitter import Emitter
from duomask.backend.select import Selector
from duomask.ir import Op, Value, constant
from duomask.machine.leakage import Level


def allocator_for(target, pairs=(), core=None, registers=None):
    """Just these `pairs` of values conflict."""
    dialect, known = dialect_for(Options(target, core=core).profile, (), holds=False), set(map(frozenset, pairs))
    code = Emitter(dialect, lambda a, b, _: frozenset((a, b)) in known, Level.PIPELINE)
    return Allocator(code, dialect.first_slot, Policy(tuple(dialect.registers[:registers]), in_place=True), {})


def random_block(seed, size):
    """Operations on words that are loaded through a pointer, that pointer, and pairs of values that are to conflict."""
    rng, pointer = random.Random(seed), Value(control=True)
    ops = [Op("load", (pointer,), (Value(),), offset=4 * n) for n in range(3)]
    values = [op.results[0] for op in ops]
    while len(ops) < size - 2:
        kind, args = rng.choice(["xor", "and", "sub", "shl", "add"]), rng.sample(values[-4:], 2)
        values.append(Value())
        ops.append(Op(kind, (args[0], constant(5) if kind == "add" else args[1]), (values[-1],)))
    ops += [Op("store", (pointer, value), (), offset=64 + 4 * n) for n, value in enumerate(values[-2:])]
    operands = [set(op.args) for op in ops]  # no clear could keep those apart
    pairs = [pair for pair in itertools.combinations(values, 2) if set(pair) not in operands and rng.random() < 0.4]
    return ops, pointer, pairs


def tasks_of(ops, dialect):
    return Selector(dialect).select(ops, set())
