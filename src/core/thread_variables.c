#include "core/thread_variables.h"

#include <elfutils/libdw.h>
#include <string.h>

#include "abi/host.h"
#include "base/dynsym.h"

/* Each of these alone uses its variables, so no code finds a second copy through the loader. */
static struct module_variables {
    size_t module; /* the loader's number, or 0 */
    size_t place;  /* in a thread's room */
    const void *first_values;
    size_t first_values_size; /* the rest start as 0 */
} modules[3];

static size_t module_count;

/* The first byte of a room says whether the first values have been copied into it. */
static size_t room_used = OWN_VARIABLES_ALIGNMENT;

static bool holds(const struct dl_phdr_info *object, const void *code) {
    struct dl_find_object found;
    return _dl_find_object((void *)code, &found) == 0 &&
           found.dlfo_link_map->l_addr == object->dlpi_addr;
}

static int place_variables(struct dl_phdr_info *object, size_t info_size, void *unused) {
    (void)info_size, (void)unused;
    if (!holds(object, thread_variable) && !holds(object, dwarf_errno) && !holds(object, elf_errno))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        size_t size = roundup(segment->p_memsz, OWN_VARIABLES_ALIGNMENT);
        if (segment->p_type == PT_TLS && segment->p_align <= OWN_VARIABLES_ALIGNMENT &&
            room_used + size <= OWN_VARIABLES_SIZE && module_count < ELEMENTSOF(modules)) {
            modules[module_count++] = (struct module_variables){
                object->dlpi_tls_modid, room_used,
                (const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz};
            room_used += size;
        }
    }
    return 0;
}

__attribute__((constructor)) static void place_all_variables(void) {
    dl_iterate_phdr(place_variables, NULL);
}

static void *ask_loader(const struct variable_index *index) {
    static void *(*_Atomic function)(const struct variable_index *);
    if (!function) {
        const struct link_map *loader = dynsym_definer(dynsym_program(), "_rtld_global");
        function = dynsym_address(loader, "__tls_get_addr");
    }
    return function(index);
}

static void fill(char *room) {
    for (size_t i = 0; i < module_count; i++)
        memcpy(room + modules[i].place, modules[i].first_values, modules[i].first_values_size);
    room[0] = true;
}

void *thread_variable(const struct variable_index *index) {
    char *room = host ? host->own_variables() : NULL;
    if (room && !room[0])
        fill(room);
    for (size_t i = 0; room && i < module_count; i++)
        if (modules[i].module == index->module)
            return room + modules[i].place + index->offset;
    return ask_loader(index);
}
