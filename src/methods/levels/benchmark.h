/* A sheet with its meaning: systems, tasks, domains, and a grade for each row. */
#ifndef LATHE_METHODS_LEVELS_BENCHMARK_H
#define LATHE_METHODS_LEVELS_BENCHMARK_H

#include "io/dictionary.h"
#include "methods/levels/grade.h"
#include "methods/levels/sheet.h"

/* People's scores, task by task. */
typedef struct {
    lathe_dictionary tasks;
    lathe_levels_sample *samples; /* by task */
    bool *percent;                /* by task: its scores have a percent sign */
    lathe_strings notes;
} lathe_levels_people;

/* From a sheet of task and score. NULL after a failure. */
lathe_levels_people *lathe_levels_people_of(const lathe_levels_sheet *sheet, lathe_error *error);
void lathe_levels_people_free(lathe_levels_people *people);

typedef enum {
    LATHE_KIND_COGNITIVE,
    LATHE_KIND_LEARNING, /* this and the next two are metacognitive */
    LATHE_KIND_HELP_SEEKING,
    LATHE_KIND_THEORY_OF_MIND,
    LATHE_KIND_PHYSICAL, /* this and the next are listed, and never scored */
    LATHE_KIND_PROCESS,
    LATHE_KIND_COUNT,
} lathe_levels_kind;

extern const char *const lathe_levels_kind_names[LATHE_KIND_COUNT];

typedef struct {
    const char *name, *domain;
    lathe_levels_kind kind;
    bool lower_is_better;
    bool ecological;        /* some row says so, and none denies it */
    bool skilled;           /* some row says so, and none names another population */
    const char *population; /* such another one, or NULL */
    size_t row;             /* the first to name another population, or else its first */
} lathe_levels_task;

typedef struct {
    size_t system, task;
    lathe_levels_grade grade;
    bool graded, needs_deployment;
} lathe_levels_row;

typedef struct {
    lathe_levels_sheet *sheet;
    lathe_dictionary systems, task_names; /* in the order of the table */
    lathe_levels_task *tasks;
    lathe_levels_row *rows;
    size_t *row_of; /* [systems x tasks] a row plus one; 0 where there is none */
    /* The scored tasks, by domain. Domains are sorted by name, so that the order of the rows
     * changes no sum and no resample. Domain d has scored[starts[d]] to before starts[d + 1]. */
    size_t *scored, scored_count;
    size_t *starts, domain_count;
    lathe_strings notes; /* warnings, the sheet's and the people's among them */
} lathe_levels_benchmark;

/* Takes `sheet`, whatever the outcome. `people` may be NULL, and is not kept. */
lathe_levels_benchmark *lathe_levels_benchmark_of(lathe_levels_sheet *sheet,
                                                  const lathe_levels_people *people,
                                                  lathe_error *error);
void lathe_levels_benchmark_free(lathe_levels_benchmark *benchmark);

bool lathe_levels_is_scored(const lathe_levels_task *task);
bool lathe_levels_is_metacognitive(const lathe_levels_task *task);
/* Unmeasured if the system has no row for the task. */
lathe_levels_grade lathe_levels_grade_at(const lathe_levels_benchmark *benchmark, size_t system,
                                         size_t task);

#endif
