#include "core/rewalk/finish.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <libunwind.h>

#include "abi/host.h"
#include "base/sys.h"

/* Exported for libunwind's own ptrace and core-file back ends, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

struct target {
    const struct snapshot *snapshot;
    const uint8_t *stack;
    uintptr_t readable_page; /* of an object */
};

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *context) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0 || !found.dlfo_eh_frame)
        return -UNW_ENOINFO;
    /* The header that every linker writes: four encodings, a pointer and a count of 32 bits. */
    const uint8_t *header = found.dlfo_eh_frame;
    uint32_t count;
    if (header[0] != 1 || (header[1] & 7) != DW_EH_PE_udata4 || header[2] != DW_EH_PE_udata4 ||
        header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    memcpy(&count, header + 8, sizeof count);
    unw_dyn_info_t table = {.start_ip = (uintptr_t)found.dlfo_map_start,
                            .end_ip = (uintptr_t)found.dlfo_map_end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = (uintptr_t)header,
                                      .table_data = (uintptr_t)header + 12,
                                      .table_len = count}};
    return search_unwind_table(space, address, &table, info, need_unwind_info, context);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context) {
    (void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context) {
    (void)space, (void)context;
    *address = 0;
    return -UNW_ENOINFO;
}

/* The copy of the stack, and loaded objects. The live stack has long moved on. */
static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context) {
    (void)space;
    struct target *target = context;
    uint64_t at = address - target->snapshot->stack_start, size = target->snapshot->stack_size;
    if (write)
        return -UNW_EINVAL;
    if (at < size && size - at >= sizeof *value) {
        memcpy(value, target->stack + at, sizeof *value);
        return 0;
    }
    uintptr_t page = address & -(uintptr_t)4096;
    struct dl_find_object found;
    if ((page == 0 || page != target->readable_page || address - page > 4096 - sizeof *value) &&
        (_dl_find_object((void *)address, &found) != 0 || !memory_is_readable(address)))
        return -UNW_EINVAL;
    target->readable_page = page;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *context) {
    (void)space;
    const struct snapshot *snapshot = ((struct target *)context)->snapshot;
    if (write || number < 0 || number >= DWARF_REGISTER_COUNT || !(snapshot->known >> number & 1))
        return -UNW_EBADREG;
    /* libunwind takes its first frame to be an interrupted one. */
    *value = snapshot->registers[number] - (number == DWARF_PC && snapshot->after_call);
    return 0;
}

static int access_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
                        void *context) {
    (void)space, (void)number, (void)value, (void)write, (void)context;
    return -UNW_EBADREG;
}

/* libunwind gets past each complex frame, and the fast walk takes over again. */
static enum walk_end take_turns(unw_cursor_t *cursor, size_t at, struct walk *walk) {
    enum walk_end end = WALK_COMPLEX;
    while (end == WALK_COMPLEX) {
        unw_word_t pc, sp, fp = 0;
        for (; at < walk->count; at++)
            if (unw_step(cursor) <= 0)
                return WALK_CUT;
        if (unw_get_reg(cursor, UNW_REG_IP, &pc) < 0 || unw_get_reg(cursor, UNW_REG_SP, &sp) < 0)
            return WALK_CUT;
        walk->fp_unknown = unw_get_reg(cursor, DWARF_FP, &fp) < 0;
        walk->registers = (struct registers){.pc = return_address(pc), .sp = sp, .fp = fp};
        walk->after_call = walk->guessed = true;
        end = host->walk_stack(walk);
    }
    return end;
}

enum walk_end finish_walk(const struct snapshot *snapshot, const uint8_t *stack,
                          struct walk *walk) {
    unw_accessors_t accessors = {find_proc_info, put_unwind_info, get_dyn_info_list_addr,
                                 access_mem,     access_reg,      access_fpreg};
    struct target target = {snapshot, stack};
    walk->copy = stack;
    walk->low = snapshot->stack_start;
    walk->high = snapshot->stack_start + snapshot->stack_size;

    enum walk_end end = WALK_CUT;
    host->gate_enter();
    /* It caches nothing, so there is nothing for dlclose or fork to spoil. */
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_cursor_t cursor;
    if (host->modules_pin() && space && unw_init_remote(&cursor, space, &target) == 0)
        end = take_turns(&cursor, snapshot->first_frame, walk);
    host->modules_unpin();
    if (space)
        unw_destroy_addr_space(space);
    host->gate_leave();
    return end;
}

bool finish_sample(const struct raw_sample *sample, uint64_t *frames, size_t *frame_count) {
    uint64_t native_frames[STACK_FRAMES_MAX];
    uintptr_t stack_pointers[STACK_FRAMES_MAX];
    struct walk walk = {.frames = native_frames,
                        .stack_pointers = stack_pointers,
                        .count = sample->frame_count,
                        .capacity = STACK_FRAMES_MAX};
    memcpy(native_frames, sample->frames, walk.count * sizeof *native_frames);
    if (sample->runs.count > 0)
        memcpy(stack_pointers, sample->stack_pointers, walk.count * sizeof *stack_pointers);
    bool is_whole = finish_walk(sample->snapshot, sample->snapshot->stack, &walk) == WALK_COMPLETE;
    *frame_count = host->mix_runs(&walk, !is_whole, sample->runs, frames);
    return is_whole;
}
