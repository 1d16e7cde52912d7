#include "methods/prune/job.h"

#include "base/number.h"
#include "methods/prune/bits.h"
#include "methods/prune/census.h"
#include "methods/prune/identity.h"
#include "run/activity.h"
#include "run/download.h"
#include "run/model_artifact.h"
#include "run/need.h"

#include <math.h>

static bool open_source(lathe_prune_job *job, bool delivers) {
    const char *model = lathe_config_text(job->config, "model");
    char *folder = NULL;
    if (model && !lathe_same(model, LATHE_LM_BUILTIN) &&
        !(folder = lathe_model_folder(job->run, "model", LATHE_HUB_MODEL)))
        return false;
    bool ok = lathe_lm_source_open(job->context, &job->setup.source,
                                   &(lathe_lm_request){.model = folder});
    free(folder);
    const char *out = lathe_config_text(job->config, "out");
    return ok && (!out || !delivers ||
                  lathe_model_out_check(out, job->setup.source.folder, LATHE_PRUNE_RECORD,
                                        &job->context->error));
}

static bool check_inputs(lathe_prune_job *job) {
    const lathe_prune_setup *setup = &job->setup;
    lathe_error *error = &job->context->error;
    lathe_prune_rule rule;
    if (!lathe_prune_rule_read(&rule, job->config, NULL, error) ||
        !lathe_prune_setup_fits(setup, &rule, error))
        return false;
    lathe_lm_free(lathe_prune_open_against(job->config, setup->lm, error));
    const char *choices = lathe_config_text(job->config, "choices");
    if (choices && !error->code &&
        !(job->questions =
              lathe_questions_read(choices, setup->source.tokenizer, &setup->lm->design, error)))
        return false;
    return !error->code;
}

static void report_windows(const lathe_prune_job *job) {
    const lathe_prune_setup *setup = &job->setup;
    lathe_run *run = job->run;
    const lathe_windows *calibration = &setup->calibration;
    bool own_text = lathe_config_has(job->config, "data");
    lathe_result_bool(run, "generated", setup->source.builtin || !own_text);
    lathe_result(run, "tokens", (double)setup->data_tokens);
    lathe_result(run, "seq_len", (double)calibration->length);
    lathe_result(run, "windows", (double)setup->evaluation.count);
    lathe_settled(run, "seq_len", (double)calibration->length);
    if (job->questions)
        lathe_result(run, "questions", (double)job->questions->count);
    if (!own_text && !setup->source.builtin)
        lathe_warn(run, "the text is generated; give data=FILE for figures that say how the model "
                        "does on yours");
    if (own_text && setup->source.builtin)
        lathe_warn(run, "the built-in model knows only generated text; give model=FOLDER or a name "
                        "on the hub to prune a real one");
    if (calibration->count * calibration->length > setup->calibration_tokens)
        lathe_warn(run, "the %lld calibration windows overlap, as their text has only %lld tokens",
                   (long long)calibration->count, (long long)setup->calibration_tokens);
    if (lathe_same_file(lathe_json_get_text(job->config->values, "data", ""),
                        lathe_json_get_text(job->config->values, "calib", "")))
        lathe_warn(run, "calib and data are one file, so the perplexity is measured on text that "
                        "the pruning has seen; leave out calib to split it");
}

/* An attempt that was killed leaves its unfinished files behind, under hidden names. */
static void remove_drafts(const char *folder) {
    lathe_strings names = lathe_folder_list(folder, true);
    for (size_t i = 0; i < names.count; i++) {
        char *path = lathe_path_join(folder, names.items[i]);
        if (names.items[i][0] == '.')
            lathe_remove(path, NULL);
        free(path);
    }
    lathe_strings_free(&names);
}

/* A pass holds the windows' hidden states, a block's pruned matrices, and the scores of one matrix.
 * The model itself is mapped, and gradients go to disk when they are large. */
static double bytes_needed(const lathe_prune_job *job) {
    const lathe_prune_setup *setup = &job->setup;
    const char *metric = lathe_config_text(job->config, "metric");
    bool compares = lathe_same(job->config->task->name, "prune.compare");
    bool hessians = compares || lathe_same(metric, "sparsegpt");
    double tokens = (double)(setup->evaluation.count * setup->evaluation.length), most = 0,
           held = 0;
    if (hessians || lathe_same(metric, "wanda"))
        tokens += (double)(setup->calibration.count * setup->calibration.length);
    tokens = fmax(tokens, (double)(setup->fitness.count * setup->fitness.length));
    for (int i = 0; i < setup->lm->matrices; i++) {
        const lathe_lm_weight *weight = lathe_prune_matrix(setup, i);
        most = fmax(most, (double)(weight->out * weight->in));
        held += (double)lathe_array_bytes(&weight->stored);
        if (hessians && weight->input == i)
            held += sizeof(float) * (double)(weight->in * weight->in);
    }
    return held + sizeof(float) * (tokens * (double)setup->lm->design.width + 1.25 * most);
}

