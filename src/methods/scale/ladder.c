#include "methods/scale/ladder.h"

#include "nn/trainer.h"
#include "run/need.h"

#include <inttypes.h>
#include <math.h>

static int64_t setting(const lathe_scale_ladder *ladder, const char *key) {
    return lathe_config_int(lathe_run_config(ladder->run), key);
}

static lathe_scale_design design_of(const lathe_scale_ladder *ladder, int64_t width) {
    return (lathe_scale_design){ladder->text.vocab, setting(ladder, "seq_len"), width,
                                setting(ladder, "depth")};
}

static double tokens_a_step(const lathe_scale_ladder *ladder) {
    return (double)(setting(ladder, "batch") * setting(ladder, "seq_len"));
}

static lathe_scale_rung rung_of(const lathe_scale_ladder *ladder, int64_t width, int64_t steps) {
    return (lathe_scale_rung){width, steps, lathe_scale_design_size(design_of(ladder, width)),
                              .tokens = (double)steps * tokens_a_step(ladder)};
}

static lathe_scale_rung *find(const lathe_scale_ladder *ladder, int64_t width, int64_t steps) {
    for (size_t i = 0; i < ladder->count; i++)
        if (ladder->rungs[i].width == width && ladder->rungs[i].steps == steps)
            return &ladder->rungs[i];
    return NULL;
}

static int by_width_then_steps(const void *first, const void *second) {
    const lathe_scale_rung *a = first, *b = second;
    int64_t order = a->width != b->width ? a->width - b->width : a->steps - b->steps;
    return (order > 0) - (order < 0);
}

/* Keeps the finished rungs and `training`, which may be NULL, and adds what the keys ask for. */
static void list_rungs(lathe_scale_ladder *ladder, const lathe_scale_rung *training) {
    const lathe_config *config = lathe_run_config(ladder->run);
    lathe_scale_rung *old = ladder->rungs;
    size_t old_count = ladder->count;
    ladder->rungs = NULL;
    ladder->count = 0;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].finished)
            *LATHE_PUSH(ladder->rungs, ladder->count) = old[i];
    free(old);
    if (training)
        *LATHE_PUSH(ladder->rungs, ladder->count) = *training;
    LATHE_JSON_EACH (width, lathe_config_list(config, "widths"))
        LATHE_JSON_EACH (tokens, lathe_config_list(config, "token_grid")) {
            lathe_scale_rung rung = rung_of(ladder, (int64_t)width->number,
                                            (int64_t)ceil(tokens->number / tokens_a_step(ladder)));
            if (!find(ladder, rung.width, rung.steps))
                *LATHE_PUSH(ladder->rungs, ladder->count) = rung;
        }
    if (ladder->count)
        qsort(ladder->rungs, ladder->count, sizeof *ladder->rungs, by_width_then_steps);
}

static lathe_scale_rung cheapest_waiting(lathe_scale_ladder *ladder,
                                         const lathe_scale_rung *training) {
    list_rungs(ladder, training);
    lathe_scale_rung next = {0};
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        if (rung->record.steps == 0 &&
            (!next.width || rung->params * rung->tokens < next.params * next.tokens))
            next = *rung;
    }
    return next;
}

lathe_scale_rung lathe_scale_ladder_next(lathe_scale_ladder *ladder) {
    return cheapest_waiting(ladder, NULL);
}

int64_t lathe_scale_ladder_steps(const lathe_scale_ladder *ladder) {
    int64_t steps = 0;
    for (size_t i = 0; i < ladder->count; i++)
        steps += ladder->rungs[i].steps;
    return steps;
}

bool lathe_scale_rung_repeats(const lathe_scale_ladder *ladder, const lathe_scale_rung *rung) {
    return rung->steps * setting(ladder, "batch") > ladder->windows;
}

