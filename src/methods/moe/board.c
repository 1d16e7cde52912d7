#include "methods/moe/board.h"

#include "base/number.h"
#include "run/reporting.h"

#include <limits.h>
#include <math.h>

#define BOARD_FILE "experts.json"

static void set_cut(lathe_json *json, const char *key, lathe_moe_shape shape, const bool *cut) {
    lathe_json *list = cut ? lathe_json_set(json, key, lathe_json_array()) : NULL;
    for (size_t i = 0; cut && i < lathe_moe_size(shape); i++)
        lathe_json_push(list, lathe_json_number(cut[i]));
}

void lathe_moe_board_post(lathe_run *run, const lathe_moe_board *board) {
    lathe_moe_shape shape = board->scores->shape;
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", 1);
    lathe_json_set_number(json, "layers", shape.layers);
    lathe_json_set_number(json, "experts", shape.experts);
    lathe_json_set_number(json, "groups", shape.groups);
    lathe_json_set(
        json, "scores",
        lathe_json_numbers(board->scores->values, LATHE_MOE_SCORE_COUNT * lathe_moe_size(shape)));
    set_cut(json, "tested", shape, board->tested);
    set_cut(json, "useful", shape, board->useful);
    lathe_json_set_number(json, "accuracy", board->accuracy);
    lathe_json_set_text(json, "router", lathe_config_text(lathe_run_config(run), "router"));
    lathe_json_set_bool(json, "final", board->final);
    lathe_json_set_bool(json, "early", board->early);
    int removed = lathe_moe_depth_of(lathe_run_config(run)->values, shape).removed;
    lathe_settled(run, "keep", shape.experts - removed * shape.groups);
    char *path = lathe_path_join(lathe_run_dir(run), BOARD_FILE);
    if (!lathe_run_error(run)->code)
        lathe_json_save(json, path, LATHE_WRITE_QUICK, lathe_run_error(run));
    free(path);
    lathe_json_free(json);
}

static bool read_scores(const lathe_json *json, lathe_moe_scores *scores) {
    const lathe_json *list = lathe_json_get(json, "scores");
    int64_t layers = lathe_json_get_int(json, "layers", 0);
    int64_t experts = lathe_json_get_int(json, "experts", 0);
    int64_t groups = lathe_json_get_int(json, "groups", 0);
    if (layers < 1 || experts < 1 || groups < 1 || experts % groups ||
        (double)layers * (double)experts * LATHE_MOE_SCORE_COUNT != (double)lathe_json_count(list))
        return false;
    *scores = lathe_moe_scores_new((lathe_moe_shape){(int)layers, (int)experts, (int)groups});
    for (size_t i = 0; i < list->count; i++)
        scores->values[i] = lathe_json_to_number(list->items[i], NAN);
    return true;
}

static bool holds_at(const lathe_json *json, const char *key, size_t place) {
    return lathe_json_to_number(lathe_json_at(lathe_json_get(json, key), place), 0) != 0;
}

static double accuracy_of(const lathe_inspection *request, const lathe_json *json,
                          lathe_moe_shape shape, const bool *kept, lathe_moe_retest *retest) {
    bool tested =
        lathe_json_get(json, "tested") && lathe_same(lathe_json_get_text(json, "router", NULL),
                                                     lathe_config_text(request->config, "router"));
    for (size_t i = 0; i < lathe_moe_size(shape); i++)
        tested = tested && holds_at(json, "tested", i) == kept[i];
    if (tested)
        return lathe_json_get_number(json, "accuracy", NAN);
    return retest && lathe_json_get_bool(json, "final", false) ? retest(request, shape, kept) : NAN;
}

/* Midway between the lowest kept and the highest removed, in a group; NaN if none is removed. */
static double cut_level(const double *values, const bool *kept, int count) {
    double lowest = INFINITY, highest = -INFINITY;
    for (int i = 0; i < count; i++)
        if (kept[i])
            lowest = fmin(lowest, values[i]);
        else
            highest = fmax(highest, values[i]);
    return isfinite(lowest + highest) ? (lowest + highest) / 2 : NAN;
}

/* A line across the rows of each group, while the legend has room for them. */
static void mark_cuts(lathe_view *view, lathe_moe_shape shape, const double *values,
                      const bool *ruled) {
    int each = shape.experts / shape.groups, count = shape.layers * shape.groups;
    for (int group = 0; count <= 4 && group < count; group++, values += each, ruled += each) {
        char label[48];
        int first = group % shape.groups * each;
        if (shape.groups > 1)
            snprintf(label, sizeof label, "%d:%d-%d cut", group / shape.groups, first,
                     first + each - 1);
        else
            snprintf(label, sizeof label, "layer %d cut", group);
        double level = cut_level(values, ruled, each);
        if (!isnan(level) || view->mark_count) /* with no level, it only ends the line above */
            lathe_view_mark(view, LATHE_MARK_Y_RULE, group * each, level, label);
    }
}

