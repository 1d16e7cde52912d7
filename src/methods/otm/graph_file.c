#include "methods/otm/graph_file.h"

#include "io/csv.h"
#include "io/table.h"

#include <inttypes.h>
#include <math.h>

static void add_edge(lathe_otm_graph_file *file, const char *from, const char *to, int64_t line,
                     double weight) {
    int64_t first = lathe_dictionary_add(&file->nodes, from);
    *LATHE_PUSH(file->edges, file->edge_count) =
        (lathe_otm_listed_edge){first, lathe_dictionary_add(&file->nodes, to), line, weight};
}

/* Where a heading is among the columns, or -1. A file of nothing but names may have been read as
 * having no header, which is then its first row. */
static int64_t find_heading(const lathe_table *table, const char *spellings) {
    for (int64_t k = 0; k < table->width; k++) {
        const lathe_column *column = &table->columns[k];
        lathe_label scratch;
        char *key = lathe_name_key(table->header_line || !table->rows
                                       ? column->name
                                       : lathe_column_text(column, 0, &scratch));
        bool found = lathe_listed(spellings, key);
        free(key);
        if (found)
            return k;
    }
    return -1;
}

static bool read_list(lathe_otm_graph_file *file, const lathe_table *table, const int64_t ends[2],
                      lathe_error *error) {
    int64_t weights = find_heading(table, "weight"), verdicts = find_heading(table, "verdict");
    for (int64_t row = !table->header_line; row < table->rows; row++) {
        lathe_label scratch[2];
        const char *names[2];
        if (verdicts >= 0 && /* an exported view also lists edges that it does not have */
            lathe_listed("missed,forbidden",
                         lathe_column_text(&table->columns[verdicts], row, scratch)))
            continue;
        for (int end = 0; end < 2; end++) {
            names[end] = lathe_column_text(&table->columns[ends[end]], row, &scratch[end]);
            if (!*names[end])
                return lathe_table_refuse(table, &table->columns[ends[end]], row, error,
                                          "an edge needs a name at both ends");
        }
        double weight = weights < 0 ? 1 : table->columns[weights].numbers[row];
        add_edge(file, names[0], names[1], table->lines[row], fabs(weight) > 0 ? weight : 1);
    }
    return true;
}

static bool read_matrix(lathe_otm_graph_file *file, const lathe_table *table, lathe_error *error) {
    int64_t first = table->width - table->rows; /* 1 if the rows are named too */
    for (int64_t k = first; k < table->width; k++) {
        lathe_dictionary_add(&file->nodes, table->columns[k].name);
        if (table->columns[k].kind != LATHE_COLUMN_EMPTY &&
            !lathe_table_numbers(table, &table->columns[k], true, error))
            return false;
    }
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_label scratch;
        const char *name =
            first ? lathe_column_text(table->columns, row, &scratch) : table->columns[row].name;
        const lathe_column *own = lathe_table_column(table, name, NULL);
        if (!own || own < table->columns + first)
            return lathe_table_refuse(table, table->columns, row, error,
                                      "'%.100s' names a row of the matrix, but no column", name);
        for (int64_t k = first; k < table->width; k++)
            if (fabs(table->columns[k].numbers[row]) > 0)
                add_edge(file, own->name, table->columns[k].name, table->lines[row],
                         table->columns[k].numbers[row]);
    }
    return true;
}

/* The table reader wants a row, but a graph may have no edge. */
static bool is_empty_list(const char *path) {
    lathe_contents text = {0};
    bool read =
        lathe_read_text(&text, path, &(lathe_read_options){.limit = 200}, &(lathe_error){0});
    char *copy = lathe_copy(read && !text.partial ? text.bytes : ""), *line = lathe_trim(copy);
    bool alone = !strpbrk(line, "\r\n");
    for (char *mark = line; (mark = strpbrk(mark, ",;\"\t"));)
        *mark = ' ';
    char *key = lathe_name_key(line);
    bool empty = alone && lathe_starts_with(key, "fromto");
    free(key);
    free(copy);
    lathe_contents_free(&text);
    return empty;
}

