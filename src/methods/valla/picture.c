/* The view `uncertainty`: a band for one input, a map for two, and for more the test rows. */
#include "methods/valla/study.h"

#include "learn/split.h"

#include <math.h>

enum { ALONG = 160, ACROSS = 48, UP = 32, MOST_POINTS = 400, MOST_BARS = 60, DRAWS = 256 };
enum { BLUE = 1, ORANGE, GREEN }; /* places in the palette */

typedef enum { BAND, MAP, ERROR_BARS, ENTROPIES } form;

static form form_of(const lathe_valla_study *study) {
    if (study->network.inputs == 2)
        return MAP;
    return study->data.classifies ? ENTROPIES : study->network.inputs == 1 ? BAND : ERROR_BARS;
}

static double raw_input(const lathe_valla_study *study, int column, double x) {
    const lathe_scaling *s = &study->network.scaling;
    return (s->x_mean ? s->x_mean[column] + s->x_std[column] * x : x) / s->x_scale;
}

static double target_unit(const lathe_valla_study *study) {
    return study->network.scaling.y_std ? study->network.scaling.y_std[0] : 1;
}

/* Of the first output, in a row of `y`. */
static double raw_target(const lathe_valla_study *study, const lathe_tensor *y, int64_t row) {
    const double *mean = study->network.scaling.y_mean;
    return (mean ? *mean : 0) + target_unit(study) * lathe_tensor_at(y, row * y->shape[1]);
}

static const char *target_name(const lathe_valla_study *study) {
    return study->data.targets.count ? study->data.targets.items[0] : "target";
}

static const char *input_name(const lathe_valla_study *study, int column) {
    const lathe_encoding *encoding = &study->data.encoding;
    return encoding->count == study->network.inputs ? encoding->columns[column].name : "input";
}

static int64_t at_most(int64_t count, int64_t most) {
    return count < most ? count : most;
}

static lathe_tensor *thinned(lathe_context *context, lathe_tensor *x, int64_t most) {
    lathe_tensor *rows =
        lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(at_most(x->shape[0], most)));
    for (int64_t i = 0; i < rows->count; i++)
        ((int64_t *)rows->data)[i] = lathe_spread_row(i, x->shape[0], most);
    return lathe_op_index_select(context, x, rows, 0);
}

static const lathe_network_rows *seen_rows(const lathe_valla_study *study) {
    return study->data.train.count ? &study->data.train : study->scored;
}

static void find_window(lathe_valla_study *study, int column, double margin) {
    double low = INFINITY, high = -INFINITY;
    const lathe_tensor *both[] = {seen_rows(study)->x, study->scored->x};
    for (int side = 0; side < 2; side++)
        for (int64_t i = column; i < both[side]->count; i += study->network.inputs) {
            low = fmin(low, lathe_tensor_at(both[side], i));
            high = fmax(high, lathe_tensor_at(both[side], i));
        }
    double room = high > low ? margin * (high - low) : 1;
    study->window[column][0] = low - room;
    study->window[column][1] = high + room;
}

static double within(const lathe_valla_study *study, int column, int64_t place, int64_t places) {
    const double *ends = study->window[column];
    return ends[0] + (ends[1] - ends[0]) * (double)place / (double)(places - 1);
}

void lathe_valla_lay_probes(lathe_valla_study *study) {
    lathe_context *context = study->context;
    form kind = form_of(study);
    if (kind == BAND) {
        find_window(study, 0, 0.2);
        study->probes = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(ALONG, 1));
        for (int64_t i = 0; i < study->probes->count; i++)
            lathe_tensor_set(study->probes, i, within(study, 0, i, ALONG));
    } else if (kind == MAP) {
        find_window(study, 0, 0.5);
        find_window(study, 1, 0.5);
        study->probes =
            lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE((int64_t)ACROSS * UP, 2));
        for (int64_t i = 0; i < study->probes->count / 2; i++) {
            lathe_tensor_set(study->probes, 2 * i, within(study, 0, i % ACROSS, ACROSS));
            lathe_tensor_set(study->probes, 2 * i + 1, within(study, 1, UP - 1 - i / ACROSS, UP));
        }
    } else if (kind == ERROR_BARS || !study->ood.count) {
        study->probes =
            thinned(context, study->scored->x, kind == ERROR_BARS ? MOST_BARS : MOST_POINTS);
    } else {
        study->probes =
            lathe_op_concat(context,
                            LATHE_TENSORS(thinned(context, study->scored->x, MOST_POINTS),
                                          thinned(context, study->ood.x, MOST_POINTS)),
                            0);
    }
}

