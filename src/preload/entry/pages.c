#include "preload/entry/pages.h"

#include <sys/auxv.h>

#include "base/sys.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((visibility("hidden"))) const Elf64_Ehdr __ehdr_start;

struct pages pages_of(uintptr_t bias, const Elf64_Phdr *segments, size_t count, uint32_t type) {
    uintptr_t page_size = getauxval(AT_PAGESZ);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != type)
            continue;
        uintptr_t start = bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (type == PT_GNU_RELRO)
            return (struct pages){start & -page_size, end & -page_size, PROT_READ};
        return (struct pages){start & -page_size, end,
                              PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0)};
    }
    return (struct pages){0};
}

struct pages pages_of_self(uint32_t type) {
    uintptr_t bias = (uintptr_t)&__ehdr_start;
    return pages_of(bias, (const Elf64_Phdr *)(bias + __ehdr_start.e_phoff), __ehdr_start.e_phnum,
                    type);
}

bool pages_protect(const struct pages *pages, int more) {
    size_t size = pages->end - pages->start;
    return size == 0 || sys_call(SYS_mprotect, pages->start, size, pages->protection | more) == 0;
}
