#include "preload/interpreter/memory.h"

#include "base/sys.h"

static void forget_pages(struct memory *memory) {
    memset(memory->pages, 0, sizeof memory->pages);
}

void memory_start_copying(struct memory *memory, bool is_own_thread) {
    memory->is_in_place = false;
    memory->is_own_thread = is_own_thread;
    forget_pages(memory);
}

void memory_read_in_place(struct memory *memory) {
    memory->is_in_place = true;
    forget_pages(memory);
}

static size_t slot_of(uintptr_t page) {
    return page / MEMORY_PAGE % MEMORY_PAGES_KNOWN;
}

static const uint8_t *view_in_place(struct memory *memory, uintptr_t address, size_t size) {
    for (uintptr_t page = address & -MEMORY_PAGE; page < address + size; page += MEMORY_PAGE) {
        if (memory->pages[slot_of(page)] != page && !memory_is_readable(page))
            return NULL;
        memory->pages[slot_of(page)] = page;
    }
    return (const uint8_t *)address;
}

static bool copy(struct memory *memory, uint8_t *out, uintptr_t address, size_t size) {
    long copied = memory_copy(out, address, size);
    if (copied < 0 && memory->is_own_thread)
        memory_read_in_place(memory);
    return copied == (long)size;
}

static const uint8_t *view_copy(struct memory *memory, uintptr_t address, size_t size) {
    uintptr_t page = address & -MEMORY_PAGE;
    if (address + size > page + MEMORY_PAGE)
        return copy(memory, memory->long_copy, address, size) ? memory->long_copy : NULL;
    size_t slot = slot_of(page);
    if (memory->pages[slot] != page && !copy(memory, memory->copies[slot], page, MEMORY_PAGE))
        return NULL;
    memory->pages[slot] = page;
    return memory->copies[slot] + (address - page);
}

const uint8_t *memory_view(struct memory *memory, uintptr_t address, size_t size) {
    if (address < MEMORY_PAGE || address > ADDRESS_MASK || size > MEMORY_VIEW_MAX)
        return NULL;
    const uint8_t *view = memory->is_in_place ? NULL : view_copy(memory, address, size);
    return memory->is_in_place ? view_in_place(memory, address, size) : view;
}
