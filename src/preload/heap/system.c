#include "preload/heap/system.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "base/number.h"
#include "preload/heap/control.h"
#include "preload/heap/large_cache.h"

#define STARTING_SIZE (400 * KIB)
#define CRAMPED_SIZE (2048 * MIB)
#define ONE_ARENA_SIZE (512 * MIB)

/* It maps ever larger ranges and keeps them, so there are few. */
static struct address_range mapped[4096] _bulky_;
static _Atomic size_t mapped_count;

/* For each piece of the address space, whether a range may touch it. Many pieces share a bit. */
#define PIECE_SHIFT 21
static _Atomic uint64_t touched[64];

static bool cramped, is_exact;
static atomic_bool confined, used_break;

static bool is_within(int resource, size_t size) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur <= size;
}

bool system_is_cramped(void) {
    cramped = is_within(RLIMIT_AS, CRAMPED_SIZE) || is_within(RLIMIT_DATA, CRAMPED_SIZE);
    return cramped;
}

void system_limit_glibc_arenas(void) {
    if (is_within(RLIMIT_AS, ONE_ARENA_SIZE))
        mallopt(M_ARENA_MAX, 1);
}

static bool ranges_are_known(void) {
    return !cramped && mapped_count <= ELEMENTSOF(mapped);
}

size_t system_ranges(const struct address_range **ranges) {
    *ranges = mapped;
    return ranges_are_known() ? MIN(mapped_count, ELEMENTSOF(mapped)) : 0;
}

static void mark_touched(struct address_range range) {
    for (uintptr_t piece = range.start >> PIECE_SHIFT; piece <= range.end >> PIECE_SHIFT; piece++)
        touched[piece / 64 % ELEMENTSOF(touched)] |= UINT64_C(1) << piece % 64;
}

bool system_has_given(uintptr_t address) {
    uintptr_t piece = address >> PIECE_SHIFT;
    if (!(touched[piece / 64 % ELEMENTSOF(touched)] >> piece % 64 & 1))
        return false;
    for (size_t i = MIN(mapped_count, ELEMENTSOF(mapped)); i-- > 0;)
        if (address < __atomic_load_n(&mapped[i].end, __ATOMIC_ACQUIRE) &&
            address >= mapped[i].start)
            return true;
    return false;
}

bool system_may_have_given(uintptr_t address) {
    return !ranges_are_known() || used_break || system_has_given(address);
}

void system_list_exactly(void) {
    is_exact = true;
}

void system_confine(void) {
    confined = true;
}

/* free() must keep errno, and this fails on locked memory. */
int jemalloc_calls_madvise(void *address, size_t size, int advice) {
    if (!confined)
        return sys_call(SYS_madvise, address, size, advice) < 0 ? -1 : 0;
    if (advice != MADV_DONTNEED)
        return -1;
    /* Fresh pages in their place have the same effect. */
    KEEP_ERRNO;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    return mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}

void *jemalloc_calls_mmap(void *address, size_t size, int protection, int flags, int fd, off_t at) {
    KEEP_ERRNO;
    void *pages = mmap(address, size, protection, flags, fd, at);
    if (pages == MAP_FAILED && large_cache_empty())
        pages = mmap(address, size, protection, flags, fd, at);
    /* As it starts, it writes to this much of its first large range: one call is cheaper than a
     * page fault for each page. */
    static bool started;
    if (!started && size >= MIB && pages != MAP_FAILED) {
        started = true;
        jemalloc_calls_madvise(pages, STARTING_SIZE, MADV_POPULATE_WRITE);
    }
    size_t i = pages != MAP_FAILED && !address ? mapped_count++ : SIZE_MAX;
    if (i < ELEMENTSOF(mapped)) {
        /* In this order, a reader never finds a range that starts at 0. */
        mapped[i].start = (uintptr_t)pages;
        __atomic_store_n(&mapped[i].end, (uintptr_t)pages + size, __ATOMIC_RELEASE);
        mark_touched(mapped[i]);
    } else if (is_exact && i != SIZE_MAX) {
        sys_call(SYS_munmap, pages, size);
        return MAP_FAILED;
    }
    return pages;
}

/* While it keeps its ranges, it unmaps only whole ones, or their ends to align them. */
int jemalloc_calls_munmap(void *address, size_t size) {
    if (is_exact) {
        jemalloc_calls_madvise(address, size, MADV_DONTNEED);
        return 0;
    }
    uintptr_t start = (uintptr_t)address, end = start + size;
    for (size_t i = 0; ranges_are_known() && i < MIN(mapped_count, ELEMENTSOF(mapped)); i++) {
        if (mapped[i].start == start)
            mapped[i].start = MIN(end, mapped[i].end);
        else if (mapped[i].end == end)
            mapped[i].end = MAX(start, mapped[i].start);
    }
    /* At the limit of mappings the addresses are lost, which is nothing to complain of. */
    if (sys_call(SYS_munmap, address, size) < 0)
        jemalloc_calls_madvise(address, size, MADV_DONTNEED);
    return 0;
}

/* It moves the break when mmap() fails, or if MALLOC_CONF says so. */
void *jemalloc_calls_sbrk(intptr_t increment) {
    if (is_exact)
        return (void *)-1;
    if (increment != 0)
        used_break = true;
    return sbrk(increment);
}

int jemalloc_calls_sched_yield(void) {
    return confined ? 0 : (int)sys_call(SYS_sched_yield);
}

/* It needs the time only to age free pages, and the kernel tells this one without a system call
 * whatever its clock source is. */
int jemalloc_calls_clock_gettime(clockid_t clock, struct timespec *time) {
    return clock_gettime(confined ? CLOCK_MONOTONIC_COARSE : clock, time);
}

/* Lets a dump work where there is no /proc. */
int jemalloc_calls_creat(const char *path, mode_t mode) {
    const char *number = startswith(path, HEAP_DUMP_PATH);
    uint64_t fd;
    return number && parse_u64(number, 0, INT_MAX, &fd) == 0 ? dup((int)fd) : creat(path, mode);
}

/* The backtrace hook takes the place of libgcc's unwinder, which is not linked. */
int jemalloc_calls_unwinder(void) {
    return 0;
}
int jemalloc_calls_unwinder_again(void) __attribute__((alias("jemalloc_calls_unwinder")));
