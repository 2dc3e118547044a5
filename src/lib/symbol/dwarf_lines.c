#include "lib/symbol/dwarf_lines.h"

#include <dwarf.h>

#include "base/array.h"

#define FILES_MAX 65536

void line_table_done(struct line_table *table) {
    free(table->folders.items);
    free(table->files.items);
    buffer_done(&table->path);
}

void line_table_clear(struct line_table *table) {
    table->folders.count = table->files.count = 0;
    table->program = (struct reader){0};
}

static int add_file(struct source_files *files, const char *name, uint64_t folder) {
    if (files->count == FILES_MAX)
        return -EBADMSG;
    if (ARRAY_RESERVE(files->items, files->capacity, files->count + 1) < 0)
        return -ENOMEM;
    files->items[files->count++] = (struct source_file){name ?: "", folder};
    return 0;
}

/* Before version 5, both lists count from 1. */
static int read_old_lists(struct line_table *table, struct reader *header, const char *folder) {
    int r = add_file(&table->folders, folder, 0);
    for (const char *name; r == 0 && (name = read_string(header))[0];)
        r = add_file(&table->folders, name, 0);
    if (r == 0)
        r = add_file(&table->files, NULL, 0);
    for (const char *name; r == 0 && (name = read_string(header))[0];) {
        r = add_file(&table->files, name, read_unsigned(header));
        read_unsigned(header); /* time */
        read_unsigned(header); /* size */
    }
    return r;
}

static const char *string_at(struct dwarf_image *image, enum dwarf_section_id id, uint64_t offset) {
    const struct dwarf_section *section = &image->sections[id];
    return offset < section->size ? dwarf_image_string(image, (char *)section->data + offset)
                                  : NULL;
}

static bool read_form(struct reader *header, struct dwarf_image *image, size_t offset_size,
                      uint64_t form, struct source_file *value) {
    switch (form) {
    case DW_FORM_string:
        value->name = read_string(header);
        return true;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        value->name = string_at(image, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR,
                                read_fixed(header, offset_size));
        return true;
    case DW_FORM_udata:
        value->folder = read_unsigned(header);
        return true;
    case DW_FORM_data1:
    case DW_FORM_data2:
        value->folder = read_fixed(header, form == DW_FORM_data1 ? 1 : 2);
        return true;
    case DW_FORM_data4:
    case DW_FORM_data8:
        return read_bytes(header, form == DW_FORM_data4 ? 4 : 8);
    case DW_FORM_data16:
        return read_bytes(header, 16);
    case DW_FORM_block:
        return read_bytes(header, read_unsigned(header));
    default:
        return false;
    }
}

static int read_list(struct reader *header, struct dwarf_image *image, size_t offset_size,
                     struct source_files *list) {
    size_t field_count = read_fixed(header, 1);
    const struct reader first_field = *header;
    for (size_t i = 0; i < 2 * field_count; i++)
        read_unsigned(header);

    int r = 0;
    for (uint64_t left = read_unsigned(header); r == 0 && left > 0; left--) {
        struct reader fields = first_field;
        struct source_file entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            uint64_t content = read_unsigned(&fields);
            struct source_file value = {0};
            if (!read_form(header, image, offset_size, read_unsigned(&fields), &value) ||
                header->failed)
                return -EBADMSG;
            if (content == DW_LNCT_path)
                entry.name = value.name;
            else if (content == DW_LNCT_directory_index)
                entry.folder = value.folder;
        }
        r = add_file(list, entry.name, entry.folder);
    }
    return r;
}

