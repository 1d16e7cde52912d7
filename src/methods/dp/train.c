/* dp.train: DP-SGD on the user's data, and then its twin without clipping or noise. */
#include "base/number.h"
#include "methods/dp/tasks.h"
#include "methods/dp/training.h"
#include "nn/network.h"
#include "run/out_folder.h"

#include <math.h>

enum { LIVE = LATHE_LIVE | LATHE_LOG };

static const lathe_param params[] = {
    {"epsilon", LATHE_NUMBER, "3", "the budget: it sets sigma, and the run stops before passing it",
     LATHE_ESSENTIAL | LATHE_LOG, .range = "(0,inf)", .yields_to = "sigma,plan"},
    {"epochs", LATHE_NUMBER, "10", "passes over the data",
     LATHE_ESSENTIAL | LATHE_LOG | LATHE_LENGTH, .range = "(0,inf)", .yields_to = "steps,plan",
     .smoke = "2", .demo = "40"},
    {"lr", LATHE_NUMBER, "1", "the step size of plain SGD", LATHE_ESSENTIAL | LIVE,
     .range = "[0,1e9]", .yields_to = "plan"},
    {"clip", LATHE_NUMBER, "1", "the largest norm of one record's or person's gradient", LIVE,
     .range = "[1e-9,1e9]", .yields_to = "plan"},
    {"sigma", LATHE_NUMBER, NULL, "the noise's standard deviation divided by clip", LIVE,
     .range = "[1e-9,1e9]", .automatic = "from epsilon"},
    {"batch", LATHE_INTEGER, NULL, "the expected size of a Poisson batch", LIVE,
     .range = "[1,1e15]", .unit = "records", .automatic = "min(256, n/4)"},
    {"delta", LATHE_NUMBER, NULL, "the slack in the guarantee; keep it at or below 1/n",
     LATHE_LOG | LATHE_FRESH, .range = "(0,1)", .automatic = "1/n"},
    {"steps", LATHE_INTEGER, NULL, "noisy updates, in place of epochs", LATHE_LOG | LATHE_LENGTH,
     .range = "[1,1e12]", .automatic = "epochs*n/batch"},
    {"plan", LATHE_INPUT, .help = "a plan from dp.plan; keys that are given override it"},
    {"secure", LATHE_CHOICE, "auto",
     "noise from a secret key; auto means yes, unless a seed is given or the data is built in",
     LATHE_FRESH, .choices = "auto,true,false"},
    {"adaptive", LATHE_BOOLEAN, "false",
     "account by a Renyi filter, which stays valid when sigma or batch is steered",
     .flags = LATHE_FRESH},
    {0},
};

static const lathe_param network_params[] = {
    LATHE_NETWORK_KEYS_AS(0, .automatic = "from hidden"),
    {"freeze", LATHE_INTEGER, NULL, "how many leading items of arch are held fixed", LATHE_FRESH,
     .range = "[0,1000]", .automatic = "0"},
    {0},
};

static const lathe_view_spec views[] = {
    {"loss", "training loss (not private)", "loss", "cross-entropy",
     "From the training records, so not private: steering by it is outside the bound.",
     .overview = true},
    {"accuracy", "test accuracy", "accuracy", "accuracy",
     "On the held-out rows, which the guarantee does not protect.", .overview = true},
    {"epsilon", "epsilon spent", "epsilon", "epsilon",
     "An upper bound: steps are counted a block ahead.", .overview = true},
    {"clipped", "share clipped (not private)", "clipped_fraction", "share of the batch",
     .caption = "From the training records, so not private: steering by it is outside the bound."},
    {"statement", .title = "privacy statement"},
    {0},
};

static bool check_network(const lathe_config *config, lathe_error *error) {
    static const char *const keys[] = {"input_shape", "x_scale", "freeze"};
    bool described = lathe_config_has(config, "arch") || lathe_config_has(config, "weights");
    for (size_t i = 0; i < LATHE_COUNT(keys); i++)
        if (!described && lathe_config_has(config, keys[i]))
            return lathe_refuse(error, "%s: it is about a network, so give arch or weights too",
                                keys[i]);
    if (described && lathe_config_has(config, "hidden"))
        return lathe_refuse(error, "hidden: arch already describes the layers; give one");
    return lathe_network_check_keys(config->values, error);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_is(config, "secure", "auto"))
        lathe_json_set_bool(config->values, "secure", lathe_dp_wants_secrecy(config));
    return check_network(config, error) && lathe_dp_one_of(config, "steps", "epochs", error) &&
           lathe_dp_payer_prepare(config, error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    (void)value;
    if (lathe_listed("sigma,batch", key) && lathe_config_bool(config, "secure") &&
        !lathe_dp_is_filtered(config))
        return lathe_refuse(error,
                            "%s: a secure run keeps sigma and batch fixed, unless it is "
                            "started with adaptive=true",
                            key);
    return true;
}

