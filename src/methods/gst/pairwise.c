/* gst.pairwise: the whole matrix, a row each step, and then a race against the baselines. */
#include "methods/gst/tasks.h"

#include "base/clock.h"
#include "methods/gst/baselines.h"
#include "methods/gst/matrix.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

static const lathe_param params[] = {
    {"baseline_pairs", LATHE_INTEGER, "40", "random pairs on which the baselines are timed",
     LATHE_FRESH | LATHE_LOG, .range = "[1,100000]"},
    {"neighbours", LATHE_INTEGER, "5", "nearest neighbours listed for each measure",
     .range = "[1,10000]"},
    {0},
};

enum { GST, OT, OW, RACERS };

typedef struct {
    lathe_gst_passage passage;
    lathe_gst_matrix matrix;
    int racers;
    int64_t heats;     /* pairs in the race */
    double *distances; /* [heats, RACERS] */
    double matrix_seconds, race_seconds[RACERS];
} pairwise;

static void do_row(pairwise *all, int64_t row) {
    lathe_run *run = all->passage.run;
    double start = lathe_clock();
    lathe_gst_fill_row(lathe_run_context(run), &all->matrix, &all->passage.metric, row);
    all->matrix_seconds =
        (row ? all->matrix_seconds : all->passage.metric.seconds) + lathe_clock() - start;
    double done = (double)lathe_gst_pairs_before(&all->matrix, row + 1);
    lathe_log_series(run, "pairs_done", done);
    lathe_log_series(run, "us_per_pair", 1e6 * all->matrix_seconds / done);
    if (lathe_show_due(run) || row == all->matrix.count - 2)
        lathe_gst_show_matrix(run, &all->matrix, row + 1, all->passage.settings);
}

/* Each heat draws its pair from its own stretch of the triangle, so none comes twice. */
static void pair_of_heat(const pairwise *all, int64_t heat, int64_t items[static 2]) {
    const lathe_gst_matrix *matrix = &all->matrix;
    int64_t first = heat * matrix->pairs / all->heats,
            end = (heat + 1) * matrix->pairs / all->heats;
    lathe_rng rng = lathe_random_of(all->passage.run, "distances", "heats", heat);
    int64_t pair = first + (int64_t)lathe_rng_below(&rng, (uint64_t)(end - first)), row = 0;
    while (lathe_gst_pairs_before(matrix, row + 1) <= pair)
        row++;
    items[0] = matrix->order[row];
    items[1] = matrix->order[row + 1 + pair - lathe_gst_pairs_before(matrix, row)];
}

static double race(const pairwise *all, int racer, const int64_t *items,
                   const lathe_transport *problem) {
    lathe_run *run = all->passage.run;
    if (racer == GST)
        return lathe_gst_distance(&all->passage.metric, 0, items[0], items[1]);
    if (racer == OT)
        return lathe_transport_exact(problem, NULL);
    return lathe_gst_orlicz_wasserstein(lathe_run_context(run), problem, &all->passage.metric.phi,
                                        lathe_config_number(lathe_run_config(run), "ow_eps"));
}

/* The baselines get their shortest paths for free. A short time is the best of three, as one pause
 * of the thread would swamp it. */
static void do_heat(pairwise *all, int64_t heat) {
    lathe_context *context = lathe_run_context(all->passage.run);
    int64_t items[2];
    pair_of_heat(all, heat, items);
    lathe_gst_reach reach = lathe_gst_reach_from(context, &all->passage.metric, items[0]);
    if (!reach.lengths)
        return;
    lathe_transport problem = lathe_gst_problem(&reach, items[1]);
    for (int racer = 0; racer < all->racers && lathe_ok(context); racer++) {
        double best = INFINITY;
        for (int attempt = 0; attempt < 3 && (!attempt || best < 0.05); attempt++) {
            double start = lathe_clock();
            all->distances[heat * RACERS + racer] = race(all, racer, items, &problem);
            best = fmin(best, lathe_clock() - start);
        }
        all->race_seconds[racer] = (heat ? all->race_seconds[racer] : 0) + best;
    }
    lathe_gst_problem_free(&problem);
    free(reach.lengths);
}

