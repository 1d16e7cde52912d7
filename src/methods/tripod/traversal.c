/* Latent traversals. The run leaves its decoder and codes in a file, so they can be drawn for any
 * image by any process, during the run or after it. */
#include "methods/tripod/views.h"

#include "io/metadata.h"
#include "run/view_images.h"
#include "tensor/op.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum { MOST_COLUMNS = 24, MOST_ROWS = 32 };
static const char SNAPSHOT[] = "snapshot.safetensors";

/* Saving. */

/* [latents, columns]: the levels, or even steps over what a continuous latent took. */
static lathe_tensor *stops_of(lathe_context *context, const lathe_tripod_model *model,
                              lathe_tensor *z) {
    int64_t n = model->design.latents, levels = model->design.levels;
    int64_t columns = levels < MOST_COLUMNS ? levels : MOST_COLUMNS;
    lathe_tensor *stops = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(columns, n));
    lathe_tensor *low = lathe_op_min(context, z, 0, false),
                 *high = lathe_op_max(context, z, 0, false);
    bool grid = model->quantised && !model->codebook;
    for (int64_t i = 0; i < stops->count; i++) {
        double from = lathe_tensor_at(low, i % n), to = lathe_tensor_at(high, i % n);
        double level = lathe_tripod_level(i / n, columns);
        lathe_tensor_set(stops, i, grid ? level : from + (to - from) * (level + 1) / 2);
    }
    return lathe_op_transpose(context, lathe_tripod_code(context, model, stops, NULL), 0, 1);
}

/* "z3 hue": with the source that it says most about, if it says much. */
static char *row_name(const lathe_tripod_study *study, const lathe_tripod_scores *scores,
                      int64_t latent) {
    const char *source = NULL;
    double most = 0.2;
    for (size_t i = 0; i < study->sources.names.count; i++) {
        double nmi = scores->nmi[(int64_t)i * study->model.design.latents + latent];
        source = nmi > most ? study->sources.names.items[i] : source;
        most = fmax(most, nmi);
    }
    return lathe_format("z%" PRId64 "%s%s", latent, source ? " " : "", source ? source : "");
}

void lathe_tripod_save_snapshot(lathe_tripod_study *study, const lathe_tripod_codes *codes,
                                const lathe_tripod_scores *scores) {
    const lathe_tripod_model *model = &study->model;
    lathe_tensor *stops = stops_of(study->context, model, codes->z);
    if (!lathe_ok(study->context))
        return;
    lathe_json *about = lathe_tripod_model_describe(model);
    lathe_json *swept = lathe_json_set(about, "swept", lathe_json_array());
    for (int64_t j = 0; j < model->design.latents && swept->count < MOST_ROWS; j++) {
        char *name = row_name(study, scores, j);
        if (scores->active[j] || !scores->active_count)
            lathe_json_push(swept, lathe_json_string(name));
        free(name);
    }
    lathe_state state = {0};
    for (size_t i = 0; i < model->parameters.count; i++)
        lathe_state_add(&state, model->parameters.state.items[i].name,
                        model->parameters.state.items[i].array);
    lathe_state_add(&state, "rows", lathe_vector(LATHE_I64, codes->rows.items, codes->rows.count));
    lathe_state_add(&state, "codes", lathe_tensor_array(codes->z));
    lathe_state_add(&state, "stops", lathe_tensor_array(stops));
    char *path = lathe_path_join(lathe_run_dir(study->run), SNAPSHOT);
    lathe_metadata_save(path, &state, "tripod", about, &study->context->error);
    lathe_state_free(&state);
    free(path);
}

/* Edits. */

/* The 3 of "z3...", with `*rest` after it; or -1. */
static int64_t latent_in(const char *text, char **rest) {
    return text[0] == 'z' && isdigit((unsigned char)text[1]) ? strtoll(text + 1, rest, 10) : -1;
}

bool lathe_tripod_read_edits(const char *key, const char *text, int64_t latents, double *values,
                             lathe_error *error) {
    for (int64_t j = 0; j < latents; j++)
        values[j] = NAN;
    lathe_strings edits = lathe_split(text, ',');
    bool ok = true;
    for (size_t i = 0; ok && i < edits.count; i++) {
        char *rest = NULL;
        int64_t j = latent_in(edits.items[i], &rest);
        double value = 0;
        if (j < 0 || *rest != ':' || !lathe_number_parse(lathe_trim(rest + 1), &value))
            ok = lathe_refuse(error, "%s: '%.60s' is not a latent and a value, such as z3:0.5", key,
                              edits.items[i]);
        else if (j >= latents)
            ok = lathe_refuse(error, "%s: there is no z%" PRId64 "; the last latent is z%" PRId64,
                              key, j, latents - 1);
        else if (fabs(value) > 1)
            ok = lathe_refuse(error, "%s: in '%.60s', the value must be from -1 to 1", key,
                              edits.items[i]);
        else
            values[j] = value;
    }
    lathe_strings_free(&edits);
    return ok;
}