lathe_tensor *lathe_valla_probe(lathe_valla_study *study, const lathe_valla_belief *belief) {
    lathe_context *context = study->context;
    lathe_tensor *probed =
        lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(study->probes->shape[0]));

    lathe_valla_prediction at;
    if (lathe_valla_predict(context, belief, study->probes, lathe_valla_link_noise(study, DRAWS),
                            &at))
        for (int64_t i = 0; i < at.rows; i++)
            lathe_tensor_set(probed, i,
                             at.classes ? at.doubt[i]
                                        : target_unit(study) *
                                              sqrt(at.variance[i * at.outputs] + at.noise_var));
    return probed;
}

static lathe_series *add_coloured(lathe_view *view, const char *name, lathe_style style,
                                  int colour) {
    lathe_series *series = lathe_view_add_series(view, name, style);
    series->colour = colour;
    return series;
}

static void add_edges(const lathe_valla_study *study, lathe_view *view, const char *method,
                      const lathe_tensor *f, const double *deviation) {
    for (int side = -2; side <= 2; side += 4) {
        lathe_series *edge = add_coloured(view, method, LATHE_STYLE_DASHED, ORANGE);
        for (int64_t i = 0; i < ALONG; i++)
            lathe_series_add(edge, raw_input(study, 0, within(study, 0, i, ALONG)),
                             raw_target(study, f, i) + side * deviation[i]);
    }
}

/* The axes depend on the data and the network alone, so that only the band and the ticks move. */
static void draw_band(const lathe_valla_study *study, lathe_view *view, const char *method,
                      const double *deviation, bool main, const lathe_tensor *z) {
    lathe_tensor *f = lathe_valla_outputs(study->context, &study->problem.model, study->probes);
    const lathe_network_rows *rows = seen_rows(study);
    if (!lathe_ok(study->context) || !main) {
        add_edges(study, view, method, f, deviation);
        return;
    }
    double low = INFINITY, high = -INFINITY;
    lathe_series *band = add_coloured(view, "network", LATHE_STYLE_LINE, BLUE);
    for (int64_t i = 0; i < ALONG; i++) {
        double mean = raw_target(study, f, i);
        lathe_series_add_band(band, raw_input(study, 0, within(study, 0, i, ALONG)), mean,
                              mean - 2 * deviation[i], mean + 2 * deviation[i]);
        low = fmin(low, mean);
        high = fmax(high, mean);
    }
    lathe_series *data =
        rows->y ? add_coloured(view, "data", LATHE_STYLE_POINTS, LATHE_GREY) : NULL;
    for (int64_t i = 0; data && i < at_most(rows->count, MOST_POINTS); i++) {
        int64_t row = lathe_spread_row(i, rows->count, MOST_POINTS);
        double y = raw_target(study, rows->y, row);
        lathe_series_add(data, raw_input(study, 0, lathe_tensor_at(rows->x, row)), y);
        low = fmin(low, y);
        high = fmax(high, y);
    }
    double room = high > low ? 0.75 * (high - low) : 1;
    view->x.min = raw_input(study, 0, study->window[0][0]);
    view->x.max = raw_input(study, 0, study->window[0][1]);
    view->y.min = low - room;
    view->y.max = high + room;
    lathe_series *ticks =
        z ? add_coloured(view, "inducing points", LATHE_STYLE_POINTS, GREEN) : NULL;
    for (int64_t m = 0; ticks && m < z->count; m++)
        lathe_series_add(ticks, raw_input(study, 0, lathe_tensor_at(z, m)), low - 0.92 * room);
    lathe_view_label(view, input_name(study, 0), target_name(study));
    lathe_replace(&view->caption,
                  z ? "Shaded: 2 sd. The band closes as the inducing points find the data."
                    : "Shaded: 2 sd around the network, noise included.");
}

