/* Images from arrays and tables: which axis is which, and what the numbers' range is. */
#include "learn/image_sources.h"

#include "learn/categories.h"
#include "learn/source.h"

#include <inttypes.h>
#include <math.h>

/* Of one image as it came. Its channels may include alpha. */
typedef struct {
    int64_t height, width, channels;
    bool planar;
} layout;

static bool square_layout(layout *form, int64_t count) {
    for (int64_t channels = 1; channels <= 3; channels += 2) {
        int64_t side = llround(sqrt((double)count / (double)channels));
        *form = (layout){side, side, channels, true};
        if (side > 1 && side * side * channels == count)
            return true;
    }
    return false;
}

static bool find_layout(layout *form, const lathe_array *x, const char *path, lathe_error *error) {
    const int64_t *n = x->shape;
    if (x->rank == 2 && square_layout(form, n[1]))
        return true;
    if (x->rank == 3)
        *form = (layout){n[1], n[2], 1, false};
    else if (x->rank == 4 && n[3] <= 4 &&
             !((n[1] == 1 || n[1] == 3) && n[3] % 2 == 0 && n[2] == n[3]))
        *form = (layout){n[1], n[2], n[3], false};
    else if (x->rank == 4 && n[1] <= 4)
        *form = (layout){n[2], n[3], n[1], true};
    else
        return lathe_refuse(
            error,
            "%s holds numbers of shape %s, which are no images; give [count, height, "
            "width] with or without 1 or 3 channels, or rows of a square's pixels",
            path, lathe_shape_describe(x->rank, n).text);
    return (double)form->height * (double)form->width <= LATHE_MOST_PIXELS ||
           lathe_refuse(error, "%s: its images are too large", path);
}

/* The value of white, and whether all values are whole. */
static bool find_white(const lathe_array *x, const char *path, double *white, bool *whole,
                       lathe_error *error) {
    int64_t count = lathe_array_count(x);
    double low = 0, high = 0, value;
    *whole = true;
    for (int64_t i = 0; i < count && !(x->dtype == LATHE_U8 && high > 1); i++) {
        lathe_array_to_doubles(x, i, 1, &value);
        if (isnan(value))
            return lathe_refuse(error, "%s: image %" PRId64 " (from 0) has a missing pixel", path,
                                i / (count / x->shape[0]));
        low = value < low ? value : low;
        high = value > high ? value : high;
        *whole = *whole && value == floor(value);
    }
    *white = high <= 1.001 ? 1 : high <= 255.001 ? 255 : 65535;
    if (low < -0.001 || high > 65535 || (!*whole && *white > 255) ||
        (!*whole && high > 1.001 && high < 8))
        return lathe_refuse(
            error,
            "%s: pixels range from %g to %g; save them from 0 to 1 or from 0 to 255, "
            "and not standardised",
            path, low, high);
    return true;
}

/* `white` is 0 if the source does not say. */
static bool store(lathe_image_set *set, lathe_array *x, double white, const char *path,
                  lathe_error *error) {
    layout form = {0};
    bool whole = true;
    if (!find_layout(&form, x, path, error) ||
        (!white && !find_white(x, path, &white, &whole, error)))
        return false;
    int64_t channels = form.channels < 3 ? 1 : 3, plane = form.height * form.width;
    bool bytes = whole && (white == 1 || white == 255);
    lathe_array *to = &set->stored;
    *to = (lathe_array){
        bytes ? LATHE_U8 : LATHE_F32, 4, {x->shape[0], form.height, form.width, channels}, NULL};
    if (x->dtype == LATHE_U8 && white == 255 && form.channels == channels &&
        (!form.planar || channels == 1)) {
        to->data = x->data;
        x->data = NULL;
        return true;
    }
    to->data = lathe_alloc_data((size_t)lathe_array_count(to), lathe_dtype_size(to->dtype), error);
    double *one = lathe_alloc_data((size_t)(plane * form.channels), sizeof *one, error);
    for (int64_t image = 0, at = 0; to->data && one && image < x->shape[0]; image++) {
        lathe_array_to_doubles(x, image * plane * form.channels, plane * form.channels, one);
        for (int64_t i = 0; i < plane; i++)
            for (int64_t c = 0; c < channels; c++, at++) {
                double value = one[form.planar ? c * plane + i : i * form.channels + c] / white;
                if (bytes)
                    ((uint8_t *)to->data)[at] = (uint8_t)lrint(255 * value);
                else
                    ((float *)to->data)[at] = (float)(value < 0 ? 0 : value > 1 ? 1 : value);
            }
    }
    bool ok = to->data && one;
    free(one);
    return ok;
}

static bool read_labels(lathe_image_set *set, const lathe_column *column, int64_t count,
                        lathe_error *error) {
    if (column->problem)
        return lathe_refuse(error, "%s", column->problem);
    lathe_rows all = lathe_rows_range(0, count);
    set->classes = lathe_categories(column, all, SIZE_MAX);
    lathe_note_lookalikes(&set->classes, column->name, &set->notes);
    set->labels = lathe_alloc((size_t)count, sizeof *set->labels);
    lathe_category_codes(column, all, &set->classes, set->labels);
    free(all.items);
    return true;
}

