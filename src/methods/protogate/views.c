#include "methods/protogate/views.h"

#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

enum { HEATMAP_FEATURES = 60, BAR_FEATURES = 20, EXPLAINED_FEATURES = 8, MOST_SAMPLES = 400 };

#define SAMPLE_VIEWS                                                                               \
    {"gates", "gates", .overview = true, .detail = "prototypes"},                                  \
        {"predictions", "predictions", .detail = "open_gates"},                                    \
        {"prototypes", "prototypes", .compute = lathe_protogate_prototypes_view},                  \
        {"open_gates", "open gates", .compute = lathe_protogate_open_view}, {                      \
        "features", .title = "features"                                                            \
    }

const lathe_view_spec lathe_protogate_training_views[] = {
    {"loss", "loss", "loss,loss_prediction,loss_global,loss_local,loss_validation", "loss",
     "The total and its three terms. In cross-validation, each fold trains afresh.",
     .overview = true},
    SAMPLE_VIEWS,
    {"scores", .title = "scores"},
    {"selected", "features a row", "mean_selected", "open gates", .log_y = true},
    {"accuracy", "held-out accuracy", "balanced_accuracy", "balanced accuracy",
     .caption = "For display only: steering by it makes the final score look better than it is."},
    {0},
};

const lathe_view_spec lathe_protogate_predict_views[] = {SAMPLE_VIEWS, {0}};

/* Explanations. */

/* Fills `widest` with a row's open features, the widest first, and returns how many it holds. */
static int find_widest(const float *gates, int64_t width, int64_t *widest) {
    int count = 0;
    for (int64_t f = 0; f < width; f++) {
        if (!(gates[f] > (count < EXPLAINED_FEATURES ? 0 : gates[widest[count - 1]])))
            continue;
        count += count < EXPLAINED_FEATURES;
        int at = count - 1;
        for (; at > 0 && gates[widest[at - 1]] < gates[f]; at--)
            widest[at] = widest[at - 1];
        widest[at] = f;
    }
    return count;
}

static double open_in_both(const float *a, const float *b, int64_t width) {
    int64_t count = 0;
    for (int64_t f = 0; f < width; f++)
        count += (a[f] > 0) & (b[f] > 0);
    return (double)count;
}

/* Short numbers keep the views' files small. An open gate never rounds to a shut one. */
static double rounded(float gate) {
    return gate > 0 ? fmax(round(gate * 1e4), 1) / 1e4 : 0;
}

static lathe_json *describe_row(const lathe_protogate_samples *samples, int64_t row,
                                const float *gates, const int64_t *features, int count) {
    lathe_json *json = lathe_json_object();
    int64_t label = samples->labels[row];
    lathe_json_set_text(json, "id", samples->ids.items[row]);
    lathe_json_set_text(json, "label", label < 0 ? NULL : samples->classes.items[label]);
    lathe_json_set_number(json, "open", open_in_both(gates, gates, samples->width));
    lathe_json *values = lathe_json_set(json, "gates", lathe_json_array());
    for (int i = 0; i < count; i++)
        lathe_json_push(values, lathe_json_number(rounded(gates[features[i]])));
    return json;
}

static lathe_json *explain_row(const lathe_protogate_trial *trial,
                               const lathe_protogate_model *model, int64_t at) {
    const lathe_protogate_answers *answers = &trial->answers;
    int64_t width = model->train.width, widest[EXPLAINED_FEATURES];
    const float *gates = answers->gates + at * width;
    int count = find_widest(gates, width, widest);
    lathe_json *json = describe_row(trial->asked, trial->rows.test.items[at], gates, widest, count);
    lathe_json_set_number(json, "at", (double)at);
    lathe_json_set_text(json, "predicted", model->train.classes.items[answers->predicted[at]]);
    lathe_json_set_number(json, "share", answers->share[at]);
    lathe_json *names = lathe_json_set(json, "features", lathe_json_array());
    for (int i = 0; i < count; i++)
        lathe_json_push(names, lathe_json_string(model->train.features.items[widest[i]]));
    lathe_json *prototypes = lathe_json_set(json, "prototypes", lathe_json_array());
    for (int64_t n = at * answers->k; n < (at + 1) * answers->k; n++) {
        const float *theirs = model->prototypes.gates + answers->nearest[n] * width;
        lathe_json *prototype = lathe_json_push(
            prototypes, describe_row(&model->train, answers->nearest[n], theirs, widest, count));
        lathe_json_set_number(prototype, "distance", answers->distances[n]);
        lathe_json_set_number(prototype, "shared", open_in_both(gates, theirs, width));
    }
    return json;
}

