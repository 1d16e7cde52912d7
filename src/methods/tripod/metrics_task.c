/* tripod.metrics: InfoMEC and DCI for any model's codes, from two plain tables. */
#include "methods/tripod/tasks.h"
#include "methods/tripod/views.h"
#include "run/reporting.h"
#include "tensor/op.h"

#include <inttypes.h>

enum { KLM_ROWS = 2048 };

static const lathe_param params[] = {
    {"codes", LATHE_INPUT, NULL,
     "a table or NPY with a row for each item and a column for each latent", LATHE_ESSENTIAL,
     .automatic = "generated"},
    {"sources", LATHE_INPUT, NULL, "a table or NPY of the same rows' true factors", LATHE_ESSENTIAL,
     .automatic = "generated"},
    {"discrete", LATHE_CHOICE, "auto", "whether latents are levels; auto: none has over 64 values",
     LATHE_ESSENTIAL, .choices = "auto,true,false"},
    {0},
};

static const lathe_view_spec views[] = {
    {"nmi", "Which latent holds which source", .overview = true},
    {"importance", "What each source's forest relies on", .overview = true},
    {"activity", .title = "How much each latent varies"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "codes") && !lathe_config_has(config, "sources"))
        return lathe_refuse(error, "sources: is needed (the true factors; no score of "
                                   "disentanglement can do without them)");
    if (lathe_config_has(config, "sources") && !lathe_config_has(config, "codes"))
        return lathe_refuse(error, "codes: is needed (a table of your model's latents)");
    return lathe_config_has(config, "codes") || lathe_tripod_prepare(config, error);
}

/* F64 [rows, latents], from every column but those that name the rows. */
static lathe_tensor *numbers_of(lathe_run *run, const lathe_table *table, lathe_strings *latents) {
    lathe_context *context = lathe_run_context(run);
    lathe_tensor **columns = lathe_scratch(context, table->width, sizeof(lathe_tensor *));
    for (int64_t j = 0; j < table->width && lathe_ok(context); j++) {
        const lathe_column *column = &table->columns[j];
        if (lathe_tripod_names_rows(column))
            continue;
        if (lathe_tripod_is_called_id(column)) {
            lathe_warn(run, "codes: left out '%s'; if it is a latent, rename it", column->name);
            continue;
        }
        if (column->kind == LATHE_COLUMN_TEXT && !column->cells)
            lathe_refuse(&context->error, "%s holds text, and latents are numbers", table->path);
        const double *numbers =
            lathe_ok(context) ? lathe_table_numbers(table, column, false, &context->error) : NULL;
        if (!numbers)
            break;
        columns[latents->count] =
            lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(table->rows, 1), numbers);
        lathe_strings_add(latents, column->name);
    }
    if (!latents->count || table->rows < 2)
        lathe_refuse(&context->error, "%s needs a latent and two rows at least", table->path);
    return lathe_ok(context) ? lathe_op_concat(context, (int)latents->count, columns, 1)
                             : lathe_poison();
}

static lathe_tensor *read_tables(lathe_tripod_study *study, const char *path,
                                 lathe_strings *latents) {
    lathe_context *context = study->context;
    lathe_table *table = lathe_tripod_read_table(context, path, "codes,latents,z", "z", false);
    lathe_tensor *z = table ? numbers_of(study->run, table, latents) : lathe_poison();
    lathe_strings files = {0};
    if (table && lathe_ok(context)) {
        const lathe_column *column = lathe_table_column(table, "file", NULL);
        for (int64_t i = 0; column && i < table->rows; i++)
            lathe_strings_add(&files, lathe_column_text(column, i, &(lathe_label){0}));
        lathe_warn_each(study->run, &table->notes);
        lathe_tripod_read_sources(study,
                                  &(lathe_tripod_matching){"rows of codes", table->rows, &files});
    } else {
        lathe_error_at(&context->error, "codes");
    }
    lathe_strings_free(&files);
    lathe_table_free(table);
    return z;
}

static void score(lathe_tripod_study *study, lathe_tensor *z, const lathe_strings *latents) {
    lathe_context *context = study->context;
    const lathe_config *config = lathe_run_config(study->run);
    lathe_rows rows =
        lathe_tripod_some_rows(context, z->shape[0], lathe_config_int(config, "score_rows"));
    lathe_tripod_sample sample =
        lathe_tripod_sample_of(context, lathe_tripod_take_rows(context, z, rows),
                               lathe_config_bool(config, "discrete"), &study->sources, rows);
    if (lathe_config_is(config, "discrete", "auto"))
        sample.discrete = lathe_tripod_looks_discrete(context, &sample);
    lathe_tripod_scores scores;
    if (!lathe_tripod_score(context, &sample, &scores))
        return;
    if (rows.count < z->shape[0])
        lathe_warn(study->run, "scored a random %" PRId64 " of %" PRId64 " rows (score_rows)",
                   rows.count, z->shape[0]);
    lathe_result(study->run, "n_rows", (double)rows.count);
    lathe_result(study->run, "n_sources", (double)sample.sources);
    lathe_result_bool(study->run, "discrete", sample.discrete);
    lathe_tripod_report_scores(study, &sample, latents, &scores);
    lathe_tensor *first =
        lathe_op_slice(context, z, 0, 0, rows.count < KLM_ROWS ? rows.count : KLM_ROWS);
    lathe_result(
        study->run, "klm",
        lathe_tensor_item(
            context, lathe_tripod_klm(context, first, lathe_tripod_deviations(context, first))));
}

static void metrics(lathe_run *run) {
    lathe_tripod_study study = lathe_tripod_study_of(run);
    const char *path = lathe_config_text(lathe_run_config(run), "codes");
    lathe_strings latents = {0};
    lathe_tensor *z = lathe_poison();
    if (path) {
        z = read_tables(&study, path, &latents);
    } else if (lathe_tripod_generate(&study)) {
        z = lathe_tripod_codes_of(&study, study.images.count, false).z;
        latents = lathe_tripod_latent_names(study.model.design.latents);
    }
    if (lathe_ok(study.context))
        score(&study, z, &latents);
    lathe_strings_free(&latents);
    lathe_tripod_study_free(&study);
}

const lathe_task lathe_tripod_metrics_task = {
    .name = "tripod.metrics",
    .summary = "score any model's codes against the true factors: InfoMEC and DCI",
    .params = (const lathe_param *const[]){params, lathe_tripod_scoring_params,
                                           lathe_tripod_out_params, NULL},
    .views = views,
    .headline = "infom",
    .higher_is_better = true,
    .prepare = prepare,
    .run = metrics,
};
