/* The measurements of purify.eval and purify.attack. A trial is one defence under one attack: it
 * attacks all the images, and then scores the last iterate on fresh noise. Every trial draws the
 * same noise, so that they differ by their settings alone. */
#ifndef LATHE_METHODS_PURIFY_TRIALS_H
#define LATHE_METHODS_PURIFY_TRIALS_H

#include "methods/purify/study.h"

typedef enum {
    LATHE_PURIFY_NONE,
    LATHE_PURIFY_UNGUIDED,
    LATHE_PURIFY_GUIDED,
    LATHE_PURIFY_ADVTRAIN,
    LATHE_PURIFY_DEFENCES,
} lathe_purify_defence;

extern const char *const lathe_purify_defence_names[LATHE_PURIFY_DEFENCES];

typedef struct {
    lathe_purify_defence defence;
    lathe_purify_attack attack; /* on a defence that does not purify, `full` is plain PGD */
    double swept;               /* its own t_star, or NaN */
    lathe_tensor *images;       /* that it scores: its own, the first trial's, or the clean ones */
    /* These two are NULL unless it makes its own. */
    lathe_tensor *gradient; /* of a batch, summed over the draws so far */
    lathe_tensor *curve;    /* F64: the right answers that the attacker saw before each step */
    struct {
        double done, right, loss; /* steps of the run, and sums over the scored images */
    } tally;
} lathe_purify_trial;

/* The first trial is PGD on the bare classifier, whose images the transfer attacks use. */
typedef struct {
    lathe_purify_study *study;
    lathe_purify_classifier hardened;
    lathe_tensor *clean, *labels;
    int64_t batch, batches;
    lathe_purify_trial *items;
    size_t count;
    lathe_purify_defence shown; /* in the strip and the sweep */
    lathe_json *seen;           /* the live keys that the tallies belong to */
} lathe_purify_trials;

/* The tensors are temporaries of the present scope. */
void lathe_purify_trials_start(lathe_purify_trials *trials, lathe_purify_study *study);
void lathe_purify_trials_add(lathe_purify_trials *trials, lathe_purify_defence defence,
                             lathe_purify_attack attack, double swept);
void lathe_purify_trials_free(lathe_purify_trials *trials);

int64_t lathe_purify_steps_left(const lathe_purify_trials *trials);
/* The stage that carries them out. An edit starts those again that it bears on, so the figures
 * always belong to one setting. `show` draws the views; `strip` asks for the costly ones too. */
void lathe_purify_trials_run(lathe_purify_trials *trials,
                             void (*show)(const lathe_purify_trials *trials, bool strip));

bool lathe_purify_purifies(lathe_purify_defence defence);
/* With a t_star of 0 for a defence that does not purify. */
lathe_purifier lathe_purify_purifier_of(const lathe_purify_trials *trials,
                                        lathe_purify_defence defence, double swept);
/* The noise with which a batch is scored. */
lathe_rng lathe_purify_scoring_noise(const lathe_purify_trials *trials, int64_t turn);

typedef struct {
    double value, low, high; /* all NaN until the trial is over */
} lathe_purify_accuracy;

/* With Clopper and Pearson's 95% interval over the images; repeats do not narrow it. */
lathe_purify_accuracy lathe_purify_accuracy_of(const lathe_purify_trials *trials,
                                               const lathe_purify_trial *trial);
/* The attacker's accuracy before an attack step, or NaN if it has not got past it. */
double lathe_purify_curve_at(const lathe_purify_trials *trials, const lathe_purify_trial *trial,
                             int64_t step);
/* Outside the sweep; NULL if there is none. */
const lathe_purify_trial *lathe_purify_trial_of(const lathe_purify_trials *trials,
                                                lathe_purify_defence defence,
                                                lathe_purify_attack attack);
/* The finished attack that left a defence the least accuracy, or NULL. `all` says whether every one
 * of its attacks has finished. */
const lathe_purify_trial *lathe_purify_worst(const lathe_purify_trials *trials,
                                             lathe_purify_defence defence, bool *all);

#endif
