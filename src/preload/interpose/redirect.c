#include "preload/interpose/redirect.h"

#include <sys/auxv.h>

#include "base/dynsym.h"
#include "base/lock.h"
#include "preload/heap/allocator.h"
#include "preload/interpose/bootstrap.h"
#include "preload/runtime/log.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/unwind/modules.h"

/* Before glibc 2.34, three objects share the functions. Each is known by one that it defines. */
static const struct {
    const char *file, *function;
} glibc_parts[] = {
    {"libc.so.", "malloc"}, {"libpthread.so.", "pthread_create"}, {"libdl.so.", "dlopen"}};

/* One of those objects, and the pages that hold its symbols. */
struct part {
    const struct link_map *object;
    struct dynsym_table table;
    int protection;
};

static struct lock lock;
static atomic_bool done, was_refused;

static bool is_part_of_glibc(const struct link_map *object) {
    for (size_t i = 0; i < ELEMENTSOF(glibc_parts); i++)
        if (startswith(basename(object->l_name), glibc_parts[i].file))
            return true;
    return false;
}

/* Calls nothing that a sanitizer stands in front of. */
static bool has_other_allocator(void) {
    const struct link_map *self = dynsym_self(), *next = dynsym_definer(self->l_next, "malloc");
    return dynsym_definer(dynsym_program(), "malloc") != self || !next ||
           !dynsym_find(next, SIGN_OF_GLIBC);
}

bool redirect_is_safe(const char *name) {
    if (is_allocator_function(name)) {
        /* Another allocator may be in the middle of its own start. */
        if (has_other_allocator())
            return false;
        bootstrap();
        return allocator_choice.jemalloc.is_builtin || allocator_choice.is_in_front;
    }
    const struct link_map *next = dynsym_definer(dynsym_self()->l_next, name);
    return next && is_part_of_glibc(next);
}

static bool is_function(const Elf64_Sym *symbol) {
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* A function has several symbols: one for each of its names and versions. */
static Elf64_Sym *next_symbol_at(const struct dynsym_table *table, Elf64_Sym *from,
                                 Elf64_Addr value) {
    for (Elf64_Sym *symbol = from; symbol < table->symbols + table->count; symbol++)
        if (symbol->st_value == value && is_function(symbol))
            return symbol;
    return NULL;
}

#define FOR_EACH_SYMBOL_AT(table, value)                                                           \
    for (Elf64_Sym *symbol = next_symbol_at(table, (table)->symbols, value); symbol;               \
         symbol = next_symbol_at(table, symbol + 1, value))

/* A wrapper of one name may look for another, as one of fork() does for __fork(). */
static bool may_redirect(const struct dynsym_table *table, Elf64_Addr value) {
    bool may = true;
    FOR_EACH_SYMBOL_AT(table, value) {
        const char *name = table->names + symbol->st_name;
        if (is_allocator_function(name))
            return redirect_is_safe(name);
        may = may && redirect_is_safe(name);
    }
    return may;
}

static void redirect_function(const struct part *part, const char *name) {
    const struct link_map *self = dynsym_self(), *object = part->object;
    Elf64_Sym *theirs = dynsym_find(object, name);
    if (!theirs)
        return;
    Elf64_Addr value = theirs->st_value;
    uintptr_t address = object->l_addr + value;
    bool is_done = address >= OWN_CODE_START && address < OWN_CODE_END;
    if (is_done || !may_redirect(&part->table, value))
        return;

    /* libpthread has wrappers of its own, such as a fork() that calls libc's __libc_fork(). */
    bool is_next = is_allocator_function(name) || dynsym_definer(self->l_next, name) == object;
    FOR_EACH_SYMBOL_AT(&part->table, value) {
        void *ours = dynsym_address(self, part->table.names + symbol->st_name);
        if (!ours && is_next)
            ours = dynsym_address(self, name);
        /* In one store, for other threads that are looking it up. */
        if (ours)
            __atomic_store_n(&symbol->st_value, (uintptr_t)ours - object->l_addr, __ATOMIC_RELAXED);
    }
}

static bool protect_symbols(const struct part *part, int protection) {
    uintptr_t start = (uintptr_t)part->table.symbols & -getauxval(AT_PAGESZ);
    uintptr_t end = (uintptr_t)(part->table.symbols + part->table.count);
    return sys_call(SYS_mprotect, start, end - start, protection) == 0;
}

static bool redirect_part(const struct part *part) {
    if (!protect_symbols(part, part->protection | PROT_WRITE))
        return false;
    struct dynsym_table ours = dynsym_table(dynsym_self());
    for (size_t i = 0; i < ours.count; i++)
        if (is_function(&ours.symbols[i]))
            redirect_function(part, ours.names + ours.symbols[i].st_name);
    protect_symbols(part, part->protection);
    return true;
}

/* By dladdr(), whose lock a fork child always finds free, unlike that of dl_iterate_phdr(). */
static int find_part(const char *function, struct part *part) {
    const struct link_map *object = dynsym_definer(dynsym_self()->l_next, function);
    while (object && !is_part_of_glibc(object))
        object = dynsym_definer(object->l_next, function);
    Dl_info info;
    if (!object || !dladdr(object->l_ld, &info))
        return -ENOENT;

    *part = (struct part){.object = object, .table = dynsym_table(object)};
    const Elf64_Ehdr *elf = info.dli_fbase;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)elf + elf->e_phoff);
    uintptr_t offset = (uintptr_t)part->table.symbols - object->l_addr;
    for (const Elf64_Phdr *segment = segments; segment < segments + elf->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            part->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                               (segment->p_flags & PF_X ? PROT_EXEC : 0);
            return 0;
        }
    return -ENOENT;
}

static void redirect_all_parts(void) {
    /* All that takes the loader's lock comes before ours: another caller may hold the loader's. */
    next_resolve();
    struct part parts[ELEMENTSOF(glibc_parts)];
    size_t count = 0;
    for (size_t i = 0; i < ELEMENTSOF(glibc_parts); i++)
        if (find_part(glibc_parts[i].function, &parts[count]) == 0 &&
            (count == 0 || parts[count].object != parts[0].object))
            count++;

    HOLD(&lock);
    if (done)
        return;
    for (size_t i = 0; i < count; i++)
        if (!redirect_part(&parts[i]))
            was_refused = true;
    done = true;
}

void redirect_libc(void) {
    /* Another library may wrap what we call here, and look names up as it does. */
    static THREAD_LOCAL bool is_under_way;
    /* An allocator or a sanitizer that looks names up as it starts is not ready for our start. */
    if (done || is_under_way || (!process.active && has_other_allocator()))
        return;
    KEEP_ERRNO;
    is_under_way = true;
    bootstrap();
    if (process.wanted)
        redirect_all_parts();
    is_under_way = false;
}

bool redirect_was_refused(void) {
    return was_refused;
}

void redirect_for_deep_binding(void) {
    static atomic_bool has_warned;
    redirect_libc();
    if (was_refused && allocator_choice.jemalloc.is_builtin && !atomic_exchange(&has_warned, true))
        log_message(LOG_ERROR,
                    "the program loads a library with RTLD_DEEPBIND, and may crash if that frees "
                    "memory, as the system refuses mprotect; PROFHTTP_HEAP=0 avoids this");
}

void redirect_after_fork(void) {
    lock = (struct lock){0};
}