static void draw_map(const lathe_valla_study *study, lathe_view *view, const lathe_tensor *probed,
                     const lathe_tensor *z) {
    const int64_t places[] = {ACROSS, UP};
    for (int column = 0; column < 2; column++) {
        double gap = raw_input(study, column, within(study, column, 1, places[column])) -
                     raw_input(study, column, study->window[column][0]);
        double grain = pow(10, floor(log10(gap)));
        for (int64_t i = 0; i < places[column]; i++) {
            double at = raw_input(study, column,
                                  within(study, column, column ? UP - 1 - i : i, places[column]));
            lathe_strings_add(column ? &view->rows : &view->columns,
                              lathe_format_short(grain * round(at / grain) + 0, 8).text);
        }
    }
    memcpy(lathe_view_grid(view), probed->data, (size_t)probed->count * sizeof(double));
    for (int64_t m = 0; z && m < z->shape[0]; m++) {
        double at[2];
        for (int column = 0; column < 2; column++) {
            const double *ends = study->window[column];
            at[column] = round((lathe_tensor_at(z, 2 * m + column) - ends[0]) /
                               (ends[1] - ends[0]) * (double)(places[column] - 1));
        }
        if (at[0] >= 0 && at[0] < ACROSS && at[1] >= 0 && at[1] < UP)
            lathe_view_mark(view, LATHE_MARK_POINT, at[0], UP - 1 - at[1], NULL);
    }
    bool classes = study->data.classifies;
    lathe_view_label(view, input_name(study, 0), input_name(study, 1));
    lathe_replace(&view->value.label, classes ? "entropy" : "deviation");
    view->value.averaged = true;
    view->value.min = classes ? 0 : NAN;
    view->value.max = classes ? log((double)study->data.classes.count) : NAN;
    char *caption = lathe_format(
        "The data fills the middle half.%s%s", z ? " Marks are inducing points." : "",
        classes && !lathe_config_is(study->config, "link", "mc") ? " link=mc shows more." : "");
    lathe_replace(&view->caption, caption);
    free(caption);
}

static void draw_error_bars(const lathe_valla_study *study, lathe_view *view,
                            const double *deviation) {
    lathe_tensor *f = lathe_valla_outputs(study->context, &study->problem.model, study->probes);
    const lathe_network_rows *rows = study->scored;
    lathe_series *bars = lathe_view_add_series(view, "prediction, 2 sd", LATHE_STYLE_POINTS);
    lathe_series *truth = rows->y ? lathe_view_add_series(view, "truth", LATHE_STYLE_POINTS) : NULL;
    for (int64_t i = 0; i < f->shape[0]; i++) {
        double mean = raw_target(study, f, i), rank = 1;
        for (int64_t j = 0; j < f->shape[0]; j++)
            rank += raw_target(study, f, j) < mean || (raw_target(study, f, j) == mean && j < i);
        lathe_series_add_band(bars, rank, mean, mean - 2 * deviation[i], mean + 2 * deviation[i]);
        if (truth)
            lathe_series_add(
                truth, rank,
                raw_target(study, rows->y, lathe_spread_row(i, rows->count, MOST_BARS)));
    }
    lathe_view_label(view, "a sample of rows, by prediction", target_name(study));
    lathe_replace(&view->caption, "About 19 truths in 20 should lie on their bars.");
}

static void draw_entropies(const lathe_valla_study *study, lathe_view *view, const char *method,
                           const lathe_tensor *probed, bool main) {
    int64_t usual = at_most(study->scored->count, MOST_POINTS);
    for (int strange = 0; strange <= (usual < probed->count); strange++) {
        int64_t count = strange ? probed->count - usual : usual;
        const double *rising = lathe_valla_sorted(
            study->context, (const double *)probed->data + strange * usual, count);
        char *name = lathe_format("%s%s", method, strange ? " ood" : "");
        lathe_series *series =
            lathe_view_add_series(view, name, main ? LATHE_STYLE_LINE : LATHE_STYLE_DASHED);
        for (int64_t i = 0; rising && i < count; i++)
            lathe_series_add(series, ((double)i + 0.5) / (double)count, rising[i]);
        free(name);
    }
    lathe_view_label(view, "share of rows, surest first", "entropy");
    lathe_replace(&view->caption,
                  study->ood.count ? "Rows unlike the training data should lie higher."
                                   : "With ood=FILE, rows unlike the training data are drawn too.");
}

