"""Plans where a loop keeps its variables from one turn to the next."""

from collections.abc import Callable

from duomask.backend.allocator import Allocator, Home
from duomask.backend.liveness import Distances
from duomask.ir import Carried, Loop

LoopPlan = list[tuple[Carried, Home]]  # an unchanging variable may be in a slot as well as in a register
_TEMPORARIES = 3  # registers that the trial leaves to the body


def tested(loop: Loop) -> list[Carried]:
    """The condition, if there is one, and the counter."""
    return loop.carried[-2 if loop.condition else -1 :]


def plan_loop(loop: Loop, inside: Distances, allocator: Allocator, emit_body: Callable[[Allocator], None]) -> LoopPlan:
    """Changes none of its arguments. A trial of the body on a fork shows which values can stay in registers."""
    tops = {carried.top for carried in loop.carried}
    fixed = [Carried(value, value, value, value) for value in inside if value not in tops]
    variables = sorted([*loop.carried, *fixed], key=lambda carried: inside.get(carried.top, 0))
    trial, room = allocator.fork(), len(allocator.usable) - _TEMPORARIES
    enter_loop(trial, _homes(loop, variables, allocator, set(variables[:room]), set()))
    emit_body(trial)
    stayed = {v.top: v for v in variables if trial.register_of(v.bottom) in allocator.usable}
    resident = {v for top, v in stayed.items() if allocator.mates.get(top, (top,))[0] in stayed}  # whole pairs only
    return _homes(loop, variables, allocator, resident, {v for v in fixed if trial.slot_of(v.top) is not None})


def enter_loop(allocator: Allocator, plan: LoopPlan) -> None:
    """Bring the first values home, and forget all that may differ in a later turn."""
    allocator.arrange([(variable.initial, home) for variable, home in plan])
    _forget(allocator)
    for variable, home in plan:
        allocator.declare(variable.top, home)
    allocator.hints.update((variable.bottom, home) for variable, home in reversed(plan))


def leave_loop(allocator: Allocator, loop: Loop, plan: LoopPlan) -> None:
    if loop.guard:  # the copies that the body makes are not there if it is skipped
        _forget(allocator)
    for variable, home in plan:
        allocator.declare(variable.final, home)


def _forget(allocator: Allocator) -> None:
    code = allocator.code
    code.registers, code.slots = [None] * len(code.registers), dict.fromkeys(code.slots)
    code.latches = code.public_latches


def _homes(
    loop: Loop, variables: list[Carried], allocator: Allocator, resident: set[Carried], evicted: set[Carried]
) -> LoopPlan:
    """The `resident` variables get registers while those last. The others get slots, and so do the `evicted`."""
    plan = _registers([v for v in variables if v in resident or v in tested(loop)], tested(loop), allocator)
    placed, slots = {variable for variable, _ in plan}, set[int]()
    for variable in variables:
        if (variable not in placed or variable in evicted) and variable.top.constant is None:
            slot = allocator.slot_of(variable.initial)
            is_tabled = variable.top is variable.initial and slot in allocator.table
            if slot is None or (slot < allocator.first_slot and not is_tabled) or slot in slots:
                slot = allocator.free_slot(variable.top, slots)
            slots.add(slot)
            plan.append((variable, Home(slot, True)))
    return plan


def _registers(variables: list[Carried], urgent: list[Carried], allocator: Allocator) -> LoopPlan:
    """The `urgent` choose first, then those that have a home already. Each avoids the registers of the others."""
    empty, plan = allocator.fork(), LoopPlan()
    empty.code.registers = [None] * len(empty.code.registers)
    empty.next_use = {variable.top: 0 for variable in variables}
    empty.hints = {v.top: home for v in variables if (home := allocator.home_of(v.initial))}
    taken = {home.number for home in empty.hints.values() if not home.is_slot}
    for variable in sorted(variables, key=lambda v: 0 if v in urgent else 1 if v.top in empty.hints else 2):
        own = empty.hints.get(variable.top)
        choices = [empty.cheapest([variable.top], keep)[1] for keep in (taken - {own and own.number}, ())]
        if (register := next((r for r in choices if r >= 0 and empty.is_free(r)), None)) is not None:
            empty.declare(variable.top, Home(register))
            plan.append((variable, Home(register)))
    return plan
