/* The input is an object that starts with .eh_frame_hdr. A read outside it is the finding. */
#include "fuzz.h"
#include "preload/unwind/cfi.h"

#define TABLE_OFFSET 12
#define ROW_SIZE 8
#define ROWS_MAX 32

static void look_up(const struct cfi_object *object, uintptr_t address) {
    struct cfi_span span;
    union rule rule = cfi_find_rule(object, address, &span);
    if (address != UINTPTR_MAX && (address < span.start || address >= span.end))
        abort();
    REQUIRE(rule.kind <= RULE_COMPLEX);
    if (rule.kind == RULE_NONE)
        REQUIRE(cfi_function_start(object, address) == 0);
    /* The walk has no case for these. */
    if (rule.kind >= RULE_SP && rule.kind <= RULE_FP_INDIRECT)
        REQUIRE(rule.return_saved == SAVED_AT_CFA || rule.return_saved == SAVED_NOT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct cfi_object object = {data, data + size, data};
    look_up(&object, (uintptr_t)data);
    for (size_t row = 0; row < ROWS_MAX && TABLE_OFFSET + (row + 1) * ROW_SIZE <= size; row++) {
        int32_t start;
        memcpy(&start, data + TABLE_OFFSET + row * ROW_SIZE, sizeof start);
        for (uintptr_t offset = 0; offset < 500; offset = 3 * offset + 1)
            look_up(&object, (uintptr_t)data + start + offset);
    }
    return 0;
}
