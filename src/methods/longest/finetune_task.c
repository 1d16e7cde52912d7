/* longest.finetune: trains a language model on the chosen records, beside a baseline. */
#include "methods/longest/study.h"
#include "methods/longest/tasks.h"
#include "nn/choices.h"
#include "run/activity.h"
#include "run/endpoint.h"
#include "run/need.h"
#include "run/out_folder.h"

#include <inttypes.h>
#include <math.h>

enum { FIXED = LATHE_ESSENTIAL | LATHE_FRESH, USUAL_SEQ_LEN = 512 };

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "instructions as JSON or JSON Lines, perhaps gzipped",
     LATHE_ESSENTIAL, .automatic = "generated"},
    {"model", LATHE_INPUT, NULL, "a LLaMA-family or GPT-2 folder, or a name on the hub",
     LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN, .automatic = LATHE_LM_BUILTIN},
    {"k", LATHE_INTEGER, "32", "how many records to train on", FIXED | LATHE_LOG,
     .range = "[1,1e8]", .smoke = "4", .paper = "1000"},
    {"by", LATHE_CHOICE, "longest", "which records to train on", LATHE_FRESH,
     .choices = LATHE_LONGEST_ORDERS},
    {"baselines", LATHE_INPUT, "none", "a second model's records: another `by`, all, or a file",
     LATHE_ESSENTIAL, .choices = "none," LATHE_LONGEST_ORDERS ",all", .smoke = "shortest",
     .demo = "shortest"},
    {"mode", LATHE_CHOICE, "lora", "train low-rank adapters, or every weight", FIXED,
     .choices = "lora,full", .demo = "full", .paper = "full"},
    {"lr", LATHE_NUMBER, NULL, "AdamW's first rate, which falls in a line to 0",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,10]",
     .automatic = "0.003 under a million weights, else 0.0002", .paper = "1e-5"},
    {"epochs", LATHE_INTEGER, "3", "passes over the chosen records",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH, .range = "[1,1e5]", .smoke = "2", .demo = "8",
     .paper = "15"},
    {"neftune", LATHE_NUMBER, "5", "the size of NEFTune's noise on the embeddings; 0 is off",
     LATHE_ESSENTIAL | LATHE_LIVE, .range = "[0,1e3]"},
    {"batch", LATHE_INTEGER, "4", "records in a step; memory does not grow with it", LATHE_FRESH,
     .range = "[1,1e6]", .smoke = "2", .paper = "128"},
    {"seq_len", LATHE_INTEGER, NULL, "the tokens kept of each record", LATHE_FRESH,
     .range = "[2,1e7]", .automatic = "512, or the model's context if that is less"},
    {"rank", LATHE_INTEGER, "8", "the rank of LoRA's adapters", LATHE_FRESH, .range = "[1,4096]"},
    {"lora_alpha", LATHE_NUMBER, "16", "adapters are scaled by this over the rank", LATHE_FRESH,
     .range = "(0,1e6]"},
    {"dtype", LATHE_CHOICE, "float32",
     "how trained weights are saved; the source's may round the tuning away",
     .choices = "float32,source"},
    {"shuffle", LATHE_BOOLEAN, "true", "false trains in file order", .flags = LATHE_FRESH},
    {"test", LATHE_INPUT, NULL, "records to measure the loss on", .automatic = "held out of data"},
    {"test_fraction", LATHE_NUMBER, "0.1", "without `test`, the share held out before selecting",
     LATHE_FRESH, .range = "[0,1)"},
    {"max_test", LATHE_INTEGER, "1000", "the most records to hold out", LATHE_FRESH,
     .range = "[1,1e8]"},
    {"split_seed", LATHE_INTEGER, "0", "picks the held-out records", LATHE_FRESH,
     .range = "[0,9e15]"},
    {"choices", LATHE_INPUT, .help = "multiple-choice questions, scored before and after"},
    {"max_new_tokens", LATHE_INTEGER, "64", "the longest sample answer", .range = "[1,1e6]",
     .smoke = "8"},
    {0},
};

