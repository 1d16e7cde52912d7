/* dp.epsilon: the privacy calculator. */
#include "base/number.h"
#include "methods/dp/question.h"
#include "methods/dp/statement.h"
#include "methods/dp/tasks.h"

#include <ctype.h>
#include <math.h>

enum { FIELD = LATHE_ESSENTIAL | LATHE_LOG };

static const lathe_param params[] = {
    {"solve", LATHE_CHOICE, "epsilon", "the unknown; any but epsilon needs a target epsilon",
     LATHE_ESSENTIAL, .choices = "epsilon,sigma,batch,epochs,delta"},
    {"epsilon", LATHE_NUMBER, NULL, "the privacy budget to meet; lower is more private", FIELD,
     .range = "(0,inf)"},
    {"sigma", LATHE_NUMBER, "1.1", "the noise's standard deviation divided by the clipping norm",
     FIELD, .range = "(0,inf)", .yields_to = "schedule"},
    {"delta", LATHE_NUMBER, NULL, "the slack in the guarantee; keep it at or below 1/n", FIELD,
     .range = "(0,1)", .automatic = "1/n"},
    {"n", LATHE_INTEGER, "60000", "the size of the training set", FIELD, .range = "[1,1e15]",
     .unit = "records"},
    {"batch", LATHE_INTEGER, "256", "the expected size of a batch", FIELD, .range = "[1,1e15]",
     .unit = "records", .yields_to = "q,schedule"},
    {"epochs", LATHE_NUMBER, "60", "passes over the data", FIELD, .range = "(0,inf)",
     .yields_to = "steps,schedule"},
    {"q", LATHE_NUMBER, NULL, "the sampling rate, in place of batch", LATHE_LOG, .range = "(0,1]",
     .automatic = "batch/n"},
    {"steps", LATHE_INTEGER, NULL, "noisy updates, in place of epochs", LATHE_LOG,
     .range = "[1,1e12]", .automatic = "epochs*n/batch"},
    {"accountant", LATHE_CHOICE, "pld", "the bound that the solver inverts",
     .choices = "pld,rdp,paper"},
    {"sampling", LATHE_CHOICE, "poisson", "how batches are drawn; shuffling earns no amplification",
     .choices = "poisson,shuffle"},
    {"schedule", LATHE_INPUT, .help = "a CSV of phases, with the columns sigma, batch and steps"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    static const char *const scheduled[] = {"sigma", "batch", "q", "epochs", "steps"};
    for (size_t i = 0; i < LATHE_COUNT(scheduled); i++) {
        if (!lathe_dp_one_of(config, scheduled[i], "schedule", error))
            return false;
        if (lathe_config_has(config, "schedule") && lathe_config_is(config, "solve", scheduled[i]))
            return lathe_refuse(error, "solve: a schedule fixes %s; solve for epsilon or delta",
                                scheduled[i]);
    }
    return lathe_dp_one_of(config, "q", "batch", error) &&
           lathe_dp_one_of(config, "steps", "epochs", error);
}

static void add_setting(lathe_json *results, const lathe_dp_question *question) {
    lathe_json_set_number(results, "sigma", question->sigma);
    lathe_json_set_number(results, "batch", lathe_dp_question_batch(question));
    lathe_json_set_number(results, "q", question->q);
    lathe_json_set_number(results, "epochs", lathe_dp_question_epochs(question));
    lathe_json_set_number(results, "steps", lathe_dp_question_steps(question));
    lathe_json_set_number(results, "delta", question->delta);
}

static bool add_bounds(lathe_json *results, const lathe_dp_question *question,
                       const atomic_bool *cancel, lathe_dp_bounds *bounds, lathe_error *error) {
    lathe_dp_meter meter = {.effort.cancel = cancel, .error = error};
    lathe_dp_course course = lathe_dp_question_accounted(question);
    bool ok = lathe_dp_account(&course, question->delta, meter.effort, bounds, error);
    lathe_json_set_number(results, "epsilon", bounds->epsilon);
    lathe_json_set_number(results, "epsilon_lower", bounds->lower);
    lathe_json_set_number(results, "epsilon_pld", bounds->pld);
    lathe_json_set_number(results, "epsilon_rdp", bounds->rdp.epsilon);
    lathe_json_set_number(results, "epsilon_gdp", lathe_dp_gdp(&course, question->delta));
    free(course.phases);
    if (!ok || !question->shuffle)
        return ok;
    lathe_dp_question sampled = *question;
    sampled.shuffle = false;
    double epsilon = lathe_dp_question_epsilon(&sampled, meter);
    lathe_json_set_number(results, "epsilon_if_poisson", epsilon);
    return !isnan(epsilon);
}

static void add_paper(lathe_json *results, const lathe_dp_paper *paper) {
    if (!isnan(paper->epsilon))
        lathe_json_set_number(results, "epsilon_paper", paper->epsilon);
    lathe_json_set_bool(results, "paper_valid", paper->valid);
    for (int i = 0; i < LATHE_DP_CONDITIONS; i++) {
        char *name = lathe_format("paper_cond_%s", lathe_dp_condition_names[i]);
        lathe_json_set_bool(results, name, paper->holds[i]);
        free(name);
    }
    lathe_json_set_number(results, "paper_max_batch", paper->max_batch);
}

/* Rounded to the safe side: up, but down for epochs, and not at all for a batch. */
static char *headline(const char *unknown, const lathe_json *results) {
    double value = lathe_json_get_number(results, unknown, NAN);
    if (lathe_same(unknown, "epochs"))
        value = -lathe_strtod(lathe_format_up(-value, 4).text, NULL);
    lathe_label label = lathe_format_up(value, lathe_same(unknown, "batch") ? 15 : 4);
    char *text = lathe_format("%s %s", unknown, label.text);
    for (char *letter = text; *letter != ' '; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return text;
}

static char *accountant_note(const lathe_config *config, const lathe_dp_question *question,
                             const lathe_dp_bounds *bounds) {
    bool solved = !lathe_config_is(config, "solve", "epsilon");
    lathe_label epsilon = lathe_format_up(bounds->epsilon, 4);
    if (solved && lathe_config_is(config, "accountant", "paper"))
        return lathe_format("by the closed form; PLD gives %s", epsilon.text);
    if ((solved && lathe_config_is(config, "accountant", "rdp")) ||
        bounds->rdp.epsilon < bounds->pld)
        return lathe_format("Renyi bound, order %s", lathe_format_short(bounds->rdp.order, 4).text);
    return lathe_format("%s bound: epsilon %s", question->shuffle ? "Gaussian" : "PLD",
                        epsilon.text);
}

static char *paper_note(const lathe_dp_paper *paper) {
    if (paper->valid)
        return lathe_format("closed form: epsilon %s", lathe_format_up(paper->epsilon, 4).text);
    int broken = 0;
    while (broken < LATHE_DP_CONDITIONS && paper->holds[broken])
        broken++;
    char *needs = broken < LATHE_DP_CONDITIONS ? lathe_dp_paper_needs(paper, broken)
                                               : lathe_copy("Poisson sampling");
    char *note = lathe_format("closed form needs %s", needs);
    free(needs);
    return note;
}

static void add_hint(lathe_answer *answer, const char *key, const char *before, double value,
                     int digits, const char *after) {
    char *hint = lathe_format("%s%s%s", before, lathe_format_short(value, digits).text, after);
    lathe_json_set_text(answer->hints, key, hint);
    free(hint);
}

static void add_remarks(lathe_answer *answer, const lathe_dp_question *question,
                        const lathe_dp_bounds *bounds) {
    double steps = lathe_dp_question_steps(question);
    add_hint(answer, "delta", "1/n = ", 1 / question->n, 2, "");
    add_hint(answer, "batch", "rate ", question->q, 3, "");
    add_hint(answer, "epochs", "", steps, 12, steps == 1 ? " step" : " steps");
    lathe_strings_add(&answer->notes,
                      question->shuffle ? "assumes shuffled batches and one row added or removed"
                                        : "assumes Poisson sampling and one row added or removed");
    char *warning = lathe_dp_delta_warning(question->delta, question->n);
    if (warning)
        lathe_strings_take(&answer->warnings, warning);
    if (question->shuffle)
        lathe_strings_add(&answer->warnings, "shuffled batches earn no amplification: "
                                             "epsilon_if_poisson does not apply to them");
    if (bounds->lower < 0.9 * bounds->epsilon)
        lathe_strings_add(&answer->warnings,
                          "this setting is beyond the accountant's full accuracy: epsilon is "
                          "still an upper bound, but the truth may be as low as epsilon_lower");
}

static bool solve(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    lathe_dp_question question;
    lathe_dp_bounds bounds;
    bool ok = lathe_dp_question_read(&question, config, error) &&
              lathe_dp_question_solve(&question, config, cancel, error) &&
              add_bounds(answer->results, &question, cancel, &bounds, error);
    if (ok) {
        lathe_dp_paper paper = lathe_dp_question_paper(&question);
        add_setting(answer->results, &question);
        add_paper(answer->results, &paper);
        answer->headline = headline(lathe_config_text(config, "solve"), answer->results);
        lathe_strings_take(&answer->notes, accountant_note(config, &question, &bounds));
        lathe_strings_take(&answer->notes, paper_note(&paper));
        add_remarks(answer, &question, &bounds);
    }
    lathe_dp_question_free(&question);
    return ok;
}

static void run_calculator(lathe_run *run) {
    if (lathe_run_calculator(run))
        lathe_artifact_view(run, "statement", "statement.md", "statement");
}

/* Hands over the budget and not sigma: the data that is chosen next may have another n, and
 * dp.train then finds the sigma that keeps the promise. */
static lathe_json *training_settings(const lathe_config *config, const lathe_json *results,
                                     const lathe_json *artifacts) {
    (void)artifacts;
    lathe_json *settings = lathe_json_object();
    double epsilon = lathe_config_is(config, "solve", "epsilon")
                         ? lathe_json_get_number(results, "epsilon", NAN)
                         : lathe_config_number(config, "epsilon");
    if (epsilon > 0 && isfinite(epsilon))
        lathe_json_set_number(settings, "epsilon", epsilon);
    else
        lathe_json_set_number(settings, "sigma", lathe_json_get_number(results, "sigma", 1));
    lathe_json_set_number(settings, "delta", lathe_json_get_number(results, "delta", 1e-5));
    lathe_json_set_number(settings, "batch", ceil(lathe_json_get_number(results, "batch", 1)));
    lathe_json_set_number(settings, "epochs", lathe_json_get_number(results, "epochs", 1));
    return settings;
}

const lathe_task lathe_dp_epsilon_task = {
    .name = "dp.epsilon",
    .summary = "what DP-SGD spends, or the noise, batch, epochs or delta that meet a budget",
    .params = (const lathe_param *const[]){params, lathe_dp_out_params, NULL},
    .views = lathe_dp_calculator_views,
    .headline = "epsilon",
    .round_up = "epsilon,epsilon_pld,epsilon_rdp,epsilon_paper,epsilon_if_poisson,sigma,delta",
    .prepare = prepare,
    .run = run_calculator,
    .calculator =
        &(const lathe_calculator){
            .solve = solve,
            .opening = "solve=sigma epsilon=2 delta=1e-5 batch=600 epochs=20",
            .fields = "solve,epsilon,sigma,delta,n,batch,epochs",
            .focus = "epsilon",
            .unknown = "solve",
            .report = "statement",
        },
    .handoffs = (const lathe_handoff[]){{"dp.train", "train with these", training_settings}, {0}},
};
