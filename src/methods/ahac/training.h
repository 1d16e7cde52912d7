/* One algorithm's training, as a stage of a run. */
#ifndef LATHE_METHODS_AHAC_TRAINING_H
#define LATHE_METHODS_AHAC_TRAINING_H

#include "methods/ahac/film.h"
#include "methods/ahac/learner.h"
#include "methods/ahac/setup.h"

enum { AHAC_TESTS = 25, AHAC_TEST_EPISODES = 16 };

/* All doubles, as is a curve, so that it is kept as one array. */
typedef struct {
    double env_steps;
    lathe_ahac_score score;
} lathe_ahac_test;

typedef struct {
    lathe_ahac_test tests[AHAC_TESTS + 1];
    double count;
} lathe_ahac_curve;

/* Starts as {0}, with `run` and `setup` set. */
typedef struct {
    lathe_run *run;
    lathe_ahac_setup *setup;
    lathe_ahac_learner learner;
    lathe_ahac_curve curves[AHAC_ALGORITHM_COUNT];
    /* For each curve, a list of {seconds, cpu_seconds}: the time spent learning so far, and then
     * that at each test. The second is of the run's thread. A replay compares arrays, and not
     * these. */
    lathe_json *times[AHAC_ALGORITHM_COUNT];
    lathe_ahac_episodes tests;
    lathe_ahac_film film; /* of the last test's first episode */
    /* An episode in real time, only to be watched. */
    lathe_ahac_episodes shown;
    lathe_ahac_film shown_film;
    double shown_at;
    uint64_t shown_count;
} lathe_ahac_training;

extern const char *const lathe_ahac_algorithm_names[AHAC_ALGORITHM_COUNT];

/* Leaves the result in `learner`. With `leading`, its return is also the series `return`. */
void lathe_ahac_train(lathe_ahac_training *training, const lathe_ahac_recipe *recipe, bool leading);
/* Runs the test episodes, and films the first. `policy` is the learner's, or NULL for no action. */
lathe_ahac_score lathe_ahac_training_test(lathe_ahac_training *training,
                                          const lathe_ahac_policy *policy);
void lathe_ahac_training_free(lathe_ahac_training *training);

/* From the keys of ahac.train, as they are now. */
lathe_ahac_recipe lathe_ahac_recipe_of(const lathe_config *config, lathe_ahac_algorithm algorithm);

void lathe_ahac_training_animate(lathe_ahac_training *training);
void lathe_ahac_training_show_window(const lathe_ahac_training *training);
void lathe_ahac_training_show_curves(const lathe_ahac_training *training);

#endif
