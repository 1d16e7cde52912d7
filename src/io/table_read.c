/* Reads a table's body in up to three passes. The first finds the rows and cuts them into blocks.
 * The second, in parallel, turns plain numbers straight into doubles. Only the columns that hold
 * anything else take the third, which keeps their text for table_types.c to judge. So a numeric
 * file costs no memory but its text and its numbers. */
#include "io/table_layout.h"

#include "base/pool.h"
#include "io/dictionary.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { BLOCK_BYTES = 1 << 19, SLAB_BYTES = 1 << 16, PREVIEW_BYTES = 1 << 20 };

typedef struct {
    lathe_scanner start;
    int64_t first, rows;
    int64_t ragged_line, ragged_count; /* its first row of the wrong length; 0 if none */
} block;

typedef struct {
    int64_t comments, headers;
} skipped;

typedef struct {
    const lathe_contents *text;
    const lathe_table_options *options;
    lathe_table *table;
    lathe_layout layout;
    size_t header_length;
    char decimal; /* for plain numbers */
    block *blocks;
    size_t block_count;
    atomic_bool *needs_text; /* [width] */
    char *slab;
    size_t slab_left;
} reader;

/* Files that were joined repeat their header, perhaps with a byte-order mark. */
static bool repeats_header(const reader *r, const char *at) {
    at += lathe_starts_with(at, "\ufeff") ? 3 : 0;
    return r->header_length && strncmp(at, r->layout.header.at, r->header_length) == 0 &&
           lathe_ends_line(at[r->header_length]);
}

/* Moves to the next row of data; false at the end of the text. */
static bool find_row(const reader *r, lathe_scanner *scanner, skipped *seen) {
    for (; *scanner->at; lathe_scan_line(scanner)) {
        lathe_line_kind kind = lathe_scan_peek(scanner, r->layout.needed);
        if (kind == LATHE_LINE_RECORD
                ? !repeats_header(r, scanner->at)
                : kind == LATHE_LINE_DELIMITERS && r->options->keep_blank_rows)
            return true;
        seen->headers += kind == LATHE_LINE_RECORD;
        seen->comments += kind == LATHE_LINE_COMMENT;
    }
    return false;
}

static void skip_row(lathe_scanner *scanner) {
    const char *stop = scanner->at + strcspn(scanner->at, "\"\r\n");
    if (*stop == '"') {
        lathe_scan_count(scanner);
    } else {
        scanner->at = stop;
        lathe_scan_line(scanner);
    }
}

static void note_count(lathe_table *table, int64_t count, const char *what) {
    if (count)
        lathe_strings_take(&table->notes, lathe_format("skipped %" PRId64 " %s%s", count, what,
                                                       count == 1 ? "" : "s"));
}

static bool find_blocks(reader *r, lathe_error *error) {
    lathe_table *table = r->table;
    lathe_scanner scanner = r->layout.body;
    skipped seen = {0};
    block *open = NULL;
    while (!scanner.unclosed && find_row(r, &scanner, &seen)) {
        lathe_scanner start = scanner;
        skip_row(&scanner);
        bool cut = r->text->partial && (!*scanner.at || scanner.unclosed);
        if (cut || (r->options->preview_rows && table->rows == r->options->preview_rows)) {
            table->partial = true;
            break;
        }
        if (!open || start.at - open->start.at > BLOCK_BYTES) {
            if (!lathe_still_wanted(r->options->cancel, error))
                return false;
            open = LATHE_PUSH(r->blocks, r->block_count);
            *open = (block){.start = start, .first = table->rows};
        }
        open->rows++;
        table->rows++;
    }
    if (scanner.unclosed && !table->partial)
        return lathe_refuse(error,
                            "%s, line %" PRId64 ": a quote opens a cell and is never closed; "
                            "close it, and write a quote inside a cell as \"\"",
                            table->path, scanner.unclosed);
    note_count(table, seen.comments, "comment line");
    note_count(table, seen.headers, "repeated header line");
    return table->rows || table->partial ||
           lathe_refuse(error, "%s: there is a header on line %" PRId64 ", but no rows of data",
                        table->path, r->layout.header.line);
}

