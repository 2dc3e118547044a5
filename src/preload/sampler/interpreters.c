#include "preload/sampler/interpreters.h"

#include <dlfcn.h>

#include "base/dynsym.h"
#include "preload/interpreter/table.h"
#include "preload/interpreter/thread_keys.h"
#include "preload/python/python.h"
#include "preload/unwind/modules.h"

static const struct language *const languages[] = {&python_language};

enum state {
    OFF,
    SEARCHING,
    OPENING,
    REFUSED,
    READABLE
};

static _Atomic enum state state;
static struct found_interpreter found;
static const struct link_map *found_object;
static const struct interpreter_table *_Atomic published_table;

static void write_remark(char *remark, const struct language *language, const char *refusal) {
    const char *parts[] = {"Warning: stacks have no ", language->title, " frames: ", refusal};
    *remark = '\0';
    for (size_t i = 0; refusal && i < ELEMENTSOF(parts); i++)
        remark = stpcpy(remark, parts[i]);
}

static enum state open_interpreter(const struct language *language, const struct link_map *object) {
    void *code = dynsym_address(object, language->symbol);
    struct interpreter_table *table = table_open();
    struct dl_find_object place;
    if (!table || _dl_find_object(code, &place) != 0)
        return OFF;
    found = (struct found_interpreter){
        language, .code.object = {(uintptr_t)place.dlfo_map_start, (uintptr_t)place.dlfo_map_end}};
    found_object = object;
    uint64_t tag = modules_tag((uintptr_t)code, &place);
    table->code_frame = tag << ADDRESS_BITS | (uintptr_t)code;
    stpcpy(table->language, language->name);
    const char *refusal = language->open(object, &found.code);
    write_remark(table->remark, language, refusal);
    published_table = table;
    return refusal ? REFUSED : READABLE;
}

static void look_in(const struct link_map *object) {
    for (size_t i = 0; i < ELEMENTSOF(languages); i++) {
        enum state expected = SEARCHING;
        if (dynsym_find(object, languages[i]->symbol) &&
            atomic_compare_exchange_strong(&state, &expected, OPENING))
            state = open_interpreter(languages[i], object);
    }
}

void interpreters_start(void) {
    thread_keys_prepare();
    state = SEARCHING;
    for (const struct link_map *object = dynsym_program(); object && state == SEARCHING;
         object = object->l_next)
        look_in(object);
}

_hot_ void interpreters_search(const uint64_t *frames, size_t count) {
    if (state != SEARCHING)
        return;
    const struct link_map *last = NULL;
    bool is_stable = modules_pin();
    for (size_t i = 0; is_stable && i < count && state == SEARCHING; i++) {
        const struct link_map *object = dynsym_object_at(frame_address(frames[i]));
        if (object && object != last)
            look_in(object);
        last = object;
    }
    modules_unpin();
}

void interpreters_after_unload(void) {
    if (state < REFUSED || dynsym_object_at(found.code.object.start) == found_object)
        return;
    found.language->close();
    state = SEARCHING;
}

void interpreters_after_fork(void) {
    table_after_fork();
    if (state == OPENING)
        state = SEARCHING;
}

_hot_ const struct found_interpreter *interpreter_current(void) {
    return state == READABLE ? &found : NULL;
}

const struct interpreter_table *interpreter_get_table(void) {
    return published_table;
}