static void add_bars(lathe_view *view, const lathe_json *json, lathe_moe_shape shape,
                     const double *values, const bool *ruled, const bool *kept) {
    lathe_series *stay = lathe_view_add_series(view, "kept", LATHE_STYLE_USUAL);
    lathe_series *go = lathe_view_add_series(view, "removed", LATHE_STYLE_DASHED);
    for (size_t i = 0; i < lathe_moe_size(shape); i++) {
        bool useful = holds_at(json, "useful", i), by_hand = ruled[i] != kept[i];
        lathe_strings_take(&view->rows, lathe_format("%zu:%zu", i / (size_t)shape.experts,
                                                     i % (size_t)shape.experts));
        lathe_strings_take(&view->notes,
                           lathe_format("%s%s%s", useful ? "useful" : "",
                                        useful && by_hand ? ", " : "", by_hand ? "by hand" : ""));
        lathe_series_add(kept[i] ? stay : go, (double)i, values[i]);
    }
}

static lathe_view *bars_of(const lathe_inspection *request, const lathe_json *json,
                           const lathe_moe_scores *scores, lathe_moe_retest *retest) {
    const lathe_config *config = request->config;
    lathe_moe_shape shape = scores->shape;
    lathe_moe_score score = lathe_moe_score_named(lathe_config_text(config, "score"));
    const double *values = lathe_moe_scores_of(scores, score);
    size_t size = lathe_moe_size(shape);
    bool *ruled = lathe_alloc(size, sizeof *ruled);
    lathe_moe_cut(shape, values, lathe_moe_depth_of(config->values, shape), ruled);
    bool *kept = lathe_duplicate(ruled, size, sizeof *kept);
    lathe_moe_flip(shape, lathe_config_text(config, "flip"), kept);
    lathe_moe_flip(shape, lathe_config_text(config, "flip_view"), kept);

    lathe_buffer title = {0};
    if (lathe_json_get_bool(json, "early", false))
        lathe_buffer_add(&title, "Experts in pre-training, against their random start");
    else
        lathe_buffer_format(&title, "Experts: %d of %zu kept", lathe_moe_count_kept(kept, size),
                            size);
    double accuracy = accuracy_of(request, json, shape, kept, retest);
    if (!isnan(accuracy))
        lathe_buffer_format(&title, ", accuracy %s", lathe_format_short(accuracy, 3).text);
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, title.data);
    lathe_view_label(view, NULL, lathe_moe_score_name(score));
    lathe_replace(&view->caption, "Rows are layer:expert. The highest scores stay.");
    add_bars(view, json, shape, values, ruled, kept);
    mark_cuts(view, shape, values, ruled);
    lathe_buffer_free(&title);
    free(ruled);
    free(kept);
    return view;
}

lathe_view *lathe_moe_board_view(const lathe_inspection *request, lathe_moe_retest *retest,
                                 lathe_error *error) {
    char *path = lathe_path_join(request->dir, BOARD_FILE);
    lathe_json *json = lathe_path_exists(path) ? lathe_json_load(path, error) : NULL;
    lathe_moe_scores scores = {0};
    lathe_view *view = NULL;
    if (read_scores(json, &scores))
        view = bars_of(request, json, &scores, retest);
    else if (json)
        lathe_fail(error, LATHE_FAILED, "%s is damaged", path);
    else
        lathe_fail(error, LATHE_FAILED, "the experts are not scored yet");
    free(scores.values);
    lathe_json_free(json);
    free(path);
    return view;
}

static lathe_json *joined_into(const lathe_json *values, const char *key, const char *more) {
    lathe_json *settings = lathe_json_object();
    char *list = lathe_moe_flips_join(lathe_json_get_text(values, key, NULL), more);
    lathe_json_set_text(settings, key, list);
    free(list);
    return settings;
}

static lathe_json *toggle(const lathe_action_request *request) {
    if (!lathe_cursor_is(request->cursor, "bar"))
        return NULL;
    return joined_into(request->values, request->ended ? "flip_view" : "flip",
                       lathe_json_get_text(request->cursor, "name", NULL));
}

static lathe_json *run_toggled(const lathe_action_request *request) {
    const char *tried = lathe_json_get_text(request->values, "flip_view", "");
    if (!*tried)
        return NULL;
    lathe_json *settings = joined_into(request->values, "flip", tried);
    lathe_json_set_text(settings, "flip_view", "");
    return settings;
}

