#include "run/view_mask.h"

#include <math.h>

enum { MOST_TILES = 2048 };
static const int64_t most_entries = INT32_MAX; /* on a side */

static int64_t divided_up(int64_t count, int64_t by) {
    return (count + by - 1) / by;
}

static int64_t within(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

lathe_mask_window lathe_mask_fit(int64_t rows, int64_t columns, int most_rows, int most_columns) {
    int64_t down = divided_up(rows, within(most_rows, 1, MOST_TILES));
    int64_t across = divided_up(columns, within(most_columns, 1, MOST_TILES));
    return (lathe_mask_window){
        0, 0, down, across, (int)divided_up(rows, down), (int)divided_up(columns, across)};
}

lathe_mask_window lathe_mask_window_of(const lathe_json *cursor, int64_t rows, int64_t columns) {
    const lathe_json *json = lathe_json_get(cursor, "window");
    if (!json)
        return lathe_mask_fit(rows, columns, LATHE_MASK_PICTURE_ROWS, LATHE_MASK_PICTURE_COLUMNS);
    lathe_mask_window w = {.top = within(lathe_json_get_int(json, "top", 0), 0, rows - 1),
                           .left = within(lathe_json_get_int(json, "left", 0), 0, columns - 1)};
    w.row_step = within(lathe_json_get_int(json, "row_step", 1), 1, rows);
    w.column_step = within(lathe_json_get_int(json, "column_step", 1), 1, columns);
    w.rows = (int)within(lathe_json_get_int(json, "rows", 1), 1,
                         within(divided_up(rows - w.top, w.row_step), 1, MOST_TILES));
    w.columns = (int)within(lathe_json_get_int(json, "columns", 1), 1,
                            within(divided_up(columns - w.left, w.column_step), 1, MOST_TILES));
    return w;
}

void lathe_mask_window_write(lathe_json *json, const lathe_mask_window *window) {
    lathe_json *out = lathe_json_set(json, "window", lathe_json_object());
    lathe_json_set_number(out, "top", (double)window->top);
    lathe_json_set_number(out, "left", (double)window->left);
    lathe_json_set_number(out, "row_step", (double)window->row_step);
    lathe_json_set_number(out, "column_step", (double)window->column_step);
    lathe_json_set_number(out, "rows", window->rows);
    lathe_json_set_number(out, "columns", window->columns);
}

static size_t tile_count(const lathe_view_mask *mask) {
    return (size_t)mask->window.rows * (size_t)mask->window.columns;
}

static lathe_view_mask *give_mask(lathe_view *view, int64_t rows, int64_t columns,
                                  lathe_mask_window window) {
    lathe_view_mask_free(view->mask);
    lathe_view_mask *mask = view->mask = LATHE_NEW(lathe_view_mask);
    *mask = (lathe_view_mask){.rows = rows, .columns = columns, .window = window};
    mask->tiles = lathe_alloc(tile_count(mask), sizeof *mask->tiles);
    mask->row_sparsity = lathe_alloc((size_t)window.rows, sizeof(float));
    mask->column_sparsity = lathe_alloc((size_t)window.columns, sizeof(float));
    return mask;
}

/* Pooling. Rows are first added up column by column, which the compiler does in vectors. */

enum { LANES = 16 };

static void add_bytes(int32_t *restrict sums, const uint8_t *restrict a, const uint8_t *restrict b,
                      int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[i + lane] += a[i + lane] & b[i + lane];
    for (; i < count; i++)
        sums[i] += a[i] & b[i];
}

/* For each column, the rows of `first` to `end` in which both masks keep the entry. */
static void count_both(int32_t *sums, const uint8_t *a, const uint8_t *b, int64_t columns,
                       int64_t first, int64_t end) {
    memset(sums, 0, (size_t)columns * sizeof *sums);
    for (int64_t row = first; row < end; row++)
        add_bytes(sums, a + row * columns, b + row * columns, columns);
}

static double total(const int32_t *sums, int64_t first, int64_t end) {
    int64_t sum = 0;
    for (int64_t i = first; i < end; i++)
        sum += sums[i];
    return (double)sum;
}

static double total_value(const lathe_mask_source *source, int64_t top, int64_t bottom,
                          int64_t left, int64_t right) {
    double sum = 0;
    for (int64_t row = top; row < bottom; row++)
        for (int64_t column = left; column < right; column++)
            sum += source->values[row * source->columns + column];
    return sum;
}

static void pool_row(lathe_view_mask *mask, const lathe_mask_source *source, int row,
                     int32_t *sums) {
    const lathe_mask_window *w = &mask->window;
    int64_t width = source->columns, top = w->top + row * w->row_step;
    int64_t bottom = within(top + w->row_step, 0, source->rows);
    int32_t *a = sums, *b = a + width, *both = b + width;
    count_both(a, source->kept, source->kept, width, top, bottom);
    if (source->other) {
        count_both(b, source->other, source->other, width, top, bottom);
        count_both(both, source->kept, source->other, width, top, bottom);
    }
    mask->row_sparsity[row] = (float)(1 - total(a, 0, width) / (double)((bottom - top) * width));
    for (int column = 0; column < w->columns; column++) {
        int64_t left = w->left + column * w->column_step;
        int64_t right = within(left + w->column_step, 0, width);
        double count = (double)((bottom - top) * (right - left)), kept = total(a, left, right);
        lathe_mask_tile *tile = &mask->tiles[row * w->columns + column];
        *tile = (lathe_mask_tile){.kept = (float)(kept / count), .value = NAN};
        if (source->values)
            tile->value = (float)(total_value(source, top, bottom, left, right) / count);
        if (!source->other)
            continue;
        tile->only_a = (float)((kept - total(both, left, right)) / count);
        tile->only_b = (float)((total(b, left, right) - total(both, left, right)) / count);
    }
}

lathe_view_mask *lathe_view_pool_mask(lathe_view *view, const lathe_mask_source *source,
                                      lathe_mask_window window) {
    lathe_view_mask *mask = give_mask(view, source->rows, source->columns, window);
    int32_t *sums = lathe_alloc(3 * (size_t)source->columns, sizeof *sums);
    for (int row = 0; row < window.rows; row++)
        pool_row(mask, source, row, sums);
    int64_t end = within(window.left + window.columns * window.column_step, 0, source->columns);
    memset(sums, 0, (size_t)source->columns * sizeof *sums);
    for (int64_t row = 0; row < source->rows; row++) {
        const uint8_t *kept = source->kept + row * source->columns + window.left;
        add_bytes(sums + window.left, kept, kept, end - window.left);
    }
    for (int column = 0; column < window.columns; column++) {
        int64_t left = window.left + column * window.column_step;
        int64_t right = within(left + window.column_step, 0, end);
        mask->column_sparsity[column] =
            (float)(1 - total(sums, left, right) / (double)((right - left) * source->rows));
    }
    free(sums);
    return mask;
}

const lathe_mask_tile *lathe_mask_tile_at(const lathe_view_mask *mask, int64_t row,
                                          int64_t column) {
    const lathe_mask_window *w = &mask->window;
    int64_t down = (row - w->top) / w->row_step, across = (column - w->left) / w->column_step;
    bool inside = row >= w->top && column >= w->left && down < w->rows && across < w->columns;
    return inside ? &mask->tiles[down * w->columns + across] : NULL;
}

void lathe_view_mask_free(lathe_view_mask *mask) {
    if (!mask)
        return;
    free(mask->tiles);
    free(mask->row_sparsity);
    free(mask->column_sparsity);
    free(mask->name);
    free(mask->other);
    free(mask->summary);
    free(mask->problem);
    lathe_json_free(mask->readings);
    free(mask);
}

lathe_view_mask *lathe_view_mask_copy(const lathe_view_mask *mask) {
    if (!mask)
        return NULL;
    lathe_view_mask *copy = lathe_duplicate(mask, 1, sizeof *mask);
    const lathe_mask_window *w = &mask->window;
    copy->tiles = lathe_duplicate(mask->tiles, tile_count(mask), sizeof *mask->tiles);
    copy->row_sparsity = lathe_duplicate(mask->row_sparsity, (size_t)w->rows, sizeof(float));
    copy->column_sparsity =
        lathe_duplicate(mask->column_sparsity, (size_t)w->columns, sizeof(float));
    copy->name = lathe_copy(mask->name);
    copy->other = lathe_copy(mask->other);
    copy->summary = lathe_copy(mask->summary);
    copy->problem = lathe_copy(mask->problem);
    copy->readings = lathe_json_copy(mask->readings);
    return copy;
}

/* Along one side, the fine tiles from `*first` to before `*end` start in coarse tile `at`. */
static void fine_span(int64_t offset, int64_t step, int64_t fine_step, int fine_count, int at,
                      int *first, int *end) {
    *first = (int)within(divided_up(offset + at * step, fine_step), 0, fine_count - 1);
    *end = (int)within(divided_up(offset + (at + 1) * step, fine_step), *first + 1, fine_count);
}

static void add_share(lathe_mask_tile *sum, const lathe_mask_tile *tile, float share) {
    sum->kept += tile->kept * share;
    sum->value += tile->value * share;
    sum->only_a += tile->only_a * share;
    sum->only_b += tile->only_b * share;
}

static float mean_of(const float *bars, int first, int end) {
    float sum = 0;
    for (int i = first; i < end; i++)
        sum += bars[i];
    return sum / (float)(end - first);
}

lathe_view_mask *lathe_mask_coarsen(const lathe_view_mask *mask, lathe_mask_window w) {
    const lathe_mask_window *fine = &mask->window;
    int64_t bottom = within(w.top + w.rows * w.row_step, 0, mask->rows);
    int64_t right = within(w.left + w.columns * w.column_step, 0, mask->columns);
    if ((w.row_step <= fine->row_step && w.column_step <= fine->column_step) ||
        !lathe_mask_tile_at(mask, w.top, w.left) ||
        !lathe_mask_tile_at(mask, bottom - 1, right - 1))
        return NULL;
    lathe_view_mask *coarse = lathe_view_mask_copy(mask);
    coarse->window = w;
    coarse->tiles = lathe_realloc(coarse->tiles, tile_count(coarse), sizeof *coarse->tiles);
    coarse->row_sparsity = lathe_realloc(coarse->row_sparsity, (size_t)w.rows, sizeof(float));
    coarse->column_sparsity =
        lathe_realloc(coarse->column_sparsity, (size_t)w.columns, sizeof(float));
    for (int i = 0; i < w.rows * w.columns; i++) {
        int row = i / w.columns, column = i % w.columns, top, below, left, beyond;
        fine_span(w.top - fine->top, w.row_step, fine->row_step, fine->rows, row, &top, &below);
        fine_span(w.left - fine->left, w.column_step, fine->column_step, fine->columns, column,
                  &left, &beyond);
        coarse->tiles[i] = (lathe_mask_tile){0};
        for (int r = top; r < below; r++)
            for (int c = left; c < beyond; c++)
                add_share(&coarse->tiles[i], &mask->tiles[r * fine->columns + c],
                          1 / (float)((below - top) * (beyond - left)));
        coarse->row_sparsity[row] = mean_of(mask->row_sparsity, top, below);
        coarse->column_sparsity[column] = mean_of(mask->column_sparsity, left, beyond);
    }
    return coarse;
}

/* The stored form. */

static const char *const layer_names[] = {"kept",   "values",       "only_a",
                                          "only_b", "row_sparsity", "column_sparsity"};
enum { VALUES = 1, ONLY_A, ONLY_B, ROW_BARS, COLUMN_BARS, LAYERS };

static size_t layer_size(const lathe_view_mask *mask, int layer) {
    return layer < ROW_BARS
               ? tile_count(mask)
               : (size_t)(layer == ROW_BARS ? mask->window.rows : mask->window.columns);
}

static float *layer_at(const lathe_view_mask *mask, int layer, size_t i) {
    if (layer >= ROW_BARS)
        return (layer == ROW_BARS ? mask->row_sparsity : mask->column_sparsity) + i;
    lathe_mask_tile *tile = &mask->tiles[i];
    return (float *[]){&tile->kept, &tile->value, &tile->only_a, &tile->only_b}[layer];
}

void lathe_view_mask_write(lathe_json *parent, const lathe_view_mask *mask) {
    if (!mask)
        return;
    lathe_json *json = lathe_json_set(parent, "mask", lathe_json_object());
    lathe_json_set_number(json, "rows", (double)mask->rows);
    lathe_json_set_number(json, "columns", (double)mask->columns);
    lathe_mask_window_write(json, &mask->window);
    for (int layer = 0; layer < LAYERS; layer++) {
        if (layer == VALUES ? isnan(mask->tiles->value)
                            : (layer == ONLY_A || layer == ONLY_B) && !mask->other)
            continue;
        lathe_json *list = lathe_json_set(json, layer_names[layer], lathe_json_array());
        for (size_t i = 0; i < layer_size(mask, layer); i++)
            lathe_json_push(list, lathe_json_number(*layer_at(mask, layer, i)));
    }
    lathe_json_set_number(json, "group", (double)mask->group);
    lathe_json_set_text(json, "name", mask->name);
    lathe_json_set_text(json, "other", mask->other);
    lathe_json_set_text(json, "summary", mask->summary);
    lathe_json_set_text(json, "problem", mask->problem);
    lathe_json_set_number(json, "problem_column", mask->problem_column);
    lathe_json_set_number(json, "row", (double)mask->row);
    lathe_json_set_number(json, "column", (double)mask->column);
    lathe_json_set(json, "readings", lathe_json_copy(mask->readings));
}

static bool read_layer(lathe_view_mask *mask, const lathe_json *json, int layer,
                       lathe_error *error) {
    const lathe_json *list = lathe_json_get(json, layer_names[layer]);
    size_t count = layer_size(mask, layer);
    if (list && lathe_json_count(list) != count)
        return lathe_refuse(error, "'%s' has %zu numbers, and needs %zu", layer_names[layer],
                            lathe_json_count(list), count);
    for (size_t i = 0; i < count; i++) {
        double value = lathe_json_to_number(lathe_json_at(list, i), NAN);
        *layer_at(mask, layer, i) = (float)(layer == VALUES ? value : fmin(fmax(value, 0), 1));
    }
    return true;
}

bool lathe_view_mask_read(lathe_view *view, const lathe_json *parent, lathe_error *error) {
    const lathe_json *json = lathe_json_get(parent, "mask");
    if (!json)
        return true;
    int64_t rows = lathe_json_get_int(json, "rows", 0);
    int64_t columns = lathe_json_get_int(json, "columns", 0);
    if (rows < 1 || columns < 1 || rows > most_entries || columns > most_entries)
        return lathe_refuse(error, "a mask needs its 'rows' and 'columns'");
    if (!lathe_json_get(json, "kept"))
        return lathe_refuse(error, "'kept' is missing");
    lathe_view_mask *mask =
        give_mask(view, rows, columns, lathe_mask_window_of(json, rows, columns));
    for (int layer = 0; layer < LAYERS; layer++)
        if (!read_layer(mask, json, layer, error))
            return false;
    mask->group = within(lathe_json_get_int(json, "group", 0), 0, columns);
    mask->name = lathe_copy(lathe_json_get_text(json, "name", NULL));
    mask->other = lathe_copy(lathe_json_get_text(json, "other", NULL));
    mask->summary = lathe_copy(lathe_json_get_text(json, "summary", NULL));
    mask->problem = lathe_copy(lathe_json_get_text(json, "problem", NULL));
    mask->problem_column = (int)within(lathe_json_get_int(json, "problem_column", 0), 0, 1 << 20);
    mask->row = within(lathe_json_get_int(json, "row", 0), 0, rows - 1);
    mask->column = within(lathe_json_get_int(json, "column", 0), 0, columns - 1);
    if (lathe_json_is(lathe_json_get(json, "readings"), LATHE_JSON_OBJECT))
        mask->readings = lathe_json_copy(lathe_json_get(json, "readings"));
    return true;
}

/* Seven digits are all that a float holds. */
static void push_number(lathe_json *row, double value) {
    double unit = value != 0 && isfinite(value) ? pow(10, 6 - floor(log10(fabs(value)))) : 1;
    lathe_json_push(row, lathe_json_number(round(value * unit) / unit));
}

void lathe_view_mask_tabulate(lathe_view *table, const lathe_view *view) {
    const lathe_view_mask *mask = view->mask;
    table->columns = lathe_split("row,column,rows,columns,kept", ',');
    if (view->value.label)
        lathe_strings_add(&table->columns, view->value.label);
    for (int layer = ONLY_A; mask && mask->other && layer <= ONLY_B; layer++)
        lathe_strings_add(&table->columns, layer_names[layer]);
    for (size_t i = 0; mask && i < tile_count(mask); i++) {
        const lathe_mask_window *w = &mask->window;
        int64_t top = w->top + (int64_t)i / w->columns * w->row_step;
        int64_t left = w->left + (int64_t)i % w->columns * w->column_step;
        int64_t place[] = {top, left, within(mask->rows - top, 1, w->row_step),
                           within(mask->columns - left, 1, w->column_step)};
        lathe_json *row = lathe_view_add_row(table);
        for (size_t k = 0; k < LATHE_COUNT(place); k++)
            lathe_json_push(row, lathe_json_number((double)place[k]));
        push_number(row, mask->tiles[i].kept);
        if (view->value.label)
            push_number(row, mask->tiles[i].value);
        for (int layer = ONLY_A; mask->other && layer <= ONLY_B; layer++)
            push_number(row, *layer_at(mask, layer, i));
    }
}