static int read_header(struct line_table *table, struct dwarf_image *image, struct reader unit,
                       size_t offset_size, const char *folder) {
    uint64_t version = read_fixed(&unit, 2);
    if (version >= 5)
        read_bytes(&unit, 2); /* the sizes of an address and of a segment */
    struct reader header = read_part(&unit, read_fixed(&unit, offset_size));
    table->instruction_size = read_fixed(&header, 1);
    read_bytes(&header, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    table->line_base = (int8_t)read_fixed(&header, 1);
    table->line_range = read_fixed(&header, 1);
    table->opcode_base = read_fixed(&header, 1);
    if (version < 2 || version > 5 || table->line_range == 0 || table->opcode_base == 0)
        return -EBADMSG;
    table->operand_counts = read_bytes(&header, table->opcode_base - 1);
    table->program = unit;

    int r = version < 5 ? read_old_lists(table, &header, folder)
                        : read_list(&header, image, offset_size, &table->folders);
    if (r == 0 && version >= 5)
        r = read_list(&header, image, offset_size, &table->files);
    return r == 0 && header.failed ? -EBADMSG : r;
}

int line_table_load(struct line_table *table, struct dwarf_image *image, uint64_t offset,
                    const char *folder) {
    line_table_clear(table);
    const struct dwarf_section *section = &image->sections[DEBUG_LINE];
    if (offset >= section->size || !dwarf_image_load(image, section->data + offset, 12))
        return 0;
    size_t offset_size;
    struct reader rest = {section->data + offset, section->data + section->size};
    struct reader unit = read_table(&rest, &offset_size);
    if (!dwarf_image_load(image, unit.at, unit.end - unit.at))
        return 0;
    int r = read_header(table, image, unit, offset_size, folder);
    if (r < 0)
        line_table_clear(table);
    return r == -ENOMEM ? r : 0;
}

struct row {
    uint64_t address;
    struct source_position position;
};

enum step {
    STEP_NOTHING,
    STEP_ROW,
    STEP_END
};

static enum step run_extended(struct reader *program, struct row *row) {
    struct reader operands = read_part(program, read_unsigned(program));
    uint64_t opcode = read_fixed(&operands, 1);
    if (opcode == DW_LNE_set_address)
        row->address = read_fixed(&operands, operands.end - operands.at);
    return opcode == DW_LNE_end_sequence ? STEP_END : STEP_NOTHING;
}

static enum step run_one(const struct line_table *table, struct reader *program, struct row *row) {
    unsigned opcode = read_fixed(program, 1);
    if (opcode >= table->opcode_base) {
        opcode -= table->opcode_base;
        row->address += (uint64_t)(opcode / table->line_range) * table->instruction_size;
        row->position.line += table->line_base + opcode % table->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(program, row);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        row->address += read_unsigned(program) * table->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (uint64_t)((255 - table->opcode_base) / table->line_range) * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += read_fixed(program, 2);
        break;
    case DW_LNS_advance_line:
        row->position.line += read_leb128(program, true);
        break;
    case DW_LNS_set_file:
        row->position.file = read_unsigned(program);
        break;
    case DW_LNS_set_column:
        row->position.column = read_unsigned(program);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            read_unsigned(program);
    }
    return STEP_NOTHING;
}

/* A row holds from its address to that of the next. */
static void match_sequence(const struct line_table *table, struct reader *program,
                           struct sites *sites) {
    struct row row = {.position = {.file = 1, .line = 1}}, before = {0};
    bool is_first = true, is_live = false;
    size_t next = sites->count;
    for (enum step step = STEP_NOTHING; step != STEP_END && reader_has_more(program);) {
        step = run_one(table, program, &row);
        if (step == STEP_NOTHING)
            continue;
        if (is_first)
            is_live = sites_code_has(sites, row.address);
        if (is_live && (is_first || row.address < before.address))
            next = sites_from(sites, row.address);
        for (; next < sites->count && sites->items[next].address < row.address; next++)
            if (sites->items[next].position.line == 0)
                sites->items[next].position = before.position;
        is_first = false;
        before = row;
    }
}

void line_table_match(const struct line_table *table, struct sites *sites) {
    for (struct reader program = table->program; reader_has_more(&program);)
        match_sequence(table, &program, sites);
}

static void join(struct buffer *path, const char *part) {
    if (part[0] == '/')
        buffer_truncate(path, 0);
    while (path->size > 0 && startswith(part, "./"))
        part += 2;
    if (path->size > 0 && part[0] && path->data[path->size - 1] != '/')
        buffer_putc(path, '/');
    buffer_puts(path, part);
}

uint32_t line_table_path(struct line_table *table, struct profile *profile, uint64_t file) {
    if (file >= table->files.count)
        return 0;
    struct source_file *entry = &table->files.items[file];
    if (entry->path || !entry->name[0] || entry->folder >= table->folders.count)
        return entry->path;
    const char *root = table->folders.items[0].name;
    const char *folder = table->folders.items[entry->folder].name;
    buffer_truncate(&table->path, 0);
    if (entry->folder != 0)
        join(&table->path, root);
    join(&table->path, folder);
    join(&table->path, entry->name);
    return entry->path = profile_string(profile, buffer_text(&table->path));
}
