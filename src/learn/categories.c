#include "learn/categories.h"

#include "io/dictionary.h"

static int compare_by_value(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    double x = lathe_strtod(a, NULL), y = lathe_strtod(b, NULL);
    return x < y ? -1 : x > y ? 1 : strcmp(a, b);
}

lathe_strings lathe_categories(const lathe_column *column, lathe_rows rows, size_t most) {
    lathe_dictionary seen = {0};
    for (int64_t i = 0; i < rows.count && seen.words.count <= most; i++) {
        lathe_label scratch;
        const char *label = lathe_column_label(column, rows.items[i], &scratch);
        if (*label)
            lathe_dictionary_add(&seen, label);
    }
    lathe_strings categories = seen.words;
    seen.words = (lathe_strings){0};
    lathe_dictionary_free(&seen);
    if (column->kind == LATHE_COLUMN_TEXT)
        lathe_strings_sort(&categories);
    else if (categories.count)
        qsort(categories.items, categories.count, sizeof(char *), compare_by_value);
    return categories;
}

void lathe_category_codes(const lathe_column *column, lathe_rows rows,
                          const lathe_strings *categories, int64_t *codes) {
    lathe_dictionary known = lathe_dictionary_of(categories);
    for (int64_t i = 0; i < rows.count; i++) {
        /* As written first: "07" or "none" may be a category of a column that here has numbers. */
        codes[i] = column->cells ? lathe_dictionary_find(&known, column->cells[rows.items[i]]) : -1;
        lathe_label scratch;
        if (codes[i] < 0)
            codes[i] =
                lathe_dictionary_find(&known, lathe_column_label(column, rows.items[i], &scratch));
    }
    lathe_dictionary_free(&known);
}

const char *lathe_group_name(const lathe_column *column, int64_t row, lathe_label *scratch) {
    return column->problem ? column->cells[row] : lathe_column_label(column, row, scratch);
}

lathe_strings lathe_groups(const lathe_table *table, const lathe_column *column, lathe_rows rows,
                           int64_t *codes) {
    /* Among numbers, a word reads as a gap, and only its text tells it from another. */
    lathe_column labels = *column;
    double *present = NULL;
    if (column->problem) {
        labels.kind = LATHE_COLUMN_TEXT;
        labels.numbers = present = lathe_alloc((size_t)table->rows, sizeof(double));
    }
    lathe_strings names = lathe_categories(&labels, rows, SIZE_MAX);
    lathe_rows all = lathe_rows_range(0, table->rows);
    lathe_category_codes(&labels, all, &names, codes);
    free(all.items);
    free(present);
    return names;
}

void lathe_note_lookalikes(const lathe_strings *categories, const char *column,
                           lathe_strings *notes) {
    lathe_dictionary keys = {0};
    for (size_t i = 0; i < categories->count && keys.words.count == i; i++) {
        char *key = lathe_name_key(categories->items[i]);
        int64_t twin = lathe_dictionary_add(&keys, key);
        if (twin < (int64_t)i)
            lathe_strings_take(notes,
                               lathe_format("column '%s': '%.60s' and '%.60s' count as different "
                                            "values; spell them alike if they are one",
                                            column, categories->items[twin], categories->items[i]));
        free(key);
    }
    lathe_dictionary_free(&keys);
}
