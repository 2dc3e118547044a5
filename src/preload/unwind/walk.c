#include "preload/unwind/walk.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "base/sys.h"
#include "preload/unwind/cache.h"
#include "preload/unwind/frameless.h"
#include "preload/unwind/generated.h"

#define PROBE_SIZE ((uintptr_t)4096)
#define CACHE_LINE 64
#define NEAR_SIZE (4 * KIB)

/* A walk with less room than this only looks at the innermost frames. */
#define BOTH_ENDS_CAPACITY_MIN 64
/* Bounds the time of a walk, also of one that wrong unwind data leads in a circle. */
#define DEPTH_MAX 20000

/* On aarch64, Go saves the frame pointer just under its frame. */
#define GO_FP_BELOW_SP (HAS_LINK_REGISTER ? 8 : 0)
#define GO_PREEMPTION_SIZE 16

enum step {
    STEP_NEXT = -1,
    STEP_FULL = -2, /* there are more frames, but no room for them */
};

/* The return address that makecontext() plants. It follows no call, so no rule describes it. */
static uintptr_t context_start;

void walk_prepare(void) {
    static ucontext_t context;
    uintptr_t stack[32];
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, walk_prepare, 0);
    struct registers registers = registers_from_context(&context);
    context_start = HAS_LINK_REGISTER ? registers.link : *(const uintptr_t *)registers.sp;
}

/* How many of the bytes from the address on can be read. */
static size_t walk_readable(struct walk *walk, uintptr_t address, size_t size) {
    if (address < walk->low || address >= walk->high) {
        uintptr_t page = address & -PROBE_SIZE;
        if (walk->copy || !memory_is_readable(page))
            return 0;
        if (page + PROBE_SIZE != walk->low)
            walk->high = page + PROBE_SIZE;
        walk->low = page;
    }
    while (!walk->copy && walk->high - address < size && memory_is_readable(walk->high))
        walk->high += PROBE_SIZE;
    return MIN(size, walk->high - address);
}

/* Memory that was probed can be unmapped before it is read. That cannot happen to the stack that
 * the thread runs on, but an address far from it may be anybody's. */
static __attribute__((noinline)) bool read_unknown_word(struct walk *walk, uintptr_t address,
                                                        uintptr_t *value) {
    if (walk->copy)
        return false;
    bool near = address - (walk->registers.sp - RED_ZONE) < NEAR_SIZE;
    long copied = near ? -EPERM : memory_copy(value, address, sizeof *value);
    if (copied >= 0)
        return copied == sizeof *value;
    if (walk_readable(walk, address, sizeof *value) < sizeof *value)
        return false;
    __builtin_memcpy(value, (const void *)address, sizeof *value);
    return true;
}

static inline bool read_word(struct walk *walk, uintptr_t address, uintptr_t *value) {
    if (address == 0)
        return false;
    if (unlikely(address < walk->low || address >= walk->high || walk->high - address < 8))
        return read_unknown_word(walk, address, value);
    const void *source = walk->copy ? walk->copy + (address - walk->low) : (const void *)address;
    __builtin_memcpy(value, source, sizeof *value);
    return true;
}

static bool code_is_jump_stub(uintptr_t address) {
    return memory_is_readable(address) && memory_is_readable(address + 8) &&
           is_jump_stub((const uint8_t *)address);
}

/* Returns the tagged frame. Not inlined: that keeps `found` off the handler's deepest path. */
static _hot_ __attribute__((noinline)) uint64_t find_object(uintptr_t address,
                                                            struct cfi_object *object) {
    struct dl_find_object found;
    bool is_found = _dl_find_object((void *)address, &found) == 0;
    uint64_t tag = modules_tag(address, is_found ? &found : NULL);
    *object = is_found ? cfi_object_of(&found) : (struct cfi_object){0};
    return address | tag << ADDRESS_BITS;
}