static bool settle_seq_len(lathe_longest_study *study, int64_t context) {
    const lathe_config *config = lathe_run_config(study->run);
    int64_t usual = lathe_config_is(config, "preset", "paper") ? 2048 : USUAL_SEQ_LEN;
    study->seq_len =
        lathe_json_get_int(config->values, "seq_len", usual < context ? usual : context);
    if (!lathe_config_has(config, "seq_len"))
        lathe_settled(study->run, "seq_len", (double)study->seq_len);
    return study->seq_len <= context ||
           lathe_refuse(lathe_run_error(study->run),
                        "seq_len: %" PRId64 " is more than the model's context of %" PRId64
                        " tokens",
                        study->seq_len, context);
}

static bool open_models(lathe_longest_study *study) {
    lathe_run *run = study->run;
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_longest_open_model(run, "model", false, &study->source);
    for (int i = 0; i < study->arm_count && !error->code; i++)
        study->arms[i].lm = lathe_lm_open(study->source.folder, error);
    if (error->code)
        return false;
    const lathe_lm *lm = study->arms[0].lm;
    study->usual_lr = lathe_lm_size(lm) < 1000000 ? 0.003 : 0.0002;
    if (!lathe_config_has(config, "lr"))
        lathe_settled(run, "lr", study->usual_lr);
    if (!lathe_longest_template_make(&study->format, lathe_config_text(config, "template"),
                                     lathe_config_bool(config, "bos"), study->source.tokenizer,
                                     &lm->design, error))
        return false;
    if (study->format.chatml && study->format.turn_end < 0)
        lathe_warn(run, "the tokenizer has no <|im_end|>, so chatml's marks are spelt out as text");
    return settle_seq_len(study, lm->design.context);
}

/* Each arm has its trained weights and Adam's two moments; gradients serve one arm at a time. A
 * record's graph holds at least each block's input, and one block's activations. */
static double bytes_needed(const lathe_longest_study *study) {
    const lathe_config *config = lathe_run_config(study->run);
    const lathe_lm *lm = study->arms[0].lm;
    double trained = 0, tokens = 0;
    for (size_t i = 0; i < lm->weight_count; i++)
        if (lm->weights[i]->role)
            trained += (double)(lm->weights[i]->out + lm->weights[i]->in) *
                       lathe_config_number(config, "rank");
    bool full = lathe_config_is(config, "mode", "full");
    trained = full ? (double)lathe_lm_size(lm) : trained;
    for (size_t i = 0; i < study->arms[0].examples.count; i++)
        tokens = fmax(tokens, (double)study->arms[0].examples.items[i].tokens.count);
    const lathe_lm_design *d = &lm->design;
    double each = (double)((d->blocks + 24) * d->width + 7 * d->hidden);
    each += full ? 0 : 4 * lm->matrices * lathe_config_number(config, "rank");
    double embedding = full ? 2 * (double)(d->vocab * d->width) : 0; /* its gradient, twice */
    return sizeof(float) * (trained * (3 * study->arm_count + 1) + tokens * each + embedding);
}

static bool make_trainable(lathe_longest_study *study) {
    lathe_context *context = lathe_run_context(study->run);
    const lathe_config *config = lathe_run_config(study->run);
    bool full = lathe_config_is(config, "mode", "full");
    if (!lathe_need(study->run, bytes_needed(study),
                    full ? "seq_len,mode,model" : "rank,seq_len,model"))
        return false;
    for (int i = 0; i < study->arm_count; i++) {
        lathe_rng rng = lathe_random(study->run, "lora"); /* the same start for both */
        if (full)
            lathe_lm_train_all(context, study->arms[i].lm);
        else
            lathe_lm_train_lora(context, study->arms[i].lm, lathe_config_int(config, "rank"),
                                lathe_config_number(config, "lora_alpha"), &rng);
    }
    return lathe_ok(context);
}

static void result(lathe_run *run, const char *name, const char *when, const char *suffix,
                   double value) {
    char *full = lathe_format("%s%s%s", name, when, suffix);
    lathe_result(run, full, value);
    free(full);
}

enum { LOSS, ACCURACY, ACCURACY_NORM, SCORES };

static void measure(const lathe_longest_study *study, const lathe_lm *lm,
                    const lathe_questions *questions, double scores[SCORES]) {
    lathe_context *context = lathe_run_context(study->run);
    lathe_activity(study->run, "scoring the test records", -1);
    scores[LOSS] = lathe_longest_loss(context, lm, &study->test, study->test.count);
    if (questions) {
        lathe_activity(study->run, "answering the multiple-choice questions", -1);
        lathe_choice_score score = lathe_questions_score(context, lm, questions);
        scores[ACCURACY] = score.accuracy;
        scores[ACCURACY_NORM] = score.accuracy_norm;
    }
    lathe_activity(study->run, "", -1);
}

