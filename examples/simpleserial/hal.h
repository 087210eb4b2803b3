/* The part of ChipWhisperer's hardware layer that this target uses. For a real board, build with that project's own. */
#ifndef HAL_H
#define HAL_H

void platform_init(void);
void init_uart(void);
char getch(void);
void putch(char c);

void trigger_setup(void);
void trigger_high(void);
void trigger_low(void);

#endif
