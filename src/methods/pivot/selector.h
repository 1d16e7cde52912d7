/* Whoever looks at a round and names labels: a served model, a person, a file of replies, or a
 * stand-in that is told the truth. Each gives a reply in words, and one parser reads them all. */
#ifndef LATHE_METHODS_PIVOT_SELECTOR_H
#define LATHE_METHODS_PIVOT_SELECTOR_H

#include "methods/pivot/scene.h"
#include "run/endpoint.h"

typedef enum {
    LATHE_PIVOT_VLM,
    LATHE_PIVOT_HUMAN,
    LATHE_PIVOT_REPLAY,
    LATHE_PIVOT_STAND_IN,
} lathe_pivot_selector_kind;

typedef struct {
    lathe_run *run;
    lathe_pivot_selector_kind kind;
    lathe_endpoint *endpoint; /* of a vlm */
    char *pattern;            /* the user's prompt, or NULL */
    lathe_json *script;       /* the replies to replay */
    /* Kept in checkpoints. */
    lathe_json *record; /* [search, instance, turn, reply] for each call that still counts */
    struct {
        int64_t calls, bad_replies, replayed;
        int64_t amended; /* the endpoint's own transcript would not replay this run */
    } tally;
} lathe_pivot_selector;

/* Where questions come from. */
typedef struct {
    lathe_pivot_scene *scene;
    const lathe_pivot_rules *rules;
    int64_t search; /* how many came before this one */
    lathe_rng rng;  /* the stand-in's */
} lathe_pivot_asking;

bool lathe_pivot_selector_open(lathe_pivot_selector *selector, lathe_run *run);
void lathe_pivot_selector_keep(lathe_pivot_selector *selector);
/* Asks anyone but a person. Replies that did not come stay NONE; free them all. */
bool lathe_pivot_selector_ask(lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                              lathe_pivot_round *const *rounds, size_t count, lathe_reply *replies);
/* Counts and records a reply, and answers the round with it. */
void lathe_pivot_selector_apply(lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                                lathe_pivot_round *round, const lathe_reply *reply);
/* Takes a round's replies off the record, or with NULL those of the whole search. */
void lathe_pivot_selector_forget(lathe_pivot_selector *selector, int64_t search,
                                 const lathe_pivot_round *round);
/* Emits the shared results and the transcript. */
void lathe_pivot_selector_close(lathe_pivot_selector *selector);

/* The stand-in's labels, best first. Returns how many: as many as the round wants. */
int lathe_pivot_simulate(const lathe_pivot_round *round, const lathe_pivot_scene *scene,
                         double noise, double blunder, const lathe_rng *rng, int *labels);

#endif
