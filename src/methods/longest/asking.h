/* Putting many questions to the run's endpoint, and none of them twice. */
#ifndef LATHE_LONGEST_ASKING_H
#define LATHE_LONGEST_ASKING_H

#include "methods/longest/selection.h"
#include "run/endpoint.h"

/* Items that each need a reply, which some have already. */
typedef struct {
    size_t count;
    char **replies; /* owned by the caller; NULL where one is missing */
    char *(*prompt)(void *user, size_t item);
    void (*arrived)(void *user, size_t item); /* may be NULL */
    void (*reached)(void *user, size_t item); /* all up to this one have their replies */
    void *user;
} lathe_longest_agenda;

/* Refuses, naming `endpoint`, if `missing` replies of that kind are needed and none is set. */
bool lathe_longest_check_endpoint(lathe_run *run, size_t missing, const char *what,
                                  const char *otherwise);
/* Fills in the replies in a stage of its own, an item a step. Some stay missing after a failure, a
 * stop or max_calls. Reports `calls`. */
void lathe_longest_ask_all(lathe_run *run, const char *stage, const lathe_longest_agenda *agenda);
/* Adds to the run's failure where its replies were saved, and how to go on from them. */
void lathe_longest_point_to(lathe_run *run, const char *key, const char *path);

/* Grades records for by=score, and remembers the grades. Keep `grades` as a stage's output. */
typedef struct {
    lathe_run *run;
    lathe_endpoint *endpoint;
    lathe_json *grades; /* [index, grade] in the order of the indices */
} lathe_longest_grader;

lathe_longest_grader lathe_longest_grader_open(lathe_run *run);
void lathe_longest_grader_attach(lathe_longest_grader *grader, lathe_longest_criteria *criteria);
/* If any record was graded, reports `calls` and writes the `grades` artefact. */
void lathe_longest_grader_close(lathe_longest_grader *grader);

#endif
