#include "preload/locks/imports.h"

#include <link.h>
#include <sys/auxv.h>

#include "abi/sample.h"
#include "base/lock.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/next.h"

#ifdef __x86_64__
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT
};
#else
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT
};
#endif

struct change {
    const struct detour *detours;
    size_t count;
    uintptr_t lowest, highest; /* of their `from` */
    int refusal;
};

/* One loaded object. */
struct importer {
    uintptr_t bias, page_size;
    const Elf64_Dyn *dynamic;
    struct address_range read_only; /* the pages that the loader protects once it has filled them */
};

/* Has the kernel add 0 to the word. */
static bool is_writable(uintptr_t *slot) {
    futex_t nobody = 0;
    return NEXT(syscall)(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, slot,
                         FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static int write_slot(const struct importer *object, uintptr_t *slot, const struct detour *detour) {
    uintptr_t page = (uintptr_t)slot & -object->page_size, expected = detour->from;
    bool is_protected = page >= object->read_only.start && page < object->read_only.end;
    /* Otherwise the loader is still at work here, and could protect the page as we write to it; or
     * the program has changed the protection, and it is not ours to change back. */
    if (is_protected == is_writable(slot))
        return 0;
    long r =
        is_protected ? sys_call(SYS_mprotect, page, object->page_size, PROT_READ | PROT_WRITE) : 0;
    if (r < 0)
        return (int)r;
    __atomic_compare_exchange_n(slot, &expected, detour->to, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    if (is_protected)
        sys_call(SYS_mprotect, page, object->page_size, PROT_READ);
    return 0;
}

static uint64_t dynamic_value(const struct importer *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static void change_table(const struct importer *object, Elf64_Sxword table_tag,
                         Elf64_Sxword size_tag, size_t first, struct change *change) {
    uintptr_t address = dynamic_value(object, table_tag);
    size_t count = address ? dynamic_value(object, size_tag) / sizeof(Elf64_Rela) : 0;
    /* The loader has added the bias, unless the dynamic section is read-only. */
    const Elf64_Rela *table = (void *)(address < object->bias ? address + object->bias : address);
    for (size_t i = first; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        if (type != CALL_SLOT && type != ADDRESS_SLOT)
            continue;
        uintptr_t *slot = (uintptr_t *)(object->bias + table[i].r_offset);
        uintptr_t value = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (value < change->lowest || value > change->highest)
            continue;
        for (size_t k = 0; k < change->count; k++) {
            int r = value == change->detours[k].from ? write_slot(object, slot, &change->detours[k])
                                                     : 0;
            change->refusal = change->refusal ?: r;
        }
    }
}

/* No object is unloaded while a callback runs. */
static int change_object(struct dl_phdr_info *info, size_t size, void *change) {
    (void)size;
    struct importer object = {info->dlpi_addr, getauxval(AT_PAGESZ)};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = object.bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_GNU_RELRO)
            object.read_only =
                (struct address_range){start & -object.page_size, end & -object.page_size};
    }
    if (!object.dynamic || object.dynamic == _DYNAMIC)
        return 0;
    change_table(&object, DT_JMPREL, DT_PLTRELSZ, 0, change);
    /* The relative ones come first. They are most of the table, and name no function. */
    change_table(&object, DT_RELA, DT_RELASZ, dynamic_value(&object, DT_RELACOUNT), change);
    return 0;
}

int imports_change(const struct detour *detours, size_t count) {
    KEEP_ERRNO;
    struct change change = {detours, count, .lowest = UINTPTR_MAX};
    for (size_t i = 0; i < count; i++) {
        change.lowest = MIN(change.lowest, detours[i].from);
        change.highest = MAX(change.highest, detours[i].from);
    }
    gate_enter();
    dl_iterate_phdr(change_object, &change);
    gate_leave();
    return change.refusal;
}
