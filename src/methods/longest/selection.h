/* The best k records of a file, found while it streams by.
 *
 * Memory is O(k) and one pass is enough, with two exceptions that survey the file first: strata
 * need their sizes, and deduplication by any order but `longest` needs a slot for each prompt. */
#ifndef LATHE_LONGEST_SELECTION_H
#define LATHE_LONGEST_SELECTION_H

#include "base/random.h"
#include "methods/longest/record.h"

typedef enum {
    LATHE_LONGEST_BY_LONGEST,
    LATHE_LONGEST_BY_SHORTEST,
    LATHE_LONGEST_BY_RANDOM,
    LATHE_LONGEST_BY_SCORE,
} lathe_longest_order;

/* What it points at must outlive the selection, except `excluded`. */
typedef struct {
    const char *path;
    lathe_longest_fields fields;
    lathe_longest_ruler ruler;
    lathe_longest_order by;
    int64_t k;
    bool dedupe;
    const char *stratify, *score_field; /* may be NULL */
    const int64_t *excluded;            /* indices, in any order */
    size_t excluded_count;
    lathe_rng rng;
    /* Scores the records that lack `score_field`, leaving NaN where it cannot. May be NULL. */
    void (*grade)(void *user, const lathe_longest_record *const *records, size_t count,
                  double *scores);
    void *user;
    const atomic_bool *cancel;
} lathe_longest_criteria;

typedef struct {
    char *text;
    int64_t index, line, length;
    double merit;    /* the higher wins, and then the lower index */
    uint64_t prompt; /* its hash, when deduplicating */
} lathe_longest_pick;

enum { LATHE_LONGEST_BINS = 128 };

/* Bins of lengths grow by a quarter of an octave. Bin b starts at lathe_longest_bin_start(b). */
int lathe_longest_bin(int64_t length);
int64_t lathe_longest_bin_start(int bin);

/* Of the records read so far. */
typedef struct {
    lathe_longest_census census;
    double total_length;
    int64_t bins[LATHE_LONGEST_BINS];
    int64_t unscored; /* ranked last for lack of a score */
    bool ended;
    double progress;
} lathe_longest_tally;

typedef struct lathe_longest_selection lathe_longest_selection;

lathe_longest_selection *lathe_longest_selection_open(const lathe_longest_criteria *criteria,
                                                      lathe_error *error);
void lathe_longest_selection_free(lathe_longest_selection *selection); /* accepts NULL */
/* Reads on until `records` have been seen in all. At the end it refuses an unusable file. */
bool lathe_longest_advance(lathe_longest_selection *selection, int64_t records, lathe_error *error);
const lathe_longest_tally *lathe_longest_tally_of(const lathe_longest_selection *selection);
/* The chosen so far, best first or in file order. Free the list, whose texts last until the next
 * advance. */
lathe_longest_pick *lathe_longest_chosen(lathe_longest_selection *selection, bool in_file_order,
                                         size_t *count);

/* Refuses a pipe, saying that `reason` needs a second pass. */
bool lathe_longest_check_rereadable(const char *path, const char *reason, lathe_error *error);

#endif
