#include "preload/runtime/interrupted.h"

#include <ucontext.h>

#include "base/dynsym.h"
#include "preload/sampler/sample.h"
#include "preload/unwind/modules.h"

/* A handler is seldom deep, and may be on a small stack. */
#define FRAMES_MAX 48

#ifdef __x86_64__
#define SYSTEM_CALL "\x0f\x05"
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\x00\x00\x00" SYSTEM_CALL
#define CONTEXT_OFFSET 0
#define RESULT_OF(context) ((long)(context)->uc_mcontext.gregs[REG_RAX])
#else
#define SYSTEM_CALL "\x01\x00\x00\xd4"
#define SIGNAL_RETURN "\x68\x11\x80\xd2" SYSTEM_CALL
#define CONTEXT_OFFSET sizeof(siginfo_t)
#define RESULT_OF(context) ((long)(context)->uc_mcontext.regs[0])
#endif

static bool code_is(uintptr_t address, const char *code, size_t size) {
    return memory_is_readable(address) && memory_is_readable(address + size) &&
           memcmp((const void *)address, code, size) == 0;
}

/* A handler returns to the very start of a function, which no call does. Asking the kernel whether
 * code can be read is dearer than this test. */
static bool is_signal_frame(uint64_t frame) {
    uintptr_t address = HAS_LINK_REGISTER ? roundup(frame_address(frame), 4) : frame_address(frame);
    return address % 4 == 0 && code_is(address, SIGNAL_RETURN, sizeof SIGNAL_RETURN - 1);
}

/* The signal ended a system call that was waiting, or the kernel is about to restart one. */
static bool was_waiting(const ucontext_t *context) {
    uintptr_t pc = registers_from_context(context).pc;
    size_t size = sizeof SYSTEM_CALL - 1;
    return code_is(pc, SYSTEM_CALL, size) ||
           (RESULT_OF(context) == -EINTR && code_is(pc - size, SYSTEM_CALL, size));
}

/* libc's pthread_create() and the loader allocate, so their objects count, like the allocator's. */
static bool is_in_delicate_object(uintptr_t pc) {
    struct dl_find_object found;
    if (_dl_find_object((void *)pc, &found) != 0)
        return false;
    return dynsym_find(found.dlfo_link_map, "malloc") ||
           dynsym_find(found.dlfo_link_map, "__tls_get_addr");
}

bool interrupted_within(uintptr_t start, uintptr_t end) {
    KEEP_ERRNO;
    uint64_t frames[FRAMES_MAX];
    struct walk walk;
    sample_walk_here(&walk, frames, FRAMES_MAX);
    bool is_beneath_signal = false;
    for (size_t i = 0; i < walk.count; i++) {
        uintptr_t address = frame_address(frames[i]);
        if (is_beneath_signal && address >= start && address < end)
            return true;
        is_beneath_signal = is_beneath_signal || is_signal_frame(frames[i]);
    }
    return false;
}

bool interrupted_at_bad_moment(void) {
    KEEP_ERRNO;
    uint64_t frames[FRAMES_MAX];
    struct walk walk;
    sample_walk_here(&walk, frames, FRAMES_MAX);
    size_t count = walk.count, signal_at = 0;
    while (signal_at < count && !is_signal_frame(frames[signal_at]))
        signal_at++;
    if (signal_at == count)
        return false;

    /* The allocator also calls out, as to the kernel's clock, and a handler can be interrupted. */
    bool is_beneath = false, is_nested = false;
    for (size_t i = signal_at + 1; i < count; i++) {
        uintptr_t address = frame_address(frames[i]);
        is_beneath |= address >= OWN_CODE_START && address < OWN_CODE_END;
        is_nested |= is_signal_frame(frames[i]);
    }

    /* A walk that ends at the signal's frame has the interrupted context at its stack pointer. */
    sample_walk_here(&walk, frames, signal_at);
    const ucontext_t *context = (const ucontext_t *)(walk.registers.sp + CONTEXT_OFFSET);
    if (is_nested || !memory_is_readable((uintptr_t)context) ||
        !memory_is_readable((uintptr_t)(&context->uc_mcontext + 1)))
        return true;
    if (was_waiting(context))
        return false;
    return is_beneath || is_in_delicate_object(registers_from_context(context).pc);
}