static char *path_of(const char *dir, const char *part) {
    return lathe_format("%s/uncertainty/%s.json", dir, part);
}

void lathe_valla_draw(lathe_valla_study *study, const char *method, const lathe_tensor *probed,
                      bool main, const lathe_tensor *z) {
    static const lathe_view_kind kinds[] = {LATHE_VIEW_LINES, LATHE_VIEW_HEATMAP,
                                            LATHE_VIEW_SCATTER, LATHE_VIEW_LINES};
    if (!lathe_ok(study->context))
        return;
    form kind = form_of(study);
    char *title =
        method ? lathe_format("Uncertainty by %s", method) : lathe_copy("The network, in training");
    lathe_view *view = lathe_view_new(kinds[kind], title);
    lathe_arena_mark scope = lathe_scope_open(study->context);
    if (kind == BAND)
        draw_band(study, view, method, probed->data, main, z);
    else if (kind == MAP)
        draw_map(study, view, probed, z);
    else if (kind == ERROR_BARS)
        draw_error_bars(study, view, probed->data);
    else
        draw_entropies(study, view, method ? method : "network", probed, main);
    if (!method)
        lathe_replace(&view->caption,
                      "First the network learns. Error bars come afterwards, and never move it.");
    lathe_scope_close(study->context, scope);
    char *path = path_of(lathe_run_dir(study->run), !method ? "network" : main ? "main" : method);
    char *folder = lathe_path_parent(path);
    lathe_json *json = lathe_view_to_json(view);
    char *text = lathe_json_text(json, false);
    if (lathe_folder_make(folder, &study->context->error))
        lathe_file_write(path, text, strlen(text), LATHE_WRITE_QUICK, &study->context->error);
    free(text);
    lathe_json_free(json);
    free(folder);
    free(path);
    lathe_view_free(view);
    free(title);
}

/* NULL without an error if the run has not drawn it. */
static lathe_view *load_part(const char *dir, const char *part, lathe_error *error) {
    char *path = path_of(dir, part);
    lathe_json *json = lathe_path_exists(path) ? lathe_json_load(path, error) : NULL;
    lathe_view *view = json ? lathe_view_from_json(json, error) : NULL;
    lathe_json_free(json);
    free(path);
    return view;
}

lathe_view *lathe_valla_uncertainty_view(const lathe_inspection *request, lathe_error *error) {
    lathe_view *view = load_part(request->dir, "main", error);
    const char *overlay = lathe_config_text(request->config, "overlay");
    if (!view) {
        if (!(view = load_part(request->dir, "network", error)))
            lathe_refuse(error, "it appears once the network is trained");
        return view;
    }
    if (!overlay || !lathe_listed(LATHE_VALLA_BASELINES, overlay))
        return view;
    lathe_view *other = load_part(request->dir, overlay, &(lathe_error){0});

    if (!other) {
        free(view->caption);
        view->caption =
            lathe_format("This run has not drawn %s; valla.compare does, if it is among "
                         "its methods.",
                         overlay);
        return view;
    }
    if (view->kind != LATHE_VIEW_LINES) {
        lathe_view_free(view);
        return other;
    }
    for (size_t i = 0; i < other->series_count; i++) {
        const lathe_series *from = other->series[i];
        lathe_series_extend(add_coloured(view, from->name, from->style, from->colour), from->x,
                            from->y, from->count);
    }
    char *caption =
        lathe_format("%s Dashed: the same by %s.", view->caption ? view->caption : "", overlay);
    free(view->caption);
    view->caption = caption;
    lathe_view_free(other);
    return view;
}