static void report_scores(const lathe_longest_study *study, const char *when, const char *suffix,
                          const double scores[SCORES]) {
    if (study->test.count)
        result(study->run, "loss", when, suffix, scores[LOSS]);
    if (!lathe_config_has(lathe_run_config(study->run), "choices"))
        return;
    result(study->run, "accuracy", when, suffix, scores[ACCURACY]);
    result(study->run, "accuracy_norm", when, suffix, scores[ACCURACY_NORM]);
}

/* Returns the test loss, or NaN without test records. */
static double measure_before(lathe_longest_study *study, const lathe_questions *questions) {
    lathe_run *run = study->run;
    const lathe_lm *lm = study->arms[0].lm;
    double scores[SCORES] = {NAN, NAN, NAN};
    lathe_stage_open(run, "before");
    lathe_keep(run, "scores", lathe_vector(LATHE_F64, scores, SCORES));
    lathe_keep_json(run, "samples", &study->samples);
    if (lathe_stage_enter(run)) {
        measure(study, lm, questions, scores);
        double first = study->test.count <= LATHE_LONGEST_CURVE_RECORDS
                           ? scores[LOSS]
                           : lathe_longest_loss(lathe_run_context(run), lm, &study->test,
                                                LATHE_LONGEST_CURVE_RECORDS);
        for (int i = 0; study->test.count && i < study->arm_count; i++)
            lathe_log_series(run, i ? "test_loss_baseline" : "test_loss", first);
        lathe_longest_sample(study, 0);
    }
    lathe_stage_close(run);
    if (study->test.count && !isfinite(scores[LOSS]) && !lathe_stopping(run))
        lathe_refuse(
            lathe_run_error(run),
            "model: its loss is not finite before any training, so its weights are damaged");
    report_scores(study, "_before", "", scores);
    return scores[LOSS];
}

static void report_data(const lathe_longest_study *study) {
    lathe_run *run = study->run;
    for (const lathe_longest_arm *arm = study->arms; arm < study->arms + study->arm_count; arm++) {
        result(run, "trained", "", arm->suffix, (double)arm->examples.count);
        result(run, "dropped", "", arm->suffix, (double)arm->examples.dropped);
        result(run, "supervised_tokens", "", arm->suffix, (double)arm->examples.targets);
    }
    lathe_result(run, "tested", (double)study->test.count);
    lathe_result(run, "trainable", (double)lathe_parameters_size(&study->arms[0].lm->parameters));
    lathe_result_text(run, "template", study->format.chatml ? "chatml" : "plain");
}

static void save(const lathe_longest_study *study) {
    lathe_run *run = study->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    const char *base = lathe_config_text(config, "model");
    for (int i = 0; i < study->arm_count && lathe_ok(context); i++) {
        const char *model = i ? "model_baseline" : "model",
                   *adapter = i ? "adapter_baseline" : "adapter";
        lathe_longest_save(context, study->arms[i].lm, &study->format,
                           lathe_artifact(run, model, model),
                           lathe_config_is(config, "dtype", "float32"));
        if (lathe_config_is(config, "mode", "lora"))
            lathe_lm_save_adapter(context, study->arms[i].lm, lathe_artifact(run, adapter, adapter),
                                  base ? base : LATHE_LM_BUILTIN);
    }
    lathe_json_sink sink;
    if (!lathe_json_sink_open(&sink, lathe_artifact(run, "samples", "samples.jsonl"), false,
                              &context->error))
        return;
    LATHE_JSON_EACH (row, study->samples)
        lathe_json_sink_add_value(&sink, row);
    lathe_json_sink_commit(&sink, &context->error);
}

