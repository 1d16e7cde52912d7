#include "methods/unlearn/lists.h"

#include "io/line_reader.h"
#include "io/table.h"

#include <inttypes.h>
#include <math.h>

static int by_row(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int64_t lathe_unlearn_place(lathe_unlearn_roll roll, double row, lathe_error *error) {
    if (!(row >= 0 && row < (double)roll.source_rows) || row != floor(row)) {
        lathe_refuse(error, "there is no row %s: data has rows 0 to %" PRId64 "%s",
                     lathe_format_exact(row).text, roll.source_rows - 1,
                     row == (double)roll.source_rows
                         ? ". If the list counts from 1, every row in it is off by one"
                         : ", not counting its header");
        return -1;
    }
    int64_t wanted = (int64_t)row;
    const int64_t *found = bsearch(&wanted, roll.rows, (size_t)roll.count, sizeof wanted, by_row);
    if (!found)
        lathe_refuse(error,
                     "row %" PRId64 " is not among the training rows: it is held out, or has no "
                     "target",
                     wanted);
    return found ? found - roll.rows : -1;
}

/* Takes 12, and the 12.0 and 1.2e+01 that spreadsheets and NumPy write, but not 12k or 0x1f. */
static bool read_line(char *line, lathe_unlearn_roll roll, lathe_json *rows, lathe_error *error) {
    line[strcspn(line, "#")] = '\0';
    char *text = lathe_trim(line), *end;
    size_t length = strlen(text);
    if (!length)
        return true;
    if (length > 2 && *text == '"' && text[length - 1] == '"') {
        text[length - 1] = '\0';
        text++;
    }
    double row = lathe_strtod(text, &end);
    if (*end || text[strspn(text, "0123456789.eE+-")])
        return lathe_refuse(error,
                            "'%.40s' is not a row number; write one a line, and start any other "
                            "line with #",
                            text);
    lathe_json_push(rows, lathe_json_number(row));
    return lathe_unlearn_place(roll, row, error) >= 0;
}

bool lathe_unlearn_read_list(const char *path, lathe_unlearn_roll roll, lathe_json *requests,
                             lathe_error *error) {
    lathe_contents text = {0};
    lathe_json *rows = lathe_json_push(requests, lathe_json_array());
    bool ok = lathe_read_text(&text, path, NULL, error);
    lathe_line_reader lines = {.rest = text.bytes};
    for (char *line; ok && (line = lathe_line_next(&lines));)
        ok = read_line(line, roll, rows, error) ||
             lathe_error_at(error, "%s, line %" PRId64, path, lines.number);
    lathe_buffer_free(&lines.line);
    lathe_contents_free(&text);
    return ok && (rows->count || lathe_refuse(error, "%s lists no row", path));
}

typedef struct {
    double request, row;
} entry;

static int by_request(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->request != y->request ? (x->request > y->request ? 1 : -1)
                                    : (x->row > y->row) - (x->row < y->row);
}

static bool read_entries(const lathe_table *table, lathe_unlearn_roll roll, entry *entries,
                         lathe_error *error) {
    const lathe_column *request = lathe_table_column(table, "request", error);
    const lathe_column *row = request ? lathe_table_column(table, "row", error) : NULL;
    const double *requests = row ? lathe_table_numbers(table, request, false, error) : NULL;
    const double *rows = requests ? lathe_table_numbers(table, row, false, error) : NULL;
    for (int64_t i = 0; rows && i < table->rows; i++) {
        lathe_error why = {0};
        if (lathe_unlearn_place(roll, rows[i], &why) < 0)
            return lathe_table_refuse(table, row, i, error, "%s", why.message);
        entries[i] = (entry){requests[i], rows[i]};
    }
    return rows;
}

bool lathe_unlearn_read_requests(const char *path, lathe_unlearn_roll roll, lathe_json *requests,
                                 lathe_error *error) {
    lathe_table *table = lathe_table_read(path, NULL, error);
    if (!table)
        return false;
    size_t count = (size_t)table->rows;
    entry *entries = lathe_alloc_data(count + 1, sizeof *entries, error);
    bool ok = entries && (count || lathe_refuse(error, "%s lists no row", path)) &&
              read_entries(table, roll, entries, error);
    if (ok)
        qsort(entries, count, sizeof *entries, by_request);
    lathe_json *rows = NULL;
    for (size_t i = 0; ok && i < count; i++) {
        if (!i || entries[i].request != entries[i - 1].request)
            rows = lathe_json_push(requests, lathe_json_array());
        lathe_json_push(rows, lathe_json_number(entries[i].row));
    }
    free(entries);
    lathe_table_free(table);
    return ok;
}
