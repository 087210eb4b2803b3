/* With duomask_skip_end.inc, hides from the assembler the C headers that a project forces on every C source. */
.if 0
