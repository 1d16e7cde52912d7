#include "methods/pivot/session.h"

#include "base/clock.h"
#include "methods/pivot/human.h"
#include "methods/pivot/views.h"
#include "methods/pivot/words.h"
#include "run/activity.h"

#include <inttypes.h>
#include <math.h>

static int instances_of(const lathe_config *config, lathe_pivot_variant variant) {
    bool one = variant == LATHE_PIVOT_SINGLE || variant == LATHE_PIVOT_NO_PARALLEL;
    return one ? 1 : (int)lathe_config_int(config, "parallel");
}

static int iterations_of(const lathe_config *config, lathe_pivot_variant variant) {
    bool one = variant == LATHE_PIVOT_SINGLE || variant == LATHE_PIVOT_NO_ITERATION;
    return one ? 1 : (int)lathe_config_int(config, "iterations");
}

int64_t lathe_pivot_budget(const lathe_config *config, lathe_pivot_variant variant) {
    int64_t instances = instances_of(config, variant);
    return instances * (iterations_of(config, variant) + lathe_config_is(config, "final", "pick")) +
           (instances > 1 && lathe_config_is(config, "aggregate", "ask"));
}

void lathe_pivot_announce(const lathe_pivot_session *session, int64_t calls) {
    int64_t allowed = lathe_config_int(session->config, "max_calls");
    lathe_result(session->run, "call_budget", (double)calls);
    char *text = lathe_format("call budget: at most %" PRId64 " calls, and up to %" PRId64
                              " more for each bad reply",
                              calls, lathe_config_int(session->config, "reask"));
    if (session->selector.endpoint)
        lathe_notice(session->run, text);
    else
        lathe_log(session->run, "%s", text);
    free(text);
    if (session->selector.endpoint && calls > allowed)
        lathe_warn(session->run, "the work may take %" PRId64 " calls, and max_calls is %" PRId64,
                   calls, allowed);
}

const char *lathe_pivot_variant_name(lathe_pivot_variant variant) {
    static const char *const names[] = {"full search", "single round", "no parallel",
                                        "no iteration", "random"};
    return names[variant];
}

const char *lathe_pivot_disclaimer(const lathe_pivot_session *session) {
    return session->selector.kind == LATHE_PIVOT_STAND_IN ? LATHE_PIVOT_SIMULATED : NULL;
}

bool lathe_pivot_refuse_unanswered(const lathe_pivot_session *session) {
    lathe_error *error = lathe_run_error(session->run);
    if (!session->selector.tally.calls)
        return lathe_refuse(error, "no move between low and high ends inside the picture; check "
                                   "camera and origin");
    bool cut = lathe_json_get_bool(session->latest, "cut_off", false);
    return lathe_fail(error, LATHE_FAILED,
                      "no usable reply: none of %" PRId64 " gave {\"points\": [...]} with a label "
                      "on show%s. The last was \"%.160s\"",
                      session->selector.tally.calls,
                      cut ? "; replies were cut off, so raise max_tokens" : "",
                      lathe_json_get_text(session->latest, "reply", ""));
}

bool lathe_pivot_session_open(lathe_pivot_session *session, lathe_run *run) {
    *session = (lathe_pivot_session){
        .run = run, .config = lathe_run_config(run), .latest = lathe_json_object(), .at.turn = -1};
    size_t bytes = lathe_pivot_search_bytes(instances_of(session->config, LATHE_PIVOT_FULL));
    session->search = lathe_alloc_data(bytes, 1, lathe_run_error(run));
    return lathe_pivot_selector_open(&session->selector, run);
}

void lathe_pivot_session_close(lathe_pivot_session *session) {
    lathe_pivot_selector_close(&session->selector);
    lathe_pivot_scene_free(&session->scene);
    lathe_json_free(session->latest);
    free(session->search);
}

static void read_rules(lathe_pivot_session *session) {
    const lathe_config *config = session->config;
    session->rules =
        (lathe_pivot_rules){.space = &session->scene.space,
                            .samples = (int)lathe_config_int(config, "samples"),
                            .refine_samples = (int)lathe_config_int(config, "refine_samples"),
                            .top_k = (int)lathe_config_int(config, "top_k"),
                            .iterations = iterations_of(config, session->variant),
                            .reask = (int)lathe_config_int(config, "reask"),
                            .min_std = lathe_config_number(config, "min_std"),
                            .final_pick = lathe_config_is(config, "final", "pick"),
                            .vote = lathe_config_is(config, "aggregate", "ask"),
                            .candidates = session->scene.candidates,
                            .candidate_count = session->scene.candidate_count,
                            .rng = lathe_random_at(session->run, "samples", session->trial)};
}

