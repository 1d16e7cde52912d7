#include "methods/ahac/training.h"

#include "base/clock.h"
#include "base/number.h"

#include <math.h>

/* Plays on by the time that has passed. A fallen robot stays for one frame. */
void lathe_ahac_training_animate(lathe_ahac_training *t) {
    lathe_ahac_episodes *e = &t->shown;
    double now = lathe_clock(), steps = fmin(fmax(round((now - t->shown_at) * AHAC_RATE), 1), 15);
    t->shown_at = now;
    if (!lathe_ahac_batch_reserve(&e->batch, 0, lathe_run_error(t->run)))
        return;
    if (!e->going) {
        lathe_ahac_episodes_start(e, t->shown_count++);
        t->shown_film.count = 0;
        lathe_ahac_film_add(&t->shown_film, &e->batch);
    }
    lathe_ahac_score before = e->scores[0];
    for (int i = 0; i < steps && e->going; i++) {
        lathe_ahac_episodes_step(e, &t->learner.policy);
        if (e->endings[0] != AHAC_DIVERGED)
            lathe_ahac_film_add(&t->shown_film, &e->batch);
    }
    const lathe_ahac_score *score = &e->scores[0];
    char *title = lathe_format(
        "%s at %s steps: %.1f m, %.1f m/s%s",
        lathe_ahac_algorithm_names[t->learner.recipe.algorithm],
        lathe_format_count(1000 * round(t->learner.progress.env_steps / 1000)).text,
        score->distance,
        (score->distance - before.distance) * AHAC_RATE / fmax(score->length - before.length, 1),
        e->endings[0] >= AHAC_FELL ? ", fell" : "");
    lathe_show(t->run, "robot", lathe_ahac_film_scene(&t->shown_film, title));
    free(title);
}

void lathe_ahac_training_show_window(const lathe_ahac_training *t) {
    const lathe_ahac_learner *l = &t->learner;
    lathe_ahac_algorithm algorithm = l->recipe.algorithm;
    if (algorithm == AHAC_PPO)
        return;
    bool adaptive = algorithm == AHAC_ADAPTIVE;
    char *title = lathe_format("Horizon %d%s", l->h,
                               !adaptive               ? ", fixed"
                               : l->recipe.pin_horizon ? ", pinned"
                                                       : ": contact over C lengthens it");
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, title);
    free(title);
    lathe_view_label(view, "window step", NULL);
    lathe_replace(
        &view->caption,
        adaptive
            ? "Ground force in body weights. Over C it raises that step's dual, and as published, "
              "duals LENGTHEN the horizon; algo=ahac1 stops at contact."
            : "Ground force in body weights, as a root mean square over the environments.");
    lathe_series *bars = lathe_view_add_series(view, "contact", LATHE_STYLE_LINE);
    lathe_series *duals = adaptive ? lathe_view_add_series(view, "dual", LATHE_STYLE_LINE) : NULL;
    double top = 1.5 * fmin(l->recipe.threshold, 4);
    for (int step = 0; step < l->h; step++) {
        for (int i = 0; i < (step + 1 < l->h ? 3 : 2); i++) /* the legend reads the last point */
            lathe_series_add(bars, step + 1, i == 1 ? l->contact[step] : 0);
        if (duals)
            lathe_series_add(duals, step + 1, l->duals[step]);
        top = fmax(top, fmax(l->contact[step], l->duals[step]));
    }
    if (algorithm != AHAC_SHAC)
        lathe_view_mark(view, LATHE_MARK_Y_RULE, NAN,
                        adaptive ? l->recipe.threshold : l->recipe.cut, adaptive ? "C" : "cut");
    view->x.min = view->y.min = 0;
    view->x.max = fmin(l->capacity, l->h <= 32 ? 32 : l->capacity) + 1;
    view->y.max = 2 * ceil(top / 2);
    lathe_show(t->run, "window", view);
}

void lathe_ahac_training_show_curves(const lathe_ahac_training *t) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Return");
    lathe_view_label(view, "steps", "Return");
    lathe_replace(
        &view->caption,
        "Means of 16 episodes without noise, against steps summed over the environments.");
    view->x.min = 0;
    view->x.max = t->learner.recipe.steps;
    for (int a = 0; a < AHAC_ALGORITHM_COUNT; a++) {
        const lathe_ahac_curve *curve = &t->curves[a];
        lathe_series *series =
            curve->count
                ? lathe_view_add_series(view, lathe_ahac_algorithm_names[a], LATHE_STYLE_USUAL)
                : NULL;
        for (int i = 0; series && i < curve->count; i++) {
            lathe_series_add(series, curve->tests[i].env_steps, curve->tests[i].score.total);
            view->x.max = fmax(view->x.max, curve->tests[i].env_steps);
        }
    }
    lathe_show(t->run, "curve", view);
}
