#include "preload/unwind/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/hash.h"
#include "base/lock.h"
#include "base/pages.h"
#include "preload/unwind/cache.h"

#define MODULES_MAX 8192
#define PATHS_SIZE (2 * MIB)

struct table {
    struct module modules[MODULES_MAX];
    bool seen[MODULES_MAX]; /* by the update under way */
    char paths[PATHS_SIZE];
};

/* Changed only inside dl_iterate_phdr, so the loader's lock protects it. */
static struct table *table;
static size_t module_count, paths_used, search_from;
static unsigned long long changes_seen;

static _Atomic uintptr_t vacated_start = UINTPTR_MAX, vacated_limit;
static atomic_uint unloading, pins;
static THREAD_LOCAL unsigned unloading_here;

struct build_id {
    const uint8_t *bytes;
    size_t size;
};

static struct build_id find_build_id(uintptr_t bias, const Elf64_Phdr *headers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (headers[i].p_type != PT_NOTE)
            continue;
        size_t align = headers[i].p_align == 8 ? 8 : 4;
        uintptr_t at = bias + headers[i].p_vaddr, end = at + headers[i].p_memsz;
        /* A tool that rewrote the file can leave a note outside every loaded segment. */
        if (!memory_is_readable(at))
            continue;
        while (at + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
            uintptr_t bytes = roundup(at + sizeof *note + note->n_namesz, align);
            at = roundup(bytes + note->n_descsz, align);
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0)
                return (struct build_id){(const uint8_t *)bytes, MIN(note->n_descsz, 32)};
        }
    }
    return (struct build_id){0};
}

/* Without a build id, the sizes of its segments tell a library from an earlier one at its path. */
static uint16_t make_tag(struct build_id id, const char *path, const Elf64_Phdr *headers,
                         size_t count) {
    uint64_t hash =
        id.size ? hash_bytes(0, id.bytes, id.size)
                : hash_bytes(hash_bytes(0, path, strlen(path)), headers, count * sizeof *headers);
    return 1 + hash % OBJECT_TAG_MAX;
}

_hot_ uint16_t modules_tag(uintptr_t address, const struct dl_find_object *object) {
    if (unloading == 0 && (address < vacated_start || address >= vacated_limit))
        return 0;
    if (!object)
        return TAG_NO_OBJECT;
    const struct link_map *map = object->dlfo_link_map;
    const Elf64_Ehdr *elf = object->dlfo_map_start;
    /* The main program never leaves, and its map_start need not be its header. */
    if (map->l_name[0] == '\0' || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    size_t count = elf->e_phoff + elf->e_phnum * sizeof(Elf64_Phdr) <= 4096 ? elf->e_phnum : 0;
    const Elf64_Phdr *headers = (const Elf64_Phdr *)((const char *)elf + elf->e_phoff);
    return make_tag(find_build_id(map->l_addr, headers, count), map->l_name, headers, count);
}

static void note_loaded(const struct module *found) {
    /* Objects come in the same order every time, so the match is usually the next entry. */
    for (size_t n = 0; n < module_count; n++) {
        size_t i = (search_from + n) % module_count;
        struct module *module = &table->modules[i];
        if (module->start == found->start && module->limit == found->limit &&
            module->tag == found->tag && streq(module->build_id, found->build_id) &&
            streq(module->path, found->path)) {
            table->seen[i] = true;
            module->loaded = true;
            search_from = i + 1;
            return;
        }
    }
    size_t size = strlen(found->path) + 1;
    if (module_count == MODULES_MAX || size > PATHS_SIZE - paths_used) {
        /* Its unloading will go unseen, so from now on every frame is tagged. */
        vacated_start = 0;
        vacated_limit = UINTPTR_MAX;
        return;
    }
    table->seen[module_count] = true;
    struct module *module = memcpy(&table->modules[module_count++], found, sizeof *found);
    module->path = memcpy(table->paths + paths_used, found->path, size);
    paths_used += size;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size, (void)context;
    const uintptr_t page = getauxval(AT_PAGESZ);
    struct build_id id = find_build_id(info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum);
    struct module found = {.bias = info->dlpi_addr,
                           .path = info->dlpi_name,
                           .tag = make_tag(id, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum),
                           .loaded = true};
    for (size_t i = 0; i < id.size * 2; i++)
        found.build_id[i] = "0123456789abcdef"[id.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];

    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (!found.header)
            found.header = start - segment->p_offset;
        if (!(segment->p_flags & PF_X))
            continue;
        found.start = start & -page;
        found.limit = roundup(start + segment->p_memsz, page);
        found.offset = segment->p_offset & -page;
        note_loaded(&found);
    }
    return 0;
}

static void vacate(struct module *module) {
    vacated_start = MIN(vacated_start, module->start);
    vacated_limit = MAX(vacated_limit, module->limit);
    module->loaded = false;
    rule_cache_forget(module->start, module->limit);
}

/* Called for the first object alone, for the sake of the lock, which is recursive. */
static int update_locked(struct dl_phdr_info *info, size_t size, void *count) {
    (void)size;
    if (!table)
        table = pages_map(sizeof *table);
    if (table && changes_seen != info->dlpi_adds + info->dlpi_subs) {
        changes_seen = info->dlpi_adds + info->dlpi_subs;
        for (size_t i = 0; i < module_count; i++)
            table->seen[i] = false;
        dl_iterate_phdr(visit_object, NULL);
        for (size_t i = 0; i < module_count; i++)
            if (table->modules[i].loaded && !table->seen[i])
                vacate(&table->modules[i]);
    }
    *(size_t *)count = module_count;
    return 1;
}

size_t modules_update(const struct module **modules) {
    KEEP_ERRNO;
    size_t count = 0;
    dl_iterate_phdr(update_locked, &count);
    if (modules)
        *modules = table ? table->modules : NULL;
    return count;
}

void modules_before_unload(void) {
    unloading_here++;
    unloading++;
    await_readers(&pins);
}

void modules_after_unload(void) {
    unloading--;
    unloading_here--;
}

void modules_after_fork(void) {
    pins = 0;
    unloading = unloading_here;
}

_hot_ bool modules_pin(void) {
    pins++;
    return unloading == 0;
}

_hot_ void modules_unpin(void) {
    pins--;
}
