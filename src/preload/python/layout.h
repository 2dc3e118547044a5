/* Where one version of CPython keeps what we read. Safe anywhere.
 *
 * Fields are offsets in bytes, unless they say otherwise, and are 0 in a version that lacks them.
 * None depends on the processor. scripts/python_layouts.py writes layouts.c from the headers. */
#pragma once

#include "base/macro.h"

#define PYTHON_MINOR_FIRST 9
#define PYTHON_MINOR_LAST 14

struct python_layout {
    uint8_t minor; /* 11 for Python 3.11 */

    uint16_t object_type, object_size, type_basic_size, bytes_data;

    uint16_t string_length, string_state, string_pointer;
    uint16_t string_ascii_data, string_compact_data;
    uint32_t string_kind_bits, string_compact_bit, string_ascii_bit; /* masks of the state */

    uint16_t code_name; /* the qualified one, from 3.11 on */
    uint16_t code_file, code_first_line, code_lines, code_first_traceable, code_instructions;
    uint16_t code_size; /* as its type declares it */

    uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
    uint16_t frame_size;                  /* enough for those */
    uint8_t owner_generator, owner_entry; /* values of the owner */

    /* Up to 3.10 and from 3.13, a thread points at its frame. In between it points at a C frame,
     * which does. */
    uint16_t thread_id, thread_interpreter, thread_frame, thread_c_frame;
    uint16_t c_frame_frame, c_frame_previous;
    uint16_t thread_stack_top, thread_stack_limit; /* from 3.11: the room for more frames */

    /* Up to 3.11 the GIL is in the runtime. Later each interpreter points at one. */
    uint16_t runtime_gil, interpreter_gil;
    uint16_t gil_interval, gil_holder, gil_locked, gil_condition;
};

extern const struct python_layout python_layouts[PYTHON_MINOR_LAST - PYTHON_MINOR_FIRST + 1];

/* The interpreter in this process. */
struct python {
    const struct python_layout *layout;
    uintptr_t code_type, runtime;
};
