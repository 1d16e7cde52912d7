/* Reads a table's body in up to three passes. The first finds the rows and cuts them into blocks.
 * The second, in parallel, turns plain numbers straight into doubles. Only the columns that hold
 * anything else take the third, which keeps their text for table_types.c to judge. A large file is
 * loaded piece by piece in each pass, so a numeric one costs no memory but its numbers. */
#include "io/table_blocks.h"

#include "base/pool.h"
#include "io/dictionary.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { SLAB_BYTES = 1 << 16, PREVIEW_BYTES = 1 << 20 };

typedef struct {
    lathe_body body;
    lathe_table *table;
    char decimal;            /* for plain numbers */
    atomic_bool *needs_text; /* [width] */
    char *slab;
    size_t slab_left;
} reader;

/* Reads any field that the quick path left; false at the end of its row. */
static bool read_other(reader *r, lathe_scanner *scanner, int64_t column, double *value) {
    lathe_table_field field;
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
static bool read_row(reader *r, lathe_block_walk *walk, int64_t row) {
    lathe_scanner *scanner = &walk->scanner;
    int64_t width = r->body.layout.width, rows = r->table->rows;
    double *first = &r->table->columns[0].numbers[row]; /* the columns lie one after another */
    lathe_number_run run = {.end = walk->end,
                            .delimiter = scanner->delimiter,
                            .decimal = r->decimal == scanner->delimiter ? '\0' : r->decimal,
                            .stride = rows};
    bool more = true, quick = run.delimiter != ' ';
    for (int64_t column = 0; column < width; column++) {
        if (more && quick) {
            column +=
                lathe_plain_numbers(&run, &scanner->at, first + column * rows, width - column);
            if (column == width) {
                lathe_scan_end_line(scanner, scanner->at);
                return true;
            }
        }
        if (more)
            more = read_other(r, scanner, column, first + column * rows);
        else if (column < r->body.layout.needed)
            return false;
        else
            first[column * rows] = NAN;
    }
    while (more) {
        lathe_table_field field;
        more = lathe_scan_field(scanner, &field);
        if (field.end > field.start)
            return false;
    }
    return true;
}

static void read_block(void *context, int64_t index) {
    reader *r = context;
    lathe_block *b = &r->body.blocks[index];
    if (!lathe_still_wanted(r->body.options->cancel, NULL))
        return;
    lathe_block_walk walk = lathe_block_open(&r->body, b);
    for (int64_t row = b->first; row < b->first + b->rows; row++) {
        lathe_row_find(&r->body, &walk.scanner, &(lathe_skipped){0});
        lathe_scanner start = walk.scanner;
        r->table->lines[row] = start.line;
        if (!read_row(r, &walk, row)) {
            b->ragged_line = start.line;
            b->ragged_count = lathe_scan_count(&start);
            break;
        }
    }
    lathe_contents_free(&walk.piece);
}

static bool refuse_ragged(const reader *r, const lathe_block *b, lathe_error *error) {
    char delimiter = r->table->delimiter;
    bool too_long = b->ragged_count > r->body.layout.width;
    const char *fix = !too_long          ? "add the cells that it lacks, or remove the line"
                      : delimiter == ',' ? "put quotes around cells that hold a comma, as decimal "
                                           "commas do, or name every column"
                                         : "put quotes around cells that hold the delimiter, or "
                                           "name every column";
    return lathe_refuse(error,
                        "%s, line %" PRId64 ": ragged row with %" PRId64
                        " field%s, where %s %" PRId64 " columns (delimiter: %s); %s",
                        r->table->path, b->ragged_line, b->ragged_count,
                        b->ragged_count == 1 ? "" : "s",
                        r->body.layout.header.line ? "the header has" : "other rows have",
                        too_long ? r->body.layout.width : r->body.layout.needed,
                        lathe_delimiter_name(delimiter), fix);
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
    for (int64_t column = 0; column < r->body.layout.width; column++) {
        lathe_table_field field = {0};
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
        if (!r->needs_text[i] && !r->body.options->keep_text && !r->body.options->preview_rows)
            continue;
        any = true;
        table->columns[i].cells =
            lathe_arena_alloc(&table->arena, (size_t)table->rows, sizeof(char *), error);
        if (!table->columns[i].cells)
            return false;
    }
    lathe_buffer scratch = {0};
    for (const lathe_block *b = r->body.blocks;
         any && ok && b < r->body.blocks + r->body.block_count; b++) {
        lathe_block_walk walk = lathe_block_open(&r->body, b);
        ok = lathe_still_wanted(r->body.options->cancel, error);
        for (int64_t row = b->first; ok && row < b->first + b->rows; row++)
            ok = lathe_row_find(&r->body, &walk.scanner, &(lathe_skipped){0}) &&
                 keep_row(r, &walk.scanner, row, &scratch, error);
        lathe_contents_free(&walk.piece);
    }
    lathe_buffer_free(&scratch);
    return ok;
}

static void judge_column(void *context, int64_t index) {
    const reader *r = context;
    lathe_column *column = &r->table->columns[index];
    if (!lathe_still_wanted(r->body.options->cancel, NULL))
        return;
    if (r->needs_text[index]) {
        lathe_strings gaps = lathe_split(r->body.options->missing, ',');
        lathe_column_interpret(r->table, column, r->body.layout.decimal, &gaps);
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
    for (size_t i = 0; i < r->body.layout.names.count; i++)
        for (char *at = r->body.layout.names.items[i]; (at = strchr(at, '\n'));)
            *at = ' ';
    lathe_dictionary written = lathe_dictionary_of(&r->body.layout.names), given = {0};
    for (int64_t i = 0; i < table->width; i++) {
        lathe_column *column = &table->columns[i];
        const char *own = item_or_empty(&r->body.layout.names, i),
                   *base = *own ? own : column->name;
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
        const char *unit = item_or_empty(&r->body.layout.units, i);
        column->unit = *unit ? lathe_copy(unit) : NULL;
    }
    lathe_dictionary_free(&written);
    lathe_dictionary_free(&given);
}

/* Columns with neither name nor values are margins. The first of the rest may name the rows. */
static void drop_margins(reader *r) {
    lathe_table *table = r->table;
    int64_t kept = 0;
    for (int64_t i = 0; i < table->width; i++) {
        lathe_column *column = &table->columns[i];
        const char *own = item_or_empty(&r->body.layout.names, i);
        bool inner = !table->header_line && i < r->body.layout.needed;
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
    if (!lathe_blocks_find(&r->body, table, error) ||
        !lathe_table_allocate(table, r->body.layout.width, error))
        return false;
    table->lines = lathe_arena_alloc(&table->arena, (size_t)table->rows, sizeof(int64_t), error);
    if (!table->lines)
        return false;
    name_columns(r);
    r->needs_text = lathe_alloc((size_t)table->width, sizeof(atomic_bool));
    for (int64_t i = 0; i < table->width; i++)
        r->needs_text[i] = r->body.options->missing && *r->body.options->missing;
    lathe_parallel((int64_t)r->body.block_count, read_block, r);
    for (size_t i = 0; i < r->body.block_count; i++)
        if (r->body.blocks[i].ragged_line)
            return refuse_ragged(r, &r->body.blocks[i], error);
    if (!lathe_still_wanted(r->body.options->cancel, error) || !keep_text(r, error))
        return false;
    lathe_parallel(table->width, judge_column, r);
    if (!lathe_still_wanted(r->body.options->cancel, error))
        return false;
    drop_margins(r);
    note_total(table);
    return table->width || lathe_refuse(error, "%s: the table is empty", table->path);
}

/* `short_head` tells that the layout needs more pieces than the body's text holds. */
static bool read_delimited(lathe_table *table, lathe_body body, bool *short_head,
                           lathe_error *error) {
    reader r = {.body = body, .table = table};
    bool ok =
        lathe_layout_find(&r.body.layout, body.text->bytes, table->path, &table->notes, error);
    *short_head = body.pieces && r.body.layout.saw_end;
    ok = ok && !*short_head;
    if (ok) {
        table->delimiter = r.body.layout.body.delimiter;
        table->decimal = r.body.layout.decimal ? r.body.layout.decimal : '.';
        table->header_line = r.body.layout.header.line;
        /* Between semicolons 1.234 may be a thousand, until the file proves its decimal mark. */
        r.decimal = table->delimiter == ';' ? r.body.layout.decimal : table->decimal;
        const char *header = r.body.layout.header.at;
        size_t length = header ? strcspn(header, "\r\n") : 0;
        /* A row can equal a header of numbers, or of one name, by chance. */
        if (r.body.layout.width > 1 &&
            length > (header ? strspn(header, "0123456789.,;|\t \"") : 0) &&
            r.body.layout.body.line <= table->header_line + 1 + (r.body.layout.units.count > 0))
            r.body.header_length = length;
        ok = read_body(&r, error);
    }
    lathe_strings_free(&r.body.layout.names);
    lathe_strings_free(&r.body.layout.units);
    free(r.body.blocks);
    free(r.needs_text);
    return ok;
}

static const lathe_table_options defaults;

static lathe_table *parse(lathe_body body, const char *path, bool *short_head, lathe_error *error) {
    lathe_table *table = LATHE_NEW(lathe_table);
    *table = (lathe_table){.path = lathe_copy(path),
                           .encoding = body.text->encoding,
                           .compressed = body.text->compressed,
                           .partial = body.text->partial};
    bool ok = lathe_holds_records(body.text->bytes)
                  ? !body.pieces && lathe_records_read(table, body.text, body.options, error)
                  : read_delimited(table, body, short_head, error);
    if (!ok)
        lathe_table_free(table);
    return ok ? table : NULL;
}

lathe_table *lathe_table_parse(const lathe_contents *text, const char *path,
                               const lathe_table_options *options, lathe_error *error) {
    lathe_body body = {.text = text, .options = options ? options : &defaults};
    return parse(body, path, &(bool){false}, error);
}

/* NULL if the file does not lend itself to this, as when a quoted cell spans two pieces, and after
 * any fault. Reading it whole then gives the table, or the reason. */
static lathe_table *read_in_pieces(const char *path, const lathe_table_options *options) {
    lathe_pieces *pieces = lathe_pieces_open(path);
    lathe_table *table = NULL;
    bool short_head = pieces;
    for (int64_t count = 1; short_head && count < lathe_pieces_count(pieces); count *= 2) {
        lathe_contents head;
        lathe_body body = {
            .text = &head, .pieces = pieces, .next_piece = count, .options = options};
        short_head = false;
        if (lathe_pieces_load(pieces, 0, count, &head))
            table = parse(body, path, &short_head, &(lathe_error){0});
        lathe_contents_free(&head);
    }
    if (table && lathe_pieces_intact(pieces)) {
        table->encoding = lathe_pieces_encoding(pieces);
    } else {
        lathe_table_free(table);
        table = NULL;
    }
    lathe_pieces_close(pieces);
    return table;
}

lathe_table *lathe_table_read(const char *path, const lathe_table_options *options,
                              lathe_error *error) {
    options = options ? options : &defaults;
    lathe_table *table = options->preview_rows ? NULL : read_in_pieces(path, options);
    if (table)
        return table;
    lathe_read_options reading = {options->preview_rows ? PREVIEW_BYTES : 0, options->cancel};
    lathe_contents text;
    if (lathe_read_text(&text, path, &reading, error))
        table = lathe_table_parse(&text, path, options, error);
    lathe_contents_free(&text);
    return table;
}
