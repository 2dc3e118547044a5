/* The settings, and the identity that a tree of processes derives from them. */
#include "unit.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "preload/tree/identity.h"
#include "preload/tree/siphash.h"

static char complaint[256]; /* the last: "NAME: what it takes" */

static void complain(const char *name, size_t size, const char *takes, bool governs_access) {
    (void)governs_access;
    snprintf(complaint, sizeof complaint, "%.*s: %s", (int)size, name, takes ?: "unknown");
}

static struct settings parse(char *const *environment) {
    struct settings settings = {0};
    complaint[0] = '\0';
    settings_parse(environment, complain, &settings);
    return settings;
}

#define ENVIRONMENT(...) ((char *[]){__VA_ARGS__, NULL})
#define PARSE(...) parse(ENVIRONMENT(__VA_ARGS__))

TEST(empty_values_leave_the_defaults) {
    struct settings s = PARSE("PROFHTTP_ENABLE=", "PROFHTTP_PORT= \t", "PROFHTTP_TOKEN=", "A=b");
    assert_string_equal(complaint, "");
    assert_true(s.enable && s.cpu_enabled && s.children && s.raw && !s.insecure && !s.token[0]);
    assert_true(s.port == PORT_UNSET && address_is_loopback(s.bind) && s.signal == 0);
    assert_true(s.log == LOG_INFO && s.heap == HEAP_ON && s.mode == CAPTURE_CPU);
    assert_true(s.heap_sample_bytes == 524288 && s.interval == 10100 && s.timeout_s == 30);
}

TEST(values_ignore_case_and_spaces) {
    struct settings s =
        PARSE("PROFHTTP_PORT= Off", "PROFHTTP_HEAP=INACTIVE ", "PROFHTTP_MODE=Object",
              "LIBPROCESS_ENABLE_PROFILER=No", "PROFHTTP_TOKEN= a b\n", "PROFHTTP_BIND=0.0.0.0");
    assert_string_equal(complaint, "");
    assert_true(s.port == PORT_OFF && s.heap == HEAP_INACTIVE && !s.cpu_enabled);
    assert_true(s.mode == CAPTURE_OBJECT && s.interval == 100 && address_is_any(s.bind));
    assert_string_equal(s.token, "a b");
    assert_int_equal(PARSE("PROFHTTP_PORT=0").port, 0);
}

TEST(signals_have_many_spellings) {
    assert_int_equal(PARSE("PROFHTTP_SIGNAL=USR2").signal, SIGUSR2);
    assert_int_equal(PARSE("PROFHTTP_SIGNAL=sigusr2").signal, SIGUSR2);
    assert_int_equal(PARSE("PROFHTTP_SIGNAL=12").signal, 12);
    assert_int_equal(PARSE("PROFHTTP_SIGNAL=RTMIN+3").signal, SIGRTMIN + 3);
    assert_int_equal(PARSE("PROFHTTP_SIGNAL=SIGRTMAX-1").signal, SIGRTMAX - 1);
    struct settings s = PARSE("PROFHTTP_SIGNAL=HUP", "TMPDIR=/var/tmp");
    assert_string_equal(s.file_prefix, "/var/tmp");
}

TEST(a_bad_value_is_named_and_changes_nothing) {
    static char *const bad[] = {
        "PROFHTTP_ENABLE=2",
        "PROFHTTP_PORT=65536",
        "PROFHTTP_PORT=on",
        "PROFHTTP_PORT=-1",
        "PROFHTTP_LOG=loud",
        "PROFHTTP_HEAP_SAMPLE_BYTES=0",
        "PROFHTTP_INTERVAL=1e3",
        "PROFHTTP_TIMEOUT_S=18446744073709551617",
        "PROFHTTP_SIGNAL=KILL",
        "PROFHTTP_SIGNAL=PROF",
        "PROFHTTP_SIGNAL=32",
        "PROFHTTP_SIGNAL=RTMIN+99",
        "PROFHTTP_SIGNAL=RTMAX+1",
        "PROFHTTP_SIGNAL=SIG",
        "PROFHTTP_SIGNAL=RTMIN+000000001x",
        "PROFHTTP_PROT=1",
    };
    struct settings defaults = PARSE(NULL);
    for (size_t i = 0; i < ELEMENTSOF(bad); i++) {
        struct settings s = PARSE(bad[i]);
        size_t size = strcspn(bad[i], "=");
        if (strncmp(complaint, bad[i], size) != 0 || complaint[size] != ':')
            fail_msg("%s was answered with \"%s\"", bad[i], complaint);
        assert_memory_equal(&s, &defaults, sizeof s);
    }
}

