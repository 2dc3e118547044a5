#include "core/rewalk/frame_pointer.h"

#include <dlfcn.h>

#include "abi/host.h"
#include "core/procfs/proc.h"
#include "core/rewalk/prologue.h"

#define FRAME_SIZE_MAX (128 * KIB)
#define CODE_SIZE_MAX (64 * KIB)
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
    uint8_t code[8];
    if (proc_read_memory(address - sizeof code, code, sizeof code) != sizeof code)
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

static uintptr_t return_address_at(const struct walk *walk, uintptr_t fp) {
    uintptr_t address = 0;
    if (fp >= walk->low && fp + 16 <= walk->high)
        memcpy(&address, walk->copy + (fp + 8 - walk->low), sizeof address);
    return address;
}

/* Most words of a stack are in no object, and cost no system call. */
static bool is_called_from(const struct walk *walk, uintptr_t fp, uintptr_t function) {
    struct dl_find_object found;
    uintptr_t address = return_address_at(walk, fp);
    return _dl_find_object((void *)address, &found) == 0 &&
           call_before(address, function) == CALLS_IT;
}

static enum walk_end walk_from(struct walk *walk, uintptr_t fp) {
    walk->count--;
    walk->registers.fp = fp;
    walk->fp_unknown = false;
    return host->walk_stack(walk);
}

/* The trial has frames of its own: in a deep stack, it would drop some of the walk's. */
static bool completes_from(const struct walk *walk, uintptr_t fp) {
    uint64_t frames[STACK_FRAMES_MAX];
    struct walk trial = *walk;
    trial.frames = memcpy(frames, walk->frames, walk->count * sizeof *frames);
    trial.stack_pointers = NULL;
    return walk_from(&trial, fp) == WALK_COMPLETE;
}

/* The one place that could be the frame, or 0. guess is such a place already, or 0. */
static uintptr_t search(const struct walk *walk, uintptr_t function, uintptr_t from,
                        uintptr_t guess) {
    int trials = 0;
    for (uintptr_t fp = from; fp < MIN(from + FRAME_SIZE_MAX, walk->high); fp += 8) {
        if (!is_called_from(walk, fp, function))
            continue;
        bool completes = completes_from(walk, fp);
        if ((completes && guess != 0) || ++trials > TRIALS_MAX)
            return 0;
        guess = completes ? fp : guess;
    }
    return guess;
}

static uintptr_t find_frame(const struct walk *walk, uintptr_t function) {
    uint8_t code[CODE_SIZE_MAX];
    size_t size = MIN(walk->registers.pc - function, sizeof code);
    memset(code, 0, PROLOGUE_SIZE);
    proc_read_memory(function, code, PROLOGUE_SIZE);
    uintptr_t expected = walk->registers.sp + prologue_frame_size(code);
    if (proc_read_memory(function, code, size) != size || frame_size_varies(code, size))
        return search(walk, function, expected, 0);

    enum call there = call_before(return_address_at(walk, expected), function);
    if (there == CALLS_IT || (there == CALLS_BY_POINTER && completes_from(walk, expected)))
        return expected;
    /* It was reached by a tail call, has pushed arguments, or has a prologue that we cannot read.
     */
    bool is_plausible = there == CALLS_ANOTHER && completes_from(walk, expected);
    return search(walk, function, expected, is_plausible ? expected : 0);
}

enum walk_end frame_pointer_recover(struct walk *walk) {
    uintptr_t function = host->function_start(walk->registers.pc - walk->after_call);
    uintptr_t fp = HAS_LINK_REGISTER || function == 0 ? 0 : find_frame(walk, function);
    return fp != 0 ? walk_from(walk, fp) : WALK_CUT;
}