const lathe_view_action lathe_moe_board_actions[] = {
    {"toggle", "Keep or remove this expert by hand", toggle},
    {"apply", "Prune as shown, in a run", run_toggled},
    {0},
};

void lathe_moe_save_scores(lathe_run *run, const lathe_moe_board *board, const bool *kept,
                           const lathe_strings *modules) {
    const lathe_moe_scores *scores = board->scores;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "scores", NULL))
        return;
    lathe_buffer header = {0};
    lathe_buffer_format(&header, "layer,expert,kept%s", board->useful ? ",useful" : "");
    for (lathe_moe_score score = 0; score < LATHE_MOE_SCORE_COUNT; score++)
        if (lathe_moe_scores_have(scores, score))
            lathe_buffer_format(&header, ",%s", lathe_moe_score_name(score));
    lathe_buffer_add(&header, modules ? ",module" : "");
    lathe_csv_header(&csv, header.data);
    lathe_buffer_free(&header);
    for (size_t i = 0; i < lathe_moe_size(scores->shape); i++) {
        size_t layer = i / (size_t)scores->shape.experts;
        lathe_csv_number(&csv, (double)layer);
        lathe_csv_number(&csv, (double)(i % (size_t)scores->shape.experts));
        lathe_csv_number(&csv, kept[i]);
        if (board->useful)
            lathe_csv_number(&csv, board->useful[i]);
        for (lathe_moe_score score = 0; score < LATHE_MOE_SCORE_COUNT; score++)
            if (lathe_moe_scores_have(scores, score))
                lathe_csv_number(&csv, lathe_moe_scores_of(scores, score)[i]);
        if (modules)
            lathe_csv_text(&csv, modules->items[layer]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

void lathe_moe_report_kept(lathe_run *run, lathe_moe_shape shape, const bool *kept) {
    char *text = lathe_moe_kept_text(shape, kept);
    lathe_result_text(run, "kept", text);
    if (lathe_config_int(lathe_run_config(run), "keep") % shape.groups)
        lathe_warn(run, "keep was rounded down to a multiple of %d, as the groups are pruned alike",
                   shape.groups);
    free(text);
}

/* The rule's line is the first. With a point on it marked, the legend has room for names, and not
 * for the figures of the far end. */
static void mark_curve(lathe_view *view, int removed, int groups) {
    const lathe_series *rule = view->series_count ? view->series[0] : NULL;
    lathe_view_clear_marks(view);
    if (rule && (size_t)removed < rule->count)
        lathe_view_mark(view, LATHE_MARK_POINT, rule->x[removed], rule->y[removed], "");
    lathe_view_mark(view, LATHE_MARK_X_RULE, removed * groups, 0, "cut");
}

/* The line's step is the number of groups, and the axis ends where one of each is left. */
void lathe_moe_curve_follow(lathe_view *view, const lathe_json *values) {
    const lathe_series *rule = view->series_count ? view->series[0] : NULL;
    double groups = rule && rule->count > 1 ? rule->x[1] : NAN, experts = view->x.max + groups;
    if (!(groups >= 1 && experts >= groups && experts <= INT_MAX))
        return;
    lathe_moe_shape shape = {1, (int)experts, (int)groups};
    mark_curve(view, lathe_moe_depth_of(values, shape).removed, shape.groups);
}

lathe_view *lathe_moe_curve_view(lathe_moe_shape shape, const double *accuracy, int removed) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Accuracy against experts removed");
    lathe_view_label(view, "removed from a layer", "accuracy");
    lathe_replace(&view->caption, "Not retuned. The paper's rule is norm_change.");
    int each = shape.experts / shape.groups;
    view->x.max = shape.experts - shape.groups;
    for (lathe_moe_score score = 0; score < LATHE_MOE_SCORE_COUNT; score++, accuracy += each) {
        if (isnan(*accuracy))
            continue;
        lathe_series *line = lathe_view_add_series(view, lathe_moe_score_name(score),
                                                   score == LATHE_MOE_RANDOM ? LATHE_STYLE_DASHED
                                                                             : LATHE_STYLE_LINE);
        for (int count = 0; count < each; count++)
            if (!isnan(accuracy[count]))
                lathe_series_add(line, count * shape.groups, accuracy[count]);
    }
    mark_curve(view, removed, shape.groups);
    return view;
}

bool lathe_moe_check_edit(const lathe_config *config, lathe_moe_shape shape, const char *key,
                          const lathe_json *value, lathe_error *error) {
    lathe_json *values = lathe_json_copy(config->values);
    lathe_json_set(values, key, lathe_json_copy(value));
    bool ok = lathe_moe_check_keys(values, shape, error);
    lathe_json_free(values);
    return ok;
}