/* Reads any field that the quick path left; false at the end of its row. */
static bool read_other(reader *r, lathe_scanner *scanner, int64_t column, double *value) {
    lathe_field field;
    bool more = lathe_scan_field(scanner, &field);
    if (atomic_load_explicit(&r->needs_text[column], memory_order_relaxed))
        return more;
    if (lathe_spells_gap(field.start, (size_t)(field.end - field.start)))
        *value = NAN;
    else if (lathe_plain_number(field.start, r->decimal, value) != field.end)
        atomic_store_explicit(&r->needs_text[column], true, memory_order_relaxed);
    return more;
}

/* False if the row is too short, or has text past the last column. */
static bool read_row(reader *r, lathe_scanner *scanner, int64_t row) {
    const lathe_column *columns = r->table->columns;
    char delimiter = scanner->delimiter;
    bool more = true;
    char decimal = r->decimal == delimiter ? '\0' : r->decimal;
    bool quick = delimiter && delimiter != ' ';
    for (int64_t column = 0; column < r->layout.width; column++) {
        double *value = &columns[column].numbers[row];
        if (!more) {
            if (column < r->layout.needed)
                return false;
            *value = NAN;
            continue;
        }
        const char *end = quick ? lathe_plain_number(scanner->at, decimal, value) : NULL;
        if (end && *end == delimiter)
            scanner->at = end + 1;
        else
            more = read_other(r, scanner, column, value);
    }
    while (more) {
        lathe_field field;
        more = lathe_scan_field(scanner, &field);
        if (field.end > field.start)
            return false;
    }
    return true;
}

static void read_block(void *context, int64_t index) {
    reader *r = context;
    block *b = &r->blocks[index];
    lathe_scanner scanner = b->start;
    if (!lathe_still_wanted(r->options->cancel, NULL))
        return;
    for (int64_t row = b->first; row < b->first + b->rows; row++) {
        find_row(r, &scanner, &(skipped){0});
        lathe_scanner start = scanner;
        r->table->lines[row] = scanner.line;
        if (!read_row(r, &scanner, row)) {
            b->ragged_line = start.line;
            b->ragged_count = lathe_scan_count(&start);
            break;
        }
    }
}

static bool refuse_ragged(const reader *r, const block *b, lathe_error *error) {
    char delimiter = r->table->delimiter;
    bool too_long = b->ragged_count > r->layout.width;
    const char *fix = !too_long          ? "add the cells that it lacks, or remove the line"
                      : delimiter == ',' ? "put quotes around cells that hold a comma, as decimal "
                                           "commas do, or name every column"
                                         : "put quotes around cells that hold the delimiter, or "
                                           "name every column";
    return lathe_refuse(
        error,
        "%s, line %" PRId64 ": ragged row with %" PRId64 " field%s, where %s %" PRId64
        " columns (delimiter: %s); %s",
        r->table->path, b->ragged_line, b->ragged_count, b->ragged_count == 1 ? "" : "s",
        r->layout.header.line ? "the header has" : "other rows have",
        too_long ? r->layout.width : r->layout.needed, lathe_delimiter_name(delimiter), fix);
}

static const char *keep(reader *r, const char *text, lathe_error *error) {
    size_t size = strlen(text) + 1;
    if (size > r->slab_left) {
        r->slab_left = size > SLAB_BYTES ? size : SLAB_BYTES;
        r->slab = lathe_arena_alloc(&r->table->arena, r->slab_left, 1, error);
        if (!r->slab)
            return NULL;
    }
    r->slab += size;
    r->slab_left -= size;
    return memcpy(r->slab - size, text, size);
}

static bool keep_row(reader *r, lathe_scanner *scanner, int64_t row, lathe_buffer *scratch,
                     lathe_error *error) {
    bool more = true;
    for (int64_t column = 0; column < r->layout.width; column++) {
        lathe_field field = {0};
        more = more && lathe_scan_field(scanner, &field);
        const char **cells = r->table->columns[column].cells;
        if (!cells)
            continue;
        cells[row] = keep(r, lathe_field_text(&field, scratch), error);
        if (!cells[row])
            return false;
    }
    if (more)
        lathe_scan_count(scanner);
    return true;
}

