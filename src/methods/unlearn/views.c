/* Pictures of forgetting. */
#include "methods/unlearn/study.h"

#include "numeric/gaussian.h"
#include "numeric/order.h"
#include "run/reporting.h"

#include <math.h>

enum { MOST_ROWS = 200 };

static void add_losses(lathe_unlearn_study *study, lathe_series *series,
                       const lathe_unlearn_answers *answers) {
    int64_t count;
    const double *losses = lathe_unlearn_sorted_losses(
        study->context, answers, &study->before[LATHE_UNLEARN_FORGET], &count);
    /* Evenly on a log axis, and the hardest row last, as a legend shows the last value. */
    for (int64_t rank = count; rank >= 1; rank -= rank / 30 + 1)
        lathe_series_add(series, (double)rank, losses[count - rank]);
}

void lathe_unlearn_show_forgetting(lathe_unlearn_study *study) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Forgetting beside retraining");
    lathe_view_label(view, "deleted row, by rank", "loss");
    view->x.log = true;
    view->y.min = 0;
    lathe_replace(&view->caption,
                  lathe_config_has(study->config, "retrained") ||
                          lathe_listed(lathe_config_text(study->config, "baselines"), "retrain")
                      ? "To forget is to rise to retraining's curve. Easy rows leave no trace."
                      : "Add baselines=retrain to see the curve that forgetting should reach.");
    lathe_arena_mark scope = lathe_scope_open(study->context);
    for (int role = 0; role <= LATHE_UNLEARN_RETRAIN; role++) {
        if (!study->models[role].present)
            continue;
        lathe_unlearn_objective f = lathe_unlearn_objective_of(study, (lathe_unlearn_role)role);
        lathe_unlearn_answers answers = lathe_unlearn_ask(&f, study->sets[LATHE_UNLEARN_FORGET]);
        /* As points, the unlearned model stays in sight where it lies on the original. */
        lathe_series *series = lathe_view_add_series(
            view, lathe_unlearn_role_names[role],
            role == LATHE_UNLEARN_RELEASED || answers.count == 1 ? LATHE_STYLE_POINTS
                                                                 : LATHE_STYLE_LINE);
        series->colour = role + 1;
        add_losses(study, series, &answers);
    }
    lathe_scope_close(study->context, scope);
    lathe_show(study->run, "forgetting", view);
}

static lathe_view *audit_bars(const lathe_unlearn_study *study) {
    static const char *const names[] = {"deleted", "retained", "test", "attack"};
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Accuracy, and the attack's AUC");
    lathe_replace(&view->caption, "The target is retraining's score: not 0 on deleted rows, and "
                                  "not 0.5 for the attack.");
    view->y.min = 0;
    view->y.max = 1;
    size_t rows = study->sets[LATHE_UNLEARN_TEST].count ? LATHE_COUNT(names) : 2;
    for (size_t row = 0; row < rows; row++)
        lathe_strings_add(&view->rows, names[row]);
    for (int role = 0; role < LATHE_UNLEARN_MODELS; role++) {
        if (!study->models[role].audited)
            continue;
        lathe_series *series =
            lathe_view_add_series(view, lathe_unlearn_role_names[role], LATHE_STYLE_USUAL);
        for (size_t row = 0; row < rows; row++)
            lathe_series_add(series, (double)row, study->models[role].measures[row]);
    }
    return view;
}

static lathe_json *cell(double value) {
    return isnan(value) ? lathe_json_null() : lathe_json_number(value);
}

lathe_view *lathe_unlearn_audit_table(const lathe_unlearn_study *study) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "Audit");
    lathe_replace(&view->caption, "The nearer to retrain, the better. mia: how well an attack "
                                  "tells which rows were trained on.");
    lathe_strings_add(&view->columns, "model");
    for (int m = 0; m < LATHE_UNLEARN_MEASURES; m++)
        lathe_strings_add(&view->columns, lathe_unlearn_measure_names[m]);
    for (int role = 0; role < LATHE_UNLEARN_MODELS; role++) {
        if (!study->models[role].audited)
            continue;
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(lathe_unlearn_role_names[role]));
        for (int m = 0; m < LATHE_UNLEARN_MEASURES; m++)
            lathe_json_push(row, cell(study->models[role].measures[m]));
    }
    return view;
}

static lathe_view *distances(lathe_unlearn_study *study) {
    const lathe_unlearn_request *last = &study->requests[study->request_count - 1];
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "The step beside its bound");
    lathe_replace(&view->y.label, "distance between weights");
    lathe_replace(&view->caption,
                  "Any two models are within the diameter, so a larger bound says nothing.");
    view->y.log = true;
    lathe_view_add_bar(view, "step taken",
                       lathe_unlearn_distance(study->size, study->original, last->estimate), NULL);
    if (study->models[LATHE_UNLEARN_RETRAIN].present) {
        lathe_view_add_bar(view, "original to retrain",
                           lathe_unlearn_gap(study, LATHE_UNLEARN_RETRAIN, study->original), NULL);
        lathe_view_add_bar(view, "unlearned to retrain",
                           lathe_unlearn_gap(study, LATHE_UNLEARN_RETRAIN, last->estimate), NULL);
    }
    double diameter = 2 * last->figures.constants.max_norm;
    double bound = lathe_unlearn_worst_bound(study, study->request_count);
    lathe_view_add_bar(view, "ball's diameter", diameter, NULL);
    lathe_view_add_bar(view, "bound", bound, bound >= diameter ? "VACUOUS" : NULL);
    return view;
}