static lathe_json *holding(const char *edits) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "hold", edits);
    return settings;
}

static lathe_json *hold(const lathe_action_request *request) {
    int64_t latent = latent_in(lathe_json_get_text(request->cursor, "row_name", ""), NULL);
    double value;
    if (latent < 0 ||
        !lathe_number_parse(lathe_json_get_text(request->cursor, "caption", ""), &value))
        return NULL;
    lathe_strings before = lathe_split(lathe_json_get_text(request->values, "hold", NULL), ',');
    lathe_buffer edits = {0};
    for (size_t i = 0; i < before.count; i++)
        if (latent_in(before.items[i], NULL) != latent)
            lathe_buffer_format(&edits, "%s,", before.items[i]);
    lathe_buffer_format(&edits, "z%" PRId64 ":%s", latent,
                        lathe_format_exact(fmin(fmax(value, -1), 1)).text);
    lathe_json *settings = holding(edits.data);
    lathe_strings_free(&before);
    lathe_buffer_free(&edits);
    return settings;
}

static lathe_json *release(const lathe_action_request *request) {
    return *lathe_json_get_text(request->values, "hold", "") ? holding("") : NULL;
}

const lathe_view_action lathe_tripod_traversal_actions[] = {
    {"hold", "Keep this latent here while the others move", hold},
    {"release", "Go back to the image's own code", release},
    {0},
};

/* Drawing. */

typedef struct {
    lathe_context context;
    lathe_tripod_model model;
    lathe_strings swept;
    int64_t image, columns;
    double own[LATHE_TRIPOD_MOST_LATENTS], start[LATHE_TRIPOD_MOST_LATENTS]; /* with `hold` */
    double *stops; /* [latents, columns] */
} scene;

static lathe_tensor *stored(scene *s, const lathe_state *state, const char *name, lathe_dtype dtype,
                            int rank) {
    const lathe_array *array = lathe_state_find(state, name);
    return array && array->dtype == dtype && array->rank == rank && lathe_array_count(array)
               ? lathe_tensor_view(&s->context, *array)
               : lathe_poison();
}

/* A live run has the codes of a sample, so the image is the first of those from `wanted` on. */
static bool read_codes(scene *s, const lathe_state *state, int64_t wanted) {
    int64_t n = s->model.design.latents, at = 0;
    lathe_tensor *rows = stored(s, state, "rows", LATHE_I64, 1);
    lathe_tensor *codes = stored(s, state, "codes", LATHE_F32, 2);
    lathe_tensor *stops = stored(s, state, "stops", LATHE_F32, 2);
    s->columns = stops->count / n;
    if (!rows->count || codes->count != rows->count * n || s->columns < 1 ||
        s->columns > MOST_COLUMNS || !s->swept.count || s->swept.count > MOST_ROWS)
        return false;
    for (size_t i = 0; i < s->swept.count; i++)
        if (latent_in(s->swept.items[i], NULL) < 0 || latent_in(s->swept.items[i], NULL) >= n)
            return false;
    const int64_t *images = rows->data;
    while (at < rows->count - 1 && images[at] < wanted)
        at++;
    s->image = images[at];
    for (int64_t j = 0; j < n; j++)
        s->own[j] = lathe_tensor_at(codes, at * n + j);
    s->stops = lathe_op_cast(&s->context, stops, LATHE_F64)->data;
    return true;
}

static bool open_scene(scene *s, const lathe_inspection *request) {
    *s = (scene){.context = {.cancel = request->cancel, .no_grad = true}};
    lathe_error *error = &s->context.error;
    char *path = lathe_path_join(request->dir, SNAPSHOT);
    lathe_safetensors file = {0};
    if (lathe_path_exists(path) ? lathe_safetensors_open(&file, path, error)
                                : lathe_refuse(error, "the run has no model yet")) {
        lathe_json *about = lathe_metadata_get(file.metadata, "tripod");
        LATHE_JSON_EACH (name, lathe_json_get(about, "swept"))
            lathe_strings_add(&s->swept, lathe_json_to_text(name, ""));
        if (lathe_tripod_model_restore(&s->context, &s->model, about, &file.state, path) &&
            !read_codes(s, &file.state, lathe_config_int(request->config, "image")))
            lathe_refuse(error, "%s is damaged", path);
        lathe_json_free(about);
        lathe_safetensors_close(&file);
    }
    free(path);
    if (!lathe_ok(&s->context) ||
        !lathe_tripod_read_edits("hold", lathe_config_text(request->config, "hold"),
                                 s->model.design.latents, s->start, error))
        return false;
    for (int64_t j = 0; j < s->model.design.latents; j++)
        s->start[j] = isnan(s->start[j]) ? s->own[j] : s->start[j];
    return true;
}

