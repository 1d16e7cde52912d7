/* The cross-entropy search, turned inside out: it hands out questions and takes their answers, so
 * it needs no selector, no picture and no run.
 *
 *     lathe_pivot_search_begin(search, instances);
 *     while ((count = lathe_pivot_questions(search, &rules, open, most)))
 *         for (size_t i = 0; i < count; i++)
 *             lathe_pivot_answer(open[i], &rules, labels, how_many);
 *     lathe_pivot_conclusion(search, &rules, action);
 *
 * A round's random numbers depend on its instance and its turn alone, so the order in which
 * instances are served changes nothing. A search holds no pointer: its bytes are its checkpoint. */
#ifndef LATHE_METHODS_PIVOT_SEARCH_H
#define LATHE_METHODS_PIVOT_SEARCH_H

#include "base/random.h"
#include "methods/pivot/space.h"

enum {
    LATHE_PIVOT_MOST_MARKERS = 256,
    LATHE_PIVOT_MOST_NUMBERS = 1536, /* of all the actions of a round together */
    LATHE_PIVOT_MOST_ROUNDS = 20,
    LATHE_PIVOT_MOST_INSTANCES = 32,
};

typedef enum {
    LATHE_PIVOT_SAMPLED,
    LATHE_PIVOT_FINAL, /* an instance's last picks */
    LATHE_PIVOT_VOTE,  /* the instances' answers */
} lathe_pivot_round_kind;

/* One picture and its question. */
typedef struct {
    lathe_pivot_round_kind kind;
    int instance, turn; /* from 0; a vote's instance is LATHE_PIVOT_MOST_INSTANCES */
    int count, wanted;  /* markers on show, and labels asked for */
    int tries, cut_offs;
    bool closed, fitted; /* it is asked no more; `mean` is set */
    int picked;
    int16_t labels[LATHE_PIVOT_MOST_MARKERS];
    int16_t picks[LATHE_PIVOT_MOST_MARKERS]; /* places among the markers, best first */
    double mean[LATHE_PIVOT_MOST_SIZE], std[LATHE_PIVOT_MOST_SIZE];
    double actions[LATHE_PIVOT_MOST_NUMBERS]; /* [count, size] */
} lathe_pivot_round;

typedef struct {
    int turns;
    lathe_pivot_round rounds[LATHE_PIVOT_MOST_ROUNDS + 1];
} lathe_pivot_instance;

typedef struct {
    int count;
    bool voting;
    lathe_pivot_round vote;
    lathe_pivot_instance instances[];
} lathe_pivot_search;

/* They may change between questions. */
typedef struct {
    const lathe_pivot_space *space;
    int samples, refine_samples, top_k, iterations, reask;
    double min_std;
    bool final_pick, vote;
    const double *candidates; /* [candidate_count, size], in place of uniform draws; may be NULL */
    int candidate_count;
    lathe_rng rng;
} lathe_pivot_rules;

size_t lathe_pivot_search_bytes(int instances);
int lathe_pivot_most_markers(const lathe_pivot_space *space);
void lathe_pivot_search_begin(lathe_pivot_search *search, int instances);
/* The open rounds of the first `most` instances that have one. None: the search is over. */
size_t lathe_pivot_questions(lathe_pivot_search *search, const lathe_pivot_rules *rules,
                             lathe_pivot_round **open, size_t most);
/* `labels` are on show and differ. None is a bad reply, and the round stays open for `reask` more.
 */
void lathe_pivot_answer(lathe_pivot_round *round, const lathe_pivot_rules *rules, const int *labels,
                        int count);
/* The most questions that are left if every reply is good; 0 only once the search is over. */
int lathe_pivot_questions_left(const lathe_pivot_search *search, const lathe_pivot_rules *rules);
/* Opens the last answered round again, and returns it; NULL if there is none. */
lathe_pivot_round *lathe_pivot_undo(lathe_pivot_search *search);
/* The answer, or the best so far. False if no reply gave a label. */
bool lathe_pivot_conclusion(const lathe_pivot_search *search, const lathe_pivot_rules *rules,
                            double *action);

/* An instance's latest sampled round that has a fit, or NULL. */
const lathe_pivot_round *lathe_pivot_last_fit(const lathe_pivot_instance *instance);
/* The place of a label among the markers, or -1. */
int lathe_pivot_find(const lathe_pivot_round *round, int label);
/* The part of a generator that belongs to a round. */
lathe_rng lathe_pivot_round_rng(const lathe_rng *rng, const lathe_pivot_round *round);

static inline const double *lathe_pivot_action(const lathe_pivot_round *round,
                                               const lathe_pivot_space *space, int place) {
    return round->actions + (ptrdiff_t)place * lathe_pivot_size(space);
}

#endif