/* With `planned`, also the rungs that wait, at a loss of 1. */
static lathe_scale_runs runs_of(const lathe_scale_ladder *ladder, bool planned) {
    lathe_scale_runs runs = {.name = lathe_format("the ladder on %s", ladder->text.name)};
    int64_t line = 1;
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        double loss = rung->finished ? rung->record.loss : 1;
        if (!rung->finished && !planned)
            continue;
        line++;
        if (isfinite(loss) && loss > 0)
            *LATHE_PUSH(runs.items, runs.count) =
                (lathe_scale_run){rung->params, rung->tokens, loss, line};
        else
            runs.skipped++;
    }
    return runs;
}

lathe_scale_runs lathe_scale_ladder_runs(const lathe_scale_ladder *ladder) {
    return runs_of(ladder, false);
}

static bool check_text(lathe_scale_ladder *ladder, lathe_error *error) {
    const lathe_scale_text *text = &ladder->text;
    int64_t length = setting(ladder, "seq_len"), batch = setting(ladder, "batch");
    ladder->windows = (text->training - 1) / length / batch * batch;
    if (ladder->windows < batch || text->count - text->training <= length)
        return lathe_refuse(
            error,
            "data: %s has %" PRId64 " tokens (bytes), and one batch and one "
            "validation window take %.0f; give more text, or lower batch or seq_len",
            text->name, text->count,
            fmax(ceil((double)(batch * length + 1) * 10 / 9), 10.0 * (double)length + 1));
    return text->vocab > 1 ||
           lathe_refuse(error, "data: %s repeats one byte, so it has nothing to learn", text->name);
}

bool lathe_scale_ladder_open(lathe_scale_ladder *ladder) {
    const lathe_config *config = lathe_run_config(ladder->run);
    lathe_context *context = lathe_run_context(ladder->run);
    if (!lathe_scale_text_read(context, &ladder->text, lathe_config_text(config, "data")) ||
        !check_text(ladder, &context->error))
        return false;
    ladder->bigram_loss = lathe_scale_bigram_loss(&ladder->text);
    list_rungs(ladder, NULL);
    lathe_scale_runs planned = runs_of(ladder, true);
    lathe_scale_problem trial;
    lathe_scale_problem_make(&trial, &planned, lathe_scale_fit_options_of(config), &context->error);
    lathe_scale_problem_free(&trial);
    lathe_scale_runs_free(&planned);
    if (!lathe_ok(context))
        return false;
    /* Of the widest model: weights, gradients, Adam's two moments and the best model's copy, and a
     * batch's activations. */
    const lathe_scale_rung *widest = &ladder->rungs[ladder->count - 1];
    double tokens = lathe_config_number(config, "batch") * lathe_config_number(config, "seq_len");
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a ladder without rungs was refused
    double each = 48 * (double)widest->width * lathe_config_number(config, "depth");
    return lathe_need(ladder->run, sizeof(float) * (5 * widest->params + tokens * each),
                      "widths,depth,batch,seq_len");
}

void lathe_scale_ladder_free(lathe_scale_ladder *ladder) {
    lathe_scale_text_free(&ladder->text);
    lathe_parameters_free(&ladder->best.parameters);
    free(ladder->rungs);
}

typedef struct {
    lathe_scale_ladder *ladder;
    lathe_scale_rung rung;
    lathe_scale_decoder decoder;
    int64_t other_steps;
    double batch_loss;
} climb;

static lathe_tensor *batch_loss(lathe_context *context, lathe_batch *batch, void *user) {
    climb *c = user;
    lathe_tensor *loss = lathe_scale_decoder_loss(context, &c->decoder, c->ladder->text.tokens,
                                                  batch->rows->data, batch->rows->count);
    c->batch_loss = lathe_tensor_item(context, loss);
    return loss;
}

/* Rises over the first tenth of the steps, then falls along a cosine to a tenth of the peak. */
static double schedule(const lathe_batch *batch, void *user) {
    (void)user;
    double step = (double)batch->step, steps = (double)batch->steps;
    double warm = fmax(1, floor(steps / 10));
    if (step < warm)
        return (step + 1) / warm;
    return 0.55 + 0.45 * cos(M_PI * (step + 1 - warm) / (steps - warm));
}

