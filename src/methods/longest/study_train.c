/* The loop of a fine-tuning run. */
#include "methods/longest/study.h"

#include <inttypes.h>

enum { SAMPLES_SHOWN = 12 };

void lathe_longest_sample(lathe_longest_study *study, int64_t epoch) {
    lathe_lm_generation generation = {
        .max_new_tokens = lathe_config_int(lathe_run_config(study->run), "max_new_tokens")};
    char *prompt =
        lathe_longest_transcript(&study->sampled, lathe_longest_opening(&study->sampled));
    for (int i = 0; i < (epoch ? study->arm_count : 1); i++) {
        char *answer =
            lathe_longest_answer(lathe_run_context(study->run), study->arms[i].lm, &study->format,
                                 &study->sampled, NULL, generation, &(lathe_longest_cuts){0});
        lathe_json *row = lathe_json_push(study->samples, lathe_json_object());
        lathe_json_set_number(row, "epoch", (double)epoch);
        lathe_json_set_text(row, "trained_on", epoch ? study->arms[i].name : "nothing");
        lathe_json_set_text(row, "prompt", prompt);
        lathe_json_set_text(row, "answer", answer);
        free(answer);
    }
    free(prompt);
}

/* A blank line comes before the `first` of an epoch. */
static void add_sample(lathe_buffer *text, const lathe_json *row, bool first) {
    int64_t epoch = lathe_json_get_int(row, "epoch", 0);
    const char *answer = lathe_json_get_text(row, "answer", "");
    if (epoch)
        lathe_buffer_format(text, "%sEPOCH %" PRId64 ", %s: ", first ? "\n\n" : "\n", epoch,
                            lathe_json_get_text(row, "trained_on", ""));
    else
        lathe_buffer_add(text, "\n\nBEFORE: ");
    for (const char *at = *answer ? answer : "(it says nothing)"; *at; at++)
        lathe_buffer_char(text, *at == '\n' ? ' ' : *at);
}

/* The newest answers come first, and the untrained model's last. */
void lathe_longest_show_samples(const lathe_longest_study *study) {
    size_t count = lathe_json_count(study->samples), arms = (size_t)study->arm_count;
    if (!count)
        return;
    const lathe_json *first = lathe_json_at(study->samples, 0);
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "PROMPT: %s", lathe_json_get_text(first, "prompt", ""));
    for (size_t end = count; end > arms && count - end < SAMPLES_SHOWN; end -= arms)
        for (size_t i = end - arms; i < end; i++)
            add_sample(&text, lathe_json_at(study->samples, i), i == end - arms);
    add_sample(&text, first, true);
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "One prompt, after the latest epochs");
    view->text = lathe_buffer_take(&text);
    lathe_show(study->run, "samples", view);
}

typedef struct {
    lathe_longest_arm *arm;
    lathe_optimizer *optimizer;
    int64_t batches; /* in an epoch */
    int64_t *order, ordered_epoch;
} learner;

static void log_series(lathe_run *run, const char *name, const lathe_longest_arm *arm,
                       double value) {
    char *full = lathe_format("%s%s", name, arm->suffix);
    lathe_log_series(run, full, value);
    free(full);
}

static void take_step(lathe_longest_study *study, learner *self) {
    lathe_run *run = study->run;
    const lathe_config *config = lathe_run_config(run);
    lathe_longest_arm *arm = self->arm;
    int64_t rows = (int64_t)arm->examples.count, size = lathe_config_int(config, "batch");
    int64_t epoch = arm->steps / self->batches, start = arm->steps % self->batches * size;
    if (epoch != self->ordered_epoch && lathe_config_bool(config, "shuffle")) {
        lathe_rng rng = lathe_random_at(run, "order", epoch);
        lathe_rng_permutation(&rng, self->order, rows);
        self->ordered_epoch = epoch;
    }
    double all_steps = lathe_config_number(config, "epochs") * (double)self->batches;
    lathe_longest_batch batch = {&arm->examples,
                                 self->order + start,
                                 .count = start + size < rows ? size : rows - start,
                                 .lr =
                                     lathe_json_get_number(config->values, "lr", study->usual_lr) *
                                     (1 - (double)arm->steps / all_steps),
                                 .neftune = lathe_config_number(config, "neftune"),
                                 .rng = lathe_random_at(run, "noise", arm->steps)};
    log_series(run, "loss", arm,
               lathe_longest_tune(lathe_run_context(run), arm->lm, self->optimizer, &batch));
    arm->steps++;
}

static void end_epoch(lathe_longest_study *study, int64_t epoch) {
    for (int i = 0; study->test.count && i < study->arm_count; i++)
        log_series(study->run, "test_loss", &study->arms[i],
                   lathe_longest_loss(lathe_run_context(study->run), study->arms[i].lm,
                                      &study->test, LATHE_LONGEST_CURVE_RECORDS));
    lathe_longest_sample(study, epoch);
    lathe_longest_show_samples(study);
}

static void keep_state(lathe_run *run, const lathe_longest_arm *arm, const lathe_state *state) {
    for (size_t i = 0; i < state->count; i++) {
        char *name = lathe_format("%s%s", state->items[i].name, arm->suffix);
        lathe_keep(run, name, state->items[i].array);
        free(name);
    }
}

static learner start_learner(lathe_run *run, lathe_longest_arm *arm) {
    int64_t rows = (int64_t)arm->examples.count;
    learner self = {arm, lathe_longest_optimizer(lathe_run_context(run), arm->lm),
                    (rows - 1) / lathe_config_int(lathe_run_config(run), "batch") + 1,
                    lathe_alloc((size_t)rows, sizeof(int64_t)), -1};
    for (int64_t i = 0; i < rows; i++)
        self.order[i] = i;
    if (self.optimizer)
        keep_state(run, arm, &self.optimizer->state);
    return self;
}

/* An epoch has as many steps of the run as the larger arm has batches. The other sits some out. */
static void train(lathe_longest_study *study) {
    lathe_run *run = study->run;
    learner learners[2] = {0};
    int64_t ticks = 1;
    for (int i = 0; i < study->arm_count; i++) {
        learners[i] = start_learner(run, &study->arms[i]);
        ticks = learners[i].batches > ticks ? learners[i].batches : ticks;
    }
    const lathe_config *config = lathe_run_config(run);
    for (int64_t t; lathe_step(run, ticks * lathe_config_int(config, "epochs"), &t);) {
        if (t >= ticks * lathe_config_int(config, "epochs")) /* lowered at this very boundary */
            break;
        for (int i = 0; i < study->arm_count; i++)
            if (study->arms[i].steps < (t + 1) * learners[i].batches / ticks)
                take_step(study, &learners[i]);
        if ((t + 1) % ticks == 0)
            end_epoch(study, (t + 1) / ticks);
    }
    for (int i = 0; i < study->arm_count; i++) {
        lathe_optimizer_free(learners[i].optimizer);
        free(learners[i].order);
    }
}

void lathe_longest_train(lathe_longest_study *study) {
    lathe_run *run = study->run;
    lathe_stage_open(run, "train");
    lathe_keep_json(run, "samples", &study->samples);
    for (int i = 0; i < study->arm_count; i++) {
        lathe_longest_arm *arm = &study->arms[i];
        keep_state(run, arm, &arm->lm->parameters.state);
        lathe_keep(run, i ? "steps_baseline" : "steps", lathe_vector(LATHE_I64, &arm->steps, 1));
    }
    lathe_longest_show_samples(study);
    if (lathe_stage_enter(run))
        train(study);
    lathe_stage_close(run);
}
