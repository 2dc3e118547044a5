#include "preload/unwind/cfi.h"

#include <dwarf.h>

#include "preload/unwind/arch.h"
#include "preload/unwind/eh_frame.h"

/* Compilers nest DW_CFA_remember_state one deep. */
#define REMEMBERED_MAX 4

/* The row of the unwind table, for the frame pointer and the return address alone. */
struct machine {
    union rule rule, initial;
    union rule remembered[REMEMBERED_MAX];
    uintptr_t address, wanted;
    const struct cfi_entry *entry;
    uint8_t depth;
    bool depends_on_address;
};

/* The return address is undefined, which is how a thread's entry point is marked. */
#define SAVED_UNDEFINED SAVED_AT_FP

static bool fits(int64_t value, unsigned bits) {
    return value >= -(INT64_C(1) << (bits - 1)) && value < INT64_C(1) << (bits - 1);
}

static _hot_ void set_saved(struct machine *m, uint64_t reg, enum saved_kind kind, int64_t offset) {
    if (offset % 8 != 0 || !fits(offset / 8, 16))
        kind = SAVED_LOST;
    if (reg == DWARF_FP) {
        m->rule.fp_saved = kind;
        m->rule.fp_slot = offset / 8;
    } else if (reg == m->entry->return_register) {
        m->rule.return_saved = kind;
        m->rule.return_slot = offset / 8;
    } else if (reg == DWARF_SP && kind != SAVED_NOT) {
        /* The caller's sp is not the CFA, as in longjmp. */
        m->rule.return_saved = SAVED_LOST;
    }
}

static void restore(struct machine *m, uint64_t reg) {
    if (reg == DWARF_FP)
        set_saved(m, reg, m->initial.fp_saved, (int64_t)m->initial.fp_slot * 8);
    else if (reg == m->entry->return_register)
        set_saved(m, reg, m->initial.return_saved, (int64_t)m->initial.return_slot * 8);
}

static void set_cfa_register(struct machine *m, uint64_t reg) {
    m->rule.kind = reg == DWARF_SP ? RULE_SP : reg == DWARF_FP ? RULE_FP : RULE_COMPLEX;
}

static bool set_cfa_offset(struct machine *m, int64_t offset) {
    m->rule.cfa_offset = offset;
    return fits(offset, 24);
}

static struct cfi_reader open_expression(struct cfi_reader *reader) {
    uint64_t size = cfi_leb(reader, false);
    const uint8_t *first = reader->next;
    cfi_skip(reader, size);
    return (struct cfi_reader){first, reader->next, reader->failed};
}

/* Two expressions are common enough to be worth a simple rule; libunwind gets the others. */
static void set_cfa_expression(struct machine *m, struct cfi_reader expression) {
    /* ld's x86-64 PLT: sp + 8, and 8 more in the last five bytes of an entry. */
    static const uint8_t plt[] = {DW_OP_breg7, 8,         DW_OP_breg16, 0,
                                  DW_OP_lit15, DW_OP_and, DW_OP_lit11,  DW_OP_ge,
                                  DW_OP_lit3,  DW_OP_shl, DW_OP_plus};
    m->rule.kind = RULE_COMPLEX;
    if (!HAS_LINK_REGISTER && expression.end - expression.next == sizeof plt &&
        memcmp(expression.next, plt, sizeof plt) == 0) {
        m->rule.kind = RULE_SP;
        m->depends_on_address = true;
        m->rule.cfa_offset = m->wanted % 16 >= 11 ? 16 : 8;
    } else if (cfi_fixed(&expression, 1) == DW_OP_breg0 + DWARF_FP &&
               set_cfa_offset(m, (int64_t)cfi_leb(&expression, true)) &&
               cfi_fixed(&expression, 1) == DW_OP_deref && expression.next == expression.end) {
        m->rule.kind = RULE_FP_INDIRECT;
    }
}

static void set_saved_expression(struct machine *m, uint64_t reg, struct cfi_reader expression) {
    bool at_fp = reg == DWARF_FP && cfi_fixed(&expression, 1) == DW_OP_breg0 + DWARF_FP;
    int64_t offset = (int64_t)cfi_leb(&expression, true);
    set_saved(m, reg, at_fp && expression.next == expression.end ? SAVED_AT_FP : SAVED_LOST,
              offset);
}

static int64_t read_factored(struct machine *m, struct cfi_reader *reader, bool is_signed) {
    return (int64_t)(cfi_leb(reader, is_signed) * m->entry->data_factor);
}