static _hot_ __attribute__((noinline)) uint64_t find_rule(struct walk *walk, bool may_cache,
                                                          union rule *rule) {
    bool is_return = walk->after_call;
    uintptr_t address = walk->registers.pc - is_return;
    struct cfi_object object;
    struct cfi_span span;
    uint64_t frame = find_object(address, &object);
    if (!object.start) {
        /* Never cached, as such code comes and goes. */
        *rule = generated_find_rule(address, &span, &walk->generated_work);
        return rule->kind == RULE_NONE ? frame : address | (uint64_t)TAG_GENERATED << ADDRESS_BITS;
    }
    *rule = cfi_find_rule(&object, address, &span);
    /* Of the loader's code, only its entry has no rule. It calls the libraries' constructors. */
    if (rule->kind == RULE_NONE && is_return && (uintptr_t)object.start == getauxval(AT_BASE))
        *rule = (union rule){.kind = RULE_END};
    if (rule->kind == RULE_NONE && !is_return && code_is_jump_stub(address))
        *rule = HAS_LINK_REGISTER ? (union rule){.kind = RULE_SP}
                                  : (union rule){.kind = RULE_SP,
                                                 .cfa_offset = 8,
                                                 .return_saved = SAVED_AT_CFA,
                                                 .return_slot = -1};
    if (may_cache && is_return)
        rule_cache_put(frame, *rule);
    else if (may_cache)
        leaf_cache_put(frame, *rule, span);
    if (is_return) {
        walk->first_new = walk->end_of_new == 0 ? walk->count : MIN(walk->first_new, walk->count);
        walk->end_of_new = MAX(walk->end_of_new, walk->count + 1);
    }
    return frame;
}

static inline int step_by_rule(struct walk *walk, union rule rule) {
    struct registers *r = &walk->registers;
    if (walk->fp_unknown && (rule.kind != RULE_SP || rule.fp_saved == SAVED_AT_FP))
        return WALK_NEEDS_FP;
    uintptr_t cfa = (rule.kind == RULE_SP ? r->sp : r->fp) + rule.cfa_offset;
    if (rule.kind == RULE_FP_INDIRECT && !read_word(walk, cfa, &cfa))
        return WALK_CUT;
    /* Through the frame pointer, code may have come from another stack, as cgo calls do. */
    if (rule.kind == RULE_SP && cfa <= r->sp && (walk->after_call || !HAS_LINK_REGISTER))
        return WALK_CUT;

    uintptr_t pc = r->link;
    if (rule.return_saved == SAVED_NOT ? walk->after_call || pc == 0
                                       : !read_word(walk, cfa + (int64_t)rule.return_slot * 8, &pc))
        return WALK_CUT;

    if (rule.fp_saved != SAVED_NOT) {
        uintptr_t base = rule.fp_saved == SAVED_AT_CFA ? cfa : r->fp;
        walk->fp_unknown = rule.fp_saved == SAVED_LOST ||
                           !read_word(walk, base + (int64_t)rule.fp_slot * 8, &r->fp);
    }
    r->pc = return_address(pc);
    r->sp = cfa;
    walk->after_call = true;
    return STEP_NEXT;
}

/* Code with no unwind data, such as a JIT's, often keeps a chain of frame pointers. */
static int step_by_frame_pointer(struct walk *walk) {
    struct registers *r = &walk->registers;
    uintptr_t fp = r->fp, pc = 0;
    if (walk->fp_unknown)
        return WALK_NEEDS_FP;
    /* Go ends its chains with 0; in a leaf, 0 says only that the register has another use. */
    if (fp == 0 && walk->guessed && walk->after_call)
        return WALK_COMPLETE;
    if (fp % 8 != 0 || fp + GO_FP_BELOW_SP < r->sp || !read_word(walk, fp + 8, &pc) || pc == 0 ||
        !read_word(walk, fp, &r->fp))
        return WALK_CUT;
    r->pc = return_address(pc);
    r->sp = fp + 16;
    walk->after_call = walk->guessed = true;
    return STEP_NEXT;
}

