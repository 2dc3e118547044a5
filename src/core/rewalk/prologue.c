#include "core/rewalk/prologue.h"

#include "base/macro.h"

#define INSTRUCTION_MAX 24 /* with room to spare: the bytes may be no code at all */

static bool is_among(uint8_t byte, const char *bytes) {
    return byte != 0 && strchr(bytes, byte);
}

/* Of a ModRM byte, with the index and the displacement that follow it. */
static size_t operand_size(const uint8_t *operand) {
    int mode = operand[0] >> 6, base = operand[0] & 7;
    if (mode == 3)
        return 1;
    bool has_index = base == 4;
    base = has_index ? operand[1] & 7 : base;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* After the escape byte 0f. */
static size_t escaped_size(const uint8_t *op) {
    if ((op[0] & 0xf0) == 0x80) /* a conditional jump */
        return 5;
    bool is_conditional = (op[0] & 0xf0) == 0x40 || (op[0] & 0xf0) == 0x90;
    /* Moves and logic of SSE, endbr64, nop, imul, and widening moves. */
    bool is_plain = is_among(op[0], "\x10\x11\x16\x1e\x1f\x28\x29\x57\x6c\x6e\x6f\x7e\x7f\xaf\xb6"
                                    "\xb7\xbe\xbf\xd6\xef");
    return is_conditional || is_plain ? 1 + operand_size(op + 1) : 0;
}

/* The size of an instruction that compilers mix into prologues, or 0. A conditional jump counts,
 * because an early return can come before the frame is made. */
static size_t plain_size(const uint8_t *code) {
    bool is_short = code[0] == 0x66;
    const uint8_t *op = code + is_among(code[0], "\x64\x66\xf2\xf3");
    bool is_wide = (op[0] & 0xf8) == 0x48;
    op += (op[0] & 0xf0) == 0x40;

    size_t size = 0, constant = is_short ? 2 : 4;
    if (op[0] == 0x0f)
        size = escaped_size(op + 1) ? 1 + escaped_size(op + 1) : 0;
    else if ((op[0] < 0x40 && (op[0] & 7) < 4) ||
             is_among(op[0], "\x63\x84\x85\x88\x89\x8a\x8b\x8d\xd1"))
        size = 1 + operand_size(op + 1);
    else if (is_among(op[0], "\x6b\x80\x83\xc1\xc6"))
        size = 2 + operand_size(op + 1);
    else if (is_among(op[0], "\x69\x81\xc7"))
        size = 1 + operand_size(op + 1) + constant;
    else if ((op[0] & 0xf8) == 0xb8)
        size = 1 + (is_wide ? 8 : constant);
    else if ((op[0] & 0xf0) == 0x70)
        size = 2;
    else if (op[0] == 0x90)
        size = 1;
    return size ? op - code + size : 0;
}

/* By how much the instruction lowers sp with a constant, or 0. */
static size_t subtracted(const uint8_t *op) {
    int32_t wide;
    memcpy(&wide, op + 3, sizeof wide);
    if (memcmp(op, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, which is shorter */
        return 128;
    return memcmp(op, "\x48\x83\xec", 3) == 0   ? op[3] & 0x7f
           : memcmp(op, "\x48\x81\xec", 3) == 0 ? MAX(wide, 0)
                                                : 0;
}

size_t prologue_frame_size(const uint8_t code[PROLOGUE_SIZE]) {
    size_t size = 0;
    for (size_t at = 0, skip = 1; skip > 0 && at < PROLOGUE_SIZE - INSTRUCTION_MAX; at += skip) {
        const uint8_t *op = code + at;
        bool pushes = (op[0] & 0xf8) == 0x50 || (op[0] == 0x41 && (op[1] & 0xf8) == 0x50);
        skip = pushes ? 1 + (op[0] == 0x41) : plain_size(op);
        size += pushes && op[0] != 0x55 ? 8 : subtracted(op);
        /* Stack clash protection makes a large frame page by page, touching each. */
        if (subtracted(op) > 0 && subtracted(op) != 4 * KIB)
            break;
    }
    return size;
}

bool frame_size_varies(const uint8_t *code, size_t size) {
    for (const uint8_t *op = code; op + 3 <= code + size; op++) {
        if (op[0] != 0x48 && op[0] != 0x4c)
            continue;
        /* sub or mov from a register, but for the frame pointer of an epilogue; and alignment. */
        bool is_epilogue = memcmp(op, "\x48\x89\xec", 3) == 0;
        if ((is_among(op[1], "\x29\x89") && (op[2] & 0xc7) == 0xc4 && !is_epilogue) ||
            (is_among(op[1], "\x81\x83") && op[2] == 0xe4 && op[0] == 0x48))
            return true;
    }
    return false;
}
