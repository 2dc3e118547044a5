#include "unit.h"

#include <arpa/inet.h>

#include "core/server/access.h"

static struct settings with_token = {.token = "se:cret"};
static struct settings without = {.allowed_hosts = "proxy.example, ported.example:8443"};

#define STATUS(settings, ...)                                                                      \
    access_check(&(settings), &(struct credentials){__VA_ARGS__}, false, NULL)

/* Tries each value as that header of a request to localhost:6060. */
#define EXPECT_EACH(status, settings, header, ...)                                                 \
    for (const char *const *value = (const char *[]){__VA_ARGS__, NULL}; *value; value++) {        \
        struct credentials given = {.host = "localhost:6060"};                                     \
        given.header = *value;                                                                     \
        if (access_check(&(settings), &given, false, NULL) != (status))                            \
            fail_msg("%s \"%s\" did not give %d", #header, *value, status);                        \
    }

TEST(only_the_whole_token_is_accepted) {
    /* The last are me:se:cret and :se:cret. */
    EXPECT_EACH(0, with_token, authorization, "Bearer se:cret", "bearer   se:cret",
                "Basic bWU6c2U6Y3JldA==", "BASIC OnNlOmNyZXQ");
    /* The last are se:cret with no user, and :se:cret with a NUL after it. */
    EXPECT_EACH(401, with_token, authorization, "", "se:cret", "Bearer ", "Bearer se:cre",
                "Bearer se:crets", "Bearer SE:CRET", "Bearerse:cret", "Digest se:cret",
                "Basic se:cret", "Basic ", "Basic c2U6Y3JldA==", "Basic OnNlOmNyZXQA");
    assert_int_equal(STATUS(with_token, .host = "localhost"), 401);
    assert_int_equal(STATUS(with_token, "Bearer se:cret", "any.example"), 0);
}

TEST(long_credentials_are_refused) {
    static char header[8 * SETTING_TEXT_MAX];
    memset(header, 'A', sizeof header - 1);
    assert_int_equal(STATUS(without, .host = header), 403);
    assert_int_equal(STATUS(with_token, memcpy(header, "Basic Og", 8)), 401);
    assert_int_equal(STATUS(with_token, memcpy(header, "Bearer ", 7)), 401);
}

TEST(without_a_token_the_host_must_be_ours) {
    EXPECT_EACH(0, without, host, "localhost", "LOCALHOST.:80", "app.localhost", "127.0.0.1:1",
                "127.9.9.9", "[::1]:6060", "Proxy.Example:443", "ported.example:8443");
    EXPECT_EACH(403, without, host, "", ":80", "other.example", "localhost.other.example",
                "127.0.0.1.other.example", "notlocalhost", "192.0.2.1",
                "localhost:80@other.example", "[::1].other.example", "sub.proxy.example",
                "ported.example:1");
    struct settings bound = {.bind = address_from_ipv4(inet_addr("192.0.2.1"))};
    assert_int_equal(STATUS(bound, .host = "192.0.2.1:6060"), 0);
    assert_int_equal(address_parse("2001:db8::1", &bound.bind), 0);
    EXPECT_EACH(0, bound, host, "[2001:db8::1]:6060", "[2001:DB8:0::1]", "[0::1]");
    EXPECT_EACH(403, bound, host, "[2001:db8::2]:6060", "[]", "[", "192.0.2.1");
}

TEST(other_sites_are_refused) {
    EXPECT_EACH(0, without, origin, "http://localhost:6060", "https://proxy.example");
    EXPECT_EACH(403, without, origin, "null", "", "http://", "http://localhost:6061",
                "http://localhost", "https://other.example", "file://localhost:6060");
    EXPECT_EACH(0, without, fetch_site, "none", "same-origin");
    EXPECT_EACH(403, without, fetch_site, "same-site", "cross-site", "");
    assert_int_equal(STATUS(with_token, "Bearer se:cret", .fetch_site = "cross-site"), 403);
}

TEST(a_link_may_lead_only_to_an_entrance) {
    struct credentials link = {.fetch_site = "cross-site", .fetch_mode = "navigate"};
    assert_int_equal(access_check(&without, &link, true, NULL), 0);
    assert_int_equal(access_check(&without, &link, false, NULL), 403);
    link.fetch_mode = "no-cors";
    assert_int_equal(access_check(&without, &link, true, NULL), 403);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_token_is_accepted),
        cmocka_unit_test(long_credentials_are_refused),
        cmocka_unit_test(without_a_token_the_host_must_be_ours),
        cmocka_unit_test(other_sites_are_refused),
        cmocka_unit_test(a_link_may_lead_only_to_an_entrance),
    };
    without.bind = address_from_ipv4(htonl(INADDR_LOOPBACK));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