void lathe_protogate_explain(lathe_protogate_trial *trial, const lathe_protogate_model *model) {
    int64_t all = trial->asked->count, count = trial->answers.count;
    int64_t wanted = all > MOST_SAMPLES ? (count * MOST_SAMPLES + all - 1) / all : count;
    lathe_json_replace(&trial->explanations, lathe_json_array());
    for (int64_t i = 0; i < wanted; i++)
        lathe_json_push(trial->explanations, explain_row(trial, model, i * count / wanted));
}

/* The samples. */

typedef struct {
    int64_t class, row; /* the class is the predicted one where there is no label */
    const float *gates;
    const lathe_json *explanation;
} sample;

static int compare_samples(const void *left, const void *right) {
    const sample *a = left, *b = right;
    int64_t lead = a->class != b->class ? a->class - b->class : a->row - b->row;
    return (lead > 0) - (lead < 0);
}

static sample *list_samples(lathe_protogate_trials trials, size_t *count) {
    sample *list = NULL;
    for (int t = 0; t < trials.count; t++) {
        const lathe_protogate_trial *trial = &trials.items[t];
        LATHE_JSON_EACH (explanation, trial->explanations) {
            int64_t at = lathe_json_get_int(explanation, "at", -1);
            if (at < 0 || at >= trial->answers.count)
                continue;
            int64_t row = trial->rows.test.items[at], label = trial->asked->labels[row];
            *LATHE_PUSH(list, *count) =
                (sample){label < 0 ? trial->answers.predicted[at] : label, row,
                         trial->answers.gates + at * trial->asked->width, explanation};
        }
    }
    if (list)
        qsort(list, *count, sizeof *list, compare_samples);
    return list;
}

static char *title_of(const char *what, lathe_protogate_trials trials, size_t shown, int64_t step) {
    const lathe_protogate_trial *first = trials.items;
    int64_t rows = 0;
    for (int t = 0; t < trials.count; t++)
        rows += trials.items[t].answers.count;
    lathe_buffer title = {0};
    lathe_buffer_format(&title, "%s of %zu ", what, shown);
    if ((int64_t)shown < rows)
        lathe_buffer_format(&title, "out of %" PRId64 " ", rows);
    lathe_buffer_add(&title, first->fold                    ? "held-out rows"
                             : first->asked == first->known ? "training rows"
                                                            : "new rows");
    if (first->fold && trials.count == 1)
        lathe_buffer_format(&title, ", fold %d", first->fold);
    if (step)
        lathe_buffer_format(&title, ", step %" PRId64, step);
    return lathe_buffer_take(&title);
}

static lathe_view *heatmap(lathe_protogate_trials trials, const sample *list, size_t count) {
    const lathe_protogate_samples *asked = trials.items[0].asked;
    int64_t shown = asked->width < HEATMAP_FEATURES ? asked->width : HEATMAP_FEATURES;
    lathe_protogate_use *uses = lathe_protogate_uses(trials);
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    view->x.label = lathe_format("%" PRId64 " of %" PRId64 " features", shown, asked->width);
    view->caption = lathe_format("The most used features come first. A row has %.1f gates open.",
                                 lathe_protogate_summarise(trials, LATHE_PROTOGATE_SELECTED).mean);
    view->value = (lathe_axis){.label = lathe_copy("gate"), .min = 0, .max = 1, .averaged = true};
    for (int64_t f = 0; f < shown; f++)
        lathe_strings_add(&view->columns, asked->features.items[uses[f].feature]);
    for (const sample *s = list; s < list + count; s++)
        lathe_strings_take(&view->rows, lathe_format("%s%s %s", asked->classes.items[s->class],
                                                     asked->labels[s->row] < 0 ? "?" : "",
                                                     asked->ids.items[s->row]));
    double *values = lathe_view_grid(view);
    for (const sample *s = list; s < list + count; s++)
        for (int64_t f = 0; f < shown; f++)
            *values++ = rounded(s->gates[uses[f].feature]);
    free(uses);
    return view;
}

