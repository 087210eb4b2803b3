"""Does the work on steady masks once.

A word that is the same function of them in every run of its block goes into a table, which `steady` fills. Words that
change from run to run, but always equal each other, become one. What then serves nothing is dropped. No operation gets
other operands than it had, so every value is as safe as it was planned to be.
"""

from collections import defaultdict
from collections.abc import Hashable

from duomask import ir
from duomask.ir import Block, Loop, Op, Routine, Value
from duomask.ir.builder import computation
from duomask.machine.algebra import OPERATIONS
from duomask.machine.isa.ise import MEANINGS
from duomask.masking.lower import Context, MaskedProgram
from duomask.masking.pruning import prune
from duomask.masking.recurrence import Sighting, Term, find_recurrence
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Word, constant

Entry = dict[Op, Term]  # what a word of the table holds after each `steady`


def hoist_masks(program: MaskedProgram, is_worthwhile: bool) -> None:
    blocks = [block for routine in program.routines for block in ir.blocks(routine.body)]
    steadies = {op: block for block in blocks for op in block.ops if op.kind == ir.STEADY}
    loops = (x for routine in program.routines for x in ir.statements(routine.body) if isinstance(x, Loop))
    has_one_path = not any(loop.condition for loop in loops)
    if steadies and has_one_path and is_worthwhile:
        _hoist(program, blocks, steadies)
    elif steadies:
        for block in steadies.values():
            block.ops = []
        for routine in program.routines:
            ir.remove_unused(routine.body, routine.results)


def _hoist(program: MaskedProgram, blocks: list[Block], steadies: dict[Op, Block]) -> None:
    found, entries = find_recurrence(program), dict[Op, Entry]()
    for block in blocks:
        recurring = {value: seen for value, seen in found.sightings[block].items() if seen}
        if block not in steadies.values():
            entries |= _rewrite(block, recurring, program.contexts[block])
    prune(program, found.writers, found.outputs)
    table = _lay_out({op: entries[op] for block in blocks for op in block.ops if op.kind == ir.RECALL})
    for steady, block in steadies.items():
        block.ops = _filling({word: entry[steady] for word, entry in enumerate(table) if steady in entry}, steady)
    prune(program, found.writers, found.outputs)
    for routine in program.routines:
        _recall_before_loops(program, routine.body)
    _reserve_table(program.routines)


def _rewrite(block: Block, recurring: dict[Value, list[Sighting]], contexts: list[Context]) -> dict[Op, Entry]:
    """Gives each operation the simplest operands that are equal to its own. Returns the recalls that this adds."""
    for context in contexts:
        _name_words(block, recurring, context)
    made = {result for op in block.ops for result in op.results}
    first: dict[tuple[Sighting, ...], Value] = {}
    simplest: dict[Value, Value] = {}
    recalls: dict[Op, Entry] = {}
    for value in sorted(recurring, key=made.__contains__):
        sightings = tuple(recurring[value])
        if sightings not in first:
            first[sightings], entry = value, dict(sightings)
            if not any(term.addends for _, term in sightings):
                first[sightings] = ir.constant(0)
            elif all(entry[steady] is term for steady, term in sightings):
                first[sightings] = recalled = Value(possible=value.possible)
                recalls[Op(ir.RECALL, (), (recalled,))] = entry
                for context in (context for context in contexts if value in context.words):
                    context.words[recalled] = context.words[value]
        simplest[value] = first[sightings]
    _simplify(block, simplest)
    for context in contexts:
        context.same = {load: simplest.get(stored, stored) for load, stored in context.same.items()}
    block.ops = [*recalls, *block.ops]
    return recalls


def _simplify(block: Block, simplest: dict[Value, Value]) -> None:
    """With new operands, an operation on data may change nothing, or repeat another."""
    known: dict[Hashable, Value] = {}
    for op in block.ops:
        op.args = tuple(simplest.get(arg, arg) for arg in op.args)
        if op.kind in OPERATIONS and not op.reveals and (result := op.results[0]) not in simplest:
            if op.kind == "xor" and 0 in (arg.literal for arg in op.args):
                simplest[result] = op.args[op.args[0].literal == 0]
            else:
                simplest[result] = known.setdefault(computation(op), result)


def _name_words(block: Block, recurring: dict[Value, list[Sighting]], context: Context) -> None:
    """The backend cannot work them out once their operations have gone."""
    words, algebra = context.words, context.judge.words

    def read(value: Value) -> Word:
        return constant(value.literal) if value.literal is not None else words.get(value) or algebra.data(secret=False)

    for op in block.ops:
        if op.results and (result := op.results[0]) in recurring and result not in words:
            if result in context.same:
                words[result] = read(context.same[result])
            elif op.kind in MEANINGS:
                (words[result],) = run_meaning(MEANINGS[op.kind], algebra, map(read, op.args))


def _lay_out(recalls: dict[Op, Entry]) -> list[Entry]:
    """Sets each offset. A word of the table may serve differently after each `steady`."""
    table: list[Entry] = []
    for recall, entry in sorted(recalls.items(), key=lambda item: -len(item[1])):
        fitting = [n for n, old in enumerate(table) if all(old.get(op, term) is term for op, term in entry.items())]
        recall.offset = max(fitting, key=lambda n: len(table[n].keys() & entry.keys()), default=len(table))
        table += [{}] * (not fitting)
        table[recall.offset] |= entry
    return table


def _filling(words: dict[int, Term], steady: Op) -> list[Op]:
    """Computes the terms as the program first did."""
    homes = defaultdict[Term, list[int]](list)
    for word, term in words.items():
        homes[term].append(word)
    needed, pending = set[Term](), list(homes)
    while pending:
        if (term := pending.pop()) not in needed:
            needed.add(term)
            pending += [arg for arg in term.args if isinstance(arg, Term)]
    values = {term: term.root or Value() for term in needed}
    ops = []
    for term in sorted(needed, key=lambda term: term.number):
        if term.op:
            args = tuple(values[arg] if isinstance(arg, Term) else ir.constant(arg) for arg in term.args)
            ops.append(Op(term.op.kind, args, (values[term],), steady.origin))
        ops += [Op(ir.DEPOSIT, (values[term],), (), steady.origin, word) for word in homes[term]]
    return ops


def _recall_before_loops(program: MaskedProgram, body: list[ir.Statement]) -> None:
    """A loop of one block can then keep those words in registers."""
    for loop in [statement for statement in body if isinstance(statement, Loop)]:
        only, *others = loop.body
        if others or loop.guard or not isinstance(only, Block):
            _recall_before_loops(program, loop.body)
        elif recalls := [op for op in only.ops if op.kind == ir.RECALL]:
            only.ops = [op for op in only.ops if op.kind != ir.RECALL]
            body.insert(body.index(loop), before := Block(recalls))
            program.runs[before], program.contexts[before] = program.runs[only] // loop.count, []


def _reserve_table(routines: list[Routine]) -> None:
    """No routine may spill over the table of an exported function that reaches it."""
    for routine in routines:
        ops = (op for block in ir.blocks(routine.body) for op in block.ops if op.kind == ir.DEPOSIT)
        routine.table_words = max([0, *(op.offset + 1 for op in ops), *(x.table_words for x in routine.callees)])
    for routine in reversed(routines):
        for callee in routine.callees:
            callee.table_words = max(callee.table_words, routine.table_words)