bool lathe_prune_job_open(lathe_prune_job *job, lathe_run *run, bool delivers) {
    *job =
        (lathe_prune_job){run, lathe_run_context(run), lathe_run_config(run),
                          .leaves = lathe_path_join(lathe_run_dir(run), LATHE_PRUNE_LEAVES_FOLDER)};
    job->gradients = (lathe_prune_survey){&job->setup, LATHE_OP_G, .folder = job->leaves};
    if (!open_source(job, delivers) ||
        !lathe_prune_setup_open(job->context, &job->setup, job->config) || !check_inputs(job) ||
        !lathe_need(run, bytes_needed(job), "samples,eval_windows,fitness_windows,seq_len,model") ||
        !lathe_prune_identity_note(lathe_run_dir(run), job->setup.lm, &job->context->error))
        return false;
    char *artifacts = lathe_path_parent(job->leaves);
    remove_drafts(artifacts);
    remove_drafts(job->leaves);
    free(artifacts);
    lathe_artifact(run, "leaves", lathe_path_name(job->leaves));
    report_windows(job);
    return true;
}

void lathe_prune_job_close(lathe_prune_job *job) {
    lathe_prune_survey_close(&job->gradients);
    lathe_questions_free(job->questions);
    lathe_prune_setup_close(&job->setup);
    free(job->leaves);
}

bool lathe_prune_job_going(lathe_prune_job *job) {
    return lathe_ok(job->context) && !lathe_stopping(job->run);
}

bool lathe_prune_job_is_sound(lathe_prune_job *job, double perplexity) {
    return isfinite(perplexity) ||
           lathe_refuse(&job->context->error,
                        "model: its outputs are not finite, so some weight is NaN or infinite");
}

/* The run goes on with the formula that it first read, whatever becomes of the file. */
static void read_formula_file(lathe_prune_job *job, const char *path, lathe_formula *formula) {
    lathe_error *error = &job->context->error;
    lathe_json *kept = NULL;
    lathe_stage_open(job->run, "metric");
    lathe_keep_json(job->run, "formula", &kept);
    if (lathe_stage_enter(job->run) && lathe_formula_read(formula, path, error)) {
        char *text = lathe_formula_text(formula);
        kept = lathe_json_string(text);
        free(text);
    }
    lathe_stage_close(job->run);
    if (lathe_prune_job_going(job))
        lathe_formula_parse(formula, lathe_json_to_text(kept, ""), error);
    lathe_json_free(kept);
}

bool lathe_prune_job_metric(lathe_prune_job *job, const char *text, bool simplify,
                            lathe_prune_metric *metric, int *nodes) {
    lathe_error *error = &job->context->error;
    *metric = (lathe_prune_metric){.sparsegpt = lathe_same(text, "sparsegpt"),
                                   .damp = lathe_config_number(job->config, "damp")};
    if (error->code || !lathe_prune_rule_read(&metric->rule, job->config, text, error))
        return false;
    if (lathe_function_is_file(text)) {
        lathe_function_source source = {"metric", text, "w,g,x", .cancel = job->context->cancel};
        metric->function = lathe_function_open(job->run, source, error);
    } else if (!metric->sparsegpt) {
        if (lathe_formula_is_file(text))
            read_formula_file(job, text, &metric->formula);
        else
            lathe_formula_parse(&metric->formula, text, error);
        if (error->code)
            return lathe_error_at(error, "metric");
    }
    if (nodes)
        *nodes = metric->formula.count;
    if (simplify)
        lathe_formula_simplify(&metric->formula);
    return lathe_prune_job_going(job);
}

static void report(const lathe_prune_job *job, const char *name, const char *suffix, double value) {
    char *full = suffix ? lathe_format("%s_%s", name, suffix) : lathe_copy(name);
    lathe_result(job->run, full, value);
    free(full);
}

bool lathe_prune_job_catch_up(lathe_prune_job *job, lathe_prune_pass *pass, int64_t until) {
    if (lathe_prune_metric_uses(pass->metric, LATHE_OP_G))
        lathe_prune_survey_advance(job->context, &job->gradients, INT64_MAX);
    int64_t units = lathe_prune_pass_units(pass), end = until < units ? until : units;
    if (pass->done + 1 < end) {
        while (pass->done < end && lathe_prune_pass_advance(job->context, pass, pass->done + 1))
            lathe_activity(job->run, "pruning the earlier blocks again",
                           (double)pass->done / (double)end);
        lathe_activity(job->run, "", NAN);
    }
    return lathe_prune_pass_advance(job->context, pass, end);
}