/* For interrupted code with no unwind data, where a register holds the return address. */
static int step_by_link(struct walk *walk) {
    struct registers *r = &walk->registers;
    uintptr_t saved = 0, link = return_address(r->link);
    /* Go preempts a goroutine by pushing that register, and putting the place to go on in it. */
    bool is_preempting = r->sp + GO_PREEMPTION_SIZE == r->fp + GO_FP_BELOW_SP;
    if (is_preempting && read_word(walk, r->sp, &saved) && saved != link) {
        *r = (struct registers){link, r->sp + GO_PREEMPTION_SIZE, r->fp, saved};
        walk->guessed = true;
        return STEP_NEXT;
    }
    bool has_frame = read_word(walk, r->fp + 8, &saved) && return_address(saved) == link;
    if (has_frame || !returns_to_link(r->pc, link))
        return step_by_frame_pointer(walk);
    r->pc = link;
    walk->after_call = walk->guessed = true;
    return STEP_NEXT;
}

/* For code with no unwind data: steps as above, unless the code has no frame. */
static __attribute__((noinline)) int step_without_rule(struct walk *walk, bool stable,
                                                       bool may_be_generated) {
    if (HAS_LINK_REGISTER && !walk->after_call && stable)
        return step_by_link(walk);
    struct registers *r = &walk->registers;
    uintptr_t pc = 0;
    long size = -1;
    bool was_interrupted = !walk->after_call || walk->after_entry;
    walk->after_entry = false;
    if (was_interrupted && stable && read_word(walk, r->sp, &pc)) {
        /* Go preempts a goroutine by making it look as if it had called a function just there. */
        walk->after_entry = is_function_entry(r->pc);
        size = walk->after_entry || is_frameless_leaf(r->pc, pc) ? 0 : -1;
    } else if (!was_interrupted && !walk->guessed && may_be_generated) {
        size = trampoline_frame_size(r->pc);
    }
    if (size < 0 || !read_word(walk, r->sp + size, &pc) || pc == 0)
        return step_by_frame_pointer(walk);
    r->pc = pc;
    r->sp += size + sizeof pc;
    walk->after_call = true;
    walk->guessed |= was_interrupted;
    return STEP_NEXT;
}

/* x86-64: the kernel put the interrupted context where the trampoline's sp points. */
static int step_over_signal(struct walk *walk) {
    uintptr_t sp = walk->registers.sp;
    size_t size = offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t);
    if (sp % 8 != 0 || walk_readable(walk, sp, size) < size)
        return WALK_CUT;
    const void *context = walk->copy ? walk->copy + (sp - walk->low) : (const void *)sp;
    walk->registers = registers_from_context(context);
    walk->after_call = walk->fp_unknown = false;
    return STEP_NEXT;
}

/* Nearly every frame has a cached rule that needs only sp or fp, and words of the known stack. This
 * does for those what walk_pinned() does, with the registers in registers, and stops at any other.
 */
static inline void walk_plain_frames(struct walk *walk) {
    uintptr_t pc = walk->registers.pc, sp = walk->registers.sp, fp = walk->registers.fp;
    const uintptr_t low = walk->low, span = walk->high - low - sizeof sp;
    uintptr_t *stack_pointers = walk->stack_pointers;
    size_t count = walk->count;
    for (uint64_t *frames = walk->frames; count < walk->capacity && pc > PROBE_SIZE; count++) {
        union rule rule;
        uint64_t frame = rule_cache_get(pc - 1, &rule);
        uintptr_t cfa = (rule.kind == RULE_FP ? fp : sp) + rule.cfa_offset;
        uintptr_t saved_pc = cfa + (int64_t)rule.return_slot * 8;
        uintptr_t saved_fp = cfa + (int64_t)rule.fp_slot * 8;
        if (frame == 0 || (rule.kind != RULE_SP && rule.kind != RULE_FP) ||
            rule.return_saved != SAVED_AT_CFA || rule.fp_saved > SAVED_AT_CFA || cfa <= sp ||
            saved_pc - low > span || (rule.fp_saved == SAVED_AT_CFA && saved_fp - low > span))
            break;
        frames[count] = frame;
        if (stack_pointers)
            stack_pointers[count] = sp;
        if (rule.fp_saved == SAVED_AT_CFA)
            __builtin_memcpy(&fp, (const void *)saved_fp, sizeof fp);
        __builtin_memcpy(&pc, (const void *)saved_pc, sizeof pc);
        pc = return_address(pc);
        sp = cfa;
    }
    walk->registers = (struct registers){.pc = pc, .sp = sp, .fp = fp};
    walk->count = count;
}