/* Adds a column of each class's accuracy. */
static void score_classes(lathe_unlearn_study *study, lathe_unlearn_role role, lathe_view *view) {
    bool tested = study->sets[LATHE_UNLEARN_TEST].count;
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, role);
    lathe_unlearn_answers answers =
        lathe_unlearn_ask(&f, tested ? study->sets[LATHE_UNLEARN_TEST] : study->all);
    lathe_strings_add(&view->columns, lathe_unlearn_role_names[role]);
    for (int64_t c = 0; c < answers.classes; c++) {
        double right = 0, count = 0;
        for (int64_t i = 0; i < answers.count; i++)
            if (answers.labels[i] == c) {
                right += lathe_unlearn_row_is_right(&answers, i);
                count++;
            }
        lathe_json_push(lathe_json_at(view->cells, (size_t)c), cell(count ? right / count : NAN));
    }
}

static lathe_view *class_table(lathe_unlearn_study *study) {
    lathe_view *view = lathe_table_view("Accuracy by class", "class,retained,deleted");
    lathe_replace(&view->caption,
                  "Tab here and pick a class; x asks to delete it. One step removes little.");
    const int64_t *labels = study->all.y->data;
    for (size_t c = 0; c < study->data.classes.count; c++) {
        double counts[2] = {0};
        for (int64_t i = 0; i < study->all.count; i++)
            counts[study->deleted_by[i] != 0] += labels[i] == (int64_t)c;
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(study->data.classes.items[c]));
        lathe_json_push(row, cell(counts[0]));
        lathe_json_push(row, cell(counts[1]));
    }
    lathe_arena_mark scope = lathe_scope_open(study->context);
    for (int role = 0; role <= LATHE_UNLEARN_RETRAIN; role++)
        if (study->models[role].audited)
            score_classes(study, (lathe_unlearn_role)role, view);
    lathe_scope_close(study->context, scope);
    return view;
}

void lathe_unlearn_show_models(lathe_unlearn_study *study) {
    if (!lathe_ok(study->context))
        return;
    lathe_unlearn_show_forgetting(study);
    lathe_show(study->run, "scores", audit_bars(study));
    lathe_show(study->run, "audit", lathe_unlearn_audit_table(study));
    lathe_show(study->run, "classes", class_table(study));
    if (study->models[LATHE_UNLEARN_RELEASED].audited)
        lathe_show(study->run, "distances", distances(study));
}

void lathe_unlearn_show_rows(lathe_unlearn_study *study) {
    const lathe_unlearn_answers *answers = &study->before[LATHE_UNLEARN_RETAIN];
    lathe_ranked *rows =
        lathe_alloc_data((size_t)study->all.count, sizeof *rows, &study->context->error);
    if (!rows)
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < study->all.count && count < answers->count; i++)
        if (!study->deleted_by[i]) {
            rows[count] = (lathe_ranked){lathe_unlearn_row_loss(answers, count), i};
            count++;
        }
    lathe_rank_falling(rows, (size_t)count);
    lathe_view *view = lathe_table_view("The hardest retained rows", "row,class,original loss");
    lathe_replace(&view->caption,
                  "These pull most on the weights. Tab here and pick one; x marks or deletes it.");
    const int64_t *labels = study->all.y->data;
    for (int64_t i = 0; i < count && i < MOST_ROWS; i++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, cell((double)study->roll.rows[rows[i].index]));
        lathe_json_push(row, lathe_json_string(study->data.classes.items[labels[rows[i].index]]));
        lathe_json_push(row, cell(rows[i].value));
    }
    free(rows);
    lathe_show(study->run, "rows", view);
}

void lathe_unlearn_show_noise(lathe_unlearn_study *study, const double *sigmas,
                              const double *accuracies, int64_t count, double sigma) {
    bool tested = study->sets[LATHE_UNLEARN_TEST].count;
    double bound = lathe_unlearn_worst_bound(study, study->request_count);
    double delta = lathe_config_number(study->config, "delta");
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "What a guarantee costs");
    lathe_view_label(view, "sigma", tested ? "test accuracy" : "retained accuracy");
    lathe_replace(&view->caption,
                  "Dashed lines give epsilon (eps), which protects only at about 10 or less.");
    view->x.log = true;
    view->y.min = 0;
    view->y.max = 1;
    lathe_series_extend(lathe_view_add_series(view, "accuracy", LATHE_STYLE_LINE), sigmas,
                        accuracies, (size_t)count);
    static const double epsilons[] = {1e9, 1e4, 1};
    for (size_t i = 0; isfinite(bound) && i < LATHE_COUNT(epsilons); i++) {
        double at = bound / lathe_gaussian_mu(epsilons[i], delta);
        char *label = lathe_format("eps %s", lathe_format_short(epsilons[i], 2).text);
        if (at >= sigmas[0])
            lathe_view_mark(view, LATHE_MARK_X_RULE, at, 0, label);
        free(label);
    }
    const double *measures = study->models[LATHE_UNLEARN_RELEASED].measures;
    char *label = lathe_format("released: eps %s",
                               lathe_format_up(lathe_unlearn_epsilon(bound, sigma, delta), 2).text);
    if (sigma > 0)
        lathe_view_mark(view, LATHE_MARK_POINT, sigma,
                        measures[tested ? LATHE_UNLEARN_TEST : LATHE_UNLEARN_RETAIN], label);
    free(label);
    lathe_show(study->run, "noise", view);
}

lathe_view *lathe_unlearn_certificate_view(const lathe_json *certificate) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "Certificate");
    view->text = lathe_unlearn_certificate_text(certificate);
    return view;
}
