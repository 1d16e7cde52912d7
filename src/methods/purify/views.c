#include "methods/purify/views.h"

#include "base/number.h"
#include "methods/purify/strip.h"
#include "tensor/ops.h"

#include <inttypes.h>
#include <math.h>

bool lathe_purify_is_reported(const lathe_config *config, lathe_purify_defence defence) {
    return lathe_listed(lathe_config_text(config, "defences"), lathe_purify_defence_names[defence]);
}

static lathe_view *accuracy_chart(lathe_view_kind kind, const char *title, const char *x_label) {
    lathe_view *view = lathe_view_new(kind, title);
    lathe_view_label(view, x_label, "accuracy");
    view->y.min = 0;
    view->y.max = 1;
    return view;
}

static void add_accuracy(lathe_series *series, double x, lathe_purify_accuracy accuracy) {
    if (!isnan(accuracy.value))
        lathe_series_add_band(series, x, accuracy.value, accuracy.low, accuracy.high);
}

lathe_view *lathe_purify_accuracy_view(const lathe_purify_trials *trials) {
    const lathe_config *config = trials->study->config;
    lathe_view *view =
        accuracy_chart(LATHE_VIEW_BARS, "Accuracy of each defence under each attack", NULL);
    lathe_series *series[LATHE_PURIFY_ATTACKS] = {0};
    for (lathe_purify_attack attack = 0; attack < LATHE_PURIFY_ATTACKS; attack++) {
        size_t row = 0;
        for (lathe_purify_defence defence = 0; defence < LATHE_PURIFY_DEFENCES; defence++) {
            if (!lathe_purify_is_reported(config, defence))
                continue;
            const lathe_purify_trial *trial = lathe_purify_trial_of(trials, defence, attack);
            if (row == view->rows.count)
                lathe_strings_add(&view->rows, lathe_purify_defence_names[defence]);
            if (trial && !series[attack])
                series[attack] = lathe_view_add_series(view, lathe_purify_attack_names[attack],
                                                       LATHE_STYLE_USUAL);
            add_accuracy(series[attack], (double)row++, lathe_purify_accuracy_of(trials, trial));
        }
    }
    view->caption = lathe_format(
        "%" PRId64 " images at %s eps %s, with 95%% intervals. A defence is as good as its "
        "shortest bar.",
        trials->labels->count, lathe_config_text(config, "norm"),
        lathe_format_short(lathe_config_number(config, "eps"), 3).text);
    return view;
}

lathe_view *lathe_purify_attack_view(const lathe_purify_trials *trials) {
    lathe_view *view =
        accuracy_chart(LATHE_VIEW_LINES, "Accuracy as the attacks go on", "attack step");
    lathe_replace(&view->caption, "If a line is still falling at its end, raise attack_steps.");
    for (const lathe_purify_trial *trial = trials->items; trial < trials->items + trials->count;
         trial++) {
        if (!trial->curve || isnan(lathe_purify_curve_at(trials, trial, 0)))
            continue;
        char *name = lathe_format("%s, %s", lathe_purify_defence_names[trial->defence],
                                  lathe_purify_attack_names[trial->attack]);
        lathe_series *series = lathe_view_add_series(view, name, LATHE_STYLE_LINE);
        free(name);
        for (int64_t step = 0; step <= trial->curve->count; step++) {
            double accuracy = step < trial->curve->count
                                  ? lathe_purify_curve_at(trials, trial, step)
                                  : lathe_purify_accuracy_of(trials, trial).value;
            if (!isnan(accuracy))
                lathe_series_add(series, (double)step, accuracy);
        }
    }
    return view;
}

lathe_view *lathe_purify_sweep_view(const lathe_purify_trials *trials) {
    lathe_view *view = NULL;
    for (const lathe_purify_trial *trial = trials->items; trial < trials->items + trials->count;
         trial++) {
        if (isnan(trial->swept))
            continue;
        if (!view) {
            view = accuracy_chart(LATHE_VIEW_LINES, "Accuracy against the noise level", "t_star");
            lathe_view_add_series(view, "clean", LATHE_STYLE_LINE);
            lathe_view_add_series(view, "transfer", LATHE_STYLE_LINE);
            lathe_view_mark(view, LATHE_MARK_X_RULE,
                            lathe_config_number(trials->study->config, "t_star"), 0, "t_star");
            view->caption = lathe_format(
                "Of %s purification. Too little noise leaves the attack in; too much erases "
                "the class.",
                lathe_purify_defence_names[trial->defence]);
        }
        add_accuracy(view->series[trial->attack == LATHE_PURIFY_TRANSFER], trial->swept,
                     lathe_purify_accuracy_of(trials, trial));
    }
    return view;
}

void lathe_purify_show_worst(const lathe_purify_trials *trials) {
    lathe_context *context = trials->study->context;
    bool all;
    const lathe_purify_trial *worst = lathe_purify_worst(trials, trials->shown, &all);
    if (!worst)
        worst = lathe_purify_worst(trials, LATHE_PURIFY_NONE, &all);
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *clean = lathe_op_slice(context, trials->clean, 0, 0, trials->batch);
    lathe_purify_strip strip = {
        clean, worst ? lathe_op_slice(context, worst->images, 0, 0, trials->batch) : clean,
        "attacked", trials->labels, lathe_purify_scoring_noise(trials, 0)};
    lathe_purifier purifier = lathe_purify_purifier_of(trials, trials->shown, NAN);
    lathe_purify_show_strip(trials->study, &purifier, &strip);
    lathe_scope_close(context, scope);
}