TEST(a_bad_value_that_governs_access_is_remembered) {
    char long_token[2 * SETTING_TEXT_MAX];
    snprintf(long_token, sizeof long_token, "PROFHTTP_TOKEN=%0*d", SETTING_TEXT_MAX, 0);
    char *const bad[] = {"PROFHTTP_BIND=:::1", "PROFHTTP_BIND=127.1", "PROFHTTP_TOKEN=a\nb",
                         "PROFHTTP_ALLOWED_HOSTS=*", long_token};
    for (size_t i = 0; i < ELEMENTSOF(bad); i++)
        assert_true(PARSE(bad[i], "PROFHTTP_PORT=1").access_is_bad);
    assert_int_equal(settings_parse_token(" \n", &(struct settings){0}), -ENODATA);
}

/* The key is the bytes 0 to 15 and the message the bytes from 0 on, as in the reference code. */
TEST(siphash_gives_the_published_vectors) {
    static const uint64_t bytes[] = {0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110};
    static const uint64_t expected[] = {0x726fdb47dd0e0e31, 0x93f5f5799a932462, 0x3f2acc7f57c29bdb,
                                        0xb8ad50c6f649af94};
    for (size_t words = 0; words < ELEMENTSOF(expected); words++)
        assert_int_equal(siphash(bytes, bytes, words), expected[words]);
}

TEST(a_tree_is_inherited_only_with_the_same_server) {
    struct settings same = PARSE("PROFHTTP_PORT=1", "PROFHTTP_TOKEN=a");
    struct tree_identity founder, other, child;
    char entry[TREE_VARIABLE_SIZE];
    tree_identity_create(&same, &founder);
    tree_identity_create(&same, &other);
    assert_true(founder.id != other.id && founder.secret[0] != other.secret[0]);
    tree_identity_format(&founder, entry);

    same.log = LOG_DEBUG;
    assert_true(tree_identity_inherit(ENVIRONMENT(entry), &same, &child));
    assert_memory_equal(&child, &founder, sizeof child);
    struct settings others[] = {PARSE("PROFHTTP_PORT=2", "PROFHTTP_TOKEN=a"),
                                PARSE("PROFHTTP_PORT=1", "PROFHTTP_TOKEN=b"),
                                PARSE("PROFHTTP_PORT=1", "PROFHTTP_TOKEN_FILE=a")};
    for (size_t i = 0; i < ELEMENTSOF(others); i++)
        assert_false(tree_identity_inherit(ENVIRONMENT(entry), &others[i], &child));

    /* A filter is inherited whatever the settings. */
    founder.sandboxed = true;
    tree_identity_format(&founder, entry);
    assert_true(tree_identity_inherit(ENVIRONMENT(entry), &others[0], &child) && child.sandboxed);
}

TEST(a_damaged_tree_is_not_inherited) {
    struct settings settings = PARSE(NULL);
    struct tree_identity identity;
    char entry[TREE_VARIABLE_SIZE];
    tree_identity_create(&settings, &identity);
    tree_identity_format(&identity, entry);
    for (size_t i = 0; entry[i]; i++)
        for (size_t j = 0; j < 2; j++) {
            char damaged[TREE_VARIABLE_SIZE];
            memcpy(damaged, entry, sizeof entry);
            damaged[i] = "x"[j];
            assert_false(tree_identity_inherit(ENVIRONMENT(damaged), &settings, &identity));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_values_leave_the_defaults),
        cmocka_unit_test(values_ignore_case_and_spaces),
        cmocka_unit_test(signals_have_many_spellings),
        cmocka_unit_test(a_bad_value_is_named_and_changes_nothing),
        cmocka_unit_test(a_bad_value_that_governs_access_is_remembered),
        cmocka_unit_test(siphash_gives_the_published_vectors),
        cmocka_unit_test(a_tree_is_inherited_only_with_the_same_server),
        cmocka_unit_test(a_damaged_tree_is_not_inherited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
