"""Each core's latches."""

from duomask.machine.isa import Route
from duomask.machine.leakage import Pipeline, Tap, Touch

A, B, C, D = "operand A", "operand B", "operand C", "operand D"
RESULT, ODD_RESULT = "result", "odd result"
LOAD_BUS, STORE_BUS, BUS = "load bus", "store bus", "memory bus"


def _likely(latch: str, tap: Tap, index: int = 0) -> Touch:
    return Touch(latch, tap, index, sure=False)


def _possible(latch: str, tap: Tap, index: int = 0) -> Touch:
    return Touch(latch, tap, index, sure=False, likely=False)


_TWO_REGISTER = (Touch(A, Tap.SOURCE, 0), Touch(B, Tap.SOURCE, 1), Touch(RESULT, Tap.RESULT))
_LOADED = (Touch(LOAD_BUS, Tap.MEMORY), Touch(BUS, Tap.MEMORY))
_STORED = (Touch(STORE_BUS, Tap.MEMORY), Touch(BUS, Tap.MEMORY))

# After MAPS (Le Corre et al.) and uELMO (Gao and Oswald). Published models agree only on two-register operations, so
# every other form may write a latch or leave it. What MAPS does is likely.
CORTEX_M = Pipeline(
    latches={
        Route.TWO_REGISTER: _TWO_REGISTER,
        Route.IMMEDIATE: (_likely(A, Tap.SOURCE), _likely(RESULT, Tap.RESULT)),
        Route.MOVE: (_likely(B, Tap.SOURCE), _likely(RESULT, Tap.RESULT)),
        Route.SHIFT_BY_REGISTER: (
            *(_likely(A, Tap.SOURCE, 1), _possible(A, Tap.SOURCE)),
            *(_likely(B, Tap.SOURCE), _likely(RESULT, Tap.RESULT)),
        ),
        Route.BIT_FIELD: (
            *(_likely(A, Tap.OLD_RESULT), _possible(A, Tap.SOURCE)),
            *(_likely(B, Tap.SOURCE), _possible(B, Tap.SOURCE, 1), _likely(RESULT, Tap.RESULT)),
        ),
        Route.WIDE_CONSTANT: (_likely(B, Tap.OLD_RESULT),),
        Route.LOAD: (_likely(B, Tap.OLD_RESULT), *_LOADED),
        Route.SHORT_LOAD: (_possible(B, Tap.OLD_RESULT), *_LOADED),
        Route.INDEXED_LOAD: (_likely(A, Tap.SOURCE), _possible(B, Tap.OLD_RESULT), _likely(B, Tap.SOURCE, 1), *_LOADED),
        Route.STORE: (_likely(B, Tap.SOURCE, 1), *_STORED),
        Route.PUSH: (_likely(A, Tap.MEMORY), *_STORED),
        Route.PUSH_AS_STORE: (_possible(B, Tap.SOURCE), _likely(A, Tap.MEMORY), *_STORED),
        Route.POP: _LOADED,
        Route.POP_AS_LOAD: (_possible(B, Tap.OLD_RESULT), *_LOADED),
    },
    shadow=2,
    shadow_executes=False,
    early=frozenset({A, B}),
)

_ONE_REGISTER = (Touch(A, Tap.SOURCE), Touch(B, Tap.PUBLIC), Touch(RESULT, Tap.RESULT))
_TO_PAIR = (Touch(A, Tap.SOURCE, 0), Touch(RESULT, Tap.RESULT), Touch(ODD_RESULT, Tap.RESULT, 1, mirrored=True))
_ONE_PAIR = (*_TO_PAIR, Touch(C, Tap.SOURCE, 1, mirrored=True))

# The SCARV core, from its RTL. All RV32 targets use it. Whether loaded data passes the result latch was not
# established. Masked instructions carry share 1 bit-reversed. Unmasking reads its pair as a base instruction would.
SCARV = Pipeline(
    latches={
        Route.TWO_REGISTER: _TWO_REGISTER,
        Route.IMMEDIATE: _ONE_REGISTER,
        Route.MOVE: _ONE_REGISTER,
        Route.NOP: (Touch(A, Tap.PUBLIC), Touch(B, Tap.PUBLIC), Touch(RESULT, Tap.PUBLIC)),
        Route.LOAD: (Touch(A, Tap.SOURCE), _likely(RESULT, Tap.RESULT), Touch(LOAD_BUS, Tap.MEMORY)),
        Route.STORE: (Touch(A, Tap.SOURCE), Touch(C, Tap.SOURCE, 1), Touch(STORE_BUS, Tap.MEMORY)),
        Route.MASK: _TO_PAIR,
        Route.UNMASK: _TWO_REGISTER,
        Route.ONE_PAIR: _ONE_PAIR,
        Route.TWO_PAIRS: (*_ONE_PAIR, Touch(B, Tap.SOURCE, 2), Touch(D, Tap.SOURCE, 3, mirrored=True)),
    },
    shadow=3,
    shadow_executes=True,
    early=frozenset({A, B, C, D}),
)
