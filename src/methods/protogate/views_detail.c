/* Why one sample got its prediction. The file that these read may be damaged, so nothing in it is
 * taken on trust. */
#include "methods/protogate/views.h"

#include <math.h>

enum { MOST_BARS_A_FEATURE = 6 };

static const char *text_of(const lathe_json *row, const char *key) {
    return lathe_json_get_text(row, key, "?");
}

static bool is_wrong(const lathe_json *sample) {
    return lathe_json_get(sample, "label") &&
           !lathe_same(text_of(sample, "label"), text_of(sample, "predicted"));
}

/* The cursor's row. Without one, the first mistake is the most worth a look. */
static size_t chosen_place(const lathe_json *samples, const lathe_json *cursor) {
    int64_t row = lathe_json_get_int(cursor, "row", -1);
    if (row >= 0)
        return (size_t)row < samples->count ? (size_t)row : samples->count - 1;
    for (size_t i = 0; i < samples->count; i++)
        if (is_wrong(samples->items[i]))
            return i;
    return 0;
}

static lathe_json *chosen_sample(const lathe_inspection *request, lathe_error *error) {
    char *path = lathe_path_join(request->dir, LATHE_PROTOGATE_SAMPLES_FILE);
    lathe_json *file = lathe_path_exists(path) ? lathe_json_load(path, error) : NULL;
    lathe_json *samples = lathe_json_get(file, "samples"), *sample = NULL;
    if (lathe_json_get_int(file, "format", 0) == 1 && lathe_json_count(samples))
        sample = lathe_json_take_at(samples, chosen_place(samples, request->cursor));
    else
        lathe_refuse(error, "the run has made no prediction yet");
    lathe_json_free(file);
    free(path);
    return sample;
}

static lathe_view *view_of(lathe_view_kind kind, const lathe_json *sample, const char *what) {
    /* The verdict comes first, as a narrow pane cuts the title's end. */
    const char *id = text_of(sample, "id"), *predicted = text_of(sample, "predicted");
    char *title = is_wrong(sample) ? lathe_format("%s is %s, but predicted %s: %s", id,
                                                  text_of(sample, "label"), predicted, what)
                                   : lathe_format("%s is predicted %s: %s", id, predicted, what);
    lathe_view *view = lathe_view_new(kind, title);
    free(title);
    return view;
}

static const char *caveat(const lathe_json *sample) {
    return lathe_json_get_number(sample, "open", 0) > 0
               ? NULL
               : "No gate is open, so this prediction is arbitrary.";
}

lathe_view *lathe_protogate_prototypes_view(const lathe_inspection *request, lathe_error *error) {
    static const char *const numbers[] = {"distance", "open", "shared"};
    lathe_json *sample = chosen_sample(request, error);
    if (!sample)
        return NULL;
    lathe_view *view = view_of(LATHE_VIEW_TABLE, sample, "prototypes");
    view->columns = lathe_split("prototype,label,distance,open,shared", ',');
    LATHE_JSON_EACH (prototype, lathe_json_get(sample, "prototypes")) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(text_of(prototype, "id")));
        lathe_json_push(row, lathe_json_string(text_of(prototype, "label")));
        for (size_t i = 0; i < LATHE_COUNT(numbers); i++)
            lathe_json_push(row,
                            lathe_json_number(lathe_json_get_number(prototype, numbers[i], NAN)));
    }
    view->caption =
        caveat(sample)
            ? lathe_copy(caveat(sample))
            : lathe_format(
                  "Shared: open in both, of the %.0f gates open in %s. Pick a row in gates.",
                  lathe_json_get_number(sample, "open", 0), text_of(sample, "id"));
    lathe_json_free(sample);
    return view;
}

static void add_bars(lathe_view *view, const lathe_json *row, const char *name) {
    lathe_series *series = lathe_view_add_series(view, name, LATHE_STYLE_USUAL);
    for (size_t i = 0; i < view->rows.count; i++)
        lathe_series_add(series, (double)i,
                         lathe_json_to_number(lathe_json_at(lathe_json_get(row, "gates"), i), NAN));
}

lathe_view *lathe_protogate_open_view(const lathe_inspection *request, lathe_error *error) {
    lathe_json *sample = chosen_sample(request, error);
    if (!sample)
        return NULL;
    lathe_view *view = view_of(LATHE_VIEW_BARS, sample, "open gates");
    lathe_view_label(view, NULL, "gate");
    view->y.min = 0;
    view->y.max = 1;
    LATHE_JSON_EACH (name, lathe_json_get(sample, "features"))
        lathe_strings_add(&view->rows, lathe_json_to_text(name, "?"));
    add_bars(view, sample, text_of(sample, "id"));
    LATHE_JSON_EACH (prototype, lathe_json_get(sample, "prototypes")) {
        char *name = lathe_format("%s (%s)", text_of(prototype, "id"), text_of(prototype, "label"));
        if (view->series_count < MOST_BARS_A_FEATURE)
            add_bars(view, prototype, name);
        free(name);
    }
    view->caption = caveat(sample)
                        ? lathe_copy(caveat(sample))
                        : lathe_format("The %zu widest of %.0f open gates, beside its prototypes'. "
                                       "Pick a row in predictions.",
                                       view->rows.count, lathe_json_get_number(sample, "open", 0));
    lathe_json_free(sample);
    return view;
}