/* The instructions whose first operand is a register. */
static bool run_on_register(struct machine *m, struct cfi_reader *reader, uint8_t op) {
    uint64_t reg = cfi_leb(reader, false);
    switch (op) {
    case DW_CFA_def_cfa:
        set_cfa_register(m, reg);
        return set_cfa_offset(m, (int64_t)cfi_leb(reader, false));
    case DW_CFA_def_cfa_sf:
        set_cfa_register(m, reg);
        return set_cfa_offset(m, read_factored(m, reader, true));
    case DW_CFA_def_cfa_register:
        set_cfa_register(m, reg);
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_saved(m, reg, SAVED_AT_CFA, read_factored(m, reader, op == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore(m, reg);
        return true;
    case DW_CFA_undefined:
        set_saved(m, reg, reg == m->entry->return_register ? SAVED_UNDEFINED : SAVED_LOST, 0);
        return true;
    case DW_CFA_same_value:
        set_saved(m, reg, SAVED_NOT, 0);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        cfi_leb(reader, false);
        set_saved(m, reg, SAVED_LOST, 0);
        return true;
    case DW_CFA_expression:
        set_saved_expression(m, reg, open_expression(reader));
        return true;
    case DW_CFA_val_expression:
        open_expression(reader);
        set_saved(m, reg, SAVED_LOST, 0);
        return true;
    default:
        return false;
    }
}

static _hot_ bool run_one(struct machine *m, struct cfi_reader *reader) {
    uint8_t op = cfi_fixed(reader, 1), operand = op & 0x3f;
    switch (op & 0xc0 ? op & 0xc0 : op) {
    case DW_CFA_advance_loc:
        m->address += operand * m->entry->code_factor;
        return true;
    case DW_CFA_advance_loc1:
        m->address += cfi_fixed(reader, 1) * m->entry->code_factor;
        return true;
    case DW_CFA_advance_loc2:
        m->address += cfi_fixed(reader, 2) * m->entry->code_factor;
        return true;
    case DW_CFA_advance_loc4:
        m->address += cfi_fixed(reader, 4) * m->entry->code_factor;
        return true;
    case DW_CFA_offset:
        set_saved(m, operand, SAVED_AT_CFA, read_factored(m, reader, false));
        return true;
    case DW_CFA_restore:
        restore(m, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        return set_cfa_offset(m, (int64_t)cfi_leb(reader, false));
    case DW_CFA_def_cfa_offset_sf:
        return set_cfa_offset(m, read_factored(m, reader, true));
    case DW_CFA_def_cfa_expression:
        set_cfa_expression(m, open_expression(reader));
        return true;
    case DW_CFA_remember_state:
        if (m->depth == REMEMBERED_MAX)
            return false;
        m->remembered[m->depth++] = m->rule;
        return true;
    case DW_CFA_restore_state:
        if (m->depth == 0)
            return false;
        m->rule = m->remembered[--m->depth];
        return true;
    case DW_CFA_GNU_args_size:
        cfi_leb(reader, false);
        return true;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state:
        return true;
    default:
        return run_on_register(m, reader, op);
    }
}

static bool run(struct machine *m, struct cfi_reader *reader, uintptr_t *row_start) {
    while (reader->next < reader->end && m->address <= m->wanted) {
        *row_start = m->address;
        if (!run_one(m, reader))
            return false;
    }
    return !reader->failed;
}

_hot_ union rule cfi_find_rule(const struct cfi_object *object, uintptr_t address,
                               struct cfi_span *span) {
    struct cfi_entry entry;
    *span = (struct cfi_span){address, address + 1};
    if (!eh_frame_find(object, address, &entry))
        return (union rule){.kind = RULE_NONE};
    if (entry.is_signal_frame && !HAS_LINK_REGISTER)
        return (union rule){.kind = RULE_SIGNAL};

    struct machine m = {
        .rule.kind = RULE_COMPLEX, .address = entry.start, .wanted = address, .entry = &entry};
    uintptr_t row_start = entry.start;
    bool understood = run(&m, &entry.common, &row_start);
    m.initial = m.rule;
    understood = understood && run(&m, &entry.own, &row_start);
    uintptr_t end = entry.start + entry.size;
    if (understood && !m.depends_on_address && row_start <= address && end > address)
        *span = (struct cfi_span){row_start, m.address > address ? MIN(m.address, end) : end};

    if (understood && m.rule.return_saved == SAVED_UNDEFINED)
        return (union rule){.kind = RULE_END};
    if (!understood || entry.is_signal_frame || m.rule.return_saved == SAVED_LOST ||
        (m.rule.return_saved == SAVED_NOT && !HAS_LINK_REGISTER))
        return (union rule){.kind = RULE_COMPLEX};
    return m.rule;
}

uintptr_t cfi_function_start(const struct cfi_object *object, uintptr_t address) {
    struct cfi_entry entry;
    return eh_frame_find(object, address, &entry) ? entry.start : 0;
}