static void log_round(const lathe_pivot_session *session, const lathe_pivot_round *round) {
    const lathe_pivot_space *space = &session->scene.space;
    if (!round->fitted || session->variant != LATHE_PIVOT_FULL)
        return;
    double variance = 0, diagonal = 0;
    for (int i = 0; i < lathe_pivot_size(space); i++) {
        variance += pow(round->std[i], 2);
        diagonal += pow(space->high[i % space->axes] - space->low[i % space->axes], 2);
    }
    if (round->kind == LATHE_PIVOT_SAMPLED)
        lathe_log_series(session->run, "std", sqrt(variance / diagonal));
    if (session->scene.has_truth)
        lathe_log_series(session->run, "error",
                         lathe_pivot_miss(space, round->mean, session->scene.truth));
}

static void take_reply(lathe_pivot_session *session, const lathe_pivot_asking *asking,
                       lathe_pivot_round *round, const lathe_reply *reply) {
    lathe_pivot_selector_apply(&session->selector, asking, round, reply);
    session->at.instance = round->instance;
    session->at.turn = round->turn;
    lathe_json_set_text(session->latest, "reply", reply->text);
    lathe_json_set_text(session->latest, "reasoning", reply->reasoning);
    if (reply->kind == LATHE_REPLY_CUT_OFF)
        lathe_json_set_bool(session->latest, "cut_off", true);
}

/* False if the questions were not all answered, which ends the loop. */
static bool ask_selector(lathe_pivot_session *session, const lathe_pivot_asking *asking) {
    lathe_pivot_round *open[LATHE_PIVOT_MOST_INSTANCES];
    lathe_reply replies[LATHE_PIVOT_MOST_INSTANCES] = {0};
    lathe_endpoint *endpoint = session->selector.endpoint;
    size_t most = endpoint ? (size_t)lathe_config_int(session->config, "concurrency") : 1;
    size_t count = lathe_pivot_questions(session->search, &session->rules, open, most);
    bool all = lathe_pivot_selector_ask(&session->selector, asking, open, count, replies);
    double seconds = 0;
    for (size_t i = 0; i < count; i++) {
        if (replies[i].kind)
            take_reply(session, asking, open[i], &replies[i]);
        seconds += replies[i].seconds / (double)count;
        lathe_reply_free(&replies[i]);
    }
    if (all && count)
        log_round(session, open[0]);
    if (all && count && endpoint) {
        lathe_chat_usage used = lathe_endpoint_used(endpoint);
        lathe_log_series(session->run, "tokens",
                         (double)(used.prompt_tokens + used.completion_tokens));
        lathe_log_series(session->run, "latency", seconds);
    }
    return all;
}

/* Takes what was typed since the last step, and if a question is left, shows it and waits. */
static void ask_person(lathe_pivot_session *session, const lathe_pivot_asking *asking) {
    lathe_pivot_round *round;
    const char *complaint = "";
    for (const lathe_json *typed; (typed = lathe_command(session->run, "pick"));) {
        const char *text = lathe_json_to_text(typed, "");
        if (lathe_same(text, "undo")) {
            round = lathe_pivot_undo(session->search);
            if (round)
                lathe_pivot_selector_forget(&session->selector, asking->search, round);
            complaint = round ? "" : "There is nothing to undo. ";
            session->at.turn = -1;
        } else if (lathe_pivot_questions(session->search, &session->rules, &round, 1)) {
            lathe_reply reply = {LATHE_REPLY_WHOLE, .text = lathe_pivot_typed_reply(text, round)};
            complaint = reply.text ? "" : "That label is not on show. ";
            if (reply.text) {
                take_reply(session, asking, round, &reply);
                log_round(session, round);
            }
            lathe_reply_free(&reply);
        }
    }
    if (lathe_pivot_questions(session->search, &session->rules, &round, 1))
        lathe_pivot_await_person(session, round, complaint);
}

static void pick_at_random(lathe_pivot_session *session, const lathe_rng *rng) {
    lathe_pivot_round *round;
    int labels[LATHE_PIVOT_MOST_MARKERS];
    while (lathe_pivot_questions(session->search, &session->rules, &round, 1))
        lathe_pivot_answer(round, &session->rules, labels,
                           lathe_pivot_simulate(round, &session->scene, 0, 1, rng, labels));
}

