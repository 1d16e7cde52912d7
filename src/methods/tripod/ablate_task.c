/* tripod.ablate: the variants side by side, from the same weights and batches for each seed. */
#include "methods/tripod/tasks.h"
#include "methods/tripod/views.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

static const lathe_param params[] = {
    {"variants", LATHE_TEXT, "tripod,fsq_only", "all, or any of " LATHE_TRIPOD_VARIANTS,
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"repeats", LATHE_INTEGER, "1", "trainings of each variant, with seed, seed + 1, ...",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[1,1000]"},
    {"steps", LATHE_INTEGER, "2500", "training steps for each model",
     LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .smoke = "15",
     .paper = "250000"},
    {0},
};

static const lathe_view_spec views[] = {
    {"ablation", "The variants' scores", .overview = true},
    {"psnr", "Reconstruction, one model after another", "psnr", "dB", .overview = true},
    {"table", .title = "Every variant and seed"},
    {"reconstruction", .title = "The variants' PSNR"},
    {"penalties", .title = "What the penalties measure"},
    {"scores", "Modularity and compactness", .series = "infom,infoc"},
    {"nmi", .title = "Which latent holds which source"},
    {"legs", "The penalties in training", .series = "klm,nhp"},
    {"loss", "Loss", "loss,bce", .log_y = true},
    {0},
};

enum { PSNR, KLM, HESSIAN, ACTIVE, INFOM, INFOC, INFOE, FIGURES };
static const char *const FIGURE_NAMES[] = {"psnr",  "klm",   "hessian", "n_active",
                                           "infom", "infoc", "infoe"};

/* Trial t is variant t % count of repeat t / count, so a stopped run still compares. */
typedef struct {
    lathe_tripod_study study;
    const lathe_tripod_variant *variants[LATHE_TRIPOD_VARIANT_COUNT];
    int64_t count, seed, done;
    int figure_count;
    double (*figures)[FIGURES];
} ablation;

static bool read_variants(const lathe_config *config, ablation *a, lathe_error *error) {
    const char *text = lathe_config_text(config, "variants");
    lathe_strings known = lathe_split(LATHE_TRIPOD_VARIANTS, ',');
    lathe_strings names = lathe_split(lathe_same(text, "all") ? LATHE_TRIPOD_VARIANTS : text, ',');
    bool ok = names.count || lathe_refuse(error, "name at least one");
    for (size_t i = 0; ok && i < names.count; i++) {
        const lathe_tripod_variant *variant = lathe_tripod_variant_named(names.items[i]);
        if (!variant)
            ok = lathe_refuse_unknown(error, "variant", names.items[i], &known);
        else if (lathe_strings_find(&names, names.items[i]) == (long)i)
            a->variants[a->count++] = variant;
    }
    lathe_strings_free(&known);
    lathe_strings_free(&names);
    return ok || lathe_error_at(error, "variants");
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_tripod_prepare(config, error) && read_variants(config, &(ablation){0}, error);
}

static void evaluate(lathe_tripod_study *study, double figures[FIGURES]) {
    int64_t most = lathe_config_int(lathe_run_config(study->run), "score_rows");
    lathe_arena_mark scope = lathe_scope_open(study->context);
    lathe_tripod_codes codes = lathe_tripod_codes_of(study, most, true);
    lathe_tripod_penalties penalties = lathe_tripod_measure(study, &codes, most);
    lathe_tripod_scores scores;
    lathe_tripod_sample sample = lathe_tripod_score_codes(study, &codes, most, &scores);
    if (sample.sources)
        lathe_tripod_score_infoe(study->context, &sample, &scores);
    lathe_tripod_show_model(study, &codes, &scores);
    const double found[] = {
        codes.psnr,   penalties.klm, penalties.hessian, (double)scores.active_count,
        scores.infom, scores.infoc,  scores.infoe};
    memcpy(figures, found, sizeof found);
    lathe_scope_close(study->context, scope);
}

static bool run_trial(ablation *a, int64_t trial) {
    lathe_tripod_study *study = &a->study;
    lathe_run *run = study->run;
    const lathe_tripod_variant *variant = a->variants[trial % a->count];
    int64_t seed = a->seed + trial / a->count;
    double *figures = a->figures[trial];
    figures[ACTIVE] = NAN;
    lathe_stage_open(run, "%s-%" PRId64, variant->name, trial / a->count + 1);
    lathe_keep(run, "figures", lathe_vector(LATHE_F64, figures, FIGURES));
    if (lathe_stage_enter(run) && lathe_tripod_begin(study, lathe_run_config(run), variant, seed)) {
        lathe_keep_state(run, &study->model.parameters.state);
        lathe_tripod_steps(study, lathe_run_config(run), variant, seed);
        if (!lathe_stopping(run))
            evaluate(study, figures);
    }
    lathe_stage_close(run);
    return lathe_ok(study->context) && !isnan(figures[ACTIVE]);
}

typedef struct {
    double mean, low, high, deviation;
} spread;

static spread spread_of(const ablation *a, int64_t variant, int figure) {
    spread s = {0, INFINITY, -INFINITY, 0};
    double count = 0;
    for (int64_t t = variant; t < a->done; t += a->count) {
        double value = a->figures[t][figure];
        s = (spread){s.mean + value, fmin(s.low, value), fmax(s.high, value), 0};
        count++;
    }
    s.mean /= count;
    for (int64_t t = variant; t < a->done; t += a->count)
        s.deviation += pow(a->figures[t][figure] - s.mean, 2) / (count - 1);
    s.deviation = sqrt(s.deviation); /* NaN for one seed */
    return s;
}

static lathe_view *bars(const ablation *a, const char *title, int first, int last) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, title);
    bool several = a->done > a->count;
    lathe_replace(&view->caption, several ? "Means over seeds, from the lowest to the highest."
                                          : "One seed, and scores swing by 0.2: raise repeats.");
    for (int64_t v = 0; v < a->count && v < a->done; v++)
        lathe_strings_add(&view->rows, a->variants[v]->name);
    for (int figure = first; figure <= last; figure++) {
        lathe_series *series = lathe_view_add_series(view, FIGURE_NAMES[figure], LATHE_STYLE_USUAL);
        for (int64_t v = 0; v < (int64_t)view->rows.count; v++) {
            spread s = spread_of(a, v, figure);
            if (several)
                lathe_series_add_band(series, (double)v, s.mean, s.low, s.high);
            else
                lathe_series_add(series, (double)v, s.mean);
        }
    }
    return view;
}