/* The private stage. */

static void count_step(lathe_dp_training *training, lathe_dp_setting setting,
                       lathe_dp_batch batch) {
    lathe_dp_tally *tally = &training->tally;
    double size = (double)batch.size;
    tally->steps++;
    tally->records += setting.batch;
    tally->drawn += size;
    tally->squares += size * size;
    tally->empty += !batch.size;
    tally->clipped += (double)batch.clipped;
    lathe_dp_history_add(training->history, setting, 1);
}

/* At most a few thousand points a series, and testing takes a small share of the time. */
static void log_step(lathe_dp_training *training, lathe_dp_setting setting, lathe_dp_batch batch,
                     int64_t total) {
    lathe_dp_trainer *trainer = &training->trainer;
    int64_t step = (int64_t)training->tally.steps - 1, period = total / 4000 + 1;
    int64_t test_period = (int64_t)ceil(fmax(
        (double)total / 400, fmin(2 * (double)trainer->test.count / setting.batch, total / 8.0)));
    bool last = step + 1 >= total;
    if (last || step % period == 0 || training->budget.epsilon != training->tally.shown)
        lathe_log_series(trainer->run, "epsilon", training->budget.epsilon);
    training->tally.shown = training->budget.epsilon;
    if (batch.rows && (last || step % period == 0)) {
        lathe_log_series(trainer->run, "loss", batch.loss / (double)batch.rows);
        lathe_log_series(trainer->run, "clipped_fraction",
                         (double)batch.clipped / (double)batch.size);
    }
    if (trainer->test.count && (last || step % test_period == 0))
        lathe_log_series(trainer->run, "accuracy", lathe_dp_trainer_accuracy(trainer));
}

static void warn_of_capped_batch(const lathe_dp_training *training, lathe_dp_setting setting) {
    double asked = lathe_config_number(lathe_run_config(training->trainer.run), "batch");
    if (asked > setting.batch)
        lathe_warn(training->trainer.run,
                   "batch: %.0f is more than the %.0f training %s, so each step takes them all",
                   asked, setting.batch, lathe_dp_trainer_units(&training->trainer));
}

static void take_step(lathe_dp_training *training) {
    lathe_dp_tally *tally = &training->tally;
    if (lathe_dp_is_revised(training))
        lathe_dp_follow_revision(training);
    lathe_dp_setting setting = lathe_dp_present_setting(training);
    warn_of_capped_batch(training, setting);
    int64_t step = (int64_t)tally->steps, total = lathe_dp_total_steps(training);
    tally->exhausted =
        !lathe_dp_budget_claim(&training->budget, setting.sigma, setting.batch, step, total);
    if (tally->exhausted > 0) {
        tally->refused++;
        return;
    }
    lathe_dp_batch batch = lathe_dp_trainer_step(&training->trainer, setting, step);
    count_step(training, setting, batch);
    log_step(training, setting, batch, total);
}

/* Reaching the target shortens the loop and does not break it, so that a fork can extend it. */
static int64_t loop_length(const lathe_dp_training *training) {
    const lathe_dp_tally *tally = &training->tally;
    bool over = tally->exhausted > 0 && !lathe_dp_is_revised(training);
    return (over ? (int64_t)tally->steps : lathe_dp_total_steps(training)) +
           (int64_t)tally->refused;
}

static void keep_state(lathe_dp_training *training) {
    lathe_run *run = training->trainer.run;
    lathe_dp_tally *tally = &training->tally;
    lathe_dp_trainer_reset(&training->trainer);
    lathe_keep(run, "weights", lathe_dp_trainer_weights(&training->trainer));
    lathe_keep(run, "tally", lathe_vector(LATHE_F64, tally, sizeof *tally / sizeof(double)));
    lathe_keep_json(run, "history", &training->history);
    if (training->budget.meter.renyi) { /* no fork changes a filter */
        training->budget.meter.order = tally->order;
        training->budget.target = tally->target;
    }
    lathe_settled(run, "sigma", lathe_dp_present_setting(training).sigma);
}

static void train_private(lathe_dp_training *training) {
    lathe_run *run = training->trainer.run;
    lathe_stage_open(run, LATHE_DP_PRIVATE_STAGE);
    keep_state(training);
    if (lathe_stage_enter(run)) {
        for (int64_t t; lathe_step(run, loop_length(training), &t);)
            take_step(training);
        lathe_dp_budget_release(&training->budget);
    }
    lathe_stage_close(run);
    lathe_dp_setting setting = lathe_dp_present_setting(training);
    training->rest =
        (lathe_dp_phase){setting.sigma, setting.batch / training->trainer.n,
                         fmax((double)lathe_dp_total_steps(training) - training->tally.steps, 0)};
}

/* The same first weights and batches without clipping or noise, at a share of the learning rates.
 * A share of 0 takes no step, and gives NaN. */