static void save_heats(const pairwise *all, int64_t heats) {
    lathe_run *run = all->passage.run;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "baselines",
                           all->racers > OW ? "a,b,gst,ot,ow" : "a,b,gst,ot"))
        return;
    for (int64_t heat = 0, items[2]; heat < heats; heat++) {
        pair_of_heat(all, heat, items);
        for (int side = 0; side < 2; side++)
            lathe_csv_text(&csv, all->passage.corpus.ids.words.items[items[side]]);
        for (int racer = 0; racer < all->racers; racer++)
            lathe_csv_number(&csv, all->distances[heat * RACERS + racer]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void report_race(const pairwise *all, int64_t heats) {
    lathe_run *run = all->passage.run;
    double own = all->race_seconds[GST] / (double)heats +
                 all->passage.metric.seconds / (double)all->matrix.pairs;
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "against the baselines");
    char *label = lathe_gst_phi_label(all->passage.settings);
    lathe_view_label(view, label, "the baseline's distance");
    free(label);
    for (int racer = OT; racer < all->racers; racer++) {
        lathe_result(run, racer == OT ? "speedup_vs_ot" : "speedup_vs_ow",
                     all->race_seconds[racer] / (double)heats / own);
        const char *name = racer == OT ? "exact transport" : "Orlicz-Wasserstein";
        lathe_series *points = lathe_view_add_series(view, name, LATHE_STYLE_POINTS);
        for (const double *at = all->distances; at < all->distances + heats * RACERS; at += RACERS)
            lathe_series_add(points, at[GST], at[racer]);
    }
    lathe_show(run, "baselines", view);
    save_heats(all, heats);
}

static void report(const pairwise *all) {
    lathe_run *run = all->passage.run;
    const lathe_gst_matrix *matrix = &all->matrix;
    int64_t done = all->passage.done, rows = done < matrix->count ? done : matrix->count - 1;
    int64_t pairs = lathe_gst_pairs_before(matrix, rows);
    double sum = 0, largest = 0;
    for (int64_t i = 0; i < pairs; i++) {
        sum += matrix->upper[i];
        largest = fmax(largest, matrix->upper[i]);
    }
    lathe_result(run, "n_pairs", (double)pairs);
    lathe_result(run, "path_ties", (double)all->passage.metric.trees->ties);
    if (pairs) {
        lathe_result(run, "mean_distance", sum / (double)pairs);
        lathe_result(run, "max_distance", largest);
        lathe_result(run, "us_per_pair", 1e6 * all->matrix_seconds / (double)pairs);
    }
    lathe_gst_show_matrix(run, matrix, rows, all->passage.settings);
    if (pairs < matrix->pairs) {
        lathe_warn(run, "stopped after %" PRId64 " of %" PRId64 " pairs; resume it for the files",
                   pairs, matrix->pairs);
        return;
    }
    if (done > rows)
        report_race(all, done - rows);
    lathe_gst_report_neighbours(run, matrix, lathe_config_int(lathe_run_config(run), "neighbours"));
    lathe_gst_save_matrix_npy(run, matrix);
    lathe_gst_save_matrix_csv(run, matrix);
}

static void compute(pairwise *all) {
    lathe_run *run = all->passage.run;
    const lathe_config *config = lathe_run_config(run);
    all->racers = lathe_config_is(config, "baselines", "ow") ? RACERS : OW;
    if (!lathe_config_is(config, "baselines", "none"))
        all->heats = lathe_config_int(config, "baseline_pairs");
    all->heats = all->heats < all->matrix.pairs ? all->heats : all->matrix.pairs;
    all->distances = lathe_alloc((size_t)all->heats * RACERS + 1, sizeof(double));
    lathe_stage_open(run, "distances");
    if (lathe_stage_enter(run) && lathe_gst_passage_begin(&all->passage)) {
        lathe_keep(run, "matrix", lathe_vector(LATHE_F64, all->matrix.upper, all->matrix.pairs));
        lathe_keep(run, "heats", lathe_vector(LATHE_F64, all->distances, all->heats * RACERS + 1));
        lathe_keep(run, "matrix_seconds", lathe_vector(LATHE_F64, &all->matrix_seconds, 1));
        lathe_keep(run, "race_seconds", lathe_vector(LATHE_F64, all->race_seconds, RACERS));
        int64_t rows = all->matrix.count - 1;
        for (int64_t piece; lathe_gst_passage_step(&all->passage, rows + all->heats, &piece);)
            if (piece < rows)
                do_row(all, piece);
            else
                do_heat(all, piece - rows);
    }
    lathe_stage_close(run);
}

static void run_pairwise(lathe_run *run) {
    pairwise all = {.passage.run = run};
    if (lathe_gst_load_for_run(run, &all.passage.corpus) &&
        lathe_gst_matrices_fit(run, &all.passage.corpus, 1) &&
        lathe_gst_matrix_make(&all.matrix, &all.passage.corpus, lathe_run_error(run)))
        compute(&all);
    if (lathe_ok(lathe_run_context(run)) && all.passage.metric.trees)
        report(&all);
    free(all.distances);
    lathe_gst_matrix_free(&all.matrix);
    lathe_gst_passage_free(&all.passage);
}

static lathe_json *to_classify(const lathe_config *config, const lathe_json *results,
                               const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    return lathe_gst_carry_over(config, &lathe_gst_classify_task);
}

static lathe_json *to_distance(const lathe_config *config, const lathe_json *results,
                               const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    return lathe_gst_carry_over(config, &lathe_gst_distance_task);
}

static const lathe_view_spec views[] = {
    {"matrix", "distances", .overview = true},
    {"progress", "pairs done", .series = "pairs_done"},
    {"speed", "microseconds a pair", "us_per_pair", .log_y = true,
     .caption = "The mean so far on all cores, with the time for the tree and the embedding."},
    {"neighbours", .title = "nearest neighbours"},
    {"baselines", .title = "against the baselines"},
    {0},
};

const lathe_task lathe_gst_pairwise_task = {
    .name = "gst.pairwise",
    .summary = "the distances between all measures, and each one's nearest neighbours",
    .params =
        (const lathe_param *const[]){lathe_gst_file_params, lathe_gst_label_params,
                                     lathe_gst_data_params, lathe_gst_metric_params,
                                     lathe_gst_baseline_params, params, lathe_gst_out_params, NULL},
    .views = views,
    .headline = "mean_distance",
    .timings = "us_per_pair,speedup_vs_ot,speedup_vs_ow",
    .prepare = lathe_gst_prepare,
    .allow_edit = lathe_gst_allow_edit,
    .run = run_pairwise,
    .handoffs = (const lathe_handoff[]){{"gst.classify", "classify with it", to_classify},
                                        {"gst.distance", "look into one pair", to_distance},
                                        {0}},
};
