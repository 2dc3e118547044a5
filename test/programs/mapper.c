/* Maps memory when asked. Each line of input names a behaviour, and is answered by a line.
 * With an argument, it runs that behaviour and ends. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "common.h"

#define MIB (1L << 20)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define WRITABLE (PROT_READ | PROT_WRITE)

/* Each is a frame to look for. Small pages, so that what is resident is what was touched. */
#define SITE(name)                                                                                 \
    FRAME static char *name(void *address, long size, int flags) {                                 \
        char *pages = mmap(address, size, WRITABLE, flags, -1, 0);                                 \
        CHECK(pages != MAP_FAILED);                                                                \
        madvise(pages, size, MADV_NOHUGEPAGE);                                                     \
        return pages;                                                                              \
    }

SITE(map_a)
SITE(map_b)
SITE(map_c)
SITE(map_briefly)

static char *a;

/* As Go does: past libc, and so past any preloaded library. */
static long inline_call(long number, void *address, long size, long flags) {
#ifdef __x86_64__
    register long r10 __asm__("r10") = flags, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(address), "S"(size), "d"(WRITABLE), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = (long)address;
    register long x1 __asm__("x1") = size, x2 __asm__("x2") = WRITABLE, x3 __asm__("x3") = flags;
    register long x4 __asm__("x4") = -1, x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

static void map(void) {
    a = map_a(NULL, 64 * MIB, PRIVATE);
    memset(a, 1, 16 * MIB);
}

static void share(void) {
    memset(map_c(NULL, 8 * MIB, MAP_SHARED | MAP_ANONYMOUS), 1, 2 * MIB);
}

static void punch(void) {
    CHECK(munmap(a + 8 * MIB, 16 * MIB) == 0);
    CHECK(syscall(SYS_munmap, a + 60 * MIB, 4 * MIB) == 0);
    CHECK(munmap(a + 1, 4 * MIB) < 0);
}

static void overlay(void) {
    memset(map_b(a + 4 * MIB, 8 * MIB, PRIVATE | MAP_FIXED), 1, MIB);
    int file = open("/proc/self/exe", O_RDONLY);
    CHECK(mmap(a + 32 * MIB, 2 * MIB, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED);
}

static void shrink(void) {
    CHECK(mremap(a, 64 * MIB, 32 * MIB, 0) == a);
}

FRAME static void enlarge(void) {
    CHECK(mremap(a + 8 * MIB, 16 * MIB, 100 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

FRAME static void push_break(void) {
    char *start = sbrk(12 * MIB);
    CHECK(start != (void *)-1);
    memset(start, 1, 12 * MIB);
    CHECK(sbrk(-2 * MIB) != (void *)-1 && brk(start + 6 * MIB) == 0);
}

static void unmap_inline(void) {
    CHECK(inline_call(SYS_munmap, a, 64 * MIB, 0) == 0);
}

static void map_inline(void) {
    long pages = inline_call(SYS_mmap, a, 64 * MIB, PRIVATE);
    CHECK(pages > 0);
    memset((void *)pages, 1, 32 * MIB);
}

static void *fill_heap(void *unused) {
    for (int i = 0; i < 8192; i++)
        memset(escape(malloc(4096)), 1, 4096);
    for (int i = 0; i < 8; i++)
        memset(escape(malloc(4 * MIB)), 1, 4 * MIB);
    return unused;
}

FRAME static void allocate(void) {
    fill_heap(NULL);
    join_thread(start_thread(fill_heap, NULL));
}

/* Prints the child's pid. */
static void split(void) {
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(munmap(a, 32 * MIB) == 0);
        map_c(NULL, 5 * MIB, PRIVATE);
        CHECK(write(ready[1], "", 1) == 1);
        for (;;)
            pause();
    }
    while (read(ready[0], &(char){0}, 1) != 1)
        CHECK(errno == EINTR);
    printf("%d ", child);
}

/* More than the table holds. */
static void scatter(void) {
    for (int i = 0; i < 40000; i++)
        CHECK(mmap(NULL, getpagesize(), PROT_NONE, PRIVATE, -1, 0) != MAP_FAILED);
}

/* Seeded changes to one area. Prints how many bytes map_a and map_b should then have. */
static void shuffle(void) {
    enum {
        PAGES = 4096
    };
    static char owners[PAGES];
    long page = getpagesize(), totals[3] = {0};
    char *area = map_c(NULL, PAGES * page, PRIVATE);
    int file = open("/proc/self/exe", O_RDONLY);
    unsigned seed = 17;
    for (int i = 0; i < 20000; i++) {
        long count = 1 + rand_r(&seed) % (i % 100 == 0 ? 500 : 8);
        long first = rand_r(&seed) % (PAGES - count), size = count * page - i % 2;
        int owner = rand_r(&seed) % 3;
        char *at = area + first * page;
        if (owner == 0)
            CHECK(mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_FIXED, file, 0) == at);
        else
            (owner == 1 ? map_a : map_b)(at, size, PRIVATE | MAP_FIXED);
        memset(owners + first, owner, count);
    }
    for (int i = 0; i < PAGES; i++)
        totals[(int)owners[i]] += page;
    printf("%ld %ld ", totals[1], totals[2]);
}

static atomic_bool storm_is_over;

static void come_and_go(void) {
    long page = getpagesize();
    char *pages = map_briefly(NULL, 3 * page, PRIVATE);
    pages[0] = 1;
    CHECK(munmap(pages + page, page) == 0 && munmap(pages + 2 * page, page) == 0);
    CHECK(pages[0] == 1 && munmap(pages, page) == 0);
}

static void on_alarm(int number) {
    (void)number;
    int saved = errno;
    come_and_go();
    errno = saved;
}

static void *churn(void *unused) {
    for (int i = 0; i < 256 || !storm_is_over; i++) {
        come_and_go();
        if (i < 256)
            map_b(NULL, MIB / 16, PRIVATE);
    }
    return unused;
}

/* Threads, signal handlers and forks, all at once. Only map_b's 64 MiB stay. */
static void storm(void) {
    pthread_t threads[4];
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(churn, NULL);
    for (int i = 0, status; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            for (int j = 0; j < 100; j++)
                come_and_go();
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    if (a)
        split();
    storm_is_over = true;
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    signal(SIGALRM, SIG_IGN);
}

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        errno = EDOM;                                                                              \
        int failed = (long)(call) == -1;                                                           \
        printf("%s: %d %d\n", #call, failed, errno);                                               \
    } while (0)

/* Prints all that a caller can see. */
static void observe(void) {
    char *pages, *moved;
    SHOW(pages = mmap(NULL, 4 * MIB, WRITABLE, PRIVATE, -1, 0));
    SHOW(mmap(NULL, 0, WRITABLE, PRIVATE, -1, 0));
    SHOW(mmap64(NULL, MIB, WRITABLE, MAP_PRIVATE, -1, 0));
    SHOW(mmap(pages, MIB, WRITABLE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(munmap(pages + 1, MIB));
    SHOW(munmap(pages + MIB, MIB));
    SHOW(mmap(pages + MIB, MIB, WRITABLE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(mremap(pages, MIB, 2 * MIB, 0));
    pages[0] = 7;
    SHOW(moved = mremap(pages, MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, pages + 2 * MIB));
    printf("%ld %d\n", moved - pages, moved[0]);
    SHOW(mremap(pages, MIB, MIB, 0));
    SHOW(syscall(SYS_mmap, NULL, 0, WRITABLE, PRIVATE, -1, 0));
    SHOW(syscall(SYS_munmap, moved, MIB));
    SHOW(pages = sbrk(100));
    printf("%ld\n", (char *)sbrk(0) - pages);
    SHOW(sbrk(1L << 60));
    SHOW(brk(pages));
    printf("%ld\n", (char *)sbrk(0) - pages);
}

/* Runs before the constructor of any library. */
FRAME static void map_early(void) {
    if (mmap(NULL, 3 * MIB, WRITABLE, PRIVATE, -1, 0) == MAP_FAILED)
        _exit(98);
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = map_early;

int main(int argc, char **argv) {
#define ROW(name)                                                                                  \
    { #name, name }
    static const struct behaviour table[] = {
        ROW(map),     ROW(share),      ROW(punch),      ROW(overlay),      ROW(shrink),
        ROW(enlarge), ROW(push_break), ROW(map_inline), ROW(unmap_inline), ROW(allocate),
        ROW(split),   ROW(scatter),    ROW(shuffle),    ROW(storm),        ROW(observe)};
    if (argc > 1) {
        run_behaviour(table, COUNT(table), argv[1]);
        return 0;
    }
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        run_behaviour(table, COUNT(table), strtok(line, "\n"));
        puts("ok");
    }
    return 0;
}
