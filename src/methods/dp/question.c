#include "methods/dp/question.h"

#include "io/table.h"

#include <math.h>

static bool read_phase(lathe_dp_question *question, const lathe_table *table,
                       const lathe_column *const columns[3], int64_t row, lathe_error *error) {
    double sigma = columns[0]->numbers[row], batch = columns[1]->numbers[row];
    double steps = columns[2]->numbers[row];
    if (sigma <= 0)
        return lathe_table_refuse(table, columns[0], row, error, "must be above 0");
    if (batch <= 0 || batch > question->n)
        return lathe_table_refuse(table, columns[1], row, error,
                                  "must be above 0 and at most n (%.0f)", question->n);
    if (steps < 0 || steps != floor(steps))
        return lathe_table_refuse(table, columns[2], row, error, "must be a whole number from 0");
    if (steps > 0) {
        *LATHE_PUSH(question->schedule.phases, question->schedule.count) =
            (lathe_dp_phase){sigma, batch / question->n, steps};
        question->sigma = fmin(question->sigma, sigma);
    }
    return true;
}

static bool read_schedule(lathe_dp_question *question, const char *path, lathe_error *error) {
    static const char *const names[] = {"sigma", "batch", "steps"};
    const lathe_column *columns[3];
    lathe_table *table = lathe_table_read(path, NULL, error);
    bool ok = table;
    for (int i = 0; ok && i < 3; i++)
        ok = (columns[i] = lathe_table_column(table, names[i], error)) &&
             lathe_table_numbers(table, columns[i], false, error);
    question->sigma = INFINITY;
    for (int64_t row = 0; ok && row < table->rows; row++)
        ok = read_phase(question, table, columns, row, error);
    lathe_table_free(table);
    if (ok && !question->schedule.count)
        ok = lathe_refuse(error, "%s has no steps", path);
    if (!ok)
        return lathe_error_at(error, "schedule");
    lathe_dp_question_set(question, "steps", lathe_dp_course_steps(&question->schedule));
    question->q = lathe_dp_course_epochs(&question->schedule) / question->steps;
    return true;
}

bool lathe_dp_question_read(lathe_dp_question *question, const lathe_config *config,
                            lathe_error *error) {
    double n = lathe_config_number(config, "n");
    *question = (lathe_dp_question){.n = n,
                                    .q = lathe_config_number(config, "batch") / n,
                                    .sigma = lathe_config_number(config, "sigma"),
                                    .delta = 1 / n,
                                    .epochs = lathe_config_number(config, "epochs"),
                                    .steps = NAN,
                                    .target = lathe_config_number(config, "epsilon"),
                                    .shuffle = lathe_config_is(config, "sampling", "shuffle")};
    if (lathe_config_has(config, "q"))
        question->q = lathe_config_number(config, "q");
    if (lathe_config_has(config, "steps"))
        lathe_dp_question_set(question, "steps", lathe_config_number(config, "steps"));
    if (lathe_config_has(config, "delta"))
        question->delta = lathe_config_number(config, "delta");
    if (lathe_config_has(config, "schedule") &&
        !read_schedule(question, lathe_config_text(config, "schedule"), error))
        return false;

    if (lathe_config_is(config, "solve", "batch"))
        question->q = 1;
    if (lathe_config_is(config, "solve", "epochs"))
        lathe_dp_question_set(question, "steps", 1);
    if (question->q > 1)
        return lathe_refuse(error, "batch: %.0f is more than the %.0f records that n gives",
                            lathe_config_number(config, "batch"), n);
    if (question->delta >= 1 && !lathe_config_is(config, "solve", "delta"))
        return lathe_refuse(error, "delta: its default, 1/n, is not below 1; give a delta");
    if (!(lathe_dp_question_steps(question) <= LATHE_DP_MAX_STEPS))
        return lathe_refuse(error, "%s: more than 1e12 steps cannot be accounted",
                            question->schedule.count ? "schedule" : "epochs");
    return true;
}

void lathe_dp_question_free(lathe_dp_question *question) {
    free(question->schedule.phases);
}

void lathe_dp_question_set(lathe_dp_question *question, const char *field, double value) {
    if (lathe_same(field, "sigma"))
        question->sigma = value;
    else if (lathe_same(field, "batch"))
        question->q = value / question->n;
    else if (lathe_same(field, "delta"))
        question->delta = value;
    else {
        question->epochs = lathe_same(field, "epochs") ? value : NAN;
        question->steps = lathe_same(field, "steps") ? value : NAN;
    }
}

double lathe_dp_question_steps(const lathe_dp_question *question) {
    return isnan(question->steps) ? lathe_dp_whole(question->epochs / question->q)
                                  : question->steps;
}

double lathe_dp_question_epochs(const lathe_dp_question *question) {
    return isnan(question->epochs) ? question->steps * question->q : question->epochs;
}

double lathe_dp_question_batch(const lathe_dp_question *question) {
    double batch = question->q * question->n;
    return round(batch) / question->n == question->q ? round(batch) : batch;
}

lathe_dp_course lathe_dp_question_trained(const lathe_dp_question *question) {
    lathe_dp_phase only = {question->sigma, question->q, 0};
    lathe_dp_course course = {0}, given = question->schedule;
    if (!given.count)
        given = (lathe_dp_course){&only, 1};
    double left = lathe_dp_question_steps(question), least = INFINITY;
    for (size_t i = 0; i < given.count; i++)
        least = fmin(least, given.phases[i].sigma);
    for (size_t i = 0; i < given.count && left > 0; i++) {
        lathe_dp_phase phase = given.phases[i];
        phase.sigma *= question->sigma / least;
        phase.steps = i + 1 < given.count ? fmin(phase.steps, left) : left;
        left -= phase.steps;
        *LATHE_PUSH(course.phases, course.count) = phase;
    }
    return course;
}