static bool keep_text(reader *r, lathe_error *error) {
    lathe_table *table = r->table;
    bool any = false, ok = true;
    for (int64_t i = 0; i < table->width; i++) {
        if (!r->needs_text[i] && !r->options->keep_text && !r->options->preview_rows)
            continue;
        any = true;
        table->columns[i].cells =
            lathe_arena_alloc(&table->arena, (size_t)table->rows, sizeof(char *), error);
        if (!table->columns[i].cells)
            return false;
    }
    lathe_buffer scratch = {0};
    for (const block *b = r->blocks; any && ok && b < r->blocks + r->block_count; b++) {
        lathe_scanner scanner = b->start;
        ok = lathe_still_wanted(r->options->cancel, error);
        for (int64_t row = b->first; ok && row < b->first + b->rows; row++)
            ok =
                find_row(r, &scanner, &(skipped){0}) && keep_row(r, &scanner, row, &scratch, error);
    }
    lathe_buffer_free(&scratch);
    return ok;
}

static void judge_column(void *context, int64_t index) {
    const reader *r = context;
    lathe_column *column = &r->table->columns[index];
    if (!lathe_still_wanted(r->options->cancel, NULL))
        return;
    if (r->needs_text[index]) {
        lathe_strings gaps = lathe_split(r->options->missing, ',');
        lathe_column_interpret(r->table, column, r->layout.decimal, &gaps);
        lathe_strings_free(&gaps);
        return;
    }
    int64_t missing = 0;
    for (int64_t row = 0; row < r->table->rows; row++)
        missing += isnan(column->numbers[row]) != 0;
    column->missing = missing;
    column->kind = missing == r->table->rows ? LATHE_COLUMN_EMPTY : LATHE_COLUMN_NUMBER;
}

static const char *item_or_empty(const lathe_strings *list, int64_t index) {
    return index < (int64_t)list->count ? list->items[index] : "";
}

/* A name keeps to one line. One that is taken gets the first free suffix: x, x_2, x_3. */
static void name_columns(reader *r) {
    lathe_table *table = r->table;
    for (size_t i = 0; i < r->layout.names.count; i++)
        for (char *at = r->layout.names.items[i]; (at = strchr(at, '\n'));)
            *at = ' ';
    lathe_dictionary written = lathe_dictionary_of(&r->layout.names), given = {0};
    for (int64_t i = 0; i < table->width; i++) {
        lathe_column *column = &table->columns[i];
        const char *own = item_or_empty(&r->layout.names, i), *base = *own ? own : column->name;
        char *name = lathe_copy(base);
        for (int suffix = 2; lathe_dictionary_find(&given, name) >= 0 ||
                             (!lathe_same(name, own) && lathe_dictionary_find(&written, name) >= 0);
             suffix++) {
            free(name);
            name = lathe_format("%s_%" PRId64, base, suffix < 10 ? suffix : i + suffix);
        }
        column->repeats = *own && !lathe_same(name, own) ? lathe_copy(own) : NULL;
        if (column->repeats && table->notes.count < 10)
            lathe_strings_take(&table->notes, lathe_format("the name '%s' is used again for column "
                                                           "%" PRId64 ", which is now '%s'",
                                                           own, i + 1, name));
        lathe_dictionary_add(&given, name);
        lathe_column_rename(column, name);
        free(name);
        const char *unit = item_or_empty(&r->layout.units, i);
        column->unit = *unit ? lathe_copy(unit) : NULL;
    }
    lathe_dictionary_free(&written);
    lathe_dictionary_free(&given);
}

bool lathe_is_index_name(const lathe_column *column) {
    return lathe_starts_with(column->name, "Unnamed: 0") || lathe_same(column->name, "...1") ||
           lathe_same(column->key, "rownames");
}

/* Columns with neither name nor values are margins. The first of the rest may name the rows. */
static void drop_margins(reader *r) {
    lathe_table *table = r->table;
    int64_t kept = 0;
    for (int64_t i = 0; i < table->width; i++) {
        lathe_column *column = &table->columns[i];
        const char *own = item_or_empty(&r->layout.names, i);
        bool inner = !table->header_line && i < r->layout.needed;
        if (!*own && !inner && column->kind == LATHE_COLUMN_EMPTY && table->rows) {
            lathe_column_free(column);
            continue;
        }
        column->is_index = lathe_is_index_name(column) ||
                           (table->header_line && !kept && table->width > 1 && !*own);
        table->columns[kept++] = *column;
    }
    table->width = kept;
}

