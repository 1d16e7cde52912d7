/* MetaFormer and its baselines on the same episodes of novel classes. */
#include "methods/metaformer/tuning.h"

#include "methods/metaformer/views.h"
#include "run/reporting.h"
#include "tensor/grad.h"

#include <inttypes.h>
#include <math.h>

enum { ENTRANTS = LATHE_METAFORMER_ENTRANTS };

const char *const lathe_metaformer_entrants[] = {"pixels", "protonet", "tuned", "inductive",
                                                 "transductive"};

lathe_metaformer_model lathe_metaformer_model_now(const lathe_metaformer_tuning *tuning,
                                                  bool adapted) {
    static const lathe_metaformer_adapter none;
    const lathe_config *config = lathe_run_config(tuning->run);
    return (lathe_metaformer_model){
        adapted ? &tuning->vit : &tuning->tuned,
        adapted ? &tuning->adapter : &none,
        tuning->novel_tokens.stop,
        lathe_config_bool(config, "msa"),
        lathe_config_bool(config, "pta"),
        lathe_metaformer_temperature(config, &tuning->vit, tuning->saved_temperature)};
}

/* The run began with values that work, but an edit may have asked for more than there is. */
static void possible(const lathe_metaformer_tuning *tuning, int64_t *way, int64_t *shot) {
    const lathe_config *config = lathe_run_config(tuning->run);
    *shot = lathe_config_int(config, "shot");
    while (*shot > 1 && lathe_metaformer_usable(&tuning->novel, *shot) < 2)
        --*shot;
    int64_t most = lathe_metaformer_usable(&tuning->novel, *shot);
    most = most < tuning->adapter.label_rows ? most : tuning->adapter.label_rows;
    *way = lathe_config_int(config, "way") < most ? lathe_config_int(config, "way") : most;
}

lathe_metaformer_episode lathe_metaformer_novel_episode(const lathe_metaformer_tuning *tuning,
                                                        int64_t queries, lathe_rng *rng) {
    int64_t way, shot;
    possible(tuning, &way, &shot);
    return lathe_metaformer_draw(&tuning->novel, way, shot, queries, rng);
}

static double by_nearest_mean(lathe_context *context, const lathe_metaformer_episode *episode,
                              lathe_tensor *support, lathe_tensor *queries) {
    lathe_tensor *means = lathe_metaformer_class_means(context, support, &episode->support);
    lathe_tensor *answers = lathe_metaformer_nearest_mean(context, means, queries, 0.01);
    return lathe_ok(context) ? lathe_metaformer_score_of(episode, answers->data).accuracy : NAN;
}

void lathe_metaformer_compare(lathe_metaformer_tuning *tuning,
                              const lathe_metaformer_episode *episode, const lathe_rng *rng,
                              bool show, double *accuracies) {
    lathe_context *context = lathe_run_context(tuning->run);
    const lathe_config *config = lathe_run_config(tuning->run);
    lathe_arena_mark scope = lathe_scope_open(context);
    bool before = lathe_no_grad(context, true);
    accuracies[LATHE_METAFORMER_PROTONET] = by_nearest_mean(
        context, episode,
        lathe_metaformer_tokens_get(context, &tuning->cls, episode->support_rows,
                                    episode->support.count),
        lathe_metaformer_tokens_get(context, &tuning->cls, episode->query_rows, episode->queries));
    for (int transductive = 0; transductive < 2; transductive++) {
        lathe_metaformer_labelling labelling = {lathe_metaformer_model_now(tuning, true),
                                                episode,
                                                &tuning->novel_tokens,
                                                &tuning->novel_tokens,
                                                {transductive, lathe_config_int(config, "chunk"),
                                                 lathe_config_int(config, "shuffles"), *rng},
                                                .traced = show};
        if (lathe_metaformer_label_all(context, &labelling) && show)
            lathe_metaformer_store_views(tuning->run, &labelling);
        accuracies[LATHE_METAFORMER_INDUCTIVE + transductive] =
            lathe_metaformer_score_of(episode, labelling.answers).accuracy;
        lathe_metaformer_labelling_free(&labelling);
    }
    lathe_no_grad(context, before);
    lathe_scope_close(context, scope);
}