static lathe_view *close_scene(scene *s, lathe_view *view, lathe_error *error) {
    if (!lathe_ok(&s->context)) {
        lathe_fail_from(error, &s->context.error);
        lathe_view_free(view);
        view = NULL;
    }
    lathe_strings_free(&s->swept);
    lathe_tripod_model_free(&s->model);
    lathe_context_free(&s->context);
    return view;
}

/* Adds the picture of a code in which one latent has another value. NULL after a failure. */
static lathe_picture *add_picture(scene *s, lathe_view *view, int row, int column,
                                  const double *code, int64_t latent, double value) {
    lathe_context *context = &s->context;
    const lathe_tripod_design *d = &s->model.design;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *z = lathe_tensor_from(context, LATHE_F32, LATHE_SHAPE(1, d->latents), code);
    lathe_tensor_set(z, latent, value);
    lathe_tensor *pixels = lathe_tripod_draw(context, &s->model, z);
    lathe_picture *picture = NULL;
    if (lathe_ok(context)) {
        picture = lathe_view_add_planes(view, row, column, pixels->data, d->channels, d->height,
                                        d->width, 0, 1);
        lathe_replace(&picture->caption, lathe_format_exact(round(value * 1000) / 1000 + 0.0).text);
    }
    lathe_scope_close(context, scope);
    return picture;
}

static lathe_view *titled(const scene *s, const lathe_inspection *request, const char *what) {
    const char *held = lathe_config_text(request->config, "hold");
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    free(view->title);
    view->title = lathe_format("%s image %" PRId64 "%s%s", what, s->image, held ? ", holding " : "",
                               held ? held : "");
    return view;
}

lathe_view *lathe_tripod_traversals(const lathe_inspection *request, lathe_error *error) {
    scene s;
    if (!open_scene(&s, request))
        return close_scene(&s, NULL, error);
    lathe_view *view = titled(&s, request, "Traversals of");
    lathe_replace(&view->caption, "A row should change one thing. The frame marks the start.");
    for (int row = 0; row < (int)s.swept.count; row++) {
        int64_t j = latent_in(s.swept.items[row], NULL);
        const double *stops = s.stops + j * s.columns;
        int nearest = 0;
        for (int k = 1; k < s.columns; k++)
            nearest = fabs(stops[k] - s.start[j]) < fabs(stops[nearest] - s.start[j]) ? k : nearest;
        lathe_strings_add(&view->rows, s.swept.items[row]);
        for (int k = 0; k < s.columns; k++) {
            lathe_picture *picture = add_picture(&s, view, row, k, s.start, j, stops[k]);
            if (picture && k == nearest)
                picture->frame = LATHE_FRAME_ACCENT;
        }
    }
    return close_scene(&s, view, error);
}

static int64_t place_in(const lathe_json *cursor, const char *key, int64_t count) {
    int64_t place = lathe_json_get_int(cursor, key, 0);
    return place < 0 ? 0 : place < count ? place : count - 1;
}

lathe_view *lathe_tripod_moved(const lathe_inspection *request, lathe_error *error) {
    scene s;
    if (!open_scene(&s, request))
        return close_scene(&s, NULL, error);
    const char *name = s.swept.items[place_in(request->cursor, "row", (int64_t)s.swept.count)];
    int64_t j = latent_in(name, NULL), column = place_in(request->cursor, "column", s.columns);
    char *what = lathe_format("Moving %s in", name);
    lathe_view *view = titled(&s, request, what);
    view->columns = lathe_split("encoded,moved", ',');
    if (s.stops[j * s.columns + column] == s.own[j] && s.start[j] == s.own[j])
        lathe_replace(&view->caption, "Select another picture of the traversals to move it.");
    add_picture(&s, view, 0, 0, s.own, j, s.own[j]);
    add_picture(&s, view, 0, 1, s.start, j, s.stops[j * s.columns + column]);
    free(what);
    return close_scene(&s, view, error);
}
