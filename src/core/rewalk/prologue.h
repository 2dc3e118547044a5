/* How far an x86-64 function that keeps a frame pointer moves the stack pointer below it. Unwind
 * data does not say, since it needs only the frame pointer. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROLOGUE_SIZE 128

/* From the function's first bytes, as far as they can be read. So it is a guess: too small after
 * alloca, or an instruction that is not known here. */
size_t prologue_frame_size(const uint8_t code[PROLOGUE_SIZE]);

/* Whether the code may move the stack pointer by an amount that varies, as alloca does. */
bool frame_size_varies(const uint8_t *code, size_t size);
