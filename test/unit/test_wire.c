/* The owner and a member, at the two ends of a socket pair. */
#include "unit.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/rpc/wire.h"

#define CALL _cleanup_(wire_call_done) struct wire_call
#define RESPONSE _cleanup_(response_done) struct response
#define STREAM _cleanup_(closep) int
#define BYTES _cleanup_(buffer_done) struct buffer

static const struct request asked = {"POST",
                                     "/convert",
                                     "",
                                     "text/html",
                                     "localhost:1",
                                     {(char *)"a\0b", 3},
                                     .over_tree = true,
                                     .late_ns = 42};

static void make_pair(int ends[2]) {
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
}

/* Sends the request, and returns the member's end. */
static int begin(struct wire_call *call) {
    int ends[2];
    make_pair(ends);
    assert_int_equal(wire_call_init(call, 1, ends[0], &asked), 0);
    assert_true(wire_call_events(call) & POLLOUT);
    assert_int_equal(wire_call_step(call, &(struct response){0}), 0);
    assert_int_equal(wire_call_events(call), POLLIN);
    return ends[1];
}

/* What a member sends for the response. */
static struct buffer bytes_of(const struct response *response) {
    struct buffer bytes = {0};
    int ends[2];
    make_pair(ends);
    assert_int_equal(wire_send_response(ends[0], response), 0);
    buffer_commit(&bytes, read(ends[1], buffer_reserve(&bytes, 4 * KIB), 4 * KIB));
    close(ends[0]);
    close(ends[1]);
    return bytes;
}

/* The owner's verdict on a member that sends these bytes and goes. */
static int verdict_on(const struct buffer *bytes, struct response *response) {
    CALL call;
    STREAM member = begin(&call);
    assert_int_equal(write(member, bytes->data, bytes->size), bytes->size);
    shutdown(member, SHUT_WR);
    return wire_call_step(&call, response);
}

TEST(a_request_arrives_whole_and_may_be_hurried_once) {
    CALL call;
    STREAM member = begin(&call);
    BYTES storage = {0};
    _cleanup_(request_done) struct request got = {0};
    assert_int_equal(wire_receive_request(member, &storage, &got), 0);
    assert_true(streq(got.method, "POST") && streq(got.path, "/convert") && streq(got.query, "") &&
                streq(got.accept, "text/html") && streq(got.host, "localhost:1"));
    assert_true(got.body.size == 3 && memcmp(got.body.data, "a\0b", 3) == 0);
    assert_true(got.forwarded && got.is_piece && got.late_ns == 42 && got.client_fd == member);

    wire_call_hurry(&call);
    wire_call_hurry(&call);
    assert_int_equal(wire_call_step(&call, &(struct response){0}), 0);
    assert_int_equal(read(member, (char[8]){0}, 8), 1);
}

TEST(a_response_may_come_a_byte_at_a_time_after_signs_of_life) {
    BYTES bytes = bytes_of(&(struct response){404, TYPE_TEXT, .body = {(char *)"..R\0.", 5}});
    CALL call;
    STREAM member = begin(&call);
    RESPONSE got = {0};
    assert_int_equal(write(member, (char[]){WIRE_ALIVE, WIRE_ALIVE}, 2), 2);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_int_equal(wire_call_step(&call, &got), 0);
        assert_int_equal(write(member, bytes.data + i, 1), 1);
    }
    assert_int_equal(wire_call_step(&call, &got), 1);
    assert_true(got.status == 404 && streq(got.content_type, TYPE_TEXT));
    assert_true(got.body.size == 5 && memcmp(got.body.data, "..R\0.", 5) == 0);
}

TEST(a_member_that_is_silent_or_gone_is_an_error) {
    CALL call;
    STREAM member = begin(&call);
    RESPONSE got = {0};
    call.heard_ns -= WIRE_SILENCE_MAX + 1;
    assert_int_equal(wire_call_step(&call, &got), -ETIMEDOUT);

    BYTES bytes = bytes_of(&(struct response){200, .body = {(char *)"body", 4}});
    for (bytes.size--; bytes.size > 0; bytes.size /= 2)
        assert_int_equal(verdict_on(&bytes, &got), -EPIPE);
}

static void assert_fit_for_a_header(const char *text, size_t size) {
    assert_true(strnlen(text, size) < size);
    for (; *text; text++)
        assert_true(*text >= ' ' && *text <= '~' && *text != '"');
}

TEST(nothing_that_a_member_sends_can_break_a_header) {
    struct response full = {200, .body = {(char *)"body", 4}};
    memset(full.content_type, 'x', offsetof(struct response, error) - sizeof full.status);
    size_t accepted = 0;
    for (unsigned round = 0; round < 2000; round++) {
        BYTES bytes = bytes_of(&full);
        RESPONSE got = {0};
        unsigned seed = round;
        for (unsigned i = 0; i < round % 200; i++)
            bytes.data[rand_r(&seed) % bytes.size] = (char)rand_r(&seed);
        if (verdict_on(&bytes, &got) != 1)
            continue;
        accepted++;
        assert_in_range(got.status, 200, 599);
        assert_fit_for_a_header(got.content_type, sizeof got.content_type);
        assert_fit_for_a_header(got.filename, sizeof got.filename);
        assert_fit_for_a_header(got.policy, sizeof got.policy);
        assert_fit_for_a_header(got.allow, sizeof got.allow);
    }
    assert_in_range(accepted, 100, 1900);
}

TEST(a_damaged_request_is_refused_or_stays_in_bounds) {
    CALL call;
    STREAM unused = begin(&call);
    size_t accepted = 0;
    for (size_t i = 0; i < 2 * call.out.size; i++) {
        int ends[2];
        make_pair(ends);
        STREAM member = ends[1];
        char *byte = &call.out.data[i / 2], saved = *byte;
        *byte = i % 2 ? 'x' : '\0';
        assert_int_equal(write(ends[0], call.out.data, call.out.size), call.out.size);
        *byte = saved;
        close(ends[0]);

        BYTES storage = {0};
        _cleanup_(request_done) struct request got = {0};
        if (wire_receive_request(member, &storage, &got) < 0)
            continue;
        accepted++;
        assert_true(got.host + strlen(got.host) <= storage.data + storage.size);
    }
    assert_in_range(accepted, 1, 2 * call.out.size - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_arrives_whole_and_may_be_hurried_once),
        cmocka_unit_test(a_response_may_come_a_byte_at_a_time_after_signs_of_life),
        cmocka_unit_test(a_member_that_is_silent_or_gone_is_an_error),
        cmocka_unit_test(nothing_that_a_member_sends_can_break_a_header),
        cmocka_unit_test(a_damaged_request_is_refused_or_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
