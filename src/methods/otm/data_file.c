/* The user's table written back: with its gaps, without them, or with them filled. */
#include "methods/otm/data.h"

#include "io/csv.h"

#include <math.h>

/* The mark of a column's first fraction, else the file's. A file of cells such as 1,250 proves no
 * mark of its own. */
static char decimal_mark(const lathe_table *table, const lathe_column *column, int64_t rows) {
    for (int64_t i = 0; i < rows; i++) {
        if (!(column->numbers[i] > floor(column->numbers[i])))
            continue;
        lathe_label scratch;
        const char *text = lathe_column_text(column, i, &scratch);
        const char *comma = strrchr(text, ','), *point = strrchr(text, '.');
        if (comma || point)
            return comma && (!point || point < comma) ? ',' : '.';
    }
    return table->decimal;
}

/* In the user's units and with the column's decimal mark, to a millionth of the column's spread. */
static lathe_label imputed_text(const lathe_otm_data *data, int64_t j, double filled, char mark) {
    lathe_otm_moments moments = data->moments[j];
    double value = moments.mean + data->scale[j] * filled;
    double offset = data->logged ? 1 : fabs(moments.mean);
    double digits = moments.deviation > 0 ? 6 + log10(fmax(offset / moments.deviation, 1)) : 15;
    lathe_label label =
        lathe_format_short(data->logged ? exp(value) : value, (int)fmin(digits, 15));
    char *point = strchr(label.text, '.');
    if (point && mark == ',')
        *point = ',';
    return label;
}

bool lathe_otm_data_write(const lathe_otm_data *data, bool holes, const double *filled,
                          const char *path, lathe_error *error) {
    const lathe_table *table = data->table;
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    char *marks = lathe_alloc((size_t)table->width, 1);
    for (int64_t k = 0; k < table->width; k++) {
        if (data->place[k] >= 0)
            marks[k] = decimal_mark(table, &table->columns[k], data->rows);
        csv.semicolons |= marks[k] == ','; /* between commas, "1,250" would read as 1250 */
    }
    for (const lathe_column *column = table->columns; column < table->columns + table->width;
         column++)
        lathe_csv_text(
            &csv, column->is_index && lathe_same(column->name, "column1") ? NULL : column->name);
    lathe_csv_end_row(&csv);
    for (int64_t i = 0; i < data->rows; i++) {
        for (int64_t k = 0; k < table->width; k++) {
            int64_t j = data->place[k];
            lathe_label scratch;
            if (j < 0 ||
                !isnan(holes ? data->values[i * data->d + j] : table->columns[k].numbers[i]))
                lathe_csv_text(&csv, lathe_column_text(&table->columns[k], i, &scratch));
            else
                lathe_csv_text(
                    &csv,
                    filled ? imputed_text(data, j, filled[i * data->d + j], marks[k]).text : NULL);
        }
        lathe_csv_end_row(&csv);
    }
    free(marks);
    return lathe_csv_commit(&csv, error);
}
