/* Hooks for firmware that owns the interrupt mask. docs/integration.md describes them.
 *
 * Generated code holds interrupts off while a register holds a share. Built with DUO_INTERRUPTS_HOOKS defined, it calls
 * these functions instead of touching the mask itself, and you define them. They are called in turn, and
 * see no share. */
#ifndef DUOMASK_INTERRUPTS_H
#define DUOMASK_INTERRUPTS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Holds interrupts off. Only then may it note their earlier state in a static variable. */
void duo_interrupts_enter(void);

/* Puts that state back. An interrupt that has waited must be taken before this returns. */
void duo_interrupts_leave(void);

#ifdef __cplusplus
}
#endif

#endif
