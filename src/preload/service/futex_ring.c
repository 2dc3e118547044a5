#include "preload/service/futex_ring.h"

#include <sys/prctl.h>

/* Newer than the headers. */
#define RING_FUTEX_WAIT 51
#define FUTEX_OF_32_BITS 2

bool is_filtered(void) {
    return sys_call(SYS_prctl, PR_GET_SECCOMP) != 0;
}

/* With one entry, each of the two parts is smaller than a page. */
static void *map_part(int fd, off_t part) {
    void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, part);
    if (page == MAP_FAILED)
        return NULL;
    sys_call(SYS_madvise, page, getpagesize(), MADV_DONTFORK);
    return page;
}

int futex_ring_keep_fd(struct futex_ring *ring) {
    if (ring->queues)
        munmap(TAKE_PTR(ring->queues), getpagesize());
    if (ring->request)
        munmap(TAKE_PTR(ring->request), getpagesize());
    return take_fd(&ring->fd);
}

void futex_ring_close(struct futex_ring *ring) {
    int fd = futex_ring_keep_fd(ring);
    closep(&fd);
}

bool futex_ring_open(struct futex_ring *ring) {
    *ring = (struct futex_ring){.fd = -1};
    int fd = is_filtered() ? -1 : (int)sys_call(SYS_io_uring_setup, 1, &ring->layout);
    if (fd < 0)
        return false;
    ring->fd = fd;
    ring->queues = map_part(fd, IORING_OFF_SQ_RING);
    ring->request = map_part(fd, IORING_OFF_SQES);
    if (!ring->queues || !ring->request || !(ring->layout.features & IORING_FEAT_SINGLE_MMAP))
        futex_ring_close(ring);
    return ring->fd >= 0;
}

static _Atomic uint32_t *field(const struct futex_ring *ring, uint32_t offset) {
    return (_Atomic uint32_t *)(ring->queues + offset);
}

/* Takes the answer to the last wait, if it has one. False if that is a refusal. */
static bool take_answer(struct futex_ring *ring) {
    const struct io_cqring_offsets *at = &ring->layout.cq_off;
    uint32_t head = *field(ring, at->head);
    if (head == *field(ring, at->tail))
        return true;
    const struct io_uring_cqe *answers = (const struct io_uring_cqe *)(ring->queues + at->cqes);
    int result = answers[head & *field(ring, at->ring_mask)].res;
    *field(ring, at->head) = head + 1;
    return result == 0 || result == -EAGAIN;
}

bool futex_ring_wait(struct futex_ring *ring, futex_t *futex, uint32_t value) {
    if (!take_answer(ring))
        return false;
    /* The futex's flags go in fd, and its value in off. Its mask follows the named fields. */
    union {
        struct io_uring_sqe named;
        uint64_t words[8];
    } request = {.named = {.opcode = RING_FUTEX_WAIT,
                           .fd = FUTEX_OF_32_BITS,
                           .addr = (uintptr_t)futex,
                           .off = value}};
    request.words[6] = FUTEX_BITSET_MATCH_ANY;
    *ring->request = request.named;
    ++*field(ring, ring->layout.sq_off.tail);
    return sys_call(SYS_io_uring_enter, ring->fd, 1) == 1;
}
