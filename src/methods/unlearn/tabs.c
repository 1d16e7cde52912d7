/* The views on offer, and the actions that file a request from them. */
#include "methods/unlearn/study.h"

/* A command for a live run; for one that has ended, the keys of a new run. */
static lathe_json *request_of(const lathe_action_request *request, const char *key,
                              const char *prefix, const char *text) {
    lathe_json *settings = lathe_json_object();
    if (!request->ended) {
        char *command = lathe_format("%s%s", prefix, text);
        lathe_json_set_text(settings, "request", command);
        free(command);
        return settings;
    }
    LATHE_JSON_EACH (value, request->values)
        if (lathe_listed("requests,forget,forget_rows,forget_class,forget_count,retrained",
                         value->key))
            lathe_json_set(settings, value->key, lathe_json_null());
    lathe_json_set_text(settings, key, text);
    return settings;
}

static const lathe_json *first_cell(const lathe_action_request *request) {
    return lathe_cursor_is(request->cursor, "row")
               ? lathe_json_at(lathe_json_get(request->cursor, "cells"), 0)
               : NULL;
}

static lathe_json *forget_class(const lathe_action_request *request) {
    const char *name = lathe_json_to_text(first_cell(request), NULL);
    return name ? request_of(request, "forget_class", "class:", name) : NULL;
}

static lathe_json *mark(const lathe_action_request *request) {
    const lathe_json *row = first_cell(request);
    if (!row)
        return NULL;
    lathe_json *settings = lathe_json_object(), *marks = lathe_json_array();
    const lathe_json *before = lathe_json_get(request->values, "marked");
    LATHE_JSON_EACH (item, before)
        if (!lathe_json_equal(item, row))
            lathe_json_push(marks, lathe_json_copy(item));
    if (marks->count == lathe_json_count(before))
        lathe_json_push(marks, lathe_json_copy(row));
    if (!marks->count)
        lathe_json_replace(&marks, lathe_json_null());
    lathe_json_set(settings, "marked", marks);
    return settings;
}

static lathe_json *forget_rows(const lathe_action_request *request) {
    const lathe_json *marks = lathe_json_get(request->values, "marked");
    const lathe_json *rows = lathe_json_count(marks) ? marks : first_cell(request);
    if (!rows)
        return NULL;
    char *text = lathe_json_plain(rows, 0);
    lathe_json *settings = request_of(request, "forget_rows", "", text);
    if (rows == marks)
        lathe_json_set(settings, "marked", lathe_json_null());
    free(text);
    return settings;
}

static const lathe_view_action class_actions[] = {
    {"forget", "File a request to delete this class", forget_class}, {0}};
static const lathe_view_action row_actions[] = {
    {"forget", "File a request to delete the marked rows, or else this one", forget_rows},
    {"mark", "Mark this row, or take its mark off", mark},
    {0}};

#define NORM_VIEW                                                                                  \
    "norm", "The weights in their ball", "weight_norm,max_norm", "|w|",                            \
        .caption = "After every step, weights that leave the ball are pulled back."

const lathe_view_spec lathe_unlearn_views[] = {
    {"forgetting", "Forgetting beside retraining", .overview = true},
    {"training", "Training", "loss,loss_retrain", "loss", .log_y = true, .overview = true},
    {"scores", .title = "Accuracy, and the attack's AUC"},
    {"noise", "What a guarantee costs", .nudge = "sigma"},
    {"certificate", .title = "Certificate"},
    {"distances", .title = "The step beside its bound"},
    {"classes", "Accuracy by class", .actions = class_actions},
    {"rows", "The hardest retained rows", .actions = row_actions},
    {"audit", .title = "Audit"},
    {"solver", "The Newton step as it is solved", "step_norm", "|p| / scale",
     "Each repeat of LiSSA should level off; if not, raise lissa_steps.", .nudge = "damping"},
    {"gradient", "The retained gradient at each request", "grad_norm_before,grad_norm_after",
     "norm", .caption = "At the retained rows' optimum it would be zero."},
    {NORM_VIEW},
    {0},
};

const lathe_view_spec lathe_unlearn_training_views[] = {
    {"training", "Training", "loss", "loss", .log_y = true, .overview = true},
    {NORM_VIEW, .overview = true},
    {0},
};