/* One column more than a square has is the label: that with a telling name, else the first if the
 * last looks more like a pixel. */
static const lathe_column *label_column(const lathe_table *table) {
    const lathe_column *first = NULL, *last = NULL;
    int64_t count = 0;
    for (const lathe_column *column = table->columns; column < table->columns + table->width;
         column++) {
        if (lathe_column_names_rows(column))
            continue;
        if (lathe_listed("label,labels,class,target,y,digit", column->key))
            return column;
        first = first ? first : column;
        last = column;
        count++;
    }
    layout form;
    if (!first || square_layout(&form, count) || !square_layout(&form, count - 1))
        return NULL;
    if (first->kind == LATHE_COLUMN_TEXT || last->kind == LATHE_COLUMN_TEXT)
        return first->kind == LATHE_COLUMN_TEXT ? first : last;
    /* A corner pixel is nearly constant, or else takes more values than there are classes. */
    lathe_rows all = lathe_rows_range(0, table->rows);
    double odd[2];
    for (int i = 0; i < 2; i++) {
        const lathe_column *column = i ? last : first;
        lathe_strings values = lathe_categories(column, all, SIZE_MAX);
        int64_t zeros = 0;
        double high = 0;
        for (int64_t row = 0; row < table->rows; row++) {
            zeros += column->numbers[row] == 0;
            high = fmax(high, column->numbers[row]);
        }
        odd[i] = values.count < 2 || (double)zeros > 0.8 * (double)table->rows ? INFINITY : high;
        lathe_strings_free(&values);
    }
    free(all.items);
    return odd[1] < odd[0] ? last : first;
}

static bool table_to_array(lathe_dataset *data, const lathe_column *label, lathe_error *error) {
    const lathe_table *table = data->table;
    int64_t width = 0;
    for (int64_t j = 0; j < table->width; j++)
        width += &table->columns[j] != label && !lathe_column_names_rows(&table->columns[j]);
    layout form;
    if (!square_layout(&form, width))
        return lathe_refuse(
            error, "%s holds no images: its %" PRId64 " columns%s are not the pixels of a square",
            data->name, width, label ? " beside the label" : "");
    float *pixels = lathe_alloc_data((size_t)table->rows, (size_t)width * sizeof(float), error);
    data->array = (lathe_array){LATHE_F32, 2, {table->rows, width}, pixels};
    for (int64_t j = 0, at = 0; pixels && j < table->width; j++) {
        const lathe_column *column = &table->columns[j];
        if (column == label || lathe_column_names_rows(column))
            continue;
        const double *numbers = lathe_table_numbers(table, column, false, error);
        if (!numbers)
            return false;
        for (int64_t row = 0; row < table->rows; row++)
            pixels[row * width + at] = (float)numbers[row];
        at++;
    }
    return pixels;
}

static bool read_source(lathe_dataset *data, const lathe_image_request *request,
                        lathe_contents *contents, lathe_error *error) {
    if (!contents && lathe_listed(LATHE_BUILTIN_IMAGES, data->name))
        return lathe_load_builtin(
            data, &(lathe_dataset_options){.data = data->name, .cancel = request->cancel}, error);
    if (!contents || lathe_holds_arrays(contents))
        return lathe_load_image_arrays(data, contents, request->labels != LATHE_LABELS_IGNORED,
                                       request->cancel, error);
    if (lathe_decode_text(contents, data->name, error))
        data->table = lathe_table_parse(contents, data->name,
                                        &(lathe_table_options){.cancel = request->cancel}, error);
    return data->table;
}

static bool convert(lathe_image_set *set, lathe_dataset *data, bool labels, lathe_error *error) {
    const lathe_table *table = data->table;
    const lathe_column *label = !data->array.data ? label_column(table)
                                : table->width    ? table->columns
                                                  : NULL;
    if (!data->array.data && label && !data->builtin)
        lathe_strings_take(&set->notes,
                           lathe_format("%s: the labels are column '%s'", data->name, label->name));
    if (!data->array.data && !table_to_array(data, label, error))
        return false;
    set->train_count = data->own_test_set ? data->split.train.count : table->rows;
    if (!store(set, &data->array, data->builtin ? data->range.high : 0, data->name, error) ||
        (label && labels && !read_labels(set, label, table->rows, error)))
        return false;
    if (lathe_same(data->name, "fashion-mnist") && set->classes.count == 10) {
        lathe_strings_free(&set->classes);
        set->classes = lathe_split(LATHE_FASHION_CLASSES, ',');
    }
    return true;
}

bool lathe_images_from_numbers(lathe_image_set *set, const lathe_image_request *request,
                               lathe_contents *contents, lathe_error *error) {
    lathe_dataset data = {.name = lathe_copy(request->source)};
    bool ok = read_source(&data, request, contents, error) &&
              (!data.table || convert(set, &data, request->labels != LATHE_LABELS_IGNORED, error));
    for (size_t i = 0; i < data.files.count; i++)
        lathe_strings_add(&set->files, data.files.items[i]);
    for (size_t i = 0; i < data.notes.count; i++)
        lathe_strings_add(&set->notes, data.notes.items[i]);
    lathe_dataset_free(&data);
    return ok;
}
