"""The memory of one call: what it holds, and which of it the function may read and write."""

from collections.abc import Callable, Iterator, Sequence

from duomask.machine.listing import Code
from duomask.machine.processor import is_public
from duomask.machine.signature import Signature
from duomask.machine.symbols import PUBLIC, RANDOM, SECRET, UNKNOWN, Pointer
from duomask.machine.trace import CALLER, DRAWN, Content, Datum, Fault, Place

STACK = "<stack>"  # its offset 0 is the stack pointer on entry
MAX_STACK_BYTES = 1 << 23


class ContractMemory:
    def __init__(self, signature: Signature, code: Code, arguments: Sequence[Pointer]) -> None:
        """`arguments` are those that the caller passes on the stack."""
        self.stack_bytes = 0
        self._tables, self._table_addresses = code.tables, code.table_addresses
        self._parameters = {pointer: p for p in signature.parameters for pointer in p.pointers}
        self._aliases = signature.aliases()
        self._sizes = {
            STACK: 4 * len(arguments),
            DRAWN: 4 * signature.random_words,
            **{pointer: parameter.size for pointer, parameter in self._parameters.items()},
            **{name: 4 * len(words) for name, words in code.tables.items()},
        }
        self._words: dict[Place, Content] = {(STACK, 4 * n): pointer for n, pointer in enumerate(arguments)}
        self._written = set(self._words)
        self._bytes: dict[Place, Content] = {}  # of the unaligned outputs
        self._stack_pointer = 0

    def __getitem__(self, place: Place) -> Content:
        if place not in self._words:
            region, offset = place
            if region in self._tables:
                self._words[place] = self._tables[region][offset // 4]
            elif region == STACK:
                self._words[place] = Datum(UNKNOWN, opaque=CALLER)
            elif region == DRAWN:
                self._words[place] = Datum(RANDOM, place=place)
            elif self._parameters[region].is_read:
                self._words[place] = Datum(SECRET if self._parameters[region].secret else PUBLIC, place=place)
            else:  # it may be an input's memory
                self._words[place] = Datum(UNKNOWN | SECRET, opaque=f"what '{region}' held")
        return self._words[place]

    def stack(self) -> Iterator[Content]:
        return (content for (region, _), content in self._words.items() if region == STACK)

    def move_stack(self, pointer: Content) -> int:
        if not (isinstance(pointer, Pointer) and pointer.region == STACK and pointer.offset <= 0):
            raise Fault("address", "the stack pointer leaves the function's part of the stack")
        if pointer.offset % 4:
            raise Fault("address", "the stack pointer is misaligned")
        if -pointer.offset > MAX_STACK_BYTES:
            raise Fault("address", f"it takes more than {MAX_STACK_BYTES} bytes of stack")
        # An interrupt may overwrite what is below the stack pointer, or may not.
        freed = range(self._stack_pointer, pointer.offset, 4)
        if len(freed) < len(self._written):
            self._written.difference_update((STACK, offset) for offset in freed)
        else:
            self._written = {place for place in self._written if place[0] != STACK or place[1] not in freed}
        self._stack_pointer = pointer.offset
        self.stack_bytes = max(self.stack_bytes, -pointer.offset)
        return pointer.offset

    def _place(self, base: Content, offset: int, size: int) -> Place:
        if isinstance(base, Datum):
            raise Fault("address", "an address depends on data")
        if isinstance(base, int):
            base, offset = self._in_table(base + offset), 0
        if not isinstance(base, Pointer):
            raise Fault("address", "it uses memory that it was not given")
        region, offset = base.region, base.offset + offset
        parameter = self._parameters.get(region)
        if size != (1 if parameter and "unaligned" in parameter.qualifiers else 4):
            raise Fault("address", "unaligned parameters are accessed by the byte, and all else by the word")
        if offset % size or not (self._stack_pointer if region == STACK else 0) <= offset < self._sizes[region]:
            name = "its frame" if region == STACK else f"'{region}'"
            raise Fault("address", f"it uses memory outside {name}, or misaligned")
        return region, offset

    def _in_table(self, address: int) -> Content:
        tables = self._table_addresses.items()
        return next((Pointer(name, address - at) for name, at in tables if 0 <= address - at < self._sizes[name]), 0)

    def table_at(self, base: Pointer | int, offset: int) -> tuple[int, Sequence[int]]:
        """The byte that this is of a table, and that table. It is empty if there is none."""
        start, offset = (self._in_table(base + offset), 0) if isinstance(base, int) else (base, offset)
        return (start.offset + offset, self._tables.get(start.region, ())) if isinstance(start, Pointer) else (0, ())

    def load(self, base: Content, offset: int, size: int) -> tuple[Content, int, str]:
        """The limb, which of its bytes is at the address, and the reason if it may really hold something else."""
        region, offset = place = self._place(base, offset, size)
        if place in self._bytes:
            raise Fault("address", f"it reads back the unaligned output '{region}'")
        if place in self._written and size == 4:
            return self._words[place], 0, ""
        if region == STACK:
            raise Fault("address", "it reads a word of its frame that it has not written")
        parameter, byte, doubt = self._parameters.get(region), 0, ""
        if parameter:
            if not parameter.is_read:
                raise Fault("aliasing", f"'{region}' is read before it is written, and may be an input's memory")
            if any((other, offset & ~3) in self._written for other in self._aliases[region]):
                doubt = f"'{region}' is read after an output may have replaced it"
            offset, byte = parameter.locate(offset)
        return self[region, offset], byte, doubt

    def store(self, base: Content, offset: int, size: int, content: Content) -> Content:
        """Returns what it overwrites."""
        region, offset = place = self._place(base, offset, size)
        if not (offset < 0 or (region in self._parameters and self._parameters[region].is_written)):
            raise Fault("address", "it writes outside its frame and its outputs")
        old, self._words[place] = self[place], content
        self._written.add(place)
        return old

    def store_byte(
        self, base: Content, offset: int, byte: Content, join: Callable[[list[Content]], Content]
    ) -> Content:
        """The same for an unaligned output. `join` makes a limb of its bytes, once all of them are there.

        Neighbouring bytes share a word in memory. Only an output's last contents are checked to be safe together, so
        data that has been stored must stay.
        """
        region, offset = place = self._place(base, offset, 1)
        parameter = self._parameters[region]
        if not parameter.is_written:
            raise Fault("address", "it writes outside its frame and its outputs")
        if not is_public(self._bytes.get(place, 0)):
            raise Fault("address", f"it replaces data that it has stored in the unaligned output '{region}'")
        old = self._bytes.get(place, Datum(UNKNOWN | SECRET, opaque=f"what '{region}' held"))
        self._bytes[place] = byte
        self._written.add((region, offset & ~3))
        start, _ = parameter.locate(offset)
        size = min(4, parameter.share_bytes - start % parameter.share_bytes)
        found = (self._bytes.get((region, start + at)) for at in range(size))
        parts: list[Content] = [x for x in found if isinstance(x, int) or (isinstance(x, Datum) and not x.opaque)]
        self._words.pop((region, start), None)
        if len(parts) == size:
            self._words[region, start] = join(parts)
        return old
