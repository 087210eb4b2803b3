"""Turns a chain of additions into carry-save steps and one adder.

Each addition is first written with an adder of its own. Only when its routine is complete is it known which sums
nothing needs but other additions. Those are then replaced by their addends, and their adders are left unused.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from duomask import ir
from duomask.ir import Block, Op, Value
from duomask.lang.runtime import Runtime
from duomask.lang.values import Scalar

_MAX_SHARERS = 2  # of a sum. Each takes one more step for it, and three steps cost about as much as an adder


@dataclass(eq=False)
class Addition:
    operands: tuple[Scalar, Scalar]
    subtracts: bool
    total: Scalar
    block: Block
    ops: list[Op]  # that were written for it


class _Addends(NamedTuple):
    secrets: list[Scalar]  # two at most
    public: Scalar


def save_carries(runtime: Runtime, additions: list[Addition], results: list[Value], adder: object) -> None:
    """`additions` are those of the routine that is being written, in order. `results` is changed too."""
    body = runtime.code.body
    consumers = _consumers(body, results, additions)
    pending: dict[tuple[Value, ...], _Addends] = {}
    written: dict[Op, list[Op]] = {}  # after each of these
    replaced: dict[Value, Value] = {}
    for addition in additions:
        users, width = consumers.get(addition, []), addition.total.width
        if users or any(operand.limbs in pending for operand in addition.operands):
            with runtime.apart(False, addition.ops[-1].origin) as code:
                left, right = (pending.get(x.limbs) or _alone(runtime, x) for x in addition.operands)
                addends = _joined(runtime, left, _negated(runtime, right) if addition.subtracts else right)
                if len(users) == 1 or (users and len(addends.secrets) == 1):
                    pending[addition.total.limbs] = addends
                elif users:
                    pending[addition.total.limbs] = _Addends(_pair(runtime, addends), runtime.constant(width, 0))
                else:
                    total = runtime.library("operators", "sum", *_pair(runtime, addends), 0, adder)
                    replaced.update(zip(addition.total.limbs, total.limbs, strict=True))
            written[addition.ops[-1]] = code.block.ops
    for block in ir.blocks(body):
        block.ops = [new for op in block.ops for new in (op, *written.get(op, ()))]
    ir.substitute(body, replaced)
    results[:] = [replaced.get(value, value) for value in results]


def _consumers(
    body: list[ir.Statement], results: list[Value], additions: list[Addition]
) -> dict[Addition, list[Addition]]:
    """For the sums that only a few additions of their own block use."""
    owners = {op: addition for addition in additions for op in addition.ops}
    users: defaultdict[Value, set[Addition | None]] = defaultdict(set, {value: {None} for value in results})
    for statement in ir.statements(body):
        if isinstance(statement, Block):
            for op in statement.ops:
                for arg in op.args:
                    users[arg].add(owners.get(op))
        else:
            for value in ir.reads(statement):
                users[value].add(None)
    consumers = {}
    for addition in additions:
        limbs = addition.total.limbs
        found = {user for limb in limbs for user in users[limb]} - {addition}
        uses = [x for x in found if x and x.block is addition.block for word in x.operands if word.limbs == limbs]
        if set(uses) == found and len(uses) <= _MAX_SHARERS:
            consumers[addition] = uses
    return consumers


def _alone(runtime: Runtime, word: Scalar) -> _Addends:
    return _Addends([word], runtime.constant(word.width, 0)) if word.secret else _Addends([], word)


def _negated(runtime: Runtime, addends: _Addends) -> _Addends:
    """-x is ~x + 1."""
    secrets, public = addends
    ones = runtime.constant(public.width, len(secrets) % (1 << public.width))
    return _Addends([runtime.operate("invert", secret) for secret in secrets], runtime.operate("sub", ones, public))


def _joined(runtime: Runtime, left: _Addends, right: _Addends) -> _Addends:
    secrets = left.secrets + right.secrets
    while len(secrets) > 2:
        secrets[:3] = runtime.library("carry_save", "step", *secrets[:3])
    return _Addends(secrets, runtime.operate("add", left.public, right.public))


def _pair(runtime: Runtime, addends: _Addends) -> list[Scalar]:
    words = [*addends.secrets, addends.public]
    if len(words) > 2 and addends.public.number != 0:
        words = runtime.library("carry_save", "step", *words)
    return words[:2]