static void report_after(const lathe_longest_study *study, const lathe_questions *questions,
                         double before) {
    lathe_run *run = study->run;
    for (const lathe_longest_arm *arm = study->arms; arm < study->arms + study->arm_count; arm++) {
        double scores[SCORES] = {NAN, NAN, NAN};
        measure(study, arm->lm, questions, scores);
        result(run, "steps", "", arm->suffix, (double)arm->steps);
        report_scores(study, "_after", arm->suffix, scores);
        if (arm == study->arms && scores[LOSS] > 1.05 * before)
            lathe_warn(run,
                       "training raised the test loss from %.3g to %.3g; try a lower lr, fewer "
                       "epochs or a larger k",
                       before, scores[LOSS]);
    }
    if (study->arm_count > 1 && study->test.count)
        lathe_warn(run,
                   "'%s' has %" PRId64 " supervised tokens and '%s' %" PRId64
                   ", so their losses say less than the paper's judged comparison; longest.judge "
                   "makes that",
                   study->arms[0].name, study->arms[0].examples.targets, study->arms[1].name,
                   study->arms[1].examples.targets);
}

static void run_finetune(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "model,model_baseline,adapter,adapter_baseline",
                          lathe_run_error(run)))
        return;
    const lathe_config *config = lathe_run_config(run);
    const char *baseline = lathe_config_text(config, "baselines");
    const char *choices = lathe_config_text(config, "choices");
    lathe_longest_study study = {run,
                                 .arms = {{lathe_config_text(config, "by"), .suffix = ""},
                                          {lathe_path_name(baseline), .suffix = "_baseline"}},
                                 .arm_count = lathe_same(baseline, "none") ? 1 : 2,
                                 .samples = lathe_json_array()};
    lathe_questions *questions = NULL;
    if (open_models(&study) &&
        (!choices ||
         (questions = lathe_questions_read(choices, study.source.tokenizer,
                                           &study.arms[0].lm->design, lathe_run_error(run)))) &&
        lathe_longest_gather(&study) && make_trainable(&study)) {
        report_data(&study);
        double before = measure_before(&study, questions);
        lathe_longest_train(&study);
        if (lathe_ok(lathe_run_context(run)))
            save(&study);
        report_after(&study, questions, before);
    }
    for (int i = 0; i < study.arm_count; i++) {
        lathe_longest_examples_free(&study.arms[i].examples);
        lathe_lm_free(study.arms[i].lm);
    }
    lathe_questions_free(questions);
    lathe_longest_examples_free(&study.test);
    lathe_longest_record_free(&study.sampled);
    lathe_json_free(study.samples);
    lathe_lm_source_close(&study.source);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    const char *by = lathe_config_text(config, "by");
    if (!lathe_config_is(config, "baselines", by))
        return true;
    if (lathe_json_get(config->given, "baselines"))
        return lathe_refuse(error, "baselines: %s is what `by` already trains on; name another",
                            by);
    lathe_json_set_text(config->values, "baselines", "longest"); /* a demo with by=shortest */
    return true;
}

static lathe_json *to_judge(const lathe_config *config, const lathe_json *results,
                            const lathe_json *artifacts) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "data", lathe_config_text(config, "test"));
    lathe_json_set_text(settings, "prompt_field", lathe_config_text(config, "prompt_field"));
    lathe_json_set_text(settings, "model_a", lathe_json_get_text(artifacts, "model", NULL));
    lathe_json_set_text(
        settings, "model_b",
        lathe_json_get_text(artifacts, "model_baseline", lathe_config_text(config, "model")));
    lathe_json_set_text(settings, "template", lathe_json_get_text(results, "template", NULL));
    lathe_json_set_bool(settings, "bos", lathe_config_bool(config, "bos"));
    return settings;
}

static const lathe_view_spec views[] = {
    {"test_loss", "Held-out loss", "test_loss,test_loss_baseline", "nats a token",
     "At each epoch's end, on at most 32 of the test records.", .overview = true},
    {"samples", "Sample answers", .overview = true},
    {"loss", "Training loss", "loss,loss_baseline", .y_label = "nats a token",
     .caption = "Each model on its own records, with noise: the lower one need not be the better."},
    {0},
};

const lathe_task lathe_longest_finetune_task = {
    .name = "longest.finetune",
    .summary = "fine-tune a language model on the longest records, beside a baseline",
    .params =
        (const lathe_param *const[]){params, lathe_longest_template_params,
                                     lathe_longest_record_params, lathe_longest_selection_params,
                                     lathe_endpoint_params, NULL},
    .views = views,
    .headline = "loss_after",
    .prepare = prepare,
    .run = run_finetune,
    .handoffs = (const lathe_handoff[]){{"longest.judge", "judge this model", to_judge}, {0}},
};
