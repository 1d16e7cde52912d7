#include "methods/gst/sheet.h"

#include "io/table_cell.h"
#include "learn/categories.h"

#include <math.h>
#include <strings.h>

bool lathe_gst_sheet_open(lathe_gst_sheet *sheet, lathe_context *context, lathe_gst_corpus *corpus,
                          const char *path) {
    lathe_table_options options = {.keep_text = true, .cancel = context->cancel};
    lathe_table *table = lathe_table_read(path, &options, &context->error);
    *sheet = (lathe_gst_sheet){table, corpus, context, &context->error, NULL};
    if (!table)
        return false;
    for (size_t i = 0; i < table->notes.count; i++)
        lathe_strings_add(&corpus->notes, table->notes.items[i]);
    sheet->taken = lathe_arena_alloc(&table->arena, (size_t)table->width, 1, sheet->error);
    for (int64_t i = 0; sheet->taken && i < table->width; i++)
        sheet->taken[i] = false;
    return sheet->taken &&
           (table->rows || lathe_refuse(sheet->error, "%s has no rows", table->path));
}

static const lathe_column *take_at(lathe_gst_sheet *sheet, int64_t index) {
    sheet->taken[index] = true;
    return &sheet->table->columns[index];
}

const lathe_column *lathe_gst_take(lathe_gst_sheet *sheet, const char *names) {
    lathe_strings list = lathe_split(names, ',');
    const lathe_column *found = NULL;
    for (size_t name = 0; name < list.count; name++)
        for (int64_t i = 0; !found && i < sheet->table->width; i++)
            if (!sheet->taken[i] && lathe_same(sheet->table->columns[i].key, list.items[name]))
                found = take_at(sheet, i);
    lathe_strings_free(&list);
    return found;
}

/* Without a header, what looks like row numbers is data. */
static bool is_free(const lathe_gst_sheet *sheet, int64_t index) {
    const lathe_column *column = &sheet->table->columns[index];
    return !sheet->taken[index] && column->kind != LATHE_COLUMN_EMPTY &&
           !(column->is_index && sheet->table->header_line);
}

const lathe_column *lathe_gst_need(lathe_gst_sheet *sheet, const char *names, const char *layout) {
    const lathe_column *found = lathe_gst_take(sheet, names);
    int length = (int)strcspn(names, ",");
    for (int64_t i = 0; !found && i < sheet->table->width; i++) {
        if (!is_free(sheet, i))
            continue;
        found = take_at(sheet, i);
        lathe_strings_take(&sheet->corpus->notes,
                           lathe_format("%s has no column '%.*s', so '%s' was read as that",
                                        sheet->table->path, length, names, found->name));
    }
    if (!found)
        lathe_refuse(sheet->error, "%s has no column '%.*s'; its header should be %s",
                     sheet->table->path, length, names, layout);
    return found;
}

const lathe_column *lathe_gst_take_named(lathe_gst_sheet *sheet, const char *key,
                                         const char *name) {
    if (!name || sheet->error->code)
        return NULL;
    const lathe_column *column = lathe_table_column(sheet->table, name, sheet->error);
    if (column)
        return take_at(sheet, column - sheet->table->columns);
    lathe_error_at(sheet->error, "%s", key);
    return NULL;
}

void lathe_gst_note_unused(const lathe_gst_sheet *sheet) {
    for (int64_t i = 0; i < sheet->table->width; i++)
        if (is_free(sheet, i))
            lathe_strings_take(&sheet->corpus->notes,
                               lathe_format("%s: the column '%s' was not used", sheet->table->path,
                                            sheet->table->columns[i].name));
}

const char *lathe_gst_name_at(const lathe_gst_sheet *sheet, const lathe_column *column,
                              int64_t row) {
    if (!*column->cells[row])
        lathe_table_refuse(sheet->table, column, row, sheet->error, "is blank, and needs a name");
    return column->cells[row];
}

/* A column that holds `inf` is not one of plain numbers, so its cells are read one by one. */
static double read_cell(const lathe_table *table, const char *text) {
    const char *bare = text + (*text == '-' || *text == '+');
    if (!strcasecmp(bare, "inf") || !strcasecmp(bare, "infinity") || lathe_same(bare, "∞"))
        return *text == '-' ? -INFINITY : INFINITY;
    lathe_table_cell cell = lathe_cell_read(text);
    return table->decimal == ',' ? cell.with_comma : cell.with_point;
}

double lathe_gst_number_at(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row) {
    const char *text = column->cells[row];
    bool plain = column->kind == LATHE_COLUMN_NUMBER && !column->problem;
    double value = plain ? column->numbers[row] : read_cell(sheet->table, text);
    if (!row && plain && column->note)
        lathe_strings_add(&sheet->corpus->notes, column->note);
    if (isnan(value))
        lathe_table_refuse(sheet->table, column, row, sheet->error, "'%.60s' is not a number",
                           text);
    else if (column->problem &&
             (strstr(column->problem, "can mean") || strstr(column->problem, "is a percentage")))
        lathe_refuse(sheet->error, "%s", column->problem);
    return value;
}

double lathe_gst_mass_at(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row,
                         const char *id) {
    double mass = column ? lathe_gst_number_at(sheet, column, row) : 1;
    if (column && (mass < 0 || isinf(mass)))
        lathe_table_refuse(sheet->table, column, row, sheet->error, "'%.200s' has %s mass, %.60s",
                           id, mass < 0 ? "a negative" : "an infinite", column->cells[row]);
    return mass;
}

void lathe_gst_tag(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row,
                   lathe_strings *tags, int32_t item) {
    if (!column || lathe_spells_gap(column->cells[row], strlen(column->cells[row])))
        return;
    lathe_label scratch;
    const char *tag = lathe_group_name(column, row, &scratch);
    if (!*tag || lathe_same(tags->items[item], tag))
        return;
    if (*tags->items[item])
        lathe_table_refuse(sheet->table, column, row, sheet->error,
                           "'%.200s' has '%.100s' here, and '%.100s' above",
                           sheet->corpus->ids.words.items[item], tag, tags->items[item]);
    lathe_replace(&tags->items[item], tag);
}
