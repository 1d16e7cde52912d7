/* A user's program, written against the first public header. It is both C and C++, and never
 * changes: each later liblathe must build it and pass it. It writes into the working directory. */
#include <lathe/lathe.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static const char *const RUNS = "program-runs";
static const char *const WINE[] = {"data=wine", "steps=40", "sigma=1.5", "batch=32",
                                   "lr=0.5",    "seed=1",   NULL};
static const char *const SLOWER[] = {"lr=0.1", NULL};

static void check(bool holds, const char *what, int line) {
    if (!holds) {
        fprintf(stderr, "program.c:%d: %s does not hold\n", line, what);
        exit(1);
    }
}

static bool has(const char *text, const char *part) {
    return text && strstr(text, part);
}

static bool file_starts_with(const char *path, const char *start) {
    char line[64] = "";
    FILE *file = path ? fopen(path, "rb") : NULL;
    bool found = file && fgets(line, sizeof line, file) && strstr(line, start) == line;
    if (file)
        fclose(file);
    return found;
}

/* Frees the outcome. */
static double final_norm(lathe_outcome *outcome) {
    CHECK(has(lathe_outcome_status(outcome), "done"));
    double norm = lathe_outcome_number(outcome, "weight_norm");
    lathe_outcome_free(outcome);
    return norm;
}

static void ask(void) {
    const char *const settings[] = {"n=60k",     "batch=600",  "epochs=20",
                                    "sigma=1.2", "delta=1e-5", NULL};
    lathe_outcome *plan = lathe_ask("dp.epsilon", settings);
    CHECK(!lathe_outcome_error(plan) && lathe_outcome_code(plan) == 0);
    CHECK(fabs(lathe_outcome_number(plan, "epsilon") - 1.860) < 0.005);
    CHECK(lathe_outcome_number(plan, "paper_cond_delta") == 1);
    CHECK(!lathe_outcome_text(plan, "epsilon") && !lathe_outcome_run(plan));
    CHECK(has(lathe_outcome_json(plan), "\"results\""));
    CHECK(lathe_outcome_series(plan, "loss", NULL, NULL) == 0);
    lathe_outcome_free(plan);

    lathe_outcome *level = lathe_perform("levels.classify", NULL, RUNS);
    CHECK(has(lathe_outcome_text(level, "label"), "Emerging"));
    lathe_outcome_free(level);
}

static void be_refused(void) {
    const char *const misspelt[] = {"epsilom=2", NULL};
    lathe_job *job = lathe_job_start("dp.train", misspelt, RUNS);
    CHECK(!lathe_job_id(job) && !lathe_job_run_to(job, 1) && lathe_job_wait(job, 0));
    CHECK(has(lathe_job_steer(job, SLOWER), "epsilom"));
    lathe_outcome *outcomes[] = {lathe_job_finish(job), lathe_perform("no.such", NULL, RUNS),
                                 lathe_read("nothing", RUNS),
                                 lathe_job_stop(lathe_job_resume("nothing", RUNS))};
    for (size_t i = 0; i < sizeof outcomes / sizeof outcomes[0]; i++) {
        CHECK(lathe_outcome_error(outcomes[i]) && lathe_outcome_code(outcomes[i]) == 2);
        CHECK(isnan(lathe_outcome_number(outcomes[i], "accuracy")));
        CHECK(lathe_outcome_export(outcomes[i], "loss", "none.png") != NULL);
        CHECK(lathe_outcome_json(outcomes[i]) != NULL);
        lathe_outcome_free(outcomes[i]);
    }
}

static void read_back(const char *id) {
    lathe_outcome *stored = lathe_read(id, RUNS);
    const double *steps, *values;
    size_t count = lathe_outcome_series(stored, "epsilon", &steps, &values);
    CHECK(count > 1 && steps[0] < steps[count - 1] && values[0] < values[count - 1]);
    CHECK(lathe_outcome_number(stored, "accuracy") > 0.7);
    CHECK(file_starts_with(lathe_outcome_artifact(stored, "encoding"), "{"));
    CHECK(!lathe_outcome_export(stored, "loss", "loss.png"));
    CHECK(!lathe_outcome_export(stored, "loss", "loss.csv"));
    CHECK(file_starts_with("loss.png", "\x89PNG") && file_starts_with("loss.csv", "s"));
    CHECK(has(lathe_outcome_export(stored, "lost", "lost.png"), "lost"));
    lathe_outcome_free(stored);
}

/* An edit at step 10, a stop at 20 and a resume come to the same bits as a fork at step 10. */
static void steer(const char *plain_id, double plain_norm) {
    const char *const fixed[] = {"data=digits", NULL};
    lathe_job *job = lathe_job_start("dp.train", WINE, RUNS);
    lathe_job *fork = lathe_job_fork(plain_id, 10, SLOWER, RUNS);
    CHECK(lathe_job_id(job) && lathe_job_step(job) == 0 && lathe_job_step(fork) == 10);
    CHECK(lathe_job_run_to(job, 10) && lathe_job_step(job) == 10);
    CHECK(lathe_job_last(job, "loss") > 0 && isnan(lathe_job_last(job, "nothing")));
    CHECK(has(lathe_job_steer(job, fixed), "data"));
    CHECK(!lathe_job_steer(job, SLOWER));
    CHECK(lathe_job_run_to(job, 20));
    lathe_outcome *stopped = lathe_job_stop(job);
    CHECK(!lathe_outcome_error(stopped) && has(lathe_outcome_status(stopped), "stopped"));

    job = lathe_job_resume(lathe_outcome_run(stopped), RUNS);
    CHECK(lathe_job_step(job) == 20);
    while (!lathe_job_wait(job, 0.1))
        continue;
    CHECK(!lathe_job_run_to(fork, INT64_MAX));
    double steered_norm = final_norm(lathe_job_finish(job));
    CHECK(steered_norm == final_norm(lathe_job_finish(fork)) && steered_norm != plain_norm);
    lathe_outcome_free(stopped);
}

int main(void) {
    CHECK(has(lathe_version(), "."));
    ask();
    be_refused();
    lathe_outcome *plain = lathe_perform("dp.train", WINE, RUNS);
    CHECK(!lathe_outcome_error(plain));
    read_back(lathe_outcome_run(plain));
    steer(lathe_outcome_run(plain), lathe_outcome_number(plain, "weight_norm"));
    lathe_outcome_free(plain);
    puts("the library works");
    return 0;
}
