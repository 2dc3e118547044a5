/* The input is a query. What is read from it must survive being written and read again. */
#include "base/buffer.h"
#include "core/request/params.h"
#include "fuzz.h"

static void encode(struct buffer *out, const char *text, char end) {
    for (; *text; text++)
        buffer_printf(out, "%%%02X", (uint8_t)*text);
    buffer_putc(out, end);
}

static void check_values(const struct params *params, const char *name) {
    struct error error = {0};
    uint64_t number = 1;
    bool on = false;
    REQUIRE(params_get_number(params, name, 1, 3600, &error, &number) == 0 || error.message[0]);
    REQUIRE(number >= 1 && number <= 3600);
    error.message[0] = '\0';
    REQUIRE(params_get_switch(params, name, &error, &on) == 0 || error.message[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(params_done) struct params params = {0}, again = {0};
    struct error error = {0};
    if (params_parse(&params, (const char *)data, size, &error) < 0)
        REQUIRE(error.message[0]);

    _cleanup_(buffer_done) struct buffer query = {0};
    for (size_t i = 0; i < params.count; i++) {
        encode(&query, params.items[i].name, '=');
        encode(&query, params.items[i].value, '&');
        check_values(&params, params.items[i].name);
    }
    REQUIRE(params_parse(&again, query.data, query.size, &error) == 0);
    REQUIRE(again.count == params.count);
    for (size_t i = 0; i < params.count; i++)
        REQUIRE(streq(again.items[i].name, params.items[i].name) &&
                streq(again.items[i].value, params.items[i].value));
    return 0;
}
