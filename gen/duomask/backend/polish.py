"""A second pass over a hot block, which searches for a better order and better registers.

The spills and reloads that the scheduler chose stay, but move like any other instruction. The search only estimates
clears. The emitter decides them when the winner is replayed.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from duomask.backend.allocator import REGISTER_COST, Allocator
from duomask.backend.beam import CYCLE, Beam
from duomask.backend.emitter import Emitter, Request
from duomask.backend.graph import Graph
from duomask.ir import Value

MAX_TASKS = 4000  # the search's tables grow with the square of this
_STALE_LOAD = 70  # what an earlier block left in a register may well need a clear before a load exposes it


def polished(
    start: Emitter, requests: list[Request], allocator: Allocator, live: Collection[Value], is_alone: bool, weight: int
) -> Emitter:
    """A fork of `start` that has emitted `requests`, rearranged. If `is_alone`, they are all of a short function.

    The cost of one more register is spread over `weight` runs.
    """
    width = 192 if is_alone or allocator.runs >= 20 else 64 if allocator.runs >= 8 else 24
    opened = allocator.usable if weight > 4 else allocator.code.written
    movable = [register for register in allocator.for_data if register in opened]
    graph, code = Graph(start, requests, movable, live), start.fork()
    homes = {value: home.number for value, home in allocator.hints.items() if not home.is_slot}
    unused = np.array([register not in allocator.code.written for register in range(len(start.registers))])
    beam = Beam(graph, start, graph.wishes(homes), unused * (CYCLE * REGISTER_COST // weight), _STALE_LOAD)
    registers = {stay: register for register, stay in enumerate(graph.entry)}
    for node, swapped, register, _ in beam.search(width):
        instruction, results, slot, task = requests[node]
        sources = [registers[stay] for stay in graph.sources[node] if stay][:: -1 if swapped else 1]
        registers[graph.result[node]] = register
        instruction = replace(instruction, dst=(register,) * len(instruction.dst), src=tuple(sources))
        code.replay(Request(instruction, results, slot, task))
    return code