static lathe_view *predictions(const sample *list, size_t count) {
    static const char *const keys[] = {"id", "label", "predicted", "share", "open"};
    lathe_view *view = lathe_table_view(NULL, "id,label,predicted,vote,open,verdict");
    for (const sample *s = list; s < list + count; s++) {
        lathe_json *row = lathe_view_add_row(view);
        for (size_t i = 0; i < LATHE_COUNT(keys); i++) {
            const lathe_json *cell = lathe_json_get(s->explanation, keys[i]);
            lathe_json_push(row, cell ? lathe_json_copy(cell) : lathe_json_null());
        }
        const char *label = row->items[1]->text;
        lathe_json_push(row, lathe_json_string(!label                                   ? NULL
                                               : lathe_same(label, row->items[2]->text) ? "right"
                                                                                        : "WRONG"));
    }
    return view;
}

static void save_explanations(lathe_run *run, const sample *list, size_t count) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "{\"format\":1,\"samples\":[");
    for (size_t i = 0; i < count; i++) {
        lathe_buffer_add(&text, i ? ",\n" : "\n");
        lathe_json_write(&text, list[i].explanation, false);
    }
    lathe_buffer_add(&text, "]}\n");
    char *path = lathe_path_join(lathe_run_dir(run), LATHE_PROTOGATE_SAMPLES_FILE);
    lathe_file_write(path, text.data, text.length, LATHE_WRITE_QUICK, lathe_run_error(run));
    lathe_buffer_free(&text);
    free(path);
}

void lathe_protogate_show_samples(lathe_run *run, lathe_protogate_trials trials, int64_t step) {
    size_t count = 0;
    sample *list = list_samples(trials, &count);
    if (!list)
        return;
    lathe_view *gates = heatmap(trials, list, count), *table = predictions(list, count);
    free(gates->title);
    free(table->title);
    gates->title = title_of("gates", trials, count, step);
    table->title = title_of("predictions", trials, count, step);
    if (trials.items[0].asked == trials.items[0].known && !trials.items[0].fold)
        lathe_replace(&table->caption, "The gates were trained on these rows, so this is no test.");
    save_explanations(run, list, count);
    lathe_show(run, "gates", gates);
    lathe_show(run, "predictions", table);
    free(list);
}

/* Summaries. */

void lathe_protogate_show_scores(lathe_run *run, lathe_protogate_trials trials) {
    static const char *const names[] = {"ProtoGate", "k-NN", "lasso", "MLP", "MLP on masked rows"};
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "balanced accuracy on held-out rows");
    lathe_view_label(view, NULL, "balanced accuracy");
    view->y.min = 0;
    view->y.max = 1;
    lathe_series *bars = lathe_view_add_series(view, "balanced accuracy", LATHE_STYLE_USUAL);
    for (int score = 0; score <= LATHE_PROTOGATE_REFIT; score++) {
        lathe_protogate_summary of = lathe_protogate_summarise(trials, score);
        double row = (double)view->rows.count;
        if (isnan(of.mean))
            continue;
        lathe_strings_add(&view->rows, names[score]);
        if (trials.count > 1)
            lathe_series_add_band(bars, row, of.mean, fmax(of.mean - of.deviation, 0),
                                  fmin(of.mean + of.deviation, 1));
        else
            lathe_series_add(bars, row, of.mean);
    }
    if (trials.count > 1)
        view->caption = lathe_format("The mean of %d folds, and one standard deviation either way.",
                                     trials.count);
    if (view->rows.count)
        lathe_show(run, "scores", view);
    else
        lathe_view_free(view);
}

void lathe_protogate_show_features(lathe_run *run, lathe_protogate_trials trials) {
    const lathe_protogate_samples *asked = trials.items[0].asked;
    lathe_protogate_use *uses = lathe_protogate_uses(trials);
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "the most used features");
    lathe_view_label(view, NULL, "share of rows with the gate open");
    view->y.min = 0;
    view->y.max = 1;
    lathe_series *bars = lathe_view_add_series(view, "selected", LATHE_STYLE_USUAL);
    for (int64_t i = 0; i < asked->width && i < BAR_FEATURES; i++) {
        lathe_strings_add(&view->rows, asked->features.items[uses[i].feature]);
        if (trials.count > 1)
            lathe_series_add_band(bars, (double)i, uses[i].selected, uses[i].lowest,
                                  uses[i].highest);
        else
            lathe_series_add(bars, (double)i, uses[i].selected);
    }
    lathe_replace(&view->caption,
                  trials.count > 1 ? "The whiskers run from the lowest fold to the highest."
                                   : "One model's choice; protogate.cv shows how much it varies.");
    lathe_show(run, "features", view);
    free(uses);
}