static double follow_plainly(lathe_dp_training *training, const char *stage, double share) {
    lathe_run *run = training->trainer.run;
    lathe_json *history = lathe_json_array();
    LATHE_JSON_EACH (stretch, share > 0 ? training->history : NULL) {
        lathe_dp_setting setting = lathe_dp_stretch_setting(stretch);
        setting.sigma = 0;
        setting.clip = INFINITY;
        setting.lr *= share;
        lathe_dp_history_add(history, setting, lathe_json_get_number(stretch, "steps", 0));
    }
    double accuracy = NAN;
    lathe_stage_open(run, "%s", stage);
    lathe_stage_secret(run);
    lathe_keep(run, "accuracy", lathe_vector(LATHE_F64, &accuracy, 1));
    if (lathe_stage_enter(run))
        lathe_dp_trainer_follow(&training->trainer, history, &accuracy);
    lathe_stage_close(run);
    lathe_json_free(history);
    return accuracy;
}

/* Clipping also shortens the steps, so a rate that suits it can wreck a network without it. The
 * second stage is opened even when it has nothing to do, as a secure run may resume into it after
 * other draws. */
static void train_twin(lathe_dp_training *training) {
    lathe_dp_trainer *trainer = &training->trainer;
    double to_match = trainer->model.net ? lathe_dp_trainer_accuracy(trainer) - 0.02 : NAN;
    double accuracy = follow_plainly(training, "nonprivate", 1);
    double slower = trainer->model.net
                        ? follow_plainly(training, "slower", accuracy < to_match ? 0.1 : 0)
                        : NAN;
    if (slower > accuracy)
        lathe_log(trainer->run, "without clipping this lr is too large, so accuracy_nonprivate "
                                "is at a tenth of it");
    if (!isnan(accuracy))
        lathe_result(trainer->run, "accuracy_nonprivate", fmax(accuracy, slower));
}

static void announce(const lathe_dp_training *training) {
    lathe_run *run = training->trainer.run;
    lathe_dp_setting setting = lathe_dp_present_setting(training);
    int64_t steps = lathe_dp_total_steps(training);
    lathe_settled(run, "batch", setting.batch);
    lathe_settled(run, "clip", setting.clip);
    lathe_settled(run, "lr", setting.lr);
    lathe_settled(run, "steps", (double)steps);
    lathe_log(run, "%.0f training %s, %lld weights, %lld steps at sigma %s", training->trainer.n,
              lathe_dp_trainer_units(&training->trainer), (long long)training->trainer.model.count,
              (long long)steps, lathe_format_up(setting.sigma, 6).text);
    if (!lathe_run_is_secure(run))
        lathe_warn(run, "not for release: this run is seeded, and its stored seed exposes the "
                        "noise; secure=true uses a secret key");
    if (lathe_encoding_from_data(&training->trainer.encoding))
        lathe_warn(run, "numbers are scaled by their own means and deviations, which epsilon does "
                        "not cover; give public bounds as feature_range=lo,hi or in a schema");
}

static void train(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "model.safetensors", lathe_run_error(run)))
        return;
    lathe_error *error = lathe_run_error(run);
    const char *plan = lathe_config_text(lathe_run_config(run), "plan");
    lathe_dp_training training = {.history = lathe_json_array(),
                                  .plan = plan ? lathe_dp_read_plan(plan, error) : NULL};
    if (!error->code &&
        lathe_dp_trainer_open(&training.trainer, run, lathe_dp_chosen(run, training.plan, "hidden"),
                              lathe_dp_chosen(run, training.plan, "feature_range")) &&
        lathe_dp_set_budget(&training, error)) {
        announce(&training);
        train_private(&training);
        if (lathe_ok(lathe_run_context(run)))
            lathe_dp_report_training(&training);
        if (training.trainer.test.count && training.tally.steps > 0)
            train_twin(&training);
    }
    lathe_dp_ledger_close(&training.budget.payer.ledger);
    lathe_dp_trainer_free(&training.trainer);
    lathe_json_free(training.history);
    lathe_json_free(training.plan);
}

const lathe_task lathe_dp_train_task = {
    .name = "dp.train",
    .summary = "train a differentially private classifier on a table or images",
    .params = (const lathe_param *const[]){lathe_dp_data_params, params, network_params,
                                           lathe_dp_ledger_params, lathe_dp_out_params, NULL},
    .views = views,
    .headline = "accuracy",
    .higher_is_better = true,
    .round_up = "epsilon,epsilon_used,sigma,delta,ledger_spent,ledger_epsilon,ledger_delta",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = train,
    .handoffs =
        (const lathe_handoff[]){{"dp.predict", "label new rows", lathe_dp_model_settings},
                                {"dp.release", "release the model", lathe_dp_model_settings},
                                {0}},
};