lathe_dp_course lathe_dp_question_accounted(const lathe_dp_question *question) {
    lathe_dp_course course = lathe_dp_question_trained(question);
    double start = 0;
    for (size_t i = 0; question->shuffle && i < course.count; i++) {
        /* A phase may meet a record once in each epoch that it reaches into. */
        lathe_dp_phase *phase = &course.phases[i];
        double end = question->schedule.count ? start + phase->steps * phase->q
                                              : lathe_dp_question_epochs(question);
        double touched = lathe_dp_whole(end) - floor(start * (1 + 1e-14));
        *phase = (lathe_dp_phase){phase->sigma, 1, fmax(touched, 1)};
        start = end;
    }
    return course;
}

double lathe_dp_question_epsilon(const lathe_dp_question *question, lathe_dp_meter meter) {
    lathe_dp_course course = lathe_dp_question_accounted(question);
    meter.delta = question->delta;
    double epsilon = lathe_dp_measure(&meter, &course);
    free(course.phases);
    return epsilon;
}

lathe_dp_paper lathe_dp_question_paper(const lathe_dp_question *question) {
    lathe_dp_course course = lathe_dp_question_trained(question);
    lathe_dp_paper paper = lathe_dp_paper_form(&course, question->n, question->delta);
    paper.valid &= !question->shuffle;
    free(course.phases);
    return paper;
}

typedef struct {
    lathe_dp_question question;
    const char *field;
    lathe_dp_meter meter;
    bool paper, whole;
} inquiry;

static double epsilon_with(void *context, double value) {
    inquiry *asked = context;
    lathe_dp_question_set(&asked->question, asked->field, value);
    if (lathe_dp_question_steps(&asked->question) > LATHE_DP_MAX_STEPS)
        return INFINITY;
    if (!asked->paper)
        return lathe_dp_question_epsilon(&asked->question, asked->meter);
    /* The closed form does not depend on batch or steps: only its rounds condition limits them. */
    lathe_dp_paper paper = lathe_dp_question_paper(&asked->question);
    bool too_few_rounds = asked->whole && !paper.holds[LATHE_DP_CONDITION_ROUNDS];
    return isnan(paper.epsilon) || too_few_rounds ? INFINITY : paper.epsilon;
}

static lathe_crossing search_for(const lathe_dp_question *question, const char *field) {
    if (lathe_same(field, "sigma"))
        return lathe_dp_sigma_search(question->q, lathe_dp_question_steps(question),
                                     question->target, question->delta);
    if (lathe_same(field, "delta"))
        return (lathe_crossing){.low = 1e-300, .high = 0.999999, .start = 1e-6};
    if (lathe_same(field, "batch"))
        return (lathe_crossing){
            .low = 1, .high = question->n, .start = question->n / 100, .whole = true};
    return (lathe_crossing){
        .low = 1, .high = LATHE_DP_MAX_STEPS, .start = 10 / question->q, .whole = true};
}

static bool check_paper(const lathe_dp_question *question, lathe_error *error) {
    if (question->shuffle)
        return lathe_refuse(error, "accountant: the paper's form holds only on the condition of "
                                   "Poisson sampling; use accountant=pld with sampling=shuffle");
    lathe_dp_paper paper = lathe_dp_question_paper(question);
    lathe_strings broken = {0};
    for (int i = 0; i < LATHE_DP_CONDITIONS; i++) {
        char *needs = lathe_dp_paper_needs(&paper, i);
        if (!paper.holds[i])
            lathe_strings_take(
                &broken, lathe_format("its %s condition (%s)", lathe_dp_condition_names[i], needs));
        free(needs);
    }
    char *list = lathe_strings_join(&broken, " and ");
    if (!paper.valid)
        lathe_refuse(error,
                     "accountant: the paper's form is no guarantee here: it fails %s; "
                     "accountant=pld has no conditions",
                     list);
    free(list);
    lathe_strings_free(&broken);
    return paper.valid;
}

bool lathe_dp_question_solve(lathe_dp_question *question, const lathe_config *config,
                             const atomic_bool *cancel, lathe_error *error) {
    const char *unknown = lathe_config_text(config, "solve");
    inquiry asked = {.question = *question,
                     .field = lathe_same(unknown, "epochs") ? "steps" : unknown,
                     .meter = {.renyi = lathe_config_is(config, "accountant", "rdp"),
                               .effort.cancel = cancel,
                               .error = error},
                     .paper = lathe_config_is(config, "accountant", "paper")};
    if (lathe_same(unknown, "epsilon"))
        return !asked.paper || check_paper(question, error);
    if (isnan(question->target))
        return lathe_refuse(error, "epsilon: solve=%s needs a target, such as epsilon=3", unknown);

    lathe_crossing search = search_for(question, asked.field);
    search.f = epsilon_with;
    search.context = &asked;
    asked.whole = search.whole;
    double value = lathe_dp_invert(search, question->target);
    if (asked.paper && lathe_same(unknown, "sigma"))
        value = lathe_dp_paper_sigma(question->target, question->delta);
    if (isnan(value))
        return lathe_refuse(error, "epsilon: no %s meets a target of %s%s; raise epsilon%s",
                            lathe_same(unknown, "epochs") ? "number of epochs" : unknown,
                            lathe_format_short(question->target, 6).text,
                            asked.paper ? " under the paper's conditions" : "",
                            lathe_same(unknown, "sigma") ? " or delta" : " or sigma");
    lathe_dp_question_set(question, asked.field, value);
    return !asked.paper || check_paper(question, error);
}
