#include "preload/unwind/frameless.h"

#include <dlfcn.h>

#include "base/sys.h"
#include "preload/unwind/arch.h"

#define PAGE ((uintptr_t)4096)
#define LEAF_SIZE_MAX PAGE
#define GO_FUNCTION_ALIGNMENT 32
#define INT3 0xcc

/* From start to end must be a page at most. */
static bool is_in_object(uintptr_t start, uintptr_t end) {
    struct dl_find_object found;
    return _dl_find_object((void *)start, &found) == 0 && end <= (uintptr_t)found.dlfo_map_end &&
           memory_is_readable(start & -PAGE) &&
           ((start ^ (end - 1)) < PAGE || memory_is_readable((end - 1) & -PAGE));
}

/* Whether one of the instructions is mov x29, sp, or Go's sub x29, sp, #8. */
static bool sets_frame_pointer(uintptr_t start, uintptr_t end) {
    for (const uint32_t *at = (const uint32_t *)start; at < (const uint32_t *)end; at++)
        if (*at == 0x910003fd || *at == 0xd10023fd)
            return true;
    return false;
}

bool returns_to_link(uintptr_t pc, uintptr_t link) {
    if (!HAS_LINK_REGISTER || (link | pc) % 4 != 0 || link < PAGE || !is_in_object(link - 4, link))
        return false;
    uintptr_t start = direct_call_target(link);
    if (pc - start < LEAF_SIZE_MAX)
        return pc == start || (is_in_object(start, pc) && !sets_frame_pointer(start, pc));
    if ((((const uint32_t *)link)[-1] & 0xfffffc1f) != 0xd63f0000) /* blr */
        return false;
    /* A prologue between the two shows that they are in different functions. */
    uintptr_t low = link < pc ? MAX(link, pc - LEAF_SIZE_MAX) : pc;
    uintptr_t high = link < pc ? pc : MIN(link, pc + LEAF_SIZE_MAX);
    return low < high && is_in_object(low, high) && sets_frame_pointer(low, high);
}

static bool follows_padding(const uint8_t *code) {
    return (uintptr_t)code % GO_FUNCTION_ALIGNMENT == 0 && code[-1] == INT3 &&
           (code[-2] == INT3 || code[-2] == 0xc3); /* ret */
}

bool is_function_entry(uintptr_t pc) {
    return !HAS_LINK_REGISTER && pc % GO_FUNCTION_ALIGNMENT == 0 && is_in_object(pc - 2, pc) &&
           follows_padding((const uint8_t *)pc);
}

/* sub $N,%rsp or mov %rsp,%rbp: every prologue that makes a frame has one. */
static bool makes_frame(const uint8_t *code) {
    return code[0] == 0x48 && (((code[1] == 0x83 || code[1] == 0x81) && code[2] == 0xec) ||
                               (code[1] == 0x89 && code[2] == 0xe5));
}

bool is_frameless_leaf(uintptr_t pc, uintptr_t top) {
    if (HAS_LINK_REGISTER || top < PAGE || !is_in_object(top - DIRECT_CALL_SIZE, top))
        return false;
    const uint8_t *call_end = (const uint8_t *)top;
    int32_t distance;
    __builtin_memcpy(&distance, call_end - sizeof distance, sizeof distance);
    bool is_direct = call_end[-DIRECT_CALL_SIZE] == 0xe8 && pc - (top + distance) < LEAF_SIZE_MAX;
    bool is_through_register = call_end[-2] == 0xff && call_end[-1] >> 3 == 0xd0 >> 3;
    uintptr_t low = is_direct ? top + distance : pc - LEAF_SIZE_MAX + 2;
    if (!is_direct && !is_through_register)
        return false;
    if (low < pc && !is_in_object(is_direct ? low : low - 2, pc))
        return false;

    /* A word that an earlier call left there fails this: the running function's own prologue lies
     * between any earlier start and pc. */
    for (uintptr_t at = pc; at >= low; at--) {
        if (pc - at >= 3 && makes_frame((const uint8_t *)at))
            return false;
        if (!is_direct && follows_padding((const uint8_t *)at))
            return true;
    }
    return is_direct;
}

long trampoline_frame_size(uintptr_t pc) {
    uint8_t code[5] = {0};
    if (HAS_LINK_REGISTER || memory_copy(code, pc, sizeof code) != sizeof code)
        return -1;
    /* add $N,%rsp; ret */
    bool matches =
        code[0] == 0x48 && code[1] == 0x83 && code[2] == 0xc4 && code[3] < 0x80 && code[4] == 0xc3;
    return matches ? code[3] : -1;
}