bool lathe_otm_graph_read(lathe_otm_graph_file *file, const char *path, lathe_error *error) {
    *file = (lathe_otm_graph_file){.path = lathe_path_short(path)};
    lathe_error cause = {0};
    lathe_table *table = lathe_table_read(path, &(lathe_table_options){.keep_text = true}, &cause);
    if (!table)
        return is_empty_list(path) || lathe_fail_from(error, &cause);
    int64_t ends[] = {find_heading(table, "from,source,cause,parent"),
                      find_heading(table, "to,target,effect,child")};
    bool square =
        table->header_line && (table->width == table->rows || table->width == table->rows + 1);
    bool ok;
    if (ends[0] >= 0 && ends[1] >= 0 && !(square && table->columns[0].is_index))
        ok = read_list(file, table, ends, error);
    else if (square && table->columns[table->width - 1].kind != LATHE_COLUMN_TEXT)
        ok = read_matrix(file, table, error);
    else
        ok = lathe_refuse(error,
                          "%s, line 1: a graph needs the header from,to above its edges, or a "
                          "square matrix with the columns' names",
                          file->path);
    lathe_table_free(table);
    return ok;
}

void lathe_otm_graph_file_free(lathe_otm_graph_file *file) {
    free(file->path);
    free(file->edges);
    lathe_dictionary_free(&file->nodes);
}

static int strongest_first(const void *a, const void *b) {
    const double *first = *(const double *const *)a, *second = *(const double *const *)b;
    if (fabs(*first) != fabs(*second))
        return fabs(*first) > fabs(*second) ? -1 : 1;
    return first < second ? -1 : 1;
}

bool lathe_otm_write_edges(const lathe_strings *names, const double *weights,
                           const double *frequencies, const char *path, lathe_error *error) {
    size_t d = names->count, count = 0;
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    const double **edges = (const double **)lathe_alloc(d * d, sizeof *edges);
    for (size_t i = 0; i < d * d; i++)
        if (weights[i] != 0)
            edges[count++] = &weights[i];
    qsort((void *)edges, count, sizeof *edges, strongest_first);
    lathe_csv_header(&csv, frequencies ? "from,to,weight,frequency" : "from,to,weight");
    for (size_t k = 0; k < count; k++) {
        size_t i = (size_t)(edges[k] - weights);
        lathe_csv_text(&csv, names->items[i / d]);
        lathe_csv_text(&csv, names->items[i % d]);
        lathe_csv_number(&csv, weights[i]);
        if (frequencies)
            lathe_csv_number(&csv, frequencies[i]);
        lathe_csv_end_row(&csv);
    }
    free((void *)edges);
    return lathe_csv_commit(&csv, error);
}

bool lathe_otm_write_matrix(const lathe_strings *names, const double *weights, const char *path,
                            lathe_error *error) {
    size_t d = names->count;
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    for (size_t row = 0; row <= d; row++) {
        lathe_csv_text(&csv, row ? names->items[row - 1] : NULL);
        for (size_t j = 0; j < d; j++)
            if (row)
                lathe_csv_number(&csv, weights[(row - 1) * d + j]);
            else
                lathe_csv_text(&csv, names->items[j]);
        lathe_csv_end_row(&csv);
    }
    return lathe_csv_commit(&csv, error);
}

bool lathe_otm_write_pairs(const lathe_strings *names, const bool *edges, const char *path,
                           lathe_error *error) {
    size_t d = names->count;
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    lathe_csv_header(&csv, "from,to");
    for (size_t i = 0; i < d * d; i++)
        if (edges[i]) {
            lathe_csv_text(&csv, names->items[i / d]);
            lathe_csv_text(&csv, names->items[i % d]);
            lathe_csv_end_row(&csv);
        }
    return lathe_csv_commit(&csv, error);
}