/* `pass`, unless NULL, is what prunes `lm`. */
static bool ask_questions(lathe_prune_job *job, const lathe_lm *lm, lathe_prune_pass *pass,
                          const char *stage, const char *suffix, lathe_prune_score *score) {
    lathe_choice_score tally = {0};
    lathe_stage_open(job->run, "%s-choices", stage);
    lathe_keep(job->run, "tally", lathe_vector(LATHE_U8, &tally, sizeof tally));
    if (lathe_stage_enter(job->run))
        for (int64_t t; lathe_step(job->run, lathe_prune_job_question_steps(job), &t);)
            if (!pass || lathe_prune_job_catch_up(job, pass, INT64_MAX))
                lathe_question_score(job->context, lm, &job->questions->items[t], &tally);
    lathe_stage_close(job->run);
    if (!lathe_prune_job_going(job))
        return false;
    report(job, "accuracy", suffix, score->accuracy = tally.accuracy);
    report(job, "accuracy_norm", suffix, score->accuracy_norm = tally.accuracy_norm);
    return true;
}

bool lathe_prune_job_evaluate(lathe_prune_job *job, const lathe_lm *lm, const char *suffix,
                              const char *accuracy_suffix, lathe_prune_score *score) {
    const lathe_windows *windows = &job->setup.evaluation;
    double loss = 0;
    lathe_stage_open(job->run, "%s", suffix);
    lathe_keep(job->run, "loss", lathe_vector(LATHE_F64, &loss, 1));
    if (lathe_stage_enter(job->run))
        for (int64_t t; lathe_step(job->run, lathe_windows_batches(windows), &t);)
            loss += lathe_windows_loss(job->context, lm, windows, t);
    lathe_stage_close(job->run);
    *score = (lathe_prune_score){lathe_windows_perplexity(windows, loss), NAN, NAN};
    if (!lathe_prune_job_going(job) ||
        (lm == job->setup.lm && !lathe_prune_job_is_sound(job, score->perplexity)))
        return false;
    report(job, "ppl", suffix, score->perplexity);
    return !job->questions || ask_questions(job, lm, NULL, suffix, accuracy_suffix, score);
}

bool lathe_prune_job_gradients(lathe_prune_job *job) {
    lathe_stage_open(job->run, "gradients");
    if (lathe_stage_enter(job->run))
        for (int64_t t; lathe_step(job->run, lathe_prune_survey_units(&job->gradients), &t);)
            lathe_prune_survey_advance(job->context, &job->gradients, t + 1);
    if (job->gradients.spilled)
        lathe_log(job->run, "G takes %s, so it is summed on disk",
                  lathe_format_bytes(4.0 * (double)job->setup.offsets[job->setup.matrices]).text);
    lathe_stage_close(job->run);
    return lathe_prune_job_going(job);
}

bool lathe_prune_job_pass(lathe_prune_job *job, lathe_prune_pass *pass, const char *name,
                          const char *suffix, lathe_prune_score *score) {
    lathe_run *run = job->run;
    lathe_stage_open(run, "%s", name);
    lathe_keep(run, "ppl", lathe_vector(LATHE_F64, &pass->perplexity, 1));
    lathe_keep(run, "damp", lathe_vector(LATHE_F64, &pass->highest_damp, 1));
    if (pass->zeros)
        lathe_keep(run, "zeros",
                   lathe_vector(LATHE_U8, pass->zeros, (int64_t)lathe_bits_size(&job->setup)));
    if (lathe_stage_enter(run))
        for (int64_t t; lathe_step(run, lathe_prune_pass_units(pass), &t);)
            lathe_prune_job_catch_up(job, pass, t + 1);
    lathe_stage_close(run);
    *score = (lathe_prune_score){pass->perplexity, NAN, NAN};
    if (!lathe_prune_job_going(job))
        return false;
    if (pass->highest_damp > pass->metric->damp)
        lathe_warn(run,
                   "SparseGPT could not factorise every H at damp=%g, and went up to %g; more "
                   "calibration text helps",
                   pass->metric->damp, pass->highest_damp);
    report(job, "ppl", suffix, pass->perplexity);
    return !pass->stay_pruned || ask_questions(job, job->setup.lm, pass, name, suffix, score);
}

int64_t lathe_prune_job_question_steps(const lathe_prune_job *job) {
    return job->questions ? (int64_t)job->questions->count : 0;
}

int64_t lathe_prune_job_evaluate_steps(const lathe_prune_job *job) {
    return lathe_windows_batches(&job->setup.evaluation) + lathe_prune_job_question_steps(job);
}

int64_t lathe_prune_job_pass_steps(const lathe_prune_job *job, const lathe_prune_metric *metric) {
    return lathe_prune_pass_units(
        &(lathe_prune_pass){&job->setup, &job->setup.evaluation, .metric = metric});
}
