/* The rules that the walk follows, against libdw's reading of the same libraries. */
#include "unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include "preload/unwind/arch.h"
#include "preload/unwind/cfi.h"

/* Ours and libdw's for one address. */
struct pair {
    union rule rule;
    Dwarf_Frame *frame;
    Dwarf_Addr offset;
};

#define EXPECT(pair, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("at %#zx: %s", (size_t)(pair)->offset, #condition);                           \
    } while (0)

static void compare_saved(const struct pair *pair, int number, enum saved_kind kind, int64_t slot) {
    Dwarf_Op room[3], *ops;
    size_t count;
    EXPECT(pair, dwarf_frame_register(pair->frame, number, room, &ops, &count) == 0);
    if (kind == SAVED_NOT) {
        EXPECT(pair, count == 0);
    } else if (kind == SAVED_AT_CFA) {
        EXPECT(pair, count == (slot ? 2 : 1) && ops[0].atom == DW_OP_call_frame_cfa);
        EXPECT(pair,
               !slot || (ops[1].atom == DW_OP_plus_uconst && (int64_t)ops[1].number == slot * 8));
    } else if (kind == SAVED_AT_FP) {
        EXPECT(pair, count > 0 && ops[count - 1].atom == DW_OP_breg0 + DWARF_FP &&
                         (int64_t)ops[count - 1].number == slot * 8);
    }
}

static void compare_cfa(const struct pair *pair) {
    Dwarf_Op *ops;
    size_t count;
    EXPECT(pair, dwarf_frame_cfa(pair->frame, &ops, &count) == 0 && count > 0);
    int64_t offset = pair->rule.cfa_offset;
    if (pair->rule.kind == RULE_FP_INDIRECT) {
        EXPECT(pair, count == 2 && ops[0].atom == DW_OP_breg0 + DWARF_FP &&
                         (int64_t)ops[0].number == offset && ops[1].atom == DW_OP_deref);
    } else if (count > 1) {
        /* A PLT entry has pushed a word by its twelfth byte. */
        EXPECT(pair, pair->rule.kind == RULE_SP && offset == (pair->offset % 16 < 11 ? 8 : 16));
    } else {
        EXPECT(pair, ops[0].atom == DW_OP_bregx && (int64_t)ops[0].number2 == offset);
        EXPECT(pair, ops[0].number == (pair->rule.kind == RULE_SP ? DWARF_SP : DWARF_FP));
    }
}

static void compare(const struct pair *pair) {
    union rule rule = pair->rule;
    bool is_signal;
    int return_register = dwarf_frame_info(pair->frame, NULL, NULL, &is_signal);
    EXPECT(pair, rule.kind != RULE_NONE);
    EXPECT(pair, HAS_LINK_REGISTER || is_signal == (rule.kind == RULE_SIGNAL));
    if (rule.kind == RULE_END)
        compare_saved(pair, return_register, SAVED_NOT, 0);
    if (rule.kind > RULE_FP_INDIRECT)
        return;
    compare_cfa(pair);
    compare_saved(pair, return_register, rule.return_saved, rule.return_slot);
    compare_saved(pair, DWARF_FP, rule.fp_saved, rule.fp_slot);
}

/* At both ends of every row of the table, and in the gaps between functions. */
static void compare_library(const char *name) {
    struct link_map *map;
    struct dl_find_object found;
    void *library = dlopen(name, RTLD_NOW);
    assert_non_null(library);
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
    assert_int_equal(_dl_find_object(map->l_ld, &found), 0);
    struct cfi_object object = {found.dlfo_map_start, found.dlfo_map_end, found.dlfo_eh_frame};
    _cleanup_(closep) int fd = open(map->l_name, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    assert_non_null(cfi);

    size_t kinds[RULE_COMPLEX + 1] = {0};
    for (Dwarf_Addr offset = 0, end; map->l_addr + offset < (uintptr_t)object.eh_frame_hdr;) {
        struct cfi_span span, same;
        struct pair pair = {cfi_find_rule(&object, map->l_addr + offset, &span), .offset = offset};
        assert_in_range(map->l_addr + offset, span.start, span.end - 1);
        assert_int_equal(cfi_find_rule(&object, span.start, &same).word, pair.rule.word);
        assert_int_equal(cfi_find_rule(&object, span.end - 1, &same).word, pair.rule.word);
        kinds[pair.rule.kind]++;
        if (dwarf_cfi_addrframe(cfi, offset, &pair.frame) != 0) {
            EXPECT(&pair, pair.rule.kind == RULE_NONE);
            offset += 4;
            continue;
        }
        compare(&pair);
        dwarf_frame_info(pair.frame, NULL, &end, NULL);
        offset = MAX(end - 1, offset + 1);
        free(pair.frame);
    }
    size_t simple = kinds[RULE_SP] + kinds[RULE_FP];
    assert_true(simple > 1000 && kinds[RULE_COMPLEX] < simple / 50);
    dwarf_cfi_end(cfi);
    elf_end(elf);
}

TEST(libc_has_the_rules_that_libdw_finds) {
    compare_library("libc.so.6");
}

TEST(libm_has_the_rules_that_libdw_finds) {
    compare_library("libm.so.6");
}

TEST(libstdcxx_has_the_rules_that_libdw_finds) {
    compare_library("libstdc++.so.6");
}

TEST(an_object_without_unwind_data_has_no_rules) {
    static const uint8_t bytes[64];
    struct cfi_object object = {bytes, bytes + sizeof bytes, NULL};
    assert_int_equal(cfi_find_rule(&object, (uintptr_t)bytes, &(struct cfi_span){0}).kind,
                     RULE_NONE);
    assert_int_equal(cfi_function_start(&object, (uintptr_t)bytes), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc_has_the_rules_that_libdw_finds),
        cmocka_unit_test(libm_has_the_rules_that_libdw_finds),
        cmocka_unit_test(libstdcxx_has_the_rules_that_libdw_finds),
        cmocka_unit_test(an_object_without_unwind_data_has_no_rules),
    };
    elf_version(EV_CURRENT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
