#include "core/rewalk/blocked.h"

#include <sys/syscall.h>

#include "abi/host.h"
#include "core/procfs/proc.h"
#include "core/rewalk/finish.h"
#include "core/rewalk/frame_pointer.h"

/* The usual limit on a stack's size. */
#define DEEP_STACK_MAX (8 * MIB)

static enum walk_end get_past_complex(struct walk *walk) {
    struct snapshot snapshot = {.stack_start = walk->low, .stack_size = walk->high - walk->low};
    snapshot_start_at_last_frame(&snapshot, walk);
    return finish_walk(&snapshot, walk->copy, walk);
}

/* Copies so many bytes of the stack, and walks them. Returns whether that reached the root. */
static bool walk_copy(size_t slot, struct registers registers, uint8_t *copy, size_t size,
                      uint64_t *frames, size_t *frame_count) {
    uint64_t native_frames[STACK_FRAMES_MAX];
    uintptr_t stack_pointers[STACK_FRAMES_MAX];
    /* The thread may wake at any moment and unload the code, so every address is a guess. */
    struct walk walk = {.registers = registers,
                        .fp_unknown = true,
                        .guessed = true,
                        .low = registers.sp,
                        .high = registers.sp + proc_read_memory(registers.sp, copy, size),
                        .copy = copy,
                        .frames = native_frames,
                        .stack_pointers = stack_pointers,
                        .capacity = STACK_FRAMES_MAX};
    enum walk_end end = host->walk_stack(&walk);
    if (end == WALK_NEEDS_FP)
        end = frame_pointer_recover(&walk);
    if (end == WALK_COMPLEX)
        end = get_past_complex(&walk);
    *frame_count =
        host->mix_blocked(&(struct blocked_thread){slot, &walk, end != WALK_COMPLETE}, frames);
    return end == WALK_COMPLETE;
}

bool blocked_walk(size_t slot, uintptr_t sp, uintptr_t pc, uint8_t *copy, uint64_t *frames,
                  size_t *frame_count) {
    struct thread_info thread;
    host->thread_describe(slot, &thread);
    bool on_stack = sp >= thread.stack.start && sp < thread.stack.end;
    size_t size = on_stack ? MIN(thread.stack.end - sp, DEEP_STACK_MAX) : BLOCKED_STACK_MAX / 4;
    struct registers registers = {.pc = pc, .sp = sp};

    /* What lies above the root, such as thread-local variables, can make any stack look large. */
    if (walk_copy(slot, registers, copy, MIN(size, BLOCKED_STACK_MAX), frames, frame_count))
        return true;
    _cleanup_(freep) uint8_t *larger = size > BLOCKED_STACK_MAX ? malloc(size) : NULL;
    return larger && walk_copy(slot, registers, larger, size, frames, frame_count);
}

const char *blocked_call_name(long number) {
#define CALL(name)                                                                                 \
    { SYS_##name, #name }
    // clang-format off
    static const struct {
        int number;
        char name[20];
    } calls[] = {
        CALL(futex), CALL(read), CALL(write), CALL(readv), CALL(writev), CALL(pread64),
        CALL(pwrite64), CALL(preadv), CALL(pwritev), CALL(openat), CALL(close), CALL(ioctl),
        CALL(fcntl), CALL(flock), CALL(fsync), CALL(fdatasync), CALL(sync), CALL(syncfs),
        CALL(msync), CALL(sync_file_range), CALL(fallocate), CALL(ftruncate), CALL(newfstatat),
        CALL(statx), CALL(getdents64), CALL(unlinkat), CALL(renameat), CALL(sendfile),
        CALL(splice), CALL(copy_file_range), CALL(ppoll), CALL(pselect6), CALL(epoll_pwait),
        CALL(epoll_pwait2), CALL(accept), CALL(accept4), CALL(connect), CALL(recvfrom),
        CALL(recvmsg), CALL(recvmmsg), CALL(sendto), CALL(sendmsg), CALL(sendmmsg),
        CALL(nanosleep), CALL(clock_nanosleep), CALL(restart_syscall), CALL(wait4), CALL(waitid),
        CALL(rt_sigtimedwait), CALL(rt_sigsuspend), CALL(semop), CALL(semtimedop), CALL(msgrcv),
        CALL(msgsnd), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(io_getevents),
        CALL(io_uring_enter), CALL(mmap), CALL(munmap), CALL(mprotect), CALL(madvise),
        CALL(clone), CALL(clone3), CALL(execve), CALL(getrandom), CALL(sched_yield),
#ifdef __x86_64__
        CALL(poll), CALL(select), CALL(epoll_wait), CALL(pause), CALL(open), CALL(vfork),
        CALL(unlink), CALL(rename),
#endif
    };
    // clang-format on
#undef CALL
    for (size_t i = 0; i < ELEMENTSOF(calls); i++)
        if (calls[i].number == number)
            return calls[i].name;
    return NULL;
}
