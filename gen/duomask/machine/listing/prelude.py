"""The fixed lines at the top of a .S file that let a firmware's build replace the interrupt instructions.

`-DDUO_INTERRUPTS_OPEN` turns each into a no-op. `-DDUO_INTERRUPTS_HOOKS` turns each hold and each restore into a call
of the firmware's own function. The verifier accepts these lines only as they stand, and allows for all three forms.
"""

from collections.abc import Collection

from duomask.machine.isa import InstructionSet
from duomask.machine.isa.riscv import RiscV
from duomask.machine.isa.thumb import Thumb
from duomask.machine.isa.thumb.baseline import Baseline

PRELUDE_START = "#ifndef DUO_INTERRUPTS_PRELUDE"
_FRAME = f"""\
{PRELUDE_START}
#define DUO_INTERRUPTS_PRELUDE
#if defined(DUO_INTERRUPTS_OPEN) && defined(DUO_INTERRUPTS_HOOKS)
#error define only one of DUO_INTERRUPTS_OPEN and DUO_INTERRUPTS_HOOKS
#elif defined(DUO_INTERRUPTS_OPEN)
{{}}#endif
#endif
"""

# A call keeps every register and the flags. It is longer than what it replaces, which is safe because no assembler
# rewrites a `bne.w`. The number is `msr apsr_nzcvq, r1`, whose name is taken by the macro.
_THUMB = r"""    .macro mrs to, mask
    mov.w \to, #0
    .endm
    .macro cpsid mask
    nop
    .endm
    .macro msr mask, from
    nop.w
    .endm
    .macro isb
    nop.w
    .endm
#elif defined(DUO_INTERRUPTS_HOOKS)
    .macro duo_call hook
    .cfi_remember_state
    .cfi_undefined 14
    push {r0, r1, r2, r3, r12, lr}
    mov r0, sp
    mrs r1, apsr
    bic.w r2, r0, #7
    mov sp, r2
    push {r0, r1}
    bl \hook
    pop {r0, r1}
    .inst.w 0xf3818800
    mov sp, r0
    pop {r0, r1, r2, r3, r12, lr}
    .cfi_restore_state
    .endm
    .macro cpsid mask
    duo_call duo_interrupts_enter
    .endm
    .macro msr mask, from
    duo_call duo_interrupts_leave
    .endm
"""

# Each form is one instruction, so no branch goes out of reach, and each may change only `ra`. The real instructions
# are spelled out for assemblers that are not told of Zicsr.
_RISC_V = r"""    .macro csrrci to, csr, bits
    li \to, 0
    .endm
    .macro csrs csr, from
    nop
    .endm
#elif defined(DUO_INTERRUPTS_HOOKS)
    .macro csrrci to, csr, bits
    jal ra, duo_call.enter
    .endm
    .macro csrs csr, from
    jal ra, duo_call.leave
    .endm
    .macro duo_each access
    .set .Lduo_offset, 0
    .irp register, {saved}
    .set .Lduo_offset, .Lduo_offset + 4
    \access \register, .Lduo_offset(sp)
    .endr
    .endm
    .pushsection .text.duo_call, "ax", %progbits
    .balign 4
duo_call.enter:
    addi sp, sp, -64
    sw a0, 0(sp)
    lla a0, duo_interrupts_enter
    j .Lduo_call
duo_call.leave:
    addi sp, sp, -64
    sw a0, 0(sp)
    lla a0, duo_interrupts_leave
.Lduo_call:
    duo_each sw
    jalr a0
    duo_each lw
    lw a0, 0(sp)
    addi sp, sp, 64
    jr ra
    .popsection
#else
    .macro csrrci to, csr, bits
    .insn i 0x73, 7, \to, x8, 0x300
    .endm
    .macro csrs csr, from
    .insn i 0x73, 2, zero, \from, 0x300
    .endm
"""

# A call may change `lr` and the flags. It makes a hold two bytes longer, which the backend allows for in its branches.
_BASELINE = r"""    .macro mrs to, mask
    movs \to, #0
    .endm
    .macro cpsid mask
    .endm
    .macro msr mask, from
    .endm
    .macro isb
    .endm
#elif defined(DUO_INTERRUPTS_HOOKS)
    .macro cpsid mask
    bl duo_call.enter
    .endm
    .macro msr mask, from
    bl duo_call.leave
    .endm
    .pushsection .text.duo_call, "ax", %progbits
    .balign 4
    .irp hook, enter, leave
    .type duo_call.\hook, %function
duo_call.\hook:
    push {r0, r1, r2, r3, r4, lr}
    mov r4, sp
    lsrs r0, r4, #3
    lsls r0, r0, #3
    mov sp, r0
    mov r0, r12
    push {r0, r1}
    bl duo_interrupts_\hook
    pop {r0, r1}
    mov r12, r0
    mov sp, r4
    pop {r0, r1, r2, r3, r4, pc}
    .endr
    .popsection
"""
_FORMS: dict[type[InstructionSet], str] = {Thumb: _THUMB, Baseline: _BASELINE, RiscV: _RISC_V}


def saved_for_hooks(isa: InstructionSet, reserve: Collection[str]) -> list[int]:
    """What RISC-V's trampoline saves after the first argument register, which it needs first."""
    untouched = {isa.arguments[0], *(isa.register(name.lower()) for name in reserve)}
    return [register for register in (isa.link, *isa.scratch) if register not in untouched]


def prelude(isa: InstructionSet, reserve: Collection[str]) -> str:
    saved = ", ".join(isa.registers[register] for register in saved_for_hooks(isa, reserve))
    return _FRAME.format(_FORMS[type(isa)].replace("{saved}", saved))