/* The stand-in is far quicker than the drawing, which therefore gets a tenth of the time. */
static bool show_is_due(lathe_pivot_session *session) {
    return session->variant != LATHE_PIVOT_RANDOM &&
           (session->selector.endpoint || lathe_throttle_due(session->run, &session->throttle));
}

static void show(lathe_pivot_session *session, const lathe_pivot_plan *plan) {
    session->throttle.began = lathe_clock();
    if (session->variant != LATHE_PIVOT_RANDOM)
        lathe_pivot_show_search(session);
    if (plan->show)
        plan->show(plan->task);
    lathe_throttle_wait(&session->throttle, 0.1, 0.4);
}

static bool instruction_changed(const lathe_pivot_session *session) {
    const char *now = lathe_json_get_text(session->config->values, "instruction", "");
    return !lathe_same(now, lathe_json_get_text(session->latest, "instruction", now));
}

static bool set_stage(lathe_pivot_session *session, const lathe_pivot_plan *plan) {
    if (!session->staged && !plan->stage(plan->task))
        return false;
    session->staged = true;
    read_rules(session);
    return true;
}

static bool take_step(lathe_pivot_session *session, const lathe_pivot_plan *plan) {
    if (instruction_changed(session)) {
        lathe_pivot_selector_forget(&session->selector, session->at.searches, NULL);
        session->at.over = session->at.begun = session->at.answered = session->staged = false;
    }
    if (!set_stage(session, plan))
        return false;
    if (!session->at.begun) {
        lathe_pivot_search_begin(session->search, instances_of(session->config, session->variant));
        lathe_json_set_text(session->latest, "instruction",
                            lathe_json_get_text(session->config->values, "instruction", ""));
        session->at.begun = true;
        session->at.turn = -1;
    }
    lathe_pivot_asking asking = {&session->scene, &session->rules, session->at.searches,
                                 lathe_random_at(session->run, "selector", session->trial)};
    bool person = lathe_pivot_person_answers(session->config->values);
    if (session->variant == LATHE_PIVOT_RANDOM)
        pick_at_random(session, &asking.rng);
    else if (person)
        ask_person(session, &asking);
    else if (!ask_selector(session, &asking))
        return false;
    bool ended = !lathe_pivot_questions_left(session->search, &session->rules);
    if (person ? ended : show_is_due(session))
        show(session, plan);
    if (!ended)
        return true;
    double action[LATHE_PIVOT_MOST_SIZE];
    bool found = lathe_pivot_conclusion(session->search, &session->rules, action);
    session->at.answered += found && session->variant != LATHE_PIVOT_RANDOM;
    session->at.over = !plan->conclude(plan->task, found ? action : NULL);
    if (!session->at.over) {
        session->at.searches++;
        session->at.begun = session->staged = false;
    }
    return true;
}

/* An estimate for the progress bar, which is exact about whether any step is left. */
static int64_t steps_in_all(const lathe_pivot_session *session, const lathe_pivot_plan *plan) {
    if (session->at.over && !instruction_changed(session))
        return session->at.steps;
    int64_t left = session->staged && !session->at.over
                       ? lathe_pivot_questions_left(session->search, &session->rules)
                       : lathe_pivot_budget(session->config, session->variant);
    return session->at.steps + (left > 1 ? left : 1) +
           (plan->questions_after ? plan->questions_after(plan->task) : 0);
}

void lathe_pivot_session_run(lathe_pivot_session *session, const lathe_pivot_plan *plan) {
    lathe_run *run = session->run;
    size_t bytes = lathe_pivot_search_bytes(instances_of(session->config, LATHE_PIVOT_FULL));
    lathe_pivot_selector_keep(&session->selector);
    lathe_keep(run, "search", lathe_vector(LATHE_U8, session->search, (int64_t)bytes));
    lathe_keep(run, "at",
               lathe_vector(LATHE_I64, &session->at, sizeof session->at / sizeof(int64_t)));
    lathe_keep_json(run, "latest", &session->latest);
    session->throttle.due = lathe_clock() + 0.05;
    if (lathe_stage_enter(run))
        for (int64_t step; lathe_step(run, steps_in_all(session, plan), &step);) {
            session->at.steps = step + 1;
            if (!take_step(session, plan))
                break;
        }
    if (lathe_run_error(run)->code)
        return;
    if (session->at.begun && set_stage(session, plan))
        show(session, plan);
    else if (plan->show)
        plan->show(plan->task);
}