static lathe_view *table(const ablation *a) {
    lathe_view *view = lathe_table_view("Every variant and seed", "variant,seed");
    for (int figure = 0; figure < a->figure_count; figure++)
        lathe_strings_add(&view->columns, FIGURE_NAMES[figure]);
    for (int64_t t = 0; t < a->done; t++) {
        lathe_json *row = lathe_view_add_row(view);
        int64_t seed = a->seed + t / a->count;
        lathe_json_push(row, lathe_json_string(a->variants[t % a->count]->name));
        lathe_json_push(row, lathe_json_number((double)seed));
        for (int figure = 0; figure < a->figure_count; figure++)
            lathe_json_push(row, lathe_json_number(a->figures[t][figure]));
    }
    return view;
}

static void show(const ablation *a) {
    lathe_run *run = a->study.run;
    lathe_show(run, "ablation",
               a->figure_count == FIGURES
                   ? bars(a, "The variants' scores", INFOM, INFOE)
                   : bars(a, "The variants' active latents", ACTIVE, ACTIVE));
    lathe_show(run, "reconstruction", bars(a, "The variants' PSNR", PSNR, PSNR));
    lathe_show(run, "penalties", bars(a, "What the penalties measure", KLM, HESSIAN));
    lathe_show(run, "table", table(a));
}

static void report(ablation *a) {
    lathe_run *run = a->study.run;
    double floor = lathe_tripod_mean_image_psnr(&a->study);
    for (int figure = 0; figure < a->figure_count; figure++)
        for (int64_t v = 0; v < a->count && v < a->done; v++) {
            char name[64];
            spread s = spread_of(a, v, figure);
            snprintf(name, sizeof name, "%s_%s", FIGURE_NAMES[figure], a->variants[v]->name);
            lathe_result(run, name, s.mean);
            snprintf(name, sizeof name, "%s_%s_std", FIGURE_NAMES[figure], a->variants[v]->name);
            if (figure >= INFOM && !isnan(s.deviation))
                lathe_result(run, name, s.deviation);
        }
    lathe_result(run, "n_latents",
                 (double)lathe_tripod_latent_count(&a->study, lathe_run_config(run)));
    lathe_result(run, "seed", (double)a->seed);
    lathe_result(run, "psnr_mean_image", floor);
    for (int64_t t = 0; t < a->done; t++)
        lathe_tripod_check_fit(run, a->variants[t % a->count]->name, a->figures[t][PSNR], floor,
                               (int64_t)a->figures[t][ACTIVE]);
    lathe_artifact_view(run, "ablation", "ablation.csv", "table");
}

static void ablate(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    ablation a = {lathe_tripod_study_of(run), .seed = lathe_config_int(config, "seed")};
    if (read_variants(config, &a, lathe_run_error(run)) && lathe_tripod_read_data(&a.study)) {
        int64_t trials = a.count * lathe_config_int(config, "repeats");
        a.figure_count = a.study.sources.names.count ? FIGURES : INFOM;
        a.figures = lathe_alloc((size_t)trials, sizeof *a.figures);
        lathe_expect_steps(run, trials * lathe_config_int(config, "steps"));
        while (a.done < trials && run_trial(&a, a.done)) {
            a.done++;
            show(&a);
        }
    }
    if (a.done && lathe_ok(a.study.context))
        report(&a);
    free(a.figures);
    lathe_tripod_study_free(&a.study);
}

const lathe_task lathe_tripod_ablate_task = {
    .name = "tripod.ablate",
    .summary = "find out which of the three legs matter on your images",
    .params =
        (const lathe_param *const[]){lathe_tripod_data_params, params, lathe_tripod_training_params,
                                     lathe_tripod_scoring_params, lathe_tripod_out_params, NULL},
    .views = views,
    .headline = "infom_tripod",
    .higher_is_better = true,
    .prepare = prepare,
    .run = ablate,
};