static _hot_ int walk_pinned(struct walk *walk, bool stable) {
    for (;;) {
        if (stable && walk->after_call && !walk->fp_unknown && !walk->copy && walk->high != 0)
            walk_plain_frames(walk);
        uintptr_t pc = walk->registers.pc;
        if (walk->after_call && (pc == 0 || pc == context_start))
            return WALK_COMPLETE;
        if (pc < PROBE_SIZE || pc > ADDRESS_MASK || (walk->guessed && !stable))
            return WALK_CUT;
        if (walk->count == walk->capacity)
            return STEP_FULL;

        uintptr_t address = pc - walk->after_call;
        union rule rule;
        uint64_t frame = 0;
        if (stable)
            frame =
                walk->after_call ? rule_cache_get(address, &rule) : leaf_cache_get(address, &rule);
        bool is_cached = frame != 0;
        if (unlikely(!is_cached))
            frame = find_rule(walk, stable, &rule);
        if (walk->stack_pointers)
            walk->stack_pointers[walk->count] = walk->registers.sp;
        /* No call leads to the signal trampoline, so its address is left as it is. */
        walk->frames[walk->count++] = frame + (rule.kind == RULE_SIGNAL && walk->after_call);

        int step;
        if (likely(rule.kind >= RULE_SP && rule.kind <= RULE_FP_INDIRECT))
            step = step_by_rule(walk, rule);
        else if (rule.kind == RULE_NONE)
            step = step_without_rule(walk, stable, !is_cached);
        else if (rule.kind == RULE_SIGNAL)
            step = step_over_signal(walk);
        else
            step = rule.kind == RULE_END ? WALK_COMPLETE : WALK_COMPLEX;
        if (step != STEP_NEXT)
            return step;
    }
}

/* Keeps the inner half of the room, a marker, and the outermost frames so far in a quarter. */
static void drop_middle(struct walk *walk) {
    size_t inner = walk->capacity / 2, outer = walk->capacity / 4;
    walk->frames[inner] = MARKER_FRAME(MARKER_DEEP);
    for (size_t i = 0; i < outer; i++) {
        walk->frames[inner + 1 + i] = walk->frames[walk->count - outer + i];
        if (walk->stack_pointers)
            walk->stack_pointers[inner + 1 + i] = walk->stack_pointers[walk->count - outer + i];
    }
    walk->count = inner + 1 + outer;
}

/* Goes on with a walk that has run out of room. */
static __attribute__((noinline)) enum walk_end walk_to_root(struct walk *walk, bool stable) {
    int end = STEP_FULL;
    for (size_t depth = walk->count; end == STEP_FULL && depth < DEPTH_MAX;
         depth += walk->capacity / 4) {
        drop_middle(walk);
        end = walk_pinned(walk, stable);
    }
    drop_middle(walk);
    /* libunwind counts frames from the leaf, and so cannot take over now. */
    return end == WALK_COMPLETE ? WALK_COMPLETE : WALK_CUT;
}

_hot_ void walk_prefetch(const struct walk *walk, size_t earlier_count) {
    /* Most frames take a line or so. */
    for (size_t i = 0; i < MIN(earlier_count, 64); i++)
        __builtin_prefetch((const char *)walk->registers.sp + i * CACHE_LINE);
    for (size_t i = 1; i < earlier_count; i++)
        __builtin_prefetch(rule_cache_set(frame_address(walk->frames[i])));
}

_hot_ enum walk_end walk_stack(struct walk *walk) {
    bool stable = modules_pin();
    int end = walk_pinned(walk, stable);
    if (unlikely(end == STEP_FULL) && walk->capacity >= BOTH_ENDS_CAPACITY_MIN)
        end = walk_to_root(walk, stable);
    modules_unpin();
    return end == STEP_FULL ? WALK_CUT : (enum walk_end)end;
}

uintptr_t walk_function_start(uintptr_t address) {
    struct dl_find_object found;
    uintptr_t start = 0;
    if (modules_pin() && _dl_find_object((void *)address, &found) == 0) {
        struct cfi_object object = cfi_object_of(&found);
        start = cfi_function_start(&object, address);
    }
    modules_unpin();
    return start;
}
