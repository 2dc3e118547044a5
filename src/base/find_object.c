/* _dl_find_object() for every glibc that we profile on. This definition is hidden, so it serves our
 * own calls alone. It passes them to libc's, which came with glibc 2.35, or else reads the loader's
 * list. Takes no lock, keeps errno, and is safe in a signal handler. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "base/dynsym.h"
#include "base/sys.h"

/* Another thread may free an entry of the list as we read it, and garbage could form a ring. */
#define OBJECTS_MAX 8192
#define SMALLEST_PAGE ((uintptr_t)4096)

/* Copies memory that may be unmapped at any moment. */
static bool copy_safely(void *out, uintptr_t address, size_t size) {
    long r = memory_copy(out, address, size);
    if (r >= 0)
        return (size_t)r == size;
    if (!memory_is_readable(address) || !memory_is_readable(address + size - sizeof(uint64_t)))
        return false;
    __builtin_memcpy(out, (const void *)address, size);
    return true;
}

/* What the list says of an object. */
struct candidate {
    struct link_map *map;
    uintptr_t bias, dynamic;
};

/* Fills found if these are the object's segments, and the address is among them. Like glibc's own,
 * it reports only the one segment of a main program that has gaps between them. */
static bool match_segments(const struct candidate *object, uintptr_t segments, size_t count,
                           uintptr_t address, struct dl_find_object *found) {
    uintptr_t low = UINTPTR_MAX, high = 0, own_low = 0, own_high = 0, eh_frame = 0, dynamic = 0;
    bool has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr segment = {0};
        if (!copy_safely(&segment, segments + i * sizeof segment, sizeof segment))
            return false;
        uintptr_t start = object->bias + segment.p_vaddr, end = start + segment.p_memsz;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = start;
        if (segment.p_type == PT_GNU_EH_FRAME)
            eh_frame = start;
        if (segment.p_type != PT_LOAD)
            continue;
        start &= -SMALLEST_PAGE;
        has_gaps |= high != 0 && start > roundup(high, SMALLEST_PAGE);
        low = MIN(low, start);
        high = MAX(high, end);
        if (address >= start && address < end) {
            own_low = start;
            own_high = end;
        }
    }
    if (has_gaps && object->map == _r_debug.r_map) {
        low = own_low;
        high = own_high;
    }
    if (dynamic != object->dynamic || address < low || address >= high)
        return false;
    found->dlfo_flags = 0;
    found->dlfo_map_start = (void *)low;
    found->dlfo_map_end = (void *)high;
    found->dlfo_link_map = object->map;
    found->dlfo_eh_frame = (void *)eh_frame;
    return true;
}

/* An object that was linked for an address other than 0 has its header there, on the page where its
 * hash table starts. */
static uintptr_t page_of_hash_table(const struct candidate *object) {
    Elf64_Dyn entry = {0};
    for (uintptr_t at = object->dynamic;
         copy_safely(&entry, at, sizeof entry) && entry.d_tag != DT_NULL; at += sizeof entry)
        if (entry.d_tag == DT_GNU_HASH || entry.d_tag == DT_HASH)
            return entry.d_un.d_ptr & -SMALLEST_PAGE;
    return 0;
}

static bool read_header(uintptr_t at, Elf64_Ehdr *elf) {
    return copy_safely(elf, at, sizeof *elf) && elf->e_ident[EI_MAG0] == ELFMAG0 &&
           elf->e_ident[EI_MAG1] == ELFMAG1 && elf->e_phentsize == sizeof(Elf64_Phdr);
}

static bool match_object(const struct candidate *object, uintptr_t address,
                         struct dl_find_object *found) {
    if (!object->map)
        return false;
    if (object->map == _r_debug.r_map)
        return match_segments(object, getauxval(AT_PHDR), getauxval(AT_PHNUM), address, found);
    Elf64_Ehdr elf = {0};
    uintptr_t header = object->bias;
    if (!read_header(header, &elf)) {
        header = page_of_hash_table(object);
        if (!read_header(header, &elf))
            return false;
    }
    return match_segments(object, header + elf.e_phoff, elf.e_phnum, address, found);
}

/* Objects do not overlap, so only the two whose dynamic sections are nearest can hold an address.
 */
static int find_in_list(void *pointer, struct dl_find_object *found) {
    uintptr_t address = (uintptr_t)pointer;
    struct candidate below = {0}, above = {.dynamic = UINTPTR_MAX};
    struct link_map *map = _r_debug.r_map;
    for (size_t i = 0; map && i < OBJECTS_MAX; i++) {
        struct link_map entry = {0};
        if (!copy_safely(&entry, (uintptr_t)map, sizeof entry))
            break;
        struct candidate object = {map, entry.l_addr, (uintptr_t)entry.l_ld};
        if (object.dynamic <= address && object.dynamic > below.dynamic)
            below = object;
        if (object.dynamic > address && object.dynamic < above.dynamic)
            above = object;
        map = entry.l_next;
    }
    return match_object(&above, address, found) || match_object(&below, address, found) ? 0 : -1;
}

typedef int find_object_fn(void *address, struct dl_find_object *found);

/* libc is loaded at the start, so the search ends before any object that could be unloaded. */
static __attribute__((noinline)) find_object_fn *choose(void) {
    const struct link_map *libc = dynsym_definer(_r_debug.r_map, SIGN_OF_GLIBC);
    const Elf64_Sym *symbol = libc ? dynsym_find(libc, "_dl_find_object") : NULL;
    return symbol ? (find_object_fn *)(libc->l_addr + symbol->st_value) : find_in_list;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int _dl_find_object(void *address, struct dl_find_object *result) {
    static find_object_fn *_Atomic chosen;
    if (unlikely(!chosen))
        chosen = choose();
    return chosen(address, result);
}
