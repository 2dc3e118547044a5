/* Filters as libseccomp writes them, and some that it does not. */
#include "unit.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>

#include "base/macro.h"
#include "preload/interpose/seccomp.h"

/* The verdict on a filter of one rule, which may have a condition on an argument. */
static const char *judge(uint32_t otherwise, uint32_t action, int call,
                         const struct scmp_arg_cmp *condition) {
    static struct sock_filter program[BPF_MAXINSNS];
    _cleanup_(closep) int fd = memfd_create("filter", 0);
    scmp_filter_ctx filter = seccomp_init(otherwise);
    assert_int_equal(seccomp_rule_add_array(filter, action, call, !!condition, condition), 0);
    assert_int_equal(seccomp_export_bpf(filter, fd), 0);
    seccomp_release(filter);
    ssize_t size = pread(fd, program, sizeof program, 0);
    assert_true(size > 0);
    return seccomp_fatal_call(program, size / sizeof *program) ?: "harmless";
}

TEST(killing_a_call_that_we_never_make_is_harmless) {
    assert_string_equal(judge(SCMP_ACT_ALLOW, SCMP_ACT_KILL, SCMP_SYS(reboot), NULL), "harmless");
}

TEST(making_our_calls_fail_is_harmless) {
    assert_string_equal(judge(SCMP_ACT_LOG, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), NULL),
                        "harmless");
}

TEST(some_calls_must_not_even_fail) {
    assert_string_equal(judge(SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(rt_sigreturn), NULL),
                        "rt_sigreturn");
    assert_string_not_equal(judge(SCMP_ACT_ERRNO(EPERM), SCMP_ACT_LOG, SCMP_SYS(read), NULL),
                            "harmless");
}

TEST(no_call_of_ours_may_only_seem_to_work) {
    assert_string_equal(judge(SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(0), SCMP_SYS(clone), NULL), "clone");
}

TEST(killing_or_trapping_a_call_of_ours_names_it) {
    static const uint32_t actions[] = {SCMP_ACT_KILL, SCMP_ACT_KILL_PROCESS, SCMP_ACT_TRAP};
    for (size_t i = 0; i < ELEMENTSOF(actions); i++) {
        assert_string_equal(judge(SCMP_ACT_ALLOW, actions[i], SCMP_SYS(timer_settime), NULL),
                            "timer_settime");
        assert_string_not_equal(judge(actions[i], SCMP_ACT_ALLOW, SCMP_SYS(read), NULL),
                                "harmless");
    }
}

TEST(an_argument_may_have_any_value) {
    struct scmp_arg_cmp condition = {0, SCMP_CMP_EQ, 12345};
    assert_string_equal(judge(SCMP_ACT_ALLOW, SCMP_ACT_KILL, SCMP_SYS(socket), &condition),
                        "socket");
}

TEST(a_verdict_that_is_computed_counts_as_fatal) {
    static const struct sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
                                                 BPF_STMT(BPF_RET | BPF_A, SECCOMP_RET_ALLOW)};
    assert_non_null(seccomp_fatal_call(program, ELEMENTSOF(program)));
}

TEST(a_filter_that_the_kernel_will_refuse_is_not_read_past_its_end) {
    static const struct sock_filter program[] = {BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 255),
                                                 BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX)};
    assert_null(seccomp_fatal_call(program, ELEMENTSOF(program)));
    assert_null(seccomp_fatal_call(NULL, 0));
}

int main(void) {
    /* No filter is loaded, so it does not matter which actions the kernel, or an emulator, has. */
    seccomp_api_set(3);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killing_a_call_that_we_never_make_is_harmless),
        cmocka_unit_test(making_our_calls_fail_is_harmless),
        cmocka_unit_test(some_calls_must_not_even_fail),
        cmocka_unit_test(no_call_of_ours_may_only_seem_to_work),
        cmocka_unit_test(killing_or_trapping_a_call_of_ours_names_it),
        cmocka_unit_test(an_argument_may_have_any_value),
        cmocka_unit_test(a_verdict_that_is_computed_counts_as_fatal),
        cmocka_unit_test(a_filter_that_the_kernel_will_refuse_is_not_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