void lathe_metaformer_show_episode(lathe_metaformer_tuning *tuning) {
    lathe_rng rng = lathe_random_of(tuning->run, "test", "episode", 0);
    lathe_metaformer_episode episode = lathe_metaformer_novel_episode(
        tuning, lathe_config_int(lathe_run_config(tuning->run), "queries"), &rng);
    lathe_metaformer_compare(tuning, &episode, &rng, true, (double[ENTRANTS]){0});
    lathe_metaformer_episode_free(&episode);
}

/* `finished` has the baseline's tokens after its last block, which no episode changes. */
static void test_episode(lathe_metaformer_tuning *tuning, lathe_metaformer_tokens *finished,
                         int64_t index, double *accuracies) {
    lathe_context *context = lathe_run_context(tuning->run);
    lathe_rng rng = lathe_random_of(tuning->run, "test", "episode", index);
    lathe_metaformer_episode episode = lathe_metaformer_novel_episode(
        tuning, lathe_config_int(lathe_run_config(tuning->run), "queries"), &rng);
    lathe_metaformer_compare(tuning, &episode, &rng, false, accuracies);
    lathe_arena_mark scope = lathe_scope_open(context);
    bool before = lathe_no_grad(context, true);
    accuracies[LATHE_METAFORMER_PIXELS] = by_nearest_mean(
        context, &episode,
        lathe_image_set_batch(context, finished->set, episode.support_rows, 0,
                              episode.support.count),
        lathe_image_set_batch(context, finished->set, episode.query_rows, 0, episode.queries));
    lathe_metaformer_labelling baseline = {lathe_metaformer_model_now(tuning, false), &episode,
                                           finished, finished, .traced = false};
    baseline.model.cut = finished->stop;
    lathe_metaformer_label_all(context, &baseline);
    accuracies[LATHE_METAFORMER_TUNED] =
        lathe_metaformer_score_of(&episode, baseline.answers).accuracy;
    lathe_metaformer_labelling_free(&baseline);
    lathe_no_grad(context, before);
    lathe_scope_close(context, scope);
    lathe_metaformer_episode_free(&episode);
}

typedef struct {
    double *accuracies; /* [episodes, ENTRANTS] */
    int64_t done;
} tally;

typedef struct {
    double mean, reach; /* of the 95% interval */
} estimate;

/* Of an entrant's accuracy, less that of `rival` on the same episodes unless that is negative. */
static estimate estimate_of(const tally *all, int entrant, int rival) {
    double sum = 0, squares = 0, count = (double)all->done;
    for (const double *row = all->accuracies; row < all->accuracies + all->done * ENTRANTS;
         row += ENTRANTS) {
        double value = row[entrant] - (rival < 0 ? 0 : row[rival]);
        sum += value;
        squares += value * value;
    }
    return (estimate){sum / count,
                      all->done > 1
                          ? 1.96 * sqrt(fmax(squares - sum * sum / count, 0) / (count - 1) / count)
                          : NAN};
}

static void show_bars(const lathe_metaformer_tuning *tuning, const tally *all) {
    int64_t way, shot;
    possible(tuning, &way, &shot);
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, NULL);
    view->title = lathe_format("%" PRId64 "-way %" PRId64 "-shot accuracy", way, shot);
    lathe_view_label(view, NULL, "accuracy");
    lathe_series *bars = lathe_view_add_series(view, "accuracy", LATHE_STYLE_USUAL);
    for (int i = 0; i < ENTRANTS; i++) {
        estimate e = estimate_of(all, i, -1);
        lathe_strings_add(&view->rows, lathe_metaformer_entrants[i]);
        lathe_series_add_band(bars, i, e.mean, e.mean - e.reach, e.mean + e.reach);
    }
    estimate plain = estimate_of(all, LATHE_METAFORMER_INDUCTIVE, LATHE_METAFORMER_PROTONET);
    estimate tuned = estimate_of(all, LATHE_METAFORMER_INDUCTIVE, LATHE_METAFORMER_TUNED);
    view->caption = lathe_format(
        "%" PRId64 " novel episodes, 95%% intervals. Inductive is %+.3f ± %.3f on protonet, "
        "%+.3f ± %.3f on tuned.",
        all->done, plain.mean, plain.reach, tuned.mean, tuned.reach);
    lathe_show(tuning->run, "accuracy", view);
}

