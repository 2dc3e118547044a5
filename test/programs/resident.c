/* Makes memory resident in one way or another. Reads "BEHAVIOUR MIB" lines from stdin, and answers
 * each with one line. */
#include "common.h"

#include <alloca.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>

#define MIB ((size_t)1 << 20)

static size_t bytes;
static sem_t touched;

static void *fill(void *block, size_t size) {
    CHECK(block && block != MAP_FAILED);
    return escape(memset(block, 1, size));
}

/* Allocates blocks of the size, of which it keeps one in every so many; none, for 0. */
FRAME static void allocate(size_t size, size_t kept_one_in, int hold_ms) {
    size_t count = bytes / size;
    void **blocks = calloc(count, sizeof(*blocks));
    for (size_t i = 0; i < count; i++)
        blocks[i] = fill(malloc(size), size);
    usleep(hold_ms * 1000);
    for (size_t i = 0; i < count; i++)
        if (kept_one_in == 0 || i % kept_one_in != 0)
            free(blocks[i]);
    free(blocks);
}

FRAME static void live(void) {
    allocate(4096, 1, 0);
}

FRAME static void holes(void) {
    allocate(256, 8, 0);
}

FRAME static void freed(void) {
    allocate(4096, 0, 0);
}

FRAME static void spike(void) {
    allocate(16384, 0, 500);
}

FRAME static void block(void) {
    void *memory = escape(malloc(bytes));
    usleep(500000);
    free(memory);
}

static void *spike_thread(void *unused) {
    spike();
    return unused;
}

static void threads(void) {
    pthread_t all[8];
    bytes /= COUNT(all);
    for (size_t i = 0; i < COUNT(all); i++)
        all[i] = start_thread(spike_thread, NULL);
    for (size_t i = 0; i < COUNT(all); i++)
        join_thread(all[i]);
}

FRAME static void grow(void) {
    for (size_t i = 0; i < bytes / (MIB / 8); i++, usleep(500))
        CHECK(escape(malloc(MIB / 8)));
}

static void *free_all(void *channel) {
    for (void *block; read(*(int *)channel, &block, sizeof(block)) > 0;)
        free(block);
    return NULL;
}

/* For two seconds, one thread allocates and another frees. */
static void relay(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pthread_t consumer = start_thread(free_all, ends);
    for (double end = seconds_of(CLOCK_MONOTONIC) + 2; seconds_of(CLOCK_MONOTONIC) < end;) {
        void *block = malloc(bytes);
        CHECK(write(ends[1], &block, sizeof(block)) > 0);
        usleep(1000);
    }
    close(ends[1]);
    join_thread(consumer);
}

static void untouched(void) {
    CHECK(escape(malloc(bytes)));
}

static void mapped(void) {
    fill(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
}

static void shared(void) {
    fill(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), bytes);
}

static void file(void) {
    int fd = open("mapped-file", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(fd, (off_t)bytes) == 0);
    CHECK(mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0) != MAP_FAILED);
}

static void *use_stack(void *unused) {
    fill(alloca(4 * MIB), 4 * MIB);
    sem_post(&touched);
    pause();
    return unused;
}

static void stacks(void) {
    for (size_t i = 0; i < bytes / (4 * MIB); i++) {
        start_thread(use_stack, NULL);
        sem_wait(&touched);
    }
}

int main(void) {
    static const struct behaviour table[] = {
        {"live", live},           {"relay", relay},   {"holes", holes},     {"freed", freed},
        {"spike", spike},         {"block", block},   {"threads", threads}, {"grow", grow},
        {"untouched", untouched}, {"mapped", mapped}, {"shared", shared},   {"file", file},
        {"stacks", stacks}};
    sem_init(&touched, 0, 0);
    for (char name[16]; scanf("%15s %zu", name, &bytes) == 2; fflush(stdout)) {
        bytes *= MIB;
        run_behaviour(table, COUNT(table), name);
        puts("done");
    }
    return 0;
}
