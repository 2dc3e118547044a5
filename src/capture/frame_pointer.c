#include "capture/frame_pointer.h"

#include <dlfcn.h>

#include "capture/proc.h"
#include "host/host.h"

#define FRAME_SIZE_MAX (128 * KIB)
#define TRIALS_MAX 8

enum call {
    NO_CALL,
    CALLS_ANOTHER,
    CALLS_BY_POINTER,
    CALLS_IT
};

static int32_t read_i32(const uint8_t *code) {
    int32_t value;
    memcpy(&value, code, sizeof value);
    return value;
}

static size_t skip_endbr(const uint8_t *code) {
    return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
}

static uintptr_t function_start(uintptr_t address) {
    struct dl_find_object found;
    uintptr_t start = 0;
    if (host->modules_pin() && _dl_find_object((void *)address, &found) == 0) {
        struct cfi_object object = {found.dlfo_map_start, found.dlfo_map_end, found.dlfo_eh_frame};
        start = host->cfi_function_start(&object, address);
    }
    host->modules_unpin();
    return start;
}

/* The size of an instruction that compilers mix into prologues and that leaves sp alone, or 0. */
static size_t harmless_size(const uint8_t *code) {
    size_t prefix = (code[0] & 0xf0) == 0x40;
    uint8_t op = code[prefix], operands = code[prefix + 1];
    if ((op == 0x89 || op == 0x31 || op == 0x63) && operands >= 0xc0) /* between registers */
        return prefix + 2;
    if ((op == 0x8d || op == 0x8b) && (operands & 0xc7) == 0x05) /* from an offset of rip */
        return prefix + 6;
    if ((op & 0xf8) == 0xb8) /* a constant */
        return prefix + (prefix && (code[0] & 8) ? 9 : 5);
    return 0;
}

/* The bytes that the prologue puts below the frame pointer, as far as it can be read. */
static size_t prologue_size(uintptr_t function) {
    uint8_t code[96] = {0};
    proc_read_memory(function, code, 80);
    size_t size = 0;
    for (size_t at = skip_endbr(code), skip; at < 80; at += skip) {
        const uint8_t *op = code + at;
        if (memcmp(op, "\x48\x83\xec", 3) == 0 || memcmp(op, "\x48\x83\xc4", 3) == 0)
            return size + abs((int8_t)op[3]); /* sub $n, %rsp; or add $-128 */
        if (memcmp(op, "\x48\x81\xec", 3) == 0)
            return size + (uint32_t)read_i32(op + 3);
        bool pushes = (op[0] & 0xf8) == 0x50 || (op[0] == 0x41 && (op[1] & 0xf8) == 0x50);
        size += pushes && op[0] != 0x55 ? 8 : 0;
        skip = pushes ? 1 + (op[0] == 0x41) : harmless_size(op);
        if (skip == 0)
            break;
    }
    return size;
}

/* Through a PLT entry, if that is what the address is. */
static uintptr_t final_target(uintptr_t address) {
    uint8_t code[16] = {0};
    proc_read_memory(address, code, sizeof code);
    size_t at = skip_endbr(code);
    at += code[at] == 0xf2;
    if (code[at] == 0xff && code[at + 1] == 0x25)
        proc_read_memory(address + at + 6 + read_i32(code + at + 2), &address, sizeof address);
    return address;
}

static enum call call_before(uintptr_t address, uintptr_t function) {
    struct dl_find_object found;
    uint8_t code[8];
    if (_dl_find_object((void *)address, &found) != 0 ||
        proc_read_memory(address - sizeof code, code, sizeof code) != sizeof code)
        return NO_CALL;
    const uint8_t *end = code + sizeof code;
    if (end[-5] == 0xe8) {
        uintptr_t target = address + read_i32(end - 4);
        return target == function || final_target(target) == function ? CALLS_IT : CALLS_ANOTHER;
    }
    for (int size = 2; size <= 7; size++)
        if (end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10)
            return CALLS_BY_POINTER;
    return NO_CALL;
}

static enum call call_at(const struct walk *walk, uintptr_t fp, uintptr_t function) {
    uintptr_t address;
    if (fp < walk->low || fp + 16 > walk->high)
        return NO_CALL;
    memcpy(&address, walk->copy + (fp + 8 - walk->low), sizeof address);
    return call_before(address, function);
}

static bool completes_from(struct walk *walk, uintptr_t fp) {
    struct walk trial = *walk;
    trial.count--;
    trial.registers.fp = fp;
    trial.fp_unknown = false;
    if (host->walk_stack(&trial) != WALK_COMPLETE)
        return false;
    *walk = trial;
    return true;
}

enum walk_end frame_pointer_recover(struct walk *walk) {
    uintptr_t function = function_start(walk->registers.pc - walk->after_call);
    if (HAS_LINK_REGISTER || function == 0)
        return WALK_CUT;

    uintptr_t expected = walk->registers.sp + prologue_size(function);
    enum call there = call_at(walk, expected, function);
    if (there >= CALLS_BY_POINTER && completes_from(walk, expected))
        return WALK_COMPLETE;

    /* It uses alloca, or has a prologue that we cannot read. */
    int trials = 0;
    for (uintptr_t fp = expected + 8; fp < MIN(expected + FRAME_SIZE_MAX, walk->high); fp += 8)
        if (call_at(walk, fp, function) == CALLS_IT &&
            (completes_from(walk, fp) || ++trials == TRIALS_MAX))
            return trials == TRIALS_MAX ? WALK_CUT : WALK_COMPLETE;

    /* It was reached by a tail call. */
    return there == CALLS_ANOTHER && completes_from(walk, expected) ? WALK_COMPLETE : WALK_CUT;
}