static void report(const lathe_metaformer_tuning *tuning, const tally *all) {
    lathe_run *run = tuning->run;
    int64_t way, shot;
    possible(tuning, &way, &shot);
    if (way != lathe_config_int(lathe_run_config(run), "way") ||
        shot != lathe_config_int(lathe_run_config(run), "shot"))
        lathe_warn(run,
                   "tested at way=%" PRId64 " and shot=%" PRId64
                   ", as the novel classes and the adapter allow no more",
                   way, shot);
    char name[32];
    for (int i = 0; i < ENTRANTS; i++) {
        snprintf(name, sizeof name, "acc_%s", lathe_metaformer_entrants[i]);
        lathe_result(run, name, estimate_of(all, i, -1).mean);
    }
    lathe_result(run, "ci95", estimate_of(all, LATHE_METAFORMER_INDUCTIVE, -1).reach);
    estimate gain = estimate_of(all, LATHE_METAFORMER_INDUCTIVE, LATHE_METAFORMER_TUNED);
    lathe_result(run, "gain", gain.mean);
    lathe_result(run, "gain_ci95", gain.reach);
    show_bars(tuning, all);
    lathe_csv csv;
    if (!lathe_report_open(
            run, &csv, "episodes",
            "episode,way,shot,acc_pixels,acc_protonet,acc_tuned,acc_inductive,acc_transductive"))
        return;
    for (int64_t i = 0; i < all->done; i++) {
        const int64_t counts[] = {i, way, shot};
        for (size_t j = 0; j < LATHE_COUNT(counts); j++)
            lathe_csv_number(&csv, (double)counts[j]);
        for (int j = 0; j < ENTRANTS; j++)
            lathe_csv_number(&csv, all->accuracies[i * ENTRANTS + j]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

/* False if a live key changed, so that these episodes no longer say what the keys do. */
static bool test_once(lathe_metaformer_tuning *tuning, lathe_metaformer_tokens *finished, int round,
                      tally *all) {
    lathe_run *run = tuning->run;
    const lathe_config *config = lathe_run_config(run);
    int64_t episodes = lathe_config_int(config, "test_episodes");
    lathe_json *settings = lathe_metaformer_settings(config, "way,shot,chunk,temperature,msa,pta");
    all->done = 0;
    lathe_stage_open(run, round > 1 ? "test%d" : "test", round);
    lathe_keep(run, "accuracies", lathe_vector(LATHE_F64, all->accuracies, episodes * ENTRANTS));
    lathe_keep(run, "done", lathe_vector(LATHE_I64, &all->done, 1));
    lathe_keep_json(run, "settings", &settings);
    if (lathe_stage_enter(run)) {
        lathe_metaformer_show_episode(tuning);
        for (int64_t step; lathe_step(run, episodes, &step) &&
                           lathe_metaformer_settings_hold(config, settings);) {
            test_episode(tuning, finished, step, all->accuracies + step * ENTRANTS);
            all->done = step + 1;
            if (lathe_show_due(run))
                show_bars(tuning, all);
        }
    }
    lathe_stage_close(run);
    bool held = lathe_metaformer_settings_hold(config, settings);
    lathe_json_free(settings);
    return held;
}

void lathe_metaformer_test(lathe_metaformer_tuning *tuning) {
    lathe_run *run = tuning->run;
    lathe_context *context = lathe_run_context(run);
    size_t episodes = (size_t)lathe_config_int(lathe_run_config(run), "test_episodes");
    tally all = {lathe_alloc_data(episodes, ENTRANTS * sizeof(double), &context->error), 0};
    lathe_metaformer_tokens finished = lathe_metaformer_cache(
        run, &tuning->tuned, tuning->novel.set, tuning->tuned.design.depth, &tuning->novel_tokens);
    bool held = false;
    for (int round = 1; !held && lathe_ok(context) && !lathe_stopping(run); round++)
        held = test_once(tuning, &finished, round, &all);
    if (held && all.done > 0 && all.done <= (int64_t)episodes && lathe_ok(context)) {
        report(tuning, &all);
        lathe_metaformer_show_episode(tuning);
    }
    lathe_metaformer_tokens_free(&finished);
    free(all.accuracies);
}
