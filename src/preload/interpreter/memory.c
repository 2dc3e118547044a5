#include "preload/interpreter/memory.h"

#include "base/sys.h"

static void forget_pages(struct memory *memory) {
    memset(memory->pages, 0, sizeof memory->pages);
}

void memory_start_copying(struct memory *memory, bool is_own_thread) {
    memory->access = MEMORY_COPIED;
    memory->reader = 0;
    memory->is_own_thread = is_own_thread;
    forget_pages(memory);
}

void memory_read_in_place(struct memory *memory) {
    memory->access = MEMORY_CHECKED;
    forget_pages(memory);
}

static size_t slot_of(uintptr_t page) {
    return page / MEMORY_PAGE % MEMORY_PAGES_KNOWN;
}

static const uint8_t *view_checked(struct memory *memory, uintptr_t address, size_t size) {
    for (uintptr_t page = address & -MEMORY_PAGE; page < address + size; page += MEMORY_PAGE) {
        if (memory->pages[slot_of(page)] != page && !memory_is_readable(page))
            return NULL;
        memory->pages[slot_of(page)] = page;
    }
    return (const uint8_t *)address;
}

/* Copies the first so many pieces of `from`. Returns how many bytes. */
static size_t copy(struct memory *memory, size_t count) {
    memory->reader = memory->reader ?: sys_gettid();
    long r = sys_call(SYS_process_vm_readv, memory->reader, memory->to, count, memory->from, count);
    if (r < 0 && r != -EFAULT && memory->is_own_thread)
        memory_read_in_place(memory);
    return MAX(r, 0);
}

void memory_expect(struct memory *memory, const uintptr_t *addresses, size_t count) {
    size_t wanted = 0;
    for (size_t i = 0; memory->access == MEMORY_COPIED && i < count; i++) {
        uintptr_t page = addresses[i] & -MEMORY_PAGE;
        if (memory->pages[slot_of(page)] == page)
            continue;
        memory->pages[slot_of(page)] = page;
        memory->to[wanted] = (struct iovec){memory->copies[slot_of(page)], MEMORY_PAGE};
        memory->from[wanted++] = (struct iovec){(void *)page, MEMORY_PAGE};
    }
    if (wanted > 0 && copy(memory, wanted) < wanted * MEMORY_PAGE)
        forget_pages(memory);
}

static const uint8_t *view_copy(struct memory *memory, uintptr_t address, size_t size) {
    uintptr_t page = address & -MEMORY_PAGE;
    if (address + size > page + MEMORY_PAGE) {
        memory->to[0] = (struct iovec){memory->long_copy, size};
        memory->from[0] = (struct iovec){(void *)address, size};
        return copy(memory, 1) == size ? memory->long_copy : NULL;
    }
    memory_expect(memory, &address, 1);
    size_t slot = slot_of(page);
    return memory->pages[slot] == page ? memory->copies[slot] + (address - page) : NULL;
}

const uint8_t *memory_view(struct memory *memory, uintptr_t address, size_t size) {
    if (address < MEMORY_PAGE || address > ADDRESS_MASK || size > MEMORY_VIEW_MAX)
        return NULL;
    if (memory->access == MEMORY_TRUSTED || size == 0)
        return (const uint8_t *)address;
    const uint8_t *view = memory->access == MEMORY_COPIED ? view_copy(memory, address, size) : NULL;
    return memory->access == MEMORY_CHECKED ? view_checked(memory, address, size) : view;
}
