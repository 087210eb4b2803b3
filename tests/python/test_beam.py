"""The beam search prices many schedules at once, in arrays. Its twin here prices one, by running the emitter."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from blocks import allocator_for, random_block, tasks_of

from duomask.backend import beam
from duomask.backend.allocator import Home
from duomask.backend.graph import NOWHERE, Graph
from duomask.backend.prices import Prices
from duomask.backend.scheduler import BlockScheduler
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction

CHANNEL = '[channels.{}]\nsource = "a test"\n{}\n'
TWICE = CHANNEL.format("twice", 'writes.two_register = ["source 0", "source 1"]')
MANY = "".join(CHANNEL.format(f"extra{n}", f'writes.two_register = "source {n % 2}"') for n in range(4))


def block(target, seed, size, core=None):
    """A graph, and the emitter from before it."""
    ops, pointer, pairs = random_block(seed, size)
    allocator = allocator_for(target, pairs, core)
    allocator.declare(pointer, Home(allocator.usable[0]))
    start = allocator.code.fork()
    BlockScheduler(allocator, tasks_of(ops, allocator.dialect), {}, window=1).run()
    return Graph(start, allocator.code.requests, allocator.for_data, ()), start


def search(graph, start, width):
    return beam.Beam(graph, start, [NOWHERE] * len(graph.requests), np.zeros(len(graph.entry), int), 0).search(width)


def scalar_costs(graph, start, choices):
    """The cost after each choice of a node, an operand order and a register."""
    code, dialect = start.fork(), start.dialect
    registers = {stay: register for register, stay in enumerate(graph.entry)}
    done, cost, slot, ready, port, last = set(), 0, 0, {}, None, dialect.nop()
    for node, swapped, register, *_ in choices:
        request, first_line = graph.requests[node], len(code.lines)
        form, stays = request.instruction.opcode.form, [stay for stay in graph.sources[node] if stay]
        sources = tuple(registers[stay] for stay in stays)[:: -1 if swapped else 1]
        assert graph.after[node] <= done
        assert [code.registers[registers[stay]] for stay in stays] == [graph.held[stay] for stay in stays]
        registers[graph.result[node]] = register
        instruction = replace(request.instruction, dst=(register,) * len(request.results), src=sources)
        code.replay(request._replace(instruction=instruction))

        lines = code.lines[first_line:]  # its clears, and itself
        trace = [Executed(Instruction(line.opcode, (1,), (0, 0)), 0, 4, False) for line in [last, *lines]]
        cycles = dialect.core.cycles(trace) - dialect.core.cycles(trace[:1])
        slot += len(lines)
        stall = max(0, *(ready.get(stay, 0) - slot for stay in stays))
        slot += stall
        if form is Form.LOAD and dialect.load_lead:
            ready[graph.result[node]] = slot + dialect.load_lead
            cost += beam._FALSE_STALL * (register == port)
        overtaken = len(set(range(node)) - done)
        cost += beam.CYCLE * (cycles + stall) - beam._TYPICAL.get(form, beam.CYCLE) + beam._DISORDER * overtaken
        port, last = sources[1] if len(sources) > 1 else port, instruction
        done.add(node)
        yield cost


@pytest.mark.parametrize("depth", [7, 12])  # enough to forget nothing
@pytest.mark.parametrize("width", [1, 16])
@pytest.mark.parametrize("extra", ["", TWICE, MANY], ids=["plain", "twice", "many"])
@pytest.mark.parametrize(("target", "base"), [("cortex-m4", "cortex-m4"), ("rv32i", "scarv"), ("rv32i", "rv32")])
def test_the_costs_are_those_of_the_scalar_twin(monkeypatch, source, target, base, extra, width, depth):
    monkeypatch.setattr(beam, "_DEPTH", depth)
    core = source(f'extends = "{base}"\n{extra}', "core.toml")
    for seed in range(5):
        graph, start = block(target, seed + depth, 14, core)
        choices = search(graph, start, width)
        assert sorted(choice.node for choice in choices) == list(range(len(graph.requests)))
        excess = np.array([choice.cost for choice in choices]) - list(scalar_costs(graph, start, choices))
        # The beam does not see that the clear of a latch may let a write land, and so spare a port its own.
        assert set(excess) <= ({0, beam.CYCLE} if (base, extra) == ("rv32", TWICE) else {0})


def every_schedule(graph):
    """Each result gets a register of its own."""
    nodes = range(len(graph.requests))
    free = [register for register, stay in enumerate(graph.entry) if graph.movable[register] and not graph.held[stay]]
    for order in itertools.permutations(nodes):
        if all(graph.after[node] <= set(order[:at]) for at, node in enumerate(order)):
            for swaps in itertools.product(*(range(1 + graph.swaps[node]) for node in order)):
                yield list(zip(order, swaps, free, strict=False))


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_a_wide_beam_finds_the_best_order_of_a_small_block(target):
    gains = 0
    for seed in range(6):
        graph, start = block(target, seed, 7)
        costs = [list(scalar_costs(graph, start, schedule))[-1] for schedule in every_schedule(graph)]
        choices = search(graph, start, 500)
        best = list(scalar_costs(graph, start, choices))[-1]
        assert choices[-1].cost == best
        assert best == min(costs) or (best < min(costs) and target == "rv32i")  # there, other registers may be cheaper
        gains += costs[0] - min(costs)
    assert gains >= beam.CYCLE


def test_latches_that_are_cleared_alike_add_nothing_to_the_tables(source):
    plain, many = (
        Prices(*block("cortex-m4", 1, 14, source(f'extends = "cortex-m4"\n{extra}', "core.toml")))
        for extra in ("", MANY)
    )
    assert (len(plain.latches), len(many.latches)) == (6, 10)
    assert set(plain.latch_bits) == set(many.latch_bits)
