#include "plot/sheet.h"

#include "base/number.h"

#include <math.h>

enum { DIGITS = 4 };

/* The characters from the point on, or -1 for a number that has no place to align. */
static int fraction_length(const char *number) {
    if (number[strspn(number, "-0123456789.")])
        return -1;
    return (int)strlen(number + strcspn(number, "."));
}

static void align_points(lathe_sheet_column *column, const bool *numbers,
                         const char *const padding[2]) {
    int longest = 0;
    for (size_t r = 1; r < column->texts.count; r++)
        if (numbers[r] && fraction_length(column->texts.items[r]) > longest)
            longest = fraction_length(column->texts.items[r]);
    for (size_t r = 1; r < column->texts.count; r++) {
        int length = numbers[r] ? fraction_length(column->texts.items[r]) : -1;
        if (length < 0)
            continue;
        lathe_buffer text = {0};
        lathe_buffer_add(&text, column->texts.items[r]);
        for (; length < longest; length++)
            lathe_buffer_add(&text, padding[length == 0]);
        free(column->texts.items[r]);
        column->texts.items[r] = lathe_buffer_take(&text);
    }
}

static lathe_sheet_column read_column(const lathe_view *table, size_t index, size_t first_row,
                                      size_t rows, const char *const padding[2]) {
    lathe_sheet_column column = {0};
    lathe_strings_add(&column.texts,
                      index < table->columns.count ? table->columns.items[index] : "");
    bool *numbers = lathe_alloc(rows + 1, sizeof *numbers);
    size_t numeric = 0, filled = 0;
    for (size_t r = 0; r < rows; r++) {
        const lathe_json *cell = lathe_json_at(lathe_json_at(table->cells, first_row + r), index);
        numbers[r + 1] = lathe_json_is(cell, LATHE_JSON_NUMBER);
        char *text = numbers[r + 1] && table->value.round_up
                         ? lathe_copy(lathe_format_up(cell->number, DIGITS).text)
                         : lathe_json_plain(cell, DIGITS);
        double value;
        numeric += numbers[r + 1] || lathe_number_parse(text, &value);
        filled += *text != '\0';
        lathe_strings_take(&column.texts, text);
    }
    column.numeric = numeric * 2 > filled;
    if (column.numeric)
        align_points(&column, numbers, padding);
    free(numbers);
    return column;
}

lathe_sheet lathe_sheet_new(const lathe_view *table, size_t first_row, size_t rows,
                            const char *const padding[2]) {
    lathe_sheet sheet = {.count = lathe_view_table_width(table)};
    sheet.columns = lathe_alloc(sheet.count, sizeof *sheet.columns);
    for (size_t c = 0; c < sheet.count; c++)
        sheet.columns[c] = read_column(table, c, first_row, rows, padding);
    return sheet;
}

double lathe_sheet_measure(lathe_sheet *sheet, lathe_measure *measure, const void *context) {
    double total = 0;
    for (size_t c = 0; c < sheet->count; c++) {
        lathe_sheet_column *column = &sheet->columns[c];
        column->width = 0;
        for (size_t r = 0; r < column->texts.count; r++)
            column->width = fmax(column->width, measure(context, column->texts.items[r]));
        total += column->width;
    }
    return total;
}

static double saved_at(const lathe_sheet *sheet, double cap) {
    double saved = 0;
    for (size_t c = 0; c < sheet->count; c++)
        if (!sheet->columns[c].numeric)
            saved += fmax(sheet->columns[c].width - cap, 0);
    return saved;
}

void lathe_sheet_narrow(lathe_sheet *sheet, double excess, double least) {
    if (excess <= 0)
        return;
    double cap = floor(least);
    for (int power = 16; power >= 0; power--)
        if (saved_at(sheet, cap + (1 << power)) >= excess)
            cap += 1 << power;
    for (size_t c = 0; c < sheet->count; c++)
        if (!sheet->columns[c].numeric)
            sheet->columns[c].width = fmin(sheet->columns[c].width, cap);
}

void lathe_sheet_free(lathe_sheet *sheet) {
    for (size_t c = 0; c < sheet->count; c++)
        lathe_strings_free(&sheet->columns[c].texts);
    free(sheet->columns);
    *sheet = (lathe_sheet){0};
}
