/* longest.judge: two sets of answers, compared by a served model in both orders. */
#include "methods/longest/asking.h"
#include "methods/longest/generated.h"
#include "methods/longest/listing.h"
#include "methods/longest/pairs.h"
#include "methods/longest/prompts.h"
#include "methods/longest/tasks.h"
#include "run/endpoint.h"
#include "run/throttle.h"

#include <inttypes.h>

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "rows of prompt, a and b, perhaps with reviews; or prompts alone",
     LATHE_ESSENTIAL, .automatic = "generated"},
    {"swap", LATHE_BOOLEAN, "true", "judge each pair in both orders, as judges favour the first",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"model_a", LATHE_INPUT, NULL, "a model folder or hub name that writes the answers `a`",
     .flags = LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN},
    {"model_b", LATHE_INPUT, NULL, "a model folder or hub name that writes the answers `b`",
     .flags = LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN},
    {"min_new_tokens", LATHE_INTEGER, "0", "no answer ends sooner; the paper's control uses 150",
     LATHE_FRESH, .range = "[0,1e6]"},
    {"max_new_tokens", LATHE_INTEGER, "512", "the longest answer to write", LATHE_FRESH,
     .range = "[1,1e6]"},
    {"prompt_suffix", LATHE_TEXT, NULL,
     "added to each prompt for the two models, to ask for a length", .flags = LATHE_FRESH},
    {"prompt_field", LATHE_TEXT, NULL, "the key of the prompt, in a layout of your own",
     LATHE_FRESH, .automatic = "detected"},
    LATHE_MAX_TOKENS_PARAM("256"),
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files",
     .flags = LATHE_ESSENTIAL},
    {0},
};

typedef struct {
    lathe_longest_pairs pairs;
    size_t seen; /* pairs that were decided or passed over */
    lathe_longest_verdict running;
    lathe_throttle throttle;
} judging;

static char *prompt(void *user, size_t review) {
    const lathe_longest_pairs *pairs = &((judging *)user)->pairs;
    const lathe_longest_pair *pair = &pairs->items[review / pairs->orders];
    size_t first = review % pairs->orders;
    return lathe_longest_review_prompt(pair->prompt, pair->answers[first], pair->answers[!first]);
}

static void decide_up_to(judging *self, size_t count) {
    lathe_longest_pairs *pairs = &self->pairs;
    for (; self->seen < count; self->seen++) {
        char **reviews = pairs->reviews + self->seen * pairs->orders;
        char **answers = pairs->items[self->seen].answers;
        if (!reviews[0] || !reviews[pairs->orders - 1])
            continue;
        lathe_longest_outcome *outcome = &pairs->outcomes[pairs->decided_count];
        *outcome = lathe_longest_decide(answers[0], answers[1], reviews[0],
                                        pairs->orders > 1 ? reviews[1] : NULL);
        pairs->decided[pairs->decided_count++] = self->seen;
        lathe_longest_verdict_add(&self->running, outcome);
    }
}

static void report(const lathe_longest_pairs *pairs) {
    lathe_run *run = pairs->run;
    lathe_longest_verdict verdict = lathe_longest_weigh(pairs->outcomes, pairs->decided_count);
    lathe_rng rng = lathe_random_of(run, "", "bootstrap", 0);
    double interval[2];
    lathe_longest_interval(pairs->outcomes, pairs->decided_count, &rng, interval);
    lathe_result(run, "pairs", (double)pairs->count);
    lathe_result(run, "wins", (double)verdict.wins);
    lathe_result(run, "ties", (double)verdict.ties);
    lathe_result(run, "losses", (double)verdict.losses);
    lathe_result(run, "unparsed", (double)verdict.unparsed);
    lathe_result(run, "flips", (double)verdict.flips);
    lathe_result(run, "win_rate", verdict.win_rate);
    lathe_result(run, "win_rate_low", interval[0]);
    lathe_result(run, "win_rate_high", interval[1]);
    lathe_result(run, "lc_win_rate", verdict.lc_win_rate);
    lathe_result(run, "length_coef", verdict.length_coef);
    lathe_longest_show_verdict(pairs, &verdict);
}

