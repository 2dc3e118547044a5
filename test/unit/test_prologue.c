#include "unit.h"

#include "base/hash.h"
#include "core/rewalk/prologue.h"

#define FRAME "\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */
#define CALL "\xe8\x00\x00\x00\x00"

#define assert_size(bytes, size)                                                                   \
    assert_int_equal(prologue_frame_size((const uint8_t[PROLOGUE_SIZE]){bytes}), size)

TEST(pushes_and_the_subtraction_add_up) {
    assert_size(FRAME CALL, 0);
    assert_size("\xf3\x0f\x1e\xfa" FRAME "\x41\x54\x53" CALL, 16);
    assert_size(FRAME "\x53\x48\x83\xec\x18", 32);
    assert_size(FRAME "\x48\x83\xc4\x80", 128);
    /* What follows is an argument, or alloca. */
    assert_size(FRAME "\x48\x83\xec\x10\x50\x48\x83\xec\x08", 16);
}

TEST(other_instructions_may_come_between) {
    /* lea -0x150(%rdi), %rax; pxor %xmm0, %xmm0; mov 8(%rsp), %rax */
    assert_size("\x55\x48\x8d\x87\xb0\xfe\xff\xff\x48\x89\xe5\x41\x57\x66\x0f\xef\xc0"
                "\x48\x8b\x44\x24\x08\x48\x81\xec\xd8\x00\x00\x00",
                0xe0);
    /* test %rdi, %rdi; je */
    assert_size("\x48\x85\xff\x74\x50" FRAME "\x48\x83\xec\x20", 32);
}

TEST(a_large_frame_may_be_made_page_by_page) {
    assert_size(FRAME "\x48\x81\xec\x00\x10\x00\x00\x48\x83\x0c\x24\x00\x48\x83\xec\x10", 4112);
}

#define varies(bytes) frame_size_varies((const uint8_t *)(bytes), sizeof(bytes) - 1)

TEST(alloca_and_alignment_are_noticed) {
    assert_true(varies(FRAME "\x48\x29\xc4"));     /* sub %rax, %rsp */
    assert_true(varies(FRAME "\x4c\x89\xf4"));     /* mov %r14, %rsp */
    assert_true(varies(FRAME "\x48\x83\xe4\xe0")); /* and $-32, %rsp */
    assert_false(varies(FRAME "\x48\x83\xec\x10" CALL "\x48\x89\xec"));
}

TEST(any_bytes_give_a_bounded_size) {
    uint8_t code[PROLOGUE_SIZE];
    for (uint64_t seed = 0; seed < 20000; seed++) {
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = i < seed % sizeof code ? 0x90 : (uint8_t)hash_mix(seed, i);
        assert_in_range(prologue_frame_size(code), 0, UINT32_MAX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushes_and_the_subtraction_add_up),
        cmocka_unit_test(other_instructions_may_come_between),
        cmocka_unit_test(a_large_frame_may_be_made_page_by_page),
        cmocka_unit_test(alloca_and_alignment_are_noticed),
        cmocka_unit_test(any_bytes_give_a_bounded_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