static void show_progress(climb *c) {
    list_rungs(c->ladder, &c->rung);
    lathe_expect_steps(c->ladder->run, lathe_scale_ladder_steps(c->ladder) + c->other_steps);
    lathe_scale_ladder_show(c->ladder, find(c->ladder, c->rung.width, c->rung.steps));
}

static bool after_step(lathe_context *context, const lathe_batch *batch, void *user) {
    climb *c = user;
    lathe_scale_record *record = &c->rung.record;
    int64_t part = batch->step * LATHE_SCALE_CURVE_POINTS / batch->steps;
    record->sums[part] += c->batch_loss;
    record->terms[part]++;
    record->steps++;
    if (batch->step + 1 == batch->steps) {
        lathe_scale_rung next = cheapest_waiting(c->ladder, &c->rung);
        record->next_width = (double)next.width;
        record->next_steps = (double)next.steps;
        record->lr = lathe_config_number(lathe_run_config(c->ladder->run), "lr");
        record->loss = lathe_scale_decoder_validate(context, &c->decoder, &c->ladder->text);
        lathe_log_series(c->ladder->run, "best_loss",
                         c->ladder->best_rung.finished
                             ? fmin(record->loss, c->ladder->best_rung.record.loss)
                             : record->loss);
    } else if (lathe_show_due(c->ladder->run)) {
        show_progress(c);
    }
    return true;
}

/* All rungs draw the same numbers, so that they differ by size and length and less by luck. */
static lathe_rng shared_random(void *run, const char *stream, int64_t step) {
    return lathe_random_of(run, "ladder", stream, step);
}

static void train(climb *c) {
    lathe_run *run = c->ladder->run;
    lathe_context *context = lathe_run_context(run);
    lathe_optimizer_settings adam =
        lathe_optimizer_defaults(LATHE_ADAM, lathe_config_number(lathe_run_config(run), "lr"));
    adam.beta2 = 0.95;
    adam.clip_norm = 1;
    lathe_training training = {.optimizer =
                                   lathe_optimizer_new(context, &c->decoder.parameters, adam),
                               .rows = c->ladder->windows,
                               .batch = setting(c->ladder, "batch"),
                               .steps = c->rung.steps,
                               .loss = batch_loss,
                               .schedule = schedule,
                               .after_step = after_step,
                               .user = c};
    lathe_loop loop = lathe_run_loop(run);
    loop.random_at = shared_random;
    show_progress(c);
    lathe_train(context, &loop, &training);
    lathe_optimizer_free(training.optimizer);
}

lathe_scale_rung lathe_scale_ladder_train(lathe_scale_ladder *ladder, lathe_scale_rung rung,
                                          int64_t other_steps) {
    lathe_run *run = ladder->run;
    lathe_context *context = lathe_run_context(run);
    lathe_rng rng = shared_random(run, "weights", 0);
    climb c = {ladder, rung, lathe_scale_decoder_new(context, design_of(ladder, rung.width), &rng),
               .other_steps = other_steps};
    lathe_scale_record *record = &c.rung.record;
    lathe_stage_open(run, "width%" PRId64 "-tokens%.0f", rung.width, rung.tokens);
    lathe_keep_state(run, &c.decoder.parameters.state);
    lathe_keep(run, "record", lathe_vector(LATHE_F64, record, sizeof *record / sizeof(double)));
    if (lathe_stage_enter(run))
        train(&c);
    lathe_stage_close(run);
    c.rung.finished = lathe_ok(context) && record->steps == (double)c.rung.steps;
    list_rungs(ladder, &c.rung);
    if (c.rung.finished && isfinite(record->loss) &&
        (!ladder->best_rung.finished || record->loss < ladder->best_rung.record.loss)) {
        lathe_parameters_free(&ladder->best.parameters);
        ladder->best = c.decoder;
        ladder->best_rung = c.rung;
    } else {
        lathe_parameters_free(&c.decoder.parameters);
    }
    return rung_of(ladder, (int64_t)record->next_width, (int64_t)record->next_steps);
}