static void reached(void *user, size_t review) {
    judging *self = user;
    lathe_run *run = self->pairs.run;
    if ((review + 1) % self->pairs.orders)
        return;
    decide_up_to(self, (review + 1) / self->pairs.orders);
    if (!isnan(self->running.win_rate))
        lathe_log_series(run, "win_rate", self->running.win_rate);
    if (lathe_throttle_due(run, &self->throttle)) {
        report(&self->pairs);
        lathe_throttle_wait(&self->throttle, 0.1, INFINITY);
    }
}

static bool check_endpoint(const lathe_longest_pairs *pairs) {
    bool one_order_will_do = pairs->orders > 1;
    for (size_t i = 0; i < pairs->count; i++)
        one_order_will_do = one_order_will_do && pairs->reviews[i * pairs->orders];
    return lathe_longest_check_endpoint(
        pairs->run, lathe_longest_pairs_missing(pairs), "reviews",
        one_order_will_do ? "; swap=false judges by the one order that the file has" : "");
}

static void judge(judging *self) {
    lathe_longest_pairs *pairs = &self->pairs;
    lathe_run *run = pairs->run;
    size_t missing = lathe_longest_pairs_missing(pairs);
    lathe_longest_ask_all(run, "review",
                          &(lathe_longest_agenda){pairs->count * pairs->orders, pairs->reviews,
                                                  prompt, NULL, reached, self});
    decide_up_to(self, pairs->count);
    const char *path = lathe_longest_pairs_write(pairs);
    if (lathe_longest_pairs_missing(pairs) < missing)
        lathe_longest_point_to(run, "data", path);
    if (!lathe_ok(lathe_run_context(run)))
        return;
    report(pairs);
    if (pairs->decided_count < pairs->count)
        lathe_warn(run,
                   "%zu of the pairs still lack a review, and are left out; go on with data=%s",
                   pairs->count - pairs->decided_count, path);
    if (self->running.unparsed)
        lathe_warn(run,
                   "%" PRId64 " of the pairs are left out: a review has no two grades from 0 to 10",
                   self->running.unparsed);
    if (pairs->orders == 1)
        lathe_warn(run,
                   "a was always shown first, so any liking for first place is in the win rate");
}

static void run_judge(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, "data");
    if (!path)
        path =
            lathe_longest_generate_pairs(run, lathe_config_is(config, "preset", "smoke") ? 8 : 120,
                                         !lathe_config_has(config, "endpoint"));
    judging self = {.pairs.run = run};
    /* A missing endpoint is refused before the answers are written, and again if they are new. */
    if (lathe_longest_pairs_read(&self.pairs, path) && check_endpoint(&self.pairs)) {
        if (lathe_longest_pairs_answer(&self.pairs) && check_endpoint(&self.pairs))
            judge(&self);
        else if (lathe_stopping(run))
            lathe_longest_pairs_write(&self.pairs);
    }
    lathe_longest_pairs_free(&self.pairs);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_config_has(config, "data") &&
        (lathe_config_has(config, "model_a") || lathe_config_has(config, "model_b")))
        return lathe_refuse(error, "data: is needed (the prompts for the models to answer)");
    return lathe_config_int(config, "min_new_tokens") <=
               lathe_config_int(config, "max_new_tokens") ||
           lathe_refuse(error, "min_new_tokens: is more than max_new_tokens");
}

const lathe_task lathe_longest_judge_task = {
    .name = "longest.judge",
    .summary = "compare two models' answers, allowing for a judge's liking for order and length",
    .params = (const lathe_param *const[]){params, lathe_endpoint_params,
                                           lathe_longest_template_params, NULL},
    .views = lathe_longest_judge_views,
    .headline = "win_rate",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_judge,
};
