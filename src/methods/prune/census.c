#include "methods/prune/census.h"

#include "base/pool.h"
#include "methods/prune/mask.h"
#include "run/reporting.h"

#include <math.h>

enum { ROWS_AT_ONCE = 64 };

static void count_row(lathe_prune_tally *tally, const lathe_prune_subject *subject,
                      const float *row, int64_t in, uint8_t *alive) {
    int64_t zeros = 0;
    for (int64_t j = 0; j < in; j++) {
        zeros += row[j] == 0;
        alive[j] |= row[j] != 0;
    }
    tally->zeros += zeros;
    tally->dead_rows += zeros == in;
    for (int64_t j = 0; subject->of && j + subject->of <= in; j += subject->of) {
        int64_t left = 0;
        for (int64_t k = 0; k < subject->of; k++)
            left += row[j + k] != 0;
        tally->nm_violations += left > subject->keep;
    }
}

lathe_prune_tally lathe_prune_count(const lathe_prune_subject *subject) {
    int64_t out = subject->pruned->out, in = subject->pruned->in;
    lathe_prune_tally tally = {.weights = out * in};
    float *pruned = lathe_alloc(2 * ROWS_AT_ONCE * (size_t)in, sizeof *pruned);
    float *other = pruned + ROWS_AT_ONCE * in;
    uint8_t *alive = lathe_alloc((size_t)in, 1);
    for (int64_t first = 0; first < out; first += ROWS_AT_ONCE) {
        int64_t rows = out - first < ROWS_AT_ONCE ? out - first : ROWS_AT_ONCE;
        lathe_lm_read_rows(subject->pruned, first, rows, pruned);
        for (int64_t i = 0; i < rows; i++)
            count_row(&tally, subject, pruned + i * in, in, alive);
        if (subject->against)
            lathe_lm_read_rows(subject->against, first, rows, other);
        for (int64_t i = 0; subject->against && i < rows * in; i++)
            tally.disagreements += (pruned[i] == 0) != (other[i] == 0);
        if (subject->dense)
            lathe_lm_read_rows(subject->dense, first, rows, other);
        for (int64_t i = 0; subject->dense && i < rows * in; i++) {
            double square = (double)other[i] * other[i];
            tally.energy += square;
            tally.energy_removed += square * (pruned[i] == 0);
        }
    }
    for (int64_t j = 0; j < in; j++)
        tally.dead_columns += !alive[j];
    free(alive);
    free(pruned);
    return tally;
}

const lathe_lm_weight *lathe_prune_nth_matrix(const lathe_lm *lm, int64_t index) {
    return lm->layers[index / lm->matrices].matrices[index % lm->matrices];
}

lathe_lm *lathe_prune_open_like(const char *folder, const lathe_lm *model, lathe_error *error) {
    lathe_lm *other = lathe_lm_open(folder, error);
    bool ok =
        other &&
        ((other->matrices == model->matrices && other->design.blocks == model->design.blocks) ||
         lathe_refuse(error, "has %d blocks of %d matrices, and the model %d of %d",
                      other->design.blocks, other->matrices, model->design.blocks,
                      model->matrices));
    for (int i = 0; ok && i < model->design.blocks * model->matrices; i++) {
        const lathe_lm_weight *a = lathe_prune_nth_matrix(other, i),
                              *b = lathe_prune_nth_matrix(model, i);
        ok = (a->out == b->out && a->in == b->in) ||
             lathe_refuse(error, "%s is %lld x %lld, and in the model %lld x %lld", a->name,
                          (long long)a->out, (long long)a->in, (long long)b->out, (long long)b->in);
    }
    if (ok)
        return other;
    lathe_lm_free(other);
    return NULL;
}

lathe_lm *lathe_prune_open_against(const lathe_config *config, const lathe_lm *model,
                                   lathe_error *error) {
    const char *folder = lathe_config_text(config, "against");
    lathe_lm *other = folder ? lathe_prune_open_like(folder, model, error) : NULL;
    if (folder && !other)
        lathe_error_at(error, "against");
    return other;
}

typedef struct {
    const lathe_lm *pruned, *dense, *against;
    lathe_prune_rule rule;
    const atomic_bool *cancel;
    int count;
    lathe_prune_tally *tallies;
} census;

static void count_matrix(void *context, int64_t index) {
    census *c = context;
    if (c->cancel && atomic_load(c->cancel))
        return;
    lathe_lm_weight dense = {0};
    if (c->dense) {
        dense = *lathe_prune_nth_matrix(c->dense, index);
        dense.replacement = NULL;
    }
    c->tallies[index] = lathe_prune_count(&(lathe_prune_subject){
        lathe_prune_nth_matrix(c->pruned, index), c->dense ? &dense : NULL,
        c->against ? lathe_prune_nth_matrix(c->against, index) : NULL, c->rule.keep, c->rule.of});
    const lathe_lm *models[] = {c->pruned, c->dense, c->against};
    for (size_t i = 0; i < LATHE_COUNT(models); i++)
        if (models[i] && models[i]->folder)
            lathe_model_folder_release(models[i]->folder,
                                       &lathe_prune_nth_matrix(models[i], index)->stored);
}

