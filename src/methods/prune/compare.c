/* prune.compare: the paper's metric beside the three that it was measured against. */
#include "methods/prune/bits.h"
#include "methods/prune/inspector.h"
#include "methods/prune/job.h"
#include "methods/prune/tasks.h"
#include "run/reporting.h"

enum { WANDA = 1, PRUNER_ZERO = 3, CUSTOM, MOST_ENTRIES };

static const char *const names[MOST_ENTRIES] = {"magnitude", "wanda", "sparsegpt", "pruner_zero",
                                                "custom"};

typedef struct {
    lathe_prune_job job;
    lathe_prune_score dense;
    int count, done;
    struct {
        lathe_prune_metric metric;
        lathe_prune_score score;
        uint8_t *zeros;
        double sparsity, agreement[MOST_ENTRIES];
    } entries[MOST_ENTRIES];
} comparison;

static lathe_json *add_row(const comparison *c, lathe_view *table, const char *name,
                           lathe_prune_score score) {
    lathe_json *row = lathe_view_add_row(table);
    lathe_json_push(row, lathe_json_string(name));
    lathe_json_push(row, lathe_json_number(score.perplexity));
    if (c->job.questions) {
        lathe_json_push(row, lathe_json_number(score.accuracy));
        lathe_json_push(row, lathe_json_number(score.accuracy_norm));
    }
    return row;
}

static lathe_view *table_view(const comparison *c) {
    lathe_view *table = lathe_table_view(
        "The metrics",
        c->job.questions ? "metric,ppl,accuracy,accuracy_norm,sparsity" : "metric,ppl,sparsity");
    for (int i = 0; i < c->done; i++)
        lathe_strings_take(&table->columns, lathe_format("agreement_%s", names[i]));
    lathe_json *first = add_row(c, table, "dense", c->dense);
    while (first->count < table->columns.count)
        lathe_json_push(first, lathe_json_null());
    for (int i = 0; i < c->done; i++) {
        lathe_json *row = add_row(c, table, names[i], c->entries[i].score);
        lathe_json_push(row, lathe_json_number(c->entries[i].sparsity));
        for (int j = 0; j < c->done; j++)
            lathe_json_push(row, lathe_json_number(c->entries[i].agreement[j]));
    }
    return table;
}

static lathe_view *agreement_view(const comparison *c) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "Mask agreement");
    lathe_replace(&view->caption, "The share of weights that both metrics keep or both remove.");
    lathe_replace(&view->value.label, "agreement");
    for (int i = 0; i < c->done; i++) {
        lathe_strings_add(&view->rows, names[i]);
        lathe_strings_add(&view->columns, names[i]);
    }
    double *grid = lathe_view_grid(view);
    for (int i = 0; i < c->done * c->done; i++)
        grid[i] = c->entries[i / c->done].agreement[i % c->done];
    return view;
}

static void show(const comparison *c) {
    lathe_view *bars = lathe_prune_perplexity_view(&c->job, c->dense);
    for (int i = 0; i < c->done; i++)
        lathe_prune_add_perplexity(bars, names[i], c->entries[i].score, c->dense);
    lathe_show(c->job.run, "perplexity", bars);
    lathe_show(c->job.run, "table", table_view(c));
    if (c->done)
        lathe_show(c->job.run, "agreement", agreement_view(c));
}

static bool try_next(comparison *c) {
    lathe_prune_job *job = &c->job;
    const lathe_prune_setup *setup = &job->setup;
    int at = c->done;
    uint8_t *zeros = lathe_alloc_data(lathe_bits_size(setup), 1, &job->context->error);
    c->entries[at].zeros = zeros;
    if (!zeros || (at == PRUNER_ZERO && !lathe_prune_job_gradients(job)))
        return false;
    lathe_prune_pass pass = {setup,
                             &setup->evaluation,
                             &c->entries[at].metric,
                             .leaves = job->leaves,
                             .save_x = at == WANDA,
                             .stay_pruned = job->questions != NULL,
                             .zeros = zeros};
    bool ok = lathe_prune_job_pass(job, &pass, names[at], names[at], &c->entries[at].score);
    lathe_prune_pass_close(&pass);
    double weights = (double)setup->offsets[setup->matrices];
    c->entries[at].sparsity = (double)lathe_bits_differ(setup, zeros, NULL) / weights;
    for (int i = 0; i <= at; i++)
        c->entries[at].agreement[i] = c->entries[i].agreement[at] =
            1 - (double)lathe_bits_differ(setup, zeros, c->entries[i].zeros) / weights;
    c->done += ok;
    return ok;
}

static bool read_metrics(comparison *c) {
    lathe_prune_job *job = &c->job;
    const char *custom = lathe_config_text(job->config, "metric");
    int64_t steps = lathe_prune_job_evaluate_steps(job) + lathe_prune_survey_units(&job->gradients);
    c->count = CUSTOM + (custom != NULL);
    for (int i = 0; i < c->count; i++) {
        lathe_prune_metric *metric = &c->entries[i].metric;
        if (!lathe_prune_job_metric(job, i == CUSTOM ? custom : names[i], false, metric, NULL))
            return false;
        steps += lathe_prune_job_pass_steps(job, metric) + lathe_prune_job_question_steps(job);
    }
    lathe_expect_steps(job->run, steps);
    return true;
}

static void compare(lathe_run *run) {
    comparison *c = LATHE_NEW(comparison);
    if (lathe_prune_job_open(&c->job, run, false) && read_metrics(c) &&
        lathe_prune_job_evaluate(&c->job, c->job.setup.lm, "dense", "dense", &c->dense)) {
        lathe_artifact_view(run, "table", "table.csv", "table");
        do
            show(c);
        while (c->done < c->count && try_next(c));
        int best = 0;
        for (int i = 1; i < c->done; i++)
            if (c->entries[i].score.perplexity < c->entries[best].score.perplexity)
                best = i;
        if (c->done == c->count)
            lathe_result_text(run, "best", names[best]);
    }
    for (int i = 0; i < MOST_ENTRIES; i++) {
        lathe_function_close(c->entries[i].metric.function);
        free(c->entries[i].zeros);
    }
    lathe_prune_job_close(&c->job);
    free(c);
}

static lathe_json *apply_best(const lathe_config *config, const lathe_json *results,
                              const lathe_json *artifacts) {
    (void)artifacts;
    const char *best = lathe_json_get_text(results, "best", NULL);
    return lathe_prune_apply_settings(
        config, lathe_same(best, names[CUSTOM]) ? lathe_config_text(config, "metric") : best);
}

static const lathe_param own_params[] = {
    {"metric", LATHE_TEXT, NULL, "a fifth entry: a formula, or a .json, .txt or .lua file",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the table"},
    {0},
};

static const lathe_view_spec views[] = {
    {"perplexity", "Perplexity", .overview = true},
    {"agreement", "Mask agreement", .overview = true},
    {.name = "table", .title = "The metrics"},
    LATHE_PRUNE_INSPECTOR_VIEWS(false),
    {0},
};

const lathe_task lathe_prune_compare_task = {
    .name = "prune.compare",
    .summary = "magnitude, Wanda, SparseGPT and Pruner-Zero on one model",
    .params = (const lathe_param *const[]){lathe_prune_input_params, lathe_prune_shared_params,
                                           lathe_prune_damp_params, own_params,
                                           lathe_prune_inspector_params, NULL},
    .views = views,
    .headline = "ppl_pruner_zero",
    .prepare = lathe_prune_prepare,
    .run = compare,
    .handoffs = (const lathe_handoff[]){{"prune.apply", "prune with the best", apply_best}, {0}},
};
