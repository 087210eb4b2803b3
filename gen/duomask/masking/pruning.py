"""Drops what no output depends on, through memory and across calls."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import compress

from duomask import ir
from duomask.ir import Block, Loop, Op


def prune(program: ir.Program, writers: Mapping[Op, Collection[Op]], outputs: Collection[Op]) -> None:
    """`writers` has the stores that each load may read, and `outputs` those that the caller may."""
    needed = _needed(program, writers, outputs)
    for routine in reversed(program.routines):  # callers first, while their callees still have all parameters
        for statement in ir.statements(routine.body):
            if isinstance(statement, Block):
                statement.ops = [op for op in statement.ops if op.kind != "store" or op in needed]
            elif not isinstance(statement, Loop):
                callee = statement.routine
                statement.args = list(compress(statement.args, map(needed.__contains__, callee.parameters)))
                statement.results = list(compress(statement.results, (x in needed for x in _returns(callee))))
        if not routine.signature:
            routine.parameters = [value for value in routine.parameters if value in needed]
            routine.results = list(compress(routine.results, (x in needed for x in _returns(routine))))
        ir.remove_unused(routine.body, routine.results)


def _returns(routine: ir.Routine) -> list[tuple[ir.Routine, int]]:
    """One for each result, since a value may be needed inside the routine alone."""
    return [(routine, number) for number in range(len(routine.results))]


def _needed(program: ir.Program, writers: Mapping[Op, Collection[Op]], outputs: Collection[Op]) -> set[object]:
    sources: defaultdict[object, list[object]] = defaultdict(list)
    pending: list[object] = list(outputs)
    for routine in program.routines:
        for returned, value in zip(_returns(routine), routine.results, strict=True):
            sources[returned].append(value)
        for statement in ir.statements(routine.body):
            if isinstance(statement, Block):
                for op in statement.ops:
                    for made in op.results or [op]:
                        sources[made] += [*op.args, *writers.get(op, ())]
                    pending += [op] * (op.kind != "store" and not op.results)
            elif isinstance(statement, Loop):
                pending.append(statement.guard)
                for carried in statement.carried:
                    sources[carried.top] += [carried.initial, carried.bottom]
                    sources[carried.final].append(carried.top)
            else:
                callee = statement.routine
                takers, givers = [*callee.parameters, *statement.results], [*statement.args, *_returns(callee)]
                for taker, giver in zip(takers, givers, strict=True):
                    sources[taker].append(giver)
    needed = set[object]()
    while pending:
        if (part := pending.pop()) not in needed:
            needed.add(part)
            pending += sources[part]
    return needed