static void note_total(lathe_table *table) {
    for (int64_t i = 0; i < table->width && table->rows > 2; i++) {
        const char **cells = table->columns[i].cells;
        const char *last = cells ? cells[table->rows - 1] : "";
        if ((strcasecmp(last, "total") == 0 || strcasecmp(last, "grand total") == 0) &&
            !lathe_same(last, cells[table->rows - 2]))
            lathe_strings_take(&table->notes,
                               lathe_format("line %" PRId64 " says '%s' and was read as data; "
                                            "remove it if it sums up the others",
                                            table->lines[table->rows - 1], last));
    }
}

static bool read_body(reader *r, lathe_error *error) {
    lathe_table *table = r->table;
    if (!find_blocks(r, error) || !lathe_table_allocate(table, r->layout.width, error))
        return false;
    table->lines = lathe_arena_alloc(&table->arena, (size_t)table->rows, sizeof(int64_t), error);
    if (!table->lines)
        return false;
    name_columns(r);
    r->needs_text = lathe_alloc((size_t)table->width, sizeof(atomic_bool));
    for (int64_t i = 0; i < table->width; i++)
        r->needs_text[i] = r->options->missing && *r->options->missing;
    lathe_parallel((int64_t)r->block_count, read_block, r);
    for (size_t i = 0; i < r->block_count; i++)
        if (r->blocks[i].ragged_line)
            return refuse_ragged(r, &r->blocks[i], error);
    if (!lathe_still_wanted(r->options->cancel, error) || !keep_text(r, error))
        return false;
    lathe_parallel(table->width, judge_column, r);
    if (!lathe_still_wanted(r->options->cancel, error))
        return false;
    drop_margins(r);
    note_total(table);
    return table->width || lathe_refuse(error, "%s: the table is empty", table->path);
}

static bool read_delimited(lathe_table *table, const lathe_contents *text,
                           const lathe_table_options *options, lathe_error *error) {
    reader r = {.text = text, .options = options, .table = table};
    bool ok = lathe_layout_find(&r.layout, text->bytes, table->path, &table->notes, error);
    if (ok) {
        table->delimiter = r.layout.body.delimiter;
        table->decimal = r.layout.decimal ? r.layout.decimal : '.';
        table->header_line = r.layout.header.line;
        /* Between semicolons 1.234 may be a thousand, until the file proves its decimal mark. */
        r.decimal = table->delimiter == ';' ? r.layout.decimal : table->decimal;
        const char *header = r.layout.header.at;
        size_t length = header ? strcspn(header, "\r\n") : 0;
        /* A row can equal a header of numbers, or of one name, by chance. */
        if (r.layout.width > 1 && length > (header ? strspn(header, "0123456789.,;|\t \"") : 0) &&
            r.layout.body.line <= table->header_line + 1 + (r.layout.units.count > 0))
            r.header_length = length;
        ok = read_body(&r, error);
    }
    lathe_strings_free(&r.layout.names);
    lathe_strings_free(&r.layout.units);
    free(r.blocks);
    free(r.needs_text);
    return ok;
}

static const lathe_table_options defaults;

lathe_table *lathe_table_parse(const lathe_contents *text, const char *path,
                               const lathe_table_options *options, lathe_error *error) {
    lathe_table *table = LATHE_NEW(lathe_table);
    *table = (lathe_table){.path = lathe_copy(path),
                           .encoding = text->encoding,
                           .compressed = text->compressed,
                           .partial = text->partial};
    options = options ? options : &defaults;
    bool ok = lathe_holds_records(text->bytes) ? lathe_records_read(table, text, options, error)
                                               : read_delimited(table, text, options, error);
    if (!ok)
        lathe_table_free(table);
    return ok ? table : NULL;
}

lathe_table *lathe_table_read(const char *path, const lathe_table_options *options,
                              lathe_error *error) {
    options = options ? options : &defaults;
    lathe_read_options reading = {options->preview_rows ? PREVIEW_BYTES : 0, options->cancel};
    lathe_contents text;
    lathe_table *table = lathe_read_text(&text, path, &reading, error)
                             ? lathe_table_parse(&text, path, options, error)
                             : NULL;
    lathe_contents_free(&text);
    return table;
}
