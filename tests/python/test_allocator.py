"""The allocator's choices, and the plans for loops that rest on them."""

import copy
import random

import pytest
from blocks import allocator_for

from duomask.backend.allocator import Home
from duomask.backend.loops import enter_loop, plan_loop
from duomask.ir import Carried, Loop, Value, constant
from duomask.machine.isa import Form, Role


def filled(target, count, pairs=()):
    """An allocator with `count` registers, and a live value in each. The first is used soonest."""
    allocator, values = allocator_for(target, pairs, registers=count), [Value() for _ in range(count)]
    for distance, (value, register) in enumerate(zip(values, allocator.usable, strict=True), 10):
        allocator.declare(value, Home(register))
        allocator.next_use[value] = distance
    return allocator, values


def test_the_value_that_is_needed_last_is_spilled():
    allocator, values = filled("cortex-m4", 6)
    assert allocator.take([Value()]) == (allocator.usable[-1],)
    assert [line.opcode.form for line in allocator.code.lines] == [Form.STORE]
    assert allocator.slot_of(values[-1]) is not None


def test_a_value_that_is_in_a_slot_already_goes_before_one_that_is_needed_a_little_later():
    allocator, values = filled("cortex-m4", 6)
    allocator.declare(values[-2], Home(3, is_slot=True))
    assert allocator.take([Value()]) == (allocator.usable[-2],)
    assert not allocator.code.lines


def test_a_hint_is_followed_unless_that_takes_a_clear():
    value, harmless, other_share = Value(), Value(), Value()
    allocator = allocator_for("cortex-m4", [(value, other_share)])
    allocator.code.written.update(allocator.usable)
    allocator.hints[value] = Home(3)
    allocator.declare(harmless, Home(3))
    assert allocator.cheapest([value])[1] == 3
    allocator.declare(other_share, Home(3))
    assert allocator.cheapest([value])[1] != 3


def test_a_clear_is_cheaper_than_a_spill():
    value, other_share = Value(), Value()
    allocator, _ = filled("cortex-m4", 6, [(value, other_share)])
    allocator.declare(other_share, Home(2))
    assert allocator.cheapest([value])[1] == 2


def test_only_control_values_get_the_public_register():
    allocator = allocator_for("cortex-m4")
    others = set(allocator.usable) - {allocator.dialect.public}
    assert allocator.cheapest([Value(control=True)], keep=others)[1] == allocator.dialect.public
    assert allocator.cheapest([Value()], keep=others)[1] == -1


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("seed", range(20))
def test_arranging_brings_every_value_home_and_loses_none(target, seed):
    """The instructions are run on a model of registers and slots of its own."""
    rng, (allocator, values) = random.Random(seed), filled(target, 6)
    for slot in range(1, 5):
        values.append(Value())
        allocator.declare(values[-1], Home(slot, is_slot=True))
        allocator.next_use[values[-1]] = 20
    state = {allocator.home_of(value): value for value in values}
    wanted = list(zip(rng.sample(values, 7), rng.sample(list(state), 7), strict=True))
    allocator.arrange(wanted)
    for line in allocator.code.lines:
        form, slot = line.opcode.form, Home((line.imm or 0) // 4, is_slot=True)
        if form is Form.STORE:
            state[slot] = state.get(Home(line.src[1]))
        elif line.dst:
            state[Home(line.dst[0])] = state.get(slot if form is Form.LOAD else Home(line.src[0]))
    assert [(state[home], home) for _, home in wanted] == wanted
    assert set(values) <= set(state.values())


def looping(count):
    """An allocator before a loop that carries a counter and the values in its registers; and what is live inside."""
    allocator, values = filled("cortex-m4", count)
    counter = Carried(constant(9), *(Value(control=True) for _ in range(3)))
    carried = [Carried(value, top := Value(), top, Value()) for value in values]
    loop = Loop(count=9, carried=[*carried, counter], body=[])
    return allocator, loop, {variable.top: distance for distance, variable in enumerate(loop.carried)}


def test_planning_a_loop_changes_nothing():
    allocator, loop, inside = looping(8)

    def state():
        return [
            {name: copy.copy(part) for name, part in vars(holder).items() if isinstance(part, list | dict | set)}
            for holder in (allocator, allocator.code)
        ]

    def body(trial):
        trial.next_use = dict(inside)
        trial.shelter(loop.carried[0].top)
        assert any(line.role is Role.SPILL for line in trial.code.lines)

    before = state()
    assert plan_loop(loop, inside, allocator, body) == plan_loop(loop, inside, allocator, body)
    assert state() == before


def test_what_the_body_drives_out_of_its_register_lives_in_a_slot():
    allocator, loop, inside = looping(8)
    kept, driven_out, *_, counter = loop.carried
    home = allocator.home_of(kept.initial)
    plan = plan_loop(loop, inside, allocator, lambda trial: trial.declare(None, trial.home_of(driven_out.top)))
    homes = dict(plan)
    assert (homes[kept], homes[driven_out].is_slot, homes[counter].is_slot) == (home, True, False)
    assert len(set(homes.values())) == len(loop.carried)
    enter_loop(allocator, plan)
    assert {variable: allocator.home_of(variable.top) for variable in loop.carried} == homes
