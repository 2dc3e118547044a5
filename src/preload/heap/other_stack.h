/* Calling a function on another stack. With every signal blocked. */
#pragma once

void call_on_stack(void (*function)(void), void *top);