lathe_json *lathe_prune_shares(const lathe_prune_tally *tally, bool compared) {
    lathe_json *shares = lathe_json_object();
    double weights = (double)tally->weights;
    lathe_json_set_number(shares, "sparsity", (double)tally->zeros / weights);
    if (tally->energy > 0)
        lathe_json_set_number(shares, "energy", tally->energy_removed / tally->energy);
    if (compared)
        lathe_json_set_number(shares, "diff", (double)tally->disagreements / weights);
    return shares;
}

static void save_layers(lathe_run *run, const census *c) {
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "layers",
                           "matrix,block,rows,columns,zeros,sparsity,dead_rows,dead_columns,"
                           "nm_violations,squared_weight_removed,mask_agreement"))
        return;
    for (int i = 0; i < c->count; i++) {
        const lathe_lm_weight *weight = lathe_prune_nth_matrix(c->pruned, i);
        const lathe_prune_tally *t = &c->tallies[i];
        double weights = (double)t->weights;
        double cells[] = {weight->block,
                          (double)weight->out,
                          (double)weight->in,
                          (double)t->zeros,
                          (double)t->zeros / weights,
                          (double)t->dead_rows,
                          (double)t->dead_columns,
                          (double)t->nm_violations,
                          t->energy > 0 ? t->energy_removed / t->energy : NAN,
                          c->against ? (weights - (double)t->disagreements) / weights : NAN};
        lathe_csv_text(&csv, weight->name);
        for (size_t k = 0; k < LATHE_COUNT(cells); k++)
            lathe_csv_number(&csv, cells[k]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void save_shares(lathe_run *run, const census *c) {
    lathe_json *list = lathe_json_array();
    for (int i = 0; i < c->count; i++)
        lathe_json_push(list, lathe_prune_shares(&c->tallies[i], c->against));
    char *path = lathe_path_join(lathe_run_dir(run), LATHE_PRUNE_CENSUS_FILE);
    char *folder = lathe_path_parent(path);
    if (lathe_folder_make(folder, lathe_run_error(run)))
        lathe_json_save(list, path, LATHE_WRITE_QUICK, lathe_run_error(run));
    free(folder);
    free(path);
    lathe_json_free(list);
}

static void report_totals(lathe_run *run, const census *c) {
    lathe_prune_tally all = {0};
    for (const lathe_prune_tally *t = c->tallies; t < c->tallies + c->count; t++) {
        all.weights += t->weights;
        all.zeros += t->zeros;
        all.dead_rows += t->dead_rows;
        all.dead_columns += t->dead_columns;
        all.nm_violations += t->nm_violations;
        all.disagreements += t->disagreements;
    }
    lathe_result(run, "matrices", c->count);
    lathe_result(run, "n_weights", (double)all.weights);
    lathe_result(run, "zeros", (double)all.zeros);
    lathe_result(run, "sparsity", (double)all.zeros / (double)all.weights);
    lathe_result(run, "nm_violations", (double)all.nm_violations);
    lathe_result(run, "dead_rows", (double)all.dead_rows);
    lathe_result(run, "dead_columns", (double)all.dead_columns);
    if (c->against)
        lathe_result(run, "mask_agreement",
                     (double)(all.weights - all.disagreements) / (double)all.weights);
}

bool lathe_prune_report_census(lathe_run *run, const lathe_lm *pruned, const lathe_lm *dense) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    if (!lathe_ok(context))
        return false;
    lathe_lm *against = lathe_prune_open_against(config, pruned, &context->error);
    census c = {pruned, dense, against, .cancel = context->cancel,
                .count = pruned->design.blocks * pruned->matrices};
    lathe_prune_pattern_parse(&c.rule, lathe_config_text(config, "pattern"), &context->error);
    for (int i = 0; i < c.count && lathe_ok(context); i++) {
        const lathe_lm_weight *weight = lathe_prune_nth_matrix(pruned, i);
        lathe_prune_rule_fits(&c.rule, weight->name, weight->in, &context->error);
    }
    c.tallies = lathe_alloc((size_t)c.count, sizeof *c.tallies);
    if (lathe_ok(context))
        lathe_parallel(c.count, count_matrix, &c);
    if (lathe_ok(context)) {
        report_totals(run, &c);
        save_layers(run, &c);
        save_shares(run, &c);
    }
    free(c.tallies);
    lathe_lm_free(against);
    return lathe_ok(context);
}
